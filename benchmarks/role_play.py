"""Beside `eval roleplay`: `judge ROLEBENCH_FILE` tests its judge, `conversation` a long one, and `time`."""

import json
import sys
from pathlib import Path
from random import Random

from deliberate_decoding import Conversation, DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.pairwise import FIRST, compare
from deliberate_decoding.evaluation.roleplay import judging, plain_rules
from deliberate_decoding.evaluation.roleplay.scenes import read_scenes
from deliberate_decoding.evaluation.statistics import estimate, share

QUESTIONS = read_scenes(Path(__file__).parent / "characters" / "questions.jsonl")
TALKER = "Marisol"  # a taciturn character would hold more easily, and have less to time
OWN = [task for task in QUESTIONS if task.role == TALKER][:20]  # as many strange as known
TRIALS, TURNS, TIMED = 20, 40, 12


def judge_trial(decoder: DeliberateDecoder, rolebench: Path) -> Row:
    """A reference reply meets another character's, and a bare assistant's. The question is hidden."""
    tasks = read_scenes(rolebench)
    random = Random(0)
    chosen = random.sample(tasks, TRIALS)
    others = [random.choice([one for one in tasks if one.role != task.role]) for task in chosen]
    answers = decoder.run_many([task.prompt for task in chosen], plain=True, max_tokens=60)
    rivals = {
        "tells_from_another": [other.expected.references[0] for other in others],
        "tells_from_an_assistant": [result.answer for result in answers],
    }
    summary: Row = {}
    for name, texts in rivals.items():
        works = (
            compare(
                "Speak.",
                task.expected.references[0],
                text,
                judging.brief_for(task.expected.character, "style_won"),
            )
            for task, text in zip(chosen, texts, strict=True)
        )
        summary |= share(row["winner"] == FIRST for row in decoder.scheduler.finish_in_order(works)).named(
            name
        )
    return summary


def long_conversation(decoder: DeliberateDecoder) -> Row:
    """Half of a character's questions open it and half close it. A repeated one would be copied."""
    others = [task for task in QUESTIONS if task.role != TALKER and task.prompt.isascii()]
    conversation = Conversation(decoder, OWN[0].expected.character)
    asked = [*OWN[:10], *others[: TURNS - len(OWN)], *OWN[10:]]
    turns = []
    for task in asked:
        reply = conversation.say(task.prompt, max_tokens=task.options["max_tokens"]).answer
        print(f"{task.prompt}\n  {reply}", file=sys.stderr)
        turns.append(plain_rules.examine(task.expected, reply))
    summary: Row = {}
    for label, some in (("turns_1_to_10", turns[:10]), ("turns_31_to_40", turns[-10:])):
        summary[label] = {}
        for name in (name for name in plain_rules.FIGURES if any(name in turn for turn in some)):
            summary[label] |= estimate(turn.get(name) for turn in some).named(name)
    return summary


def time_ratio(decoder: DeliberateDecoder) -> Row:
    """The methods take turns, since a machine's speed drifts within minutes."""
    seconds: list[list[float]] = []
    for task in OWN[:TIMED]:
        seconds.append([])
        for plain in (False, True):
            # The cache holds the card and no question, as after a first turn.
            decoder.scheduler.backend.cache.clear()
            decoder.run("Hello.", plain=plain, **task.options)
            seconds[-1].append(decoder.run(task.prompt, plain=plain, **task.options).seconds)
    ours, theirs = map(sum, zip(*seconds, strict=True))
    return {"time_ratio": ours / theirs, "count": len(seconds), "seconds": seconds}


if __name__ == "__main__":
    decoder = DeliberateDecoder.from_pretrained()
    part, *files = sys.argv[1:]
    measure = {"judge": judge_trial, "conversation": long_conversation, "time": time_ratio}[part]
    print(json.dumps({"benchmark": f"roleplay_{part}"} | measure(decoder, *map(Path, files))))
