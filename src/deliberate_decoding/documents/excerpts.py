"""Chooses the passages of a long document that bear on a request."""

import re
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.documents.dividing import Offsets, passages, sentences_in
from deliberate_decoding.documents.scanning import READING, scanned
from deliberate_decoding.documents.searching import search
from deliberate_decoding.documents.sources import CONTEXT, MATERIAL, Source
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import if_possible

_PASSAGE, _FEWEST_PASSAGES = 600, 6  # characters
_QUERY_TOKENS = 48
_QUESTION = re.compile(r"[^.!?…。！？؟]+[?？؟]")


def excerpted(
    ask: Questions, source: Source, request: str, characters: int, *, in_full: bool
) -> Work[Source]:
    """Each of the request's questions gets its best passage before any gets a second.

    If it is read `in_full`, the model's choice among all of its parts takes turns with those.
    """
    queries = [*_QUESTION.findall(request), *(yield from _keywords(ask, source, request)), request]
    size = min(_PASSAGE, characters // _FEWEST_PASSAGES)
    stretches = passages(sentences_in(source.text), size)
    ranked = yield from aside(partial(search, source.text, stretches, queries, characters // size + 1))
    if in_full:
        ranked.append((yield from _by_the_model(ask, source.text, request, characters // _FEWEST_PASSAGES)))
    chosen = frame_of(source, size)
    left = characters - sum(end - start for start, end in chosen)
    for start, end in dict.fromkeys(filter(None, chain(*zip_longest(*ranked)))):
        if end - start <= left:
            chosen.append((start, end))
            left -= end - start
    return replace(source, shown=_joined(chosen, source.text))


def frame_of(source: Source, size: int = _PASSAGE) -> list[Offsets]:
    """The opening, which says what the document is. Of a message, also the end, where a request may stand."""
    text = source.text
    opening = next(passages(sentences_in(text), size), (0, 0))[1]
    if source.name in (MATERIAL, CONTEXT):
        return [(0, opening)]
    last = [start for start, _ in sentences_in(text, max(opening, len(text) - _PASSAGE))]
    return [(0, opening), (last[min(1, len(last) - 1)] if last else len(text), len(text))]


def excerpt_of(source: Source) -> str:
    return say.GAP.join(source.text[start:end] for start, end in source.shown)


def _keywords(ask: Questions, source: Source, request: str) -> Work[list[str]]:
    """A document seldom uses the words of the question, and may be in another language."""
    language = Language.of(source.text[len(source.text) // 2 :]).name or say.ITS_LANGUAGE
    said = yield from if_possible(
        ask.line(say.KEYWORDS, say.IN_A_TEXT.format(request, language), _QUERY_TOKENS)
    )
    return said.split(";") if said else []


def _by_the_model(ask: Questions, text: str, request: str, size: int) -> Work[list[Offsets]]:
    """All the parts of that size, the likeliest to answer the request first."""

    def odds_of_answering(part: str) -> Work[float]:
        asked = Message("user", say.ANSWERS_IT.format(part=part, request=request))
        return (yield from ask.odds_of_yes((asked,))) or 0

    parts = yield from aside(lambda: list(passages(sentences_in(text), size)))
    odds = yield from scanned(
        [text[start:end] for start, end in parts], odds_of_answering, ask.clock, READING
    )
    return [parts[at] for at in sorted(range(len(parts)), key=lambda at: -odds[at])]


def _joined(stretches: list[Offsets], text: str) -> tuple[Offsets, ...]:
    """In the document's order, and those that touch as one."""
    joined: list[Offsets] = []
    for start, end in sorted(stretches):
        if joined and not text[joined[-1][1] : start].strip():
            start, earlier = joined.pop()
            end = max(end, earlier)
        joined.append((start, end))
    return tuple(joined)
