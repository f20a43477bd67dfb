"""One part of a long text.

Asked for a part in a turn of its own, a small model writes a whole little text, with an introduction and a
summary. So it goes on within its own turn, after the opening, and a comment gives it one point at a time.
"""

import math
import re
from bisect import bisect_left
from dataclasses import replace
from functools import partial

from deliberate_decoding.core import sentences
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.outline import Outline, Part
from deliberate_decoding.core.requests import Sampling, Work
from deliberate_decoding.deliberation import frame, ways
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.documents.room import tokens_in
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts import long_texts as say
from deliberate_decoding.prompts.writing import IN_LANGUAGE, LAST_PARAGRAPH, cue
from deliberate_decoding.task import Task

_PARTS_IN_VIEW, _SEAM_CHARACTERS = 10, 400
# Of its share: a passage ends with the first paragraph past the first, and at a sentence past the second.
_FULL, _OVERFULL = 0.9, 2
_THIN, _MOST_TOP_UPS, _ROOM_TO_END = 0.75, 2, 1.4
_BREAK = re.compile(r"\n\s*\n(?=[^\s\d*|-]|\*\*)")  # but not within a list
_OWN_HEADING = re.compile(r"(?m)^(?:##? |-{3,}\n)")
_TEMPERATURE, _TOP_P, _PRESENCE_PENALTY = 0.6, 0.8, 0.3


def with_part(draft: Draft, form: str, index: int, start: Start) -> Work[Draft]:
    task, part = draft.task, Part.of(draft.plan.steps[index])
    start = start._replace(lead=_heading(task, part)) if part.heading and start.lead in ("", "##") else start
    way = Way("from the plan", _briefed(draft, form).messages, _sampling(task, index))
    if task.abilities.continues:
        whole = yield from _in_passages(draft, way, form, index, start)
        return replace(whole, began=len(draft.prose.text))
    way = replace(_in_a_turn(way, draft, form, index), gap=start.gap, lead=start.lead)
    is_last = index == len(draft.plan.steps) - 1
    return (yield from write(draft, _held_to(way, _share(draft, index), draft, ends_the_text=is_last)))


def _in_passages(draft: Draft, way: Way, form: str, index: int, start: Start) -> Work[Draft]:
    """A part that comes out thin gets further passages, and an ending that runs on gets a last paragraph."""
    task, part, share = draft.task, Part.of(draft.plan.steps[index]), _share(draft, index)
    is_last, goal = index == len(draft.plan.steps) - 1, draft.prose.words + share
    shown, passages = _shown(draft, form, index), _passages(draft, form, index)

    def add(direction: str, size: float, *, goes_on: bool) -> Work[None]:
        nonlocal draft, shown
        reminders = (rule.reminder(draft.text) for rule in task.rules.stated if index == draft.plan.done)
        direction = ". ".join(filter(None, (direction, *reminders)))
        led = ways.directed(task, way, _in_the_window(shown, way, task), direction, *start)
        size = max(size, share / len(passages) / 2)
        draft = yield from write(draft, _held_to(led, size, draft, goes_on=goes_on))
        shown = led.prefix + draft.prose.text[draft.began :].strip()

    for number, direction in enumerate(passages):
        to_come = len(passages) - number
        size = (goal - draft.prose.words) / to_come
        if is_last and to_come == 1:  # it may yet come to an ending of its own
            size = max(size, _ROOM_TO_END * part.words / len(passages))
        yield from add(direction, size, goes_on=number > 0)
        if draft.is_closed or draft.ran_out:
            return draft
        # With no heading of its own, a passage strays into the next part.
        has_heading = part.heading and to_come > 1 and not Layout(task).parts and task.rules.allow("###")
        start = Start(lead="###" if has_heading else "")
    if is_last:
        left = goal - draft.prose.words
        if share - left > part.words and (draft.ran_on or draft.ending != "stop"):
            yield from add(LAST_PARAGRAPH, left, goes_on=True)
        return draft
    for _ in range(_MOST_TOP_UPS * bool(index)):  # the opening stays as it came, to show the pace
        left = goal - draft.prose.words
        if draft.is_closed or draft.ran_out or left <= (1 - _THIN) * share:
            break
        yield from add(say.PLANNING[form].more, left, goes_on=True)
    return draft


