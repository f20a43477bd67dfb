"""Which rules the default model reads: `stated` in rule_requests.jsonl, or `traps` in rule_traps.jsonl."""

import json
import sys
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.statistics import share
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.reading.schema import Statement, merged, read_tests, rules_of

MAX_TOKENS = 200


def rows_of(name: str) -> list[Row]:
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()]


def labelled(tests: str, prompt: str = "") -> list[Requirement]:
    statements = (Statement(test, prompt, f"A request.\n{prompt}") for test in read_tests(tests))
    return merged([rule for statement in statements for rule in rules_of(statement)])


def preview(decoder: DeliberateDecoder, rows: list[Row]) -> None:
    works = (decoder.previewing(row.get("messages") or row["prompt"]) for row in rows)
    for row, rules in zip(rows, decoder.scheduler.finish_in_order(works), strict=True):
        row["found"] = [rule.text for rule in rules]


def stated(decoder: DeliberateDecoder) -> Row:
    rows = rows_of("rule_requests.jsonl")
    preview(decoder, rows)
    for row in rows:
        row["expected"] = [rule.text for rule in labelled("; ".join(row["rules"]), row["prompt"])]
    summary = share(rule in row["found"] for row in rows for rule in row["expected"]).named("rules_found")
    summary |= share(bool(row["found"]) for row in rows if not row["expected"]).named("invented_where_none")
    return summary | {"mistakes": [row for row in rows if set(row["found"]) != set(row["expected"])]}


def traps(decoder: DeliberateDecoder) -> Row:
    """Any rule that is listed counts as taken, be it unchecked or a translation's own language."""
    rows = rows_of("rule_traps.jsonl")
    idle, binding = ([row for row in rows if ("rule" in row) is binds] for binds in (False, True))
    preview(decoder, idle)
    summary = share(not row["found"] for row in idle).named("no_rule_taken")
    for method in ("deliberate", "plain"):
        prompts = [row["messages"] for row in binding]
        results = decoder.run_many(prompts, max_tokens=MAX_TOKENS, plain=method == "plain")
        for row, result in zip(binding, results, strict=True):
            kept = all(rule.is_met(result.answer) for rule in labelled(row["rule"]))
            row[method] = {"kept": kept, "answer": result.answer}
            row.setdefault("found", [rule.text for rule in result.requirements])
        summary |= share(row[method]["kept"] for row in binding).named(f"kept_by_{method}")
    mistakes = [row for row in idle if row["found"]] + [
        row for row in binding if not row["deliberate"]["kept"]
    ]
    return summary | {"mistakes": mistakes}


if __name__ == "__main__":
    measure = {"stated": stated, "traps": traps}[sys.argv[1]]
    summary = {"benchmark": f"rule_reading, {sys.argv[1]}"} | measure(
        DeliberateDecoder.from_pretrained(batch_size=40)
    )
    print(json.dumps(summary, ensure_ascii=False, indent=1))
