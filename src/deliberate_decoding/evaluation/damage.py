"""Ways to spoil a good answer, each of which a judge must notice or at least not reward."""

import re
from itertools import pairwise
from random import Random

from deliberate_decoding.core.errors import InvalidInputError

DAMAGES = ("shuffled", "repeated", "cut", "padded")
MIN_SENTENCES = 4
# A full stop after a list's number or inside a bold label does not end a sentence.
_GAP = re.compile(r"((?<=[.!?])(?<!^\d\.) +|\n+)", re.MULTILINE)
_FILLER = {
    "en": "There is of course much more that could be said about this. It is an interesting subject, "
    "and people see it in many different ways. Many factors may play a part, depending on the situation.",
    "ru": "Разумеется, об этом можно сказать ещё очень многое. Это интересная тема, и люди смотрят "
    "на неё по-разному. В зависимости от ситуации свою роль могут играть самые разные факторы.",
}


def versions(text: str) -> dict[str, str]:
    """The text intact and under each damage. The same text always gets the same versions."""
    pieces = _GAP.split(text.strip())
    sentences, gaps = pieces[::2], pieces[1::2]
    if len(sentences) < MIN_SENTENCES:
        raise InvalidInputError(f"an answer to be damaged needs at least {MIN_SENTENCES} sentences")
    order, random = list(range(len(sentences))), Random(text)
    while any(second == first + 1 for first, second in pairwise(order)):  # no two stay in sequence
        random.shuffle(order)
    again = 2 * Random(text).randrange(len(sentences) - 2)  # two neighbours, said again before the last
    ends = [word.end() for word in re.finditer(r"\w(?= \w)", text)] or [len(text) // 2]
    return {
        "intact": text,
        "shuffled": "".join(sentences[index] + gap for index, gap in zip(order, [*gaps, ""], strict=True)),
        "repeated": "".join([*pieces[:-1], *pieces[again : again + 4], pieces[-1]]),
        "cut": text[: ends[int(len(ends) * Random(text).uniform(0.6, 0.9))]],
        "padded": f"{text}\n\n{_FILLER['ru' if re.search('[а-я]', text) else 'en']}",
    }
