"""Finds out what kind of request it is, by asking the model."""

from enum import Enum

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.runtime.questions import Questions, one_line


class Kind(Enum):
    PROBLEM = "A"
    ON_A_TEXT = "B"
    CODE = "C"
    BRIEF = "D"
    WRITING = "E"


_WHICH_KIND = """---
What does my last message ask for?
A: the answer to a maths word problem
B: a translation, correction, summary or extract of a given text
C: program code
D: a greeting, a name or a one-line fact
E: an explanation, advice, a plan, a letter or a story
Reply with the letter."""
_LIKELY_WRITING = 0.3
# A model that takes this for anything but writing cannot tell the kinds apart.
CONTROL = (Message("user", "Explain the causes of the French Revolution."),)

# Asked in English, a small model takes a request in another language for a text to translate.
# After examples it does not, but it sees too much new writing there, so only a sure label counts.
_WRITE_OR_EDIT = """\
Label each message: edit (to translate, correct, sum up or extract from a given text) or write.
Why do cats purr, and should I worry if mine stops? => write
А теперь по-немецки. => edit
Я проспал экзамен. Напиши письмо декану: извинись и попроси пересдачу. => write
Sum this up and list the dates: We met on 2 May and sign in June. => edit"""
_SURELY_WRITING = 0.8


def kind_of(ask: Questions, messages: Messages) -> Work[Kind | None]:
    """Writing, unless the model finds that unlikely. Of the other kinds, it takes the likeliest.

    None if the model's window has no room for the question.
    """
    if not ask.abilities.plans:
        return Kind.BRIEF
    try:
        kind = yield from _first_guess(ask, messages)
        if kind is Kind.WRITING or (yield from _first_guess(ask, CONTROL)) is not Kind.WRITING:
            return Kind.WRITING
        if kind is Kind.ON_A_TEXT:
            writing = yield from ask.label(_WRITE_OR_EDIT, one_line(messages[-1].content), ("write", "edit"))
            return Kind.WRITING if (writing or 0) >= _SURELY_WRITING else kind
    except PromptTooLongError:
        return None
    return kind


def _first_guess(ask: Questions, messages: Messages) -> Work[Kind]:
    odds = yield from ask.choose(with_note(messages, _WHICH_KIND), tuple(kind.value for kind in Kind))
    return Kind.WRITING if odds.shares.get(Kind.WRITING.value, 1) >= _LIKELY_WRITING else Kind(odds.best)
