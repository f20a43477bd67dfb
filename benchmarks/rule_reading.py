"""How many of the rules in rule_requests.jsonl the default model finds, and how many it invents."""

import json
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row, read_records
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.core.requests import Work
from deliberate_decoding.evaluation.statistics import mean, share
from deliberate_decoding.requirements.reading.reader import stated_rules
from deliberate_decoding.requirements.reading.schema import Statement, merged, read_tests, rules_of
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import metered


def examine(decoder: DeliberateDecoder, prompt: str, tests: list[str]) -> Work[Row]:
    ask = Questions(decoder.scheduler.backend.abilities, Clock())
    rules, usage = yield from metered(stated_rules(ask, read_prompt(prompt), {}))
    found = [rule.text for rule in rules]
    statements = (Statement(test, prompt, f"A request.\n{prompt}") for test in read_tests("; ".join(tests)))
    expected = [rule.text for rule in merged([rule for one in statements for rule in rules_of(one)])]
    spent = usage.prompt_tokens - usage.cached_tokens + usage.completion_tokens
    return {"prompt": prompt, "expected": expected, "found": found, "tokens": spent}


def main() -> None:
    decoder = DeliberateDecoder.from_pretrained()
    records = read_records(Path(__file__).with_name("rule_requests.jsonl"))
    works = (examine(decoder, record.text("prompt"), record.get("rules")) for record in records)
    rows = list(decoder.scheduler.finish_in_order(works))
    ruled, free = ([row for row in rows if bool(row["expected"]) is has] for has in (True, False))
    summary: Row = {"benchmark": "rule_reading", "data": "benchmarks/rule_requests.jsonl"}
    summary |= share(rule in row["found"] for row in ruled for rule in row["expected"]).named("rules_found")
    summary |= share(bool(set(row["found"]) - set(row["expected"])) for row in ruled).named(
        "with_a_wrong_rule"
    )
    summary |= share(bool(row["found"]) for row in free).named("invented_where_none")
    summary |= mean(row["tokens"] for row in free).named("tokens_where_none")
    mistakes = [row for row in rows if set(row["found"]) != set(row["expected"])]
    print(json.dumps(summary | {"mistakes": mistakes}, ensure_ascii=False, indent=1))


if __name__ == "__main__":
    main()
