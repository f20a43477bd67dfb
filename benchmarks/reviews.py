"""Does a review change flawed plans and keep sound ones? The cases are model-written and model-labelled."""

import json
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.evaluation.statistics import share

CASES = Path(__file__).with_name("plans.jsonl")


def main(decoder: DeliberateDecoder) -> None:
    changed_flawed, kept_sound = [], []
    for case in map(json.loads, CASES.read_text(encoding="utf-8").splitlines()):
        plan, done = case["finished"] + case["remaining"], len(case["finished"])
        reviewed = decoder.refined_step_plan(case["text"], plan, done)
        if case["flaw"]:
            changed_flawed.append(reviewed != plan)
        else:
            kept_sound.append(reviewed == plan)
        print(f"{case['flaw'] or 'sound'}: {plan[done:]} -> {reviewed[done:]}", flush=True)
    print(f"Flawed plans changed: {share(changed_flawed):.2f}, n = {len(changed_flawed)}")
    print(f"Sound plans kept: {share(kept_sound):.2f}, n = {len(kept_sound)}")


if __name__ == "__main__":
    main(DeliberateDecoder.from_pretrained())
