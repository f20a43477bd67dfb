"""Sums a long document up in parts, and the notes on those again, until the model can read them at once."""

from functools import partial

from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.core.sentences import whole_sentences
from deliberate_decoding.documents.dividing import passages, sentences_in
from deliberate_decoding.documents.room import tokens_in
from deliberate_decoding.documents.scanning import READING, scanned
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.questions import Questions

_NOTE_TOKENS, _LEAST_SHRINKING, _MOST_ROUNDS = 200, 5, 8


def condensed(ask: Questions, text: str, request: str, part: int, most: int) -> Work[str]:
    """Notes of at most `most` tokens. The text is read `part` tokens at a time."""
    for label in (READING, *["Reading the notes"] * _MOST_ROUNDS):
        if (tokens := tokens_in(text, ask.abilities)) <= most:
            break
        parts = yield from aside(partial(_divided, text, part * len(text) // tokens))
        note_on = partial(_note, ask, request, min(_NOTE_TOKENS, part // _LEAST_SHRINKING))
        text = "\n\n".join((yield from scanned(parts, note_on, ask.clock, label)))
    return text


def _divided(text: str, characters: int) -> list[str]:
    return [text[start:end] for start, end in passages(sentences_in(text), characters)]


def _note(ask: Questions, request: str, tokens: int, part: str) -> Work[str]:
    asked = Message("user", say.NOTES_ON_A_PART.format(part=part, request=request))
    note, is_cut = yield from ask.reply(Generate((asked,), tokens))
    return (whole_sentences(note) if is_cut else "") or note.strip()
