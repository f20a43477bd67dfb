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

# A request that fits no kind well, such as one for a poem of four lines, is often given the first letter.
_TEXT_OR_NUMBER = """\
Label each message by what it wants back: number (the result of a calculation) or text (anything else).
A bus has 40 seats and 17 are taken. How many are free? => number
Make up a four-line verse about 2 cats. => text
Придумай загадку про снег, без буквы «о». => text
Ручка стоит 30 рублей, а тетрадь втрое дороже. Найдите цену обеих. => number
Show that the sum of two odd numbers is even. => text
And if she walks twice as fast? Explain each step. => number
Give me a password of exactly 12 symbols. => text"""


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
        return Kind.WRITING if (yield from _is_writing_after_all(ask, kind, messages[-1].content)) else kind
    except PromptTooLongError:
        return None


def _is_writing_after_all(ask: Questions, guess: Kind, request: str) -> Work[bool]:
    """Two kinds are often guessed wrongly, so they are asked about again, after examples."""
    if guess is Kind.ON_A_TEXT:
        writing = yield from ask.label(_WRITE_OR_EDIT, one_line(request), ("write", "edit"))
        return (writing or 0) >= _SURELY_WRITING
    if guess is Kind.PROBLEM:
        text = yield from ask.label(_TEXT_OR_NUMBER, one_line(request), ("text", "number"))
        return (text or 0) > 0.5
    return False


def _first_guess(ask: Questions, messages: Messages) -> Work[Kind]:
    odds = yield from ask.choose(with_note(messages, _WHICH_KIND), tuple(kind.value for kind in Kind))
    return Kind.WRITING if odds.shares.get(Kind.WRITING.value, 1) >= _LIKELY_WRITING else Kind(odds.best)
