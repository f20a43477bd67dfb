"""Which rules the default model reads: `stated`, or `traps VERDICTS`, which also saves answers to rate."""

import json
import sys
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.saving import write_rows
from deliberate_decoding.evaluation.statistics import share
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.reading.schema import Statement, merged, read_tests, rules_of

MAX_TOKENS = 200


def rows_of(name: str) -> list[Row]:
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()]


def labelled(tests: str, prompt: str = "") -> list[Requirement]:
    statements = (Statement(test, prompt, f"A request.\n{prompt}") for test in read_tests(tests))
    return merged([rule for statement in statements for rule in rules_of(statement)])


def stated(decoder: DeliberateDecoder) -> Row:
    rows = rows_of("rule_requests.jsonl")
    previews = decoder.scheduler.finish_in_order(decoder.previewing(row["prompt"]) for row in rows)
    for row, rules in zip(rows, previews, strict=True):
        row["found"] = [rule.text for rule in rules]
        row["expected"] = [rule.text for rule in labelled("; ".join(row["rules"]), row["prompt"])]
    summary = share(rule in row["found"] for row in rows for rule in row["expected"]).named("rules_found")
    summary |= share(bool(row["found"]) for row in rows if not row["expected"]).named("invented_where_none")
    return summary | {"mistakes": [row for row in rows if set(row["found"]) != set(row["expected"])]}


def traps(decoder: DeliberateDecoder, verdicts: Path) -> Row:
    """Any rule that is listed counts as taken, be it unchecked or a translation's own language."""
    rows = rows_of("rule_traps.jsonl")
    answers = []
    for method in ("deliberate", "plain"):
        prompts = [row["messages"] for row in rows]
        results = decoder.run_many(prompts, max_tokens=MAX_TOKENS, plain=method == "plain")
        for row, result in zip(rows, results, strict=True):
            kept = all(rule.is_met(result.answer) for rule in labelled(row.get("rule", "")))
            row[method] = {"kept": kept, "answer": result.answer}
            row.setdefault("found", [rule.text for rule in result.requirements])
            if "rule" not in row:
                chat = "\n\n".join(f"[{said['role']}]\n{said['content']}" for said in row["messages"])
                answers.append({"prompt": chat, "method": method, "response": result.answer})
    write_rows(verdicts, answers)

    idle, binding = ([row for row in rows if ("rule" in row) is binds] for binds in (False, True))
    summary = share(not row["found"] for row in idle).named("no_rule_taken")
    for method in ("deliberate", "plain"):
        summary |= share(row[method]["kept"] for row in binding).named(f"kept_by_{method}")
    broken = [row for row in binding if not row["deliberate"]["kept"]]
    return summary | {"mistakes": [row for row in idle if row["found"]] + broken}


if __name__ == "__main__":
    part, *files = sys.argv[1:]
    measure = {"stated": stated, "traps": traps}[part]
    summary = measure(DeliberateDecoder.from_pretrained(batch_size=40), *map(Path, files))
    print(json.dumps({"benchmark": f"rule_reading, {part}"} | summary, ensure_ascii=False, indent=1))
