"""Beside `eval roleplay`: a test of its judge, a long conversation, and time. Takes RoleBench's file."""

import json
import sys
from itertools import cycle, islice
from pathlib import Path

from deliberate_decoding import Conversation, DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.pairwise import FIRST, compare
from deliberate_decoding.evaluation.roleplay import judging, plain_rules
from deliberate_decoding.evaluation.roleplay.scenes import read_scenes
from deliberate_decoding.evaluation.statistics import mean, share

QUESTIONS = read_scenes(Path(__file__).parent / "characters" / "questions.jsonl")
TRIALS, TURNS, TIMED = 20, 40, 12


def judge_trial(decoder: DeliberateDecoder, rolebench: Path) -> Row:
    """A reference reply meets another character's, and a bare assistant's. The question is hidden."""
    tasks = read_scenes(rolebench)
    chosen = tasks[:: len(tasks) // TRIALS][:TRIALS]
    others = [
        next(one for one in tasks[at:] + tasks if one.role != task.role) for at, task in enumerate(chosen)
    ]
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
    """The last ten turns ask what the first ten did."""
    own = [task for task in QUESTIONS if task.role == QUESTIONS[0].role]
    asked = [*islice(cycle(own), TURNS - 10), *own[:10]]
    conversation = Conversation(decoder, own[0].expected.character)
    turns = [plain_rules.examine(task.expected, conversation.say(task.prompt).answer) for task in asked]
    summary: Row = {}
    for label, some in (("turns_1_to_10", turns[:10]), ("turns_31_to_40", turns[-10:])):
        summary[label] = {}
        for name in (name for name in plain_rules.FIGURES if any(name in turn for turn in some)):
            summary[label] |= mean(turn.get(name) for turn in some).named(name)
    return summary


def time_ratio(decoder: DeliberateDecoder) -> Row:
    """With the card already read, as it is after a conversation's first turn."""
    for task in QUESTIONS[-6::2]:
        decoder.run("Hello.", **task.options)
    seconds = [
        [decoder.run(task.prompt, plain=plain, **task.options).seconds for plain in (False, True)]
        for task in QUESTIONS[:TIMED]
    ]
    ours, plain = map(sum, zip(*seconds, strict=True))
    return {"time_ratio": ours / plain, "replies_timed": TIMED}


if __name__ == "__main__":
    decoder = DeliberateDecoder.from_pretrained()
    figures = time_ratio(decoder) | long_conversation(decoder) | judge_trial(decoder, Path(sys.argv[1]))
    print(json.dumps({"benchmark": "role_play"} | figures))
