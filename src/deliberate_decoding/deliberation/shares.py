"""The words that fall to one part of a long text, and where a passage is ended to keep to them."""

import re
from dataclasses import replace
from functools import partial

from deliberate_decoding.core import sentences
from deliberate_decoding.core.language import words
from deliberate_decoding.core.outline import Part
from deliberate_decoding.deliberation import frame
from deliberate_decoding.deliberation.layout import Layout
from deliberate_decoding.draft import Draft, Way

# Of its share: a passage ends with the first paragraph past the first, and at a sentence past the second.
_FULL, _OVERFULL = 0.9, 2
_BREAK = re.compile(r"\n\s*\n(?=[^\s\d*|-]|\*\*)")  # but not within a list
_OWN_HEADING = re.compile(r"(?m)^(?:##? |-{3,}\n)")


def share_of(draft: Draft, index: int) -> float:
    """In words. The parts that are left make up for those that came out short or long."""
    sizes = [Part.of(step).words for step in draft.plan.steps]
    room = _FULL * draft.tokens_left / draft.task.language.tokens_per_word
    owed = min(sum(sizes) - draft.prose.words, room)
    return max(owed / sum(sizes[draft.plan.done :]), 0.5) * sizes[index]


def held_to(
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
