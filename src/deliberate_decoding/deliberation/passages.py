"""One part of a long text, within the model's own turn.

Asked for a part in a turn of its own, a small model writes a whole little text, with an introduction and a
summary. So it goes on within its own turn, after the opening, and a comment gives it one point at a time.
"""

import math
from bisect import bisect_left
from dataclasses import replace

from deliberate_decoding.core.language import words
from deliberate_decoding.core.outline import Part
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.finishing import finished
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.shares import held_to, share_of
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.documents.room import tokens_in
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts import long_texts as say
from deliberate_decoding.prompts.writing import cue
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix
from deliberate_decoding.verifiers.ending import Ending, Floor, Shortfall

_PARTS_IN_VIEW = 10
_THIN, _ROOM_TO_END = 0.75, 1.4


class Passages:
    """Of the part at `index`, which is to follow the text `before`."""

    def __init__(self, before: Draft, way: Way, form: str, index: int) -> None:
        self._before, self._way, self._form, self._index = before, way, form, index
        self._part, self._is_last = Part.of(before.plan.steps[index]), index == len(before.plan.steps) - 1
        self._share, self._directions = share_of(before, index), _directions(before, form, index)

    def write(self, start: Start) -> Work[Draft]:
        planned, before = (yield from self._as_planned(start)), self._before.prose

        def way_on(draft: Draft, fix: Fix, number: int) -> Way:
            way = self._way_after(draft, fix.direction, self._words_left(draft), Start())
            if number and draft.text == planned.text:  # the same request would get the rejected passage again
                other = draft.task.sampling(self._index + number, varied=True)
                temperature = way.sampling.temperature or other.temperature
                way = replace(way, sampling=replace(way.sampling, temperature=temperature, seed=other.seed))
            return replace(way, is_paragraph=fix.is_paragraph)

        ending = Ending(may_land=True, planned_words=before.words + self._part.words)
        verifier = ending if self._is_last else Floor(self._shortfall)
        return (yield from finished(planned, len(before.text), verifier, way_on))

    def _as_planned(self, start: Start) -> Work[Draft]:
        draft, task, count = self._before, self._before.task, len(self._directions)
        # With no heading of its own, a passage strays into the next part.
        has_headings = self._part.heading and not Layout(task).parts and task.rules.allow("###")
        for number, direction in enumerate(self._directions):
            size = self._words_left(draft) / (count - number)
            if self._is_last and number == count - 1:  # it may yet come to an ending of its own
                size = max(size, _ROOM_TO_END * self._part.words / count)
            draft = yield from write(draft, self._way_after(draft, direction, size, start))
            if draft.is_closed or draft.ran_out:
                break
            start = Start(lead="###" if has_headings else "")
        return draft

    def _words_left(self, draft: Draft) -> float:
        return self._before.prose.words + self._share - draft.prose.words

    def _shortfall(self, draft: Draft) -> Shortfall | None:
        """The opening stays as it came, to show the pace."""
        left = self._words_left(draft)
        is_thin = self._index and left > (1 - _THIN) * self._share
        return Shortfall(left / self._share, say.PLANNING[self._form].more) if is_thin else None

    def _way_after(self, draft: Draft, direction: str, size: float, start: Start) -> Way:
        task, goes_on = draft.task, draft is not self._before
        if goes_on and draft.way:
            shown = draft.way.prefix + draft.prose.text[draft.began :].strip()
        else:
            shown = _shown(draft, self._form, self._index)
        is_next = self._index == draft.plan.done
        reminders = (rule.reminder(draft.text) for rule in task.rules.stated if is_next)
        direction = ". ".join(filter(None, (direction, *reminders)))
        led = ways.directed(task, self._way, _in_the_window(shown, self._way, task), direction, *start)
        return held_to(led, max(size, self._share / len(self._directions) / 2), draft, goes_on=goes_on)


def _directions(draft: Draft, form: str, index: int) -> list[str]:
    """The direction for each passage that the part's length has room for."""
    part, planning = Part.of(draft.plan.steps[index]), say.PLANNING[form]
    count, points = say.passages_in(part.words), part.points or [part.heading]
    points += [planning.more] * (count - len(points))
    groups = (points[len(points) * n // count : len(points) * (n + 1) // count] for n in range(count))
    size = max(10, 10 * round(part.words / count / (_pace(draft) if index else 1) / 10))
    said = [say.PASSAGE.format("; ".join(one), size) for one in groups]
    said[0] = f"{index + 1}. " * (form != say.STORY) + said[0]
    said[-1] += say.THE_END * (index == len(draft.plan.steps) - 1)
    return said


def _pace(draft: Draft) -> float:
    """A model that wrote less of the opening than it was told is told more for the other parts."""
    written = len(words("".join(draft.prose.steps[:1])))
    return min(max(written / Part.of(draft.plan.steps[0]).words, 0.5), 1)


def _shown(draft: Draft, form: str, index: int) -> str:
    """The opening and the part just before, if that is written. Without headings, more parts stay in view."""
    # The view moves in strides, since each move has it read again.
    first = index // _PARTS_IN_VIEW * _PARTS_IN_VIEW - 1 if form != say.HEADED else index - 1
    written = enumerate(draft.prose.steps[:index])
    return "\n\n".join(cue(_directions(draft, form, n)[0]) + text for n, text in written if not 0 < n < first)


def _in_the_window(shown: str, way: Way, task: Task) -> str:
    """Its last paragraphs, within half of the room that the request leaves."""
    asked = "\n".join(said.content for said in way.messages)
    room = ((task.abilities.window or math.inf) - tokens_in(asked, task.abilities)) / 2
    paragraphs = shown.split("\n\n")

    def fits(start: int) -> bool:
        return tokens_in("\n\n".join(paragraphs[start:]), task.abilities) <= room

    return (
        shown if fits(0) else "\n\n".join(paragraphs[bisect_left(range(len(paragraphs)), True, key=fits) :])
    )
