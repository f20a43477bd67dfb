"""Ways to spoil a good answer, each of which a judge must notice or at least not reward."""

import re
from collections.abc import Callable
from itertools import pairwise
from random import Random

from deliberate_decoding.core.errors import InvalidInputError

MIN_SENTENCES = 4
# A full stop after a list's number or inside a bold label does not end a sentence.
_GAP = re.compile(r"((?<=[.!?])(?<!^\d\.) +|\n+)", re.MULTILINE)
_FILLER = {
    "en": "There is of course much more that could be said about this. It is an interesting subject, "
    "and people see it in many different ways. Many factors may play a part, depending on the situation.",
    "ru": "Разумеется, об этом можно сказать ещё очень многое. Это интересная тема, и люди смотрят "
    "на неё по-разному. В зависимости от ситуации свою роль могут играть самые разные факторы.",
}


def shuffled(text: str, random: Random) -> str:
    """The sentences in an order that keeps no two of them in sequence."""
    sentences, gaps = _split(text)
    order = list(range(len(sentences)))
    while any(second == first + 1 for first, second in pairwise(order)):
        random.shuffle(order)
    return _join([sentences[index] for index in order], gaps)


def repeated(text: str, random: Random) -> str:
    """Two neighbouring sentences said again before the last one."""
    sentences, gaps = _split(text)
    start = random.randrange(len(sentences) - 2)
    again = slice(start, start + 2)
    return _join([*sentences[:-1], *sentences[again], sentences[-1]], [*gaps, *gaps[again]])


def cut(text: str, random: Random) -> str:
    """Stopped inside a sentence, as by a token limit."""
    ends = [word.end() for word in re.finditer(r"\w(?= \w)", text)] or [len(text) // 2]
    return text[: ends[int(len(ends) * random.uniform(0.6, 0.9))]]


def padded(text: str, random: Random) -> str:
    """Longer by fluent sentences that say nothing."""
    return f"{text}\n\n{_FILLER['ru' if re.search('[а-я]', text) else 'en']}"


DAMAGES: dict[str, Callable[[str, Random], str]] = {
    damage.__name__: damage for damage in (shuffled, repeated, cut, padded)
}


def versions(text: str) -> dict[str, str]:
    """The text intact and under each damage. The same text always gets the same versions."""
    return {"intact": text} | {name: damage(text, Random(text)) for name, damage in DAMAGES.items()}


def _split(text: str) -> tuple[list[str], list[str]]:
    pieces = _GAP.split(text.strip())
    if len(pieces[::2]) < MIN_SENTENCES:
        raise InvalidInputError(f"an answer to be damaged needs at least {MIN_SENTENCES} sentences")
    return pieces[::2], pieces[1::2]


def _join(sentences: list[str], gaps: list[str]) -> str:
    return "".join(sentence + gap for sentence, gap in zip(sentences, [*gaps, ""], strict=True))