def _sampling(task: Task, index: int) -> Sampling:
    """Decoded greedily, a small model copies what it is shown. A caller's own settings stand."""
    if not task.abilities.continues or task.options.temperature is not None:
        return task.sampling(index)
    own = replace(task.sampling(index, varied=True), avoids_repeats=not task.reading)  # a source is quoted
    penalty = _PRESENCE_PENALTY if own.presence_penalty is None else own.presence_penalty
    return replace(own, temperature=_TEMPERATURE, top_p=own.top_p or _TOP_P, presence_penalty=penalty)


def _briefed(draft: Draft, form: str) -> Task:
    """The same for all parts, so that it is read once. Shown the scenes to come, a story rushes to them."""
    task, parts = draft.task, map(Part.of, draft.plan.steps * (form != say.STORY))
    outline = str(Outline([one.label for one in parts], draft.plan.notes))
    language = IN_LANGUAGE.format(task.language.name) * (task.language.name not in (None, "English"))
    return task.with_note("\n".join(filter(None, (say.THE_PLAN.format(outline) * bool(outline), language))))


def _passages(draft: Draft, form: str, index: int) -> list[str]:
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
    return "\n\n".join(cue(_passages(draft, form, n)[0]) + text for n, text in written if not 0 < n < first)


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


def _in_a_turn(way: Way, draft: Draft, form: str, index: int) -> Way:
    """For a server that cannot go on within a turn."""
    parts = [Part.of(step) for step in draft.plan.steps]
    size, following = max(10, round(_share(draft, index) / 10) * 10), parts[index + 1 : index + 2]
    label = following[0].label if following else ""
    said = [say.brief(index + 1, len(parts), size, parts[index].gist, label, is_story=form == say.STORY)]
    if index == draft.plan.done:
        said += [rule.reminder(draft.text) for rule in draft.task.rules.stated]
        said += [say.GOES_ON_FROM.format(_seam(draft.text))] * bool(draft.text and not parts[index].heading)
    return replace(way, messages=with_note(way.messages, "\n\n".join(filter(None, said))))


def _heading(task: Task, part: Part) -> str:
    """The plan was held to no rule on words, so the model writes anew a heading that breaks one."""
    heading = Layout(task).spelled(f"## {part.heading}\n\n")
    bans = [rule for rule in task.rules.requirements if rule.constraint and not rule.constraint.whole]
    leads = (heading, "##" * task.abilities.continues, "")
    return next(lead for lead in leads if not lead or all(rule.is_met(lead) for rule in bans))


def _share(draft: Draft, index: int) -> float:
    """In words. The parts that are left make up for those that came out short or long."""
    sizes = [Part.of(step).words for step in draft.plan.steps]
    room = _FULL * draft.tokens_left / draft.task.language.tokens_per_word
    owed = min(sum(sizes) - draft.prose.words, room)
    return max(owed / sum(sizes[draft.plan.done :]), 0.5) * sizes[index]


def _held_to(
    way: Way, share: float, draft: Draft, *, ends_the_text: bool = False, goes_on: bool = False
) -> Way:
    """Where no last paragraph can follow it, the last part may run on to an ending of its own."""
    way = replace(way, kept_back=frame.room_for_end(draft, Layout(draft.task)))
    if ends_the_text:
        return way
    most_tokens = _OVERFULL * share * draft.task.language.tokens_per_word
    start = len(way.lead) + (not goes_on)  # a part may begin with a heading of the model's own
    return replace(way, ends_at=partial(_end_of_passage, way, _FULL * share, start), share=most_tokens)


def _end_of_passage(way: Way, enough: float, start: int, text: str) -> int | None:
    """Where the model begins the next part, or another paragraph that the part has no need of."""
    if (own_cue := way.ends_at(text)) is not None:
        return own_cue
    if (heading := _OWN_HEADING.search(text, start)) and not sentences.in_code(text[: heading.start()]):
        return heading.start()
    breaks = [found.start() for found in _BREAK.finditer(text, start)]
    if breaks and sentences.looks_finished(before := text[: breaks[-1]]) and len(words(before)) >= enough:
        return breaks[-1]
    return None


def _seam(text: str) -> str:
    """Its last whole paragraphs, or else its last words."""
    tail = text[-_SEAM_CHARACTERS:]
    return tail if tail == text else tail.partition("\n\n")[2] or tail.partition(". ")[2] or tail
