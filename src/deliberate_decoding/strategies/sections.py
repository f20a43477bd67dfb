"""Writes part by part: a long document, a counted number of parts, or the steps of a caller's plan."""

import math
from dataclasses import replace
from functools import partial

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import words
from deliberate_decoding.core.requests import Work
from deliberate_decoding.strategies import planning, ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.strategies.frame import Frame
from deliberate_decoding.strategies.layout import Layout, Start
from deliberate_decoding.strategies.ways import Way
from deliberate_decoding.task import Task
from deliberate_decoding.verify.loops import is_restated

_TOKENS_PER_PART = 250
_FEWEST_PARTS, _MOST_PARTS = 3, 10
_DRAFTS_PER_PART = 3
_TOKENS_TO_MEASURE_BY = 40
# A greeting or a heading is no paragraph of its own.
_FEWEST_WORDS_IN_A_PARAGRAPH = 8


def sections(task: Task, answer: Answer) -> Work[None]:
    layout = Layout(task)
    has_plan = len(answer.plan) >= max(1, layout.parts)
    yield from (answer.announce() if has_plan else _plan(task, answer, layout))
    outline = f"(Outline: {'; '.join(answer.plan)}.)" * (answer.source == "model")
    way = ways.told(task.with_note(outline))
    frame = Frame(task, answer, layout, way)
    first = yield from frame.open()
    try:
        for index in range(len(answer.plan)):
            yield from _write_part(
                task, answer, layout, way, index, layout.start_of(index) if index else first
            )
            answer.end_step()
        yield from frame.close()
    except PromptTooLongError:
        if not answer.text:
            raise
        answer.finish = "length"


def _plan(task: Task, answer: Answer, layout: Layout) -> Work[None]:
    """Only a long text is outlined. Shown the outline of a list or a poem, a small model remarks on it."""
    parts, points = layout.parts, []
    if task.budget.is_long:
        tokens = min(task.budget.limit, (task.budget.words or 0) * task.language.tokens_per_word)
        wanted = parts or min(_MOST_PARTS, max(_FEWEST_PARTS, round(tokens / _TOKENS_PER_PART)))
        points = yield from planning.outline(task, wanted)
        parts = parts or len(points) or wanted
    numbered = [_numbered(index) for index in range(len(points), parts)]
    plan = points + numbered
    yield from answer.announce(plan or None, "model" if points else "template")


def _numbered(index: int) -> str:
    return f"Part {index + 1}"


def _write_part(task: Task, answer: Answer, layout: Layout, way: Way, index: int, start: Start) -> Work[None]:
    """A part that comes out well short of its share is taken up again."""
    last, sentence = index == len(answer.plan) - 1, task.language.tokens_per_sentence
    began, goal = len(answer.text), answer.tokens + _share(task, answer, layout, index)
    for attempt in range(_DRAFTS_PER_PART):
        if answer.closed:
            return
        if task.clock.used >= 1:
            answer.finish = "length"
            return
        tokens = max(sentence, goal - answer.tokens)
        resumed = len(answer.text) > began
        direction = _direction(task, answer, layout, index, tokens, resumed)
        led = ways.directed(
            task, ways.sampled(task, way, attempt) if attempt else way, answer.text, direction, *start
        )
        led = replace(led, ends_at=partial(_end_of_part, led, layout))
        # The last part may run on to an ending of its own.
        draft = Draft(task, led, answer, math.inf if last else tokens + sentence / 2)
        if index or attempt:
            yield from draft.finish()
            if not draft.text.strip() and draft.ending == "length":
                answer.finish = "length"
                return
            if is_restated(draft.text, answer.text):
                answer.note(f"rejected a draft of part {index + 1}, which said nothing new")
                continue
        yield from draft.release_all(ends_answer=last)
        is_heading = (
            layout.name == "paragraphs" and len(words(answer.text[began:])) < _FEWEST_WORDS_IN_A_PARAGRAPH
        )
        length = task.rules.count("words")
        too_short = last and length and length.missing(answer.text)
        if draft.ending != "stop" or not (
            is_heading or too_short or (task.budget.words and goal - answer.tokens > 2 * sentence)
        ):
            return
        start = Start("\n") if is_heading else layout.within


def _end_of_part(way: Way, layout: Layout, text: str) -> int | None:
    return min(
        (end for end in (way.ends_at(text), layout.end_of_part(text)) if end is not None), default=None
    )


def _share(task: Task, answer: Answer, layout: Layout, index: int) -> float:
    """An even part of the tokens that are left, or of those that the length asked for will take."""
    remaining, left = len(answer.plan) - index, answer.tokens_left
    if task.budget.words:
        written = len(words(answer.text))
        measured = written and answer.tokens > _TOKENS_TO_MEASURE_BY
        rate = answer.tokens / written if measured else task.language.tokens_per_word
        left = min(left, (task.budget.words - written) * rate)
    elif task.abilities.continues and not layout.parts:  # within its own turn, a model runs on to later steps
        left = min(left, remaining * task.options.step_max_tokens)
    return left / remaining


def _direction(task: Task, answer: Answer, layout: Layout, index: int, tokens: float, resumed: bool) -> str:
    point, parts = answer.plan[index], len(answer.plan)
    owed = [rule.reminder(answer.text) for rule in task.rules.stated]
    # Broken up by directions, a list loses its thread and repeats its items.
    is_short_list = layout.name == "bullets" and not task.budget.words
    if not resumed and (is_short_list or (parts == 1 and not task.asks)):
        return ""
    said = (
        f"More of part {index + 1}, with nothing repeated"
        if resumed
        else f"Write only part {index + 1} of {parts}"
    )
    said += ", which ends the text" * (index == parts - 1 > 0)
    if task.budget.words or (tokens <= _TOKENS_PER_PART and not layout.parts):
        said += f", in about {round(tokens / task.language.tokens_per_word)} words"
    said += f": {point}" * (point != _numbered(index))
    return ". ".join([said, *filter(None, owed)])
