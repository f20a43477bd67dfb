"""One part after another, in view of the text so far: a counted number of parts, or a caller's steps."""

import math
from dataclasses import replace
from functools import partial

from deliberate_decoding.core.language import words
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation import frame, ways
from deliberate_decoding.deliberation.finishing import finished
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.plan import one_step, outline
from deliberate_decoding.deliberation.policies.in_parts import InParts
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Plan, Way
from deliberate_decoding.prompts import writing as say
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix
from deliberate_decoding.verifiers.ending import Floor, Shortfall

_TOKENS_PER_PART = 250
_FEWEST_PARTS, _MOST_PARTS = 3, 10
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
    task, began = draft.task, len(draft.prose.text)
    is_last, sentence = draft.plan.done == len(draft.plan.steps) - 1, task.language.tokens_per_sentence
    share = _share(draft, layout, way)
    goal, length = draft.prose.tokens + share, task.rules.count("words")

    def tokens_after(draft: Draft) -> float:
        return max(sentence, goal - draft.prose.tokens)

    def owed_to_a_paragraph(draft: Draft) -> float:
        owed = max(0, 1 - len(words(draft.text[began:])) / _FEWEST_WORDS_IN_A_PARAGRAPH)
        return owed * (layout.name == "paragraphs")

    def shortfall(draft: Draft) -> Shortfall | None:
        left, missing = goal - draft.prose.tokens, length.missing(draft.text) if length and is_last else 0
        owed = max(
            owed_to_a_paragraph(draft),
            missing / length.bounds.least if length and missing else 0,
            left / share if task.budget.words and left > 2 * sentence else 0,
        )
        direction = _direction(draft, layout, tokens_after(draft), resumed=True)
        return Shortfall(owed, direction) if owed and draft.ending == "stop" else None

    def way_after(draft: Draft, direction: str, start: Start) -> Way:
        led = ways.directed(task, way, draft.prose.text, direction, *start)
        # The last part may run on to an ending of its own.
        most = math.inf if is_last else tokens_after(draft) + sentence / 2
        return replace(led, ends_at=partial(_end_of_part, led, layout), share=most)

    def way_on(draft: Draft, fix: Fix, number: int) -> Way:
        led = way_after(draft, fix.direction, Start("\n") if owed_to_a_paragraph(draft) else layout.within)
        return replace(led, sampling=task.sampling(number + 1, varied=True))

    direction = _direction(draft, layout, tokens_after(draft), resumed=False)
    longer = yield from write(draft, way_after(draft, direction, start))
    if not longer.prose.text[began:].strip() and longer.ending == "length":
        return replace(draft, began=0, ending="length", ran_out=True)
    return (yield from finished(longer, began, Floor(shortfall), way_on))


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


def _direction(draft: Draft, layout: Layout, tokens: float, *, resumed: bool) -> str:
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
