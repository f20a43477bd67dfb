"""Finds a request's documents, and what it wants of them."""

from dataclasses import dataclass
from itertools import islice

from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Odds, Work
from deliberate_decoding.documents.dividing import QUESTION_MARKS
from deliberate_decoding.documents.room import tokens_in
from deliberate_decoding.documents.shortening import shortened
from deliberate_decoding.documents.sources import (
    MATERIAL,
    SYSTEM,
    Source,
    ends_of,
    glimpse_of,
    sources_of,
    with_texts,
)
from deliberate_decoding.options import Options
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import gather, if_it_fits

_FEWEST_WORDS, _FEWEST_SENTENCES = 30, 3
_ENOUGH_CHARACTERS = 2000
_LEAST_FOR_A_QUESTION = {say.EDIT: 0.5, say.OPINION: 0.8}


@dataclass(frozen=True)
class Reading:
    """An answer is held to these documents. Each has its whole text, whatever the model was shown."""

    documents: tuple[Source, ...]
    is_question: bool  # and otherwise a summary is wanted
    given: str  # all that anyone but the model has said
    share_read: float = 1  # by the model, which may have been shown only what a search found

    @property
    def is_partial(self) -> bool:
        return self.share_read < 1


AsShown = tuple[Messages, Options, Reading | None]


def read(ask: Questions, messages: Messages, options: Options, *, in_full: bool = False) -> Work[AsShown]:
    """The request as the model is to see it. Only a question or a summary has a reading."""
    last, sources = messages[-1], sources_of(messages, options)
    is_settled = (
        options.plain or options.speaker or options.rules.shape_the_whole or last.begun or last.sequel
    )
    if is_settled or not ask.abilities.plans:
        return messages, options, None
    texts = list(filter(_is_a_text, sources))
    verdicts = yield from gather(_is_a_document(ask, text) for text in texts)
    documents = [text for text, is_one in zip(texts, verdicts, strict=True) if is_one]
    purpose = (yield from _purpose_of(ask, last.content)) if documents else say.EDIT
    if purpose == say.EDIT:
        return messages, options, None
    is_question = purpose == say.FACT
    documents, shorter = yield from shortened(
        ask, documents, messages, options, is_question=is_question, in_full=in_full
    )
    given = "\n\n".join(source.text for source in sources)
    reading = Reading(tuple(documents), is_question, given, 1 if in_full else _share_shown(documents))
    return *with_texts(messages, options, shorter), None if purpose == say.OPINION else reading


def _share_shown(documents: list[Source]) -> float:
    shown = (end - start for one in documents for start, end in one.shown or [(0, len(one.text))])
    return sum(shown) / sum(len(one.text) for one in documents)


def _is_a_text(source: Source) -> bool:
    """Most messages are too short to hold a document, and cost no question."""
    is_long = len(words(source.text[:_ENOUGH_CHARACTERS])) >= _FEWEST_WORDS
    return source.name == MATERIAL or (is_long and any(islice(source.sentences, _FEWEST_SENTENCES - 1, None)))


def _is_a_document(ask: Questions, source: Source) -> Work[bool]:
    """Someone's own story is none, since its questions call for the model's knowledge."""
    window = ask.abilities.window
    if window and source.name != SYSTEM and tokens_in(source.text, ask.abilities) > window:
        return True
    genre = Odds((yield from _shares(ask, say.GENRE, glimpse_of(source.text), say.GENRES))).best
    return genre != say.CODE if source.name == MATERIAL else genre == say.DOCUMENT


def _purpose_of(ask: Questions, request: str) -> Work[str]:
    """The model takes a question from someone's own life for a call for advice, so that must be sure."""
    shares = yield from _shares(ask, say.PURPOSE, ends_of(request), say.PURPOSES)
    least = _LEAST_FOR_A_QUESTION if any(mark in ends_of(request) for mark in QUESTION_MARKS) else {}
    likely = {label: share for label, share in shares.items() if share >= least.get(label, 0)}
    return Odds(likely).best or say.EDIT


def _shares(ask: Questions, examples: str, line: str, labels: tuple[str, ...]) -> Work[dict[str, float]]:
    return (yield from if_it_fits(ask.label_shares(examples, line, labels))) or {}
