"""One part after another, in view of the text so far: a counted number of parts, or a caller's steps."""

import math
from dataclasses import replace
from functools import partial

from deliberate_decoding.core.language import words
from deliberate_decoding.core.repetition import is_restated
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation import frame, ways
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.plan import one_step, outline
from deliberate_decoding.deliberation.policies.in_parts import InParts
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Plan, Way
from deliberate_decoding.prompts import writing as say
from deliberate_decoding.task import Task

_TOKENS_PER_PART = 250
_FEWEST_PARTS, _MOST_PARTS = 3, 10
_STRETCHES_PER_PART = 3
_TOKENS_TO_MEASURE_BY = 40
# A greeting or a heading is no paragraph of its own.
_FEWEST_WORDS_IN_A_PARAGRAPH = 8


class BySection(InParts):
    def plan(self, task: Task) -> Work[Plan]:
        """Only a long text is outlined. Shown the outline of a poem, a small model remarks on it."""
        parts, points = Layout(task).parts, []
        if given := task.options.outline:
            steps = (*given.steps, *map(_numbered, range(len(given.steps), parts)))
            return Plan(steps, "template", leads=True, notes=given.notes)
        if task.budget.is_long:
            tokens = min(task.budget.limit, (task.budget.words or 0) * task.language.tokens_per_word)
            wanted = parts or min(_MOST_PARTS, max(_FEWEST_PARTS, round(tokens / _TOKENS_PER_PART)))
            points = yield from outline(task, wanted)
            parts = parts or len(points) or wanted
        steps = (*points, *map(_numbered, range(len(points), parts)))
        return Plan(steps or one_step(task.language), "model" if points else "template")

    def with_next_part(self, draft: Draft, start: Start) -> Work[Draft]:
        layout = Layout(draft.task)
        way = replace(_way(draft), kept_back=frame.room_for_end(draft, layout))
        return _with_part(draft, layout, way, start)


def _way(draft: Draft) -> Way:
    outline = say.OUTLINE.format("; ".join(draft.plan.asks)) * bool(draft.plan.asks)
    return ways.told(draft.task.with_note(draft.plan.notes or outline))


def _numbered(index: int) -> str:
    return f"Part {index + 1}"


def _with_part(draft: Draft, layout: Layout, way: Way, start: Start) -> Work[Draft]:
    """A part that comes out well short of its share is taken up again."""
    task, began = draft.task, len(draft.prose.text)
    is_last, sentence = draft.plan.done == len(draft.plan.steps) - 1, task.language.tokens_per_sentence
    goal, length = draft.prose.tokens + _share(draft, layout, way), task.rules.count("words")
    for number in range(_STRETCHES_PER_PART):
        tokens = max(sentence, goal - draft.prose.tokens)
        sampled = replace(way, sampling=task.sampling(number, varied=True)) if number else way
        led = ways.directed(
            task, sampled, draft.prose.text, _direction(draft, layout, tokens, number > 0), *start
        )
        # The last part may run on to an ending of its own.
        share = math.inf if is_last else tokens + sentence / 2
        led = replace(led, ends_at=partial(_end_of_part, led, layout), share=share)
        longer = yield from write(replace(draft, muted=draft.muted or number > 0), led)
        added = longer.prose.text[longer.began :]
        if not added.strip() and longer.ending == "length":
            return replace(draft, began=0, ending="length", ran_out=True)
        if number and is_restated(added, draft.text):
            draft = draft.noting("rejected a passage, since it restates the text")
            continue
        draft = replace(longer, began=began)
        is_heading = (
            layout.name == "paragraphs" and len(words(draft.text[began:])) < _FEWEST_WORDS_IN_A_PARAGRAPH
        )
        is_short = (is_last and length and length.missing(draft.text)) or (
            task.budget.words and goal - draft.prose.tokens > 2 * sentence
        )
        if draft.ending != "stop" or draft.is_closed or not (is_heading or is_short):
            break
        start = Start("\n") if is_heading else layout.within
    return draft


def _end_of_part(way: Way, layout: Layout, text: str) -> int | None:
    return min(
        (end for end in (way.ends_at(text), layout.end_of_part(text)) if end is not None), default=None
    )


def _share(draft: Draft, layout: Layout, way: Way) -> float:
    """An even part of the tokens that are left, or of those that the length asked for will take."""
    task, prose = draft.task, draft.prose
    remaining, left = (
        len(draft.plan.steps) - draft.plan.done,
        min(draft.tokens_left, draft.room - way.kept_back),
    )
    if task.budget.words:
        is_measured = prose.words and prose.tokens > _TOKENS_TO_MEASURE_BY
        rate = prose.tokens / prose.words if is_measured else task.language.tokens_per_word
        left = min(left, (task.budget.words - prose.words) * rate)
    elif task.abilities.continues and not layout.parts:  # within its own turn, a model runs on to later steps
        left = min(left, remaining * task.options.step_max_tokens)
    return left / remaining


def _direction(draft: Draft, layout: Layout, tokens: float, resumed: bool) -> str:
    task, index, parts = draft.task, draft.plan.done, len(draft.plan.steps)
    # Broken up by directions, a list loses its thread and repeats its items.
    is_short_list = layout.is_by_line and not task.budget.words
    if not resumed and (is_short_list or (parts == 1 and not draft.plan.leads)):
        return ""
    is_sized = task.budget.words or (tokens <= _TOKENS_PER_PART and not layout.parts)
    size = round(tokens / task.language.tokens_per_word) if is_sized else None
    point = draft.plan.steps[index]
    said = say.part(index + 1, parts, point * (point != _numbered(index)), size, resumed=resumed)
    return ". ".join([said, *filter(None, (rule.reminder(draft.text) for rule in task.rules.stated))])
