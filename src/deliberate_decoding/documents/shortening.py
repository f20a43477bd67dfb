"""Puts passages or notes in place of the documents that are too long to read at once."""

import math
from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.documents.condensing import condensed
from deliberate_decoding.documents.excerpts import excerpt_of, excerpted, frame_of
from deliberate_decoding.documents.files import MAX_CHARACTERS
from deliberate_decoding.documents.room import SMALL_WINDOW, Room, tokens_in
from deliberate_decoding.documents.sources import SYSTEM, Source, ends_of, sources_of
from deliberate_decoding.options import Options
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.runtime.questions import YES_OR_NO, Questions
from deliberate_decoding.runtime.works import if_it_fits

_LEAST_ROOM = 300  # tokens for each document


def shortened(
    ask: Questions,
    documents: list[Source],
    messages: Messages,
    options: Options,
    *,
    is_question: bool,
    in_full: bool,
) -> Work[tuple[list[Source], dict[str, str]]]:
    """The documents, with what is shown of each, and by their names the texts that stand in for them."""
    sizes = {one.name: tokens_in(one.text, ask.abilities) for one in documents}
    others = [one.text for one in sources_of(messages, options) if one.name not in sizes]
    others += [said.content for said in messages if said.role == "assistant"]
    window = yield from _window(ask, documents, messages, sum(sizes.values()))
    room = Room.beside(others, window, options, ask.abilities)
    whole = room.whole(may_search=is_question and not in_full)
    if sum(sizes.values()) <= whole or room.most < _LEAST_ROOM * len(sizes):
        return documents, {}
    if sum(len(one.text) for one in documents) > MAX_CHARACTERS:
        raise PromptTooLongError(f"the document is too long: it may have {MAX_CHARACTERS:,} characters")
    for_all = room.passages(at_leisure=in_full) if is_question else room.part
    share = max(_LEAST_ROOM, int(for_all / max(1, sum(size > _LEAST_ROOM for size in sizes.values()))))
    # Any line of a system prompt may be a rule, so it loses none while it fits.
    long = [
        one for one in documents if sizes[one.name] > (room.most - share if one.name == SYSTEM else share)
    ]
    shown, texts = {one.name: one for one in documents}, {}
    for one in long:
        if is_question:
            characters = share * len(one.text) // sizes[one.name]
            request = _with_its_lead_up(messages)
            shown[one.name] = yield from excerpted(ask, one, request, characters, in_full=in_full)
            texts[one.name] = excerpt_of(shown[one.name])
        else:
            notes = yield from condensed(ask, one.text, ends_of(messages[-1].content), int(room.part), share)
            opening, *end = (one.text[start:end] for start, end in frame_of(one, share // 2))
            texts[one.name] = "\n\n".join([opening, say.NOTES.format(notes), *end])
    return list(shown.values()), texts


def _window(ask: Questions, documents: list[Source], messages: Messages, tokens: int) -> Work[float]:
    """A server that does not tell its window is tried with the whole text."""
    if ask.abilities.window or tokens < SMALL_WINDOW / 2:
        return ask.abilities.window or math.inf
    apart = [one.text for one in documents if one.text not in (said.content for said in messages)]
    whole = (*messages[:-1], replace(messages[-1], content="\n\n".join([*apart, messages[-1].content])))
    fits = yield from if_it_fits(ask.choose(with_note(whole, say.IS_IT_THERE), YES_OR_NO))
    return math.inf if fits else SMALL_WINDOW


def _with_its_lead_up(messages: Messages) -> str:
    """A question such as "And in Paris?" needs the one before it."""
    return " ".join(ends_of(said.content) for said in messages[-3:] if said.role == "user")
