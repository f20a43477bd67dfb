"""The things in an answer that a rule may count, or speak of one by one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import regex

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.language import SURE_ENDS, UNSPACED, WORD_START, words
from deliberate_decoding.core.sentences import ABBREVIATIONS
from deliberate_decoding.core.word_forms import forms_in, with_an_ending

DIVIDER = r"^[ \t]*(?:[^\w\s`~]){3,}[ \t]*$"
HEADING = r"^(?:#+ |\*\*[^*\n]+\*\*:?$|\W*[^\W\d]+ \d\d?\b)"
WILDCARD = "..."  # within a phrase, as in [...]
_AFTER_A_SENTENCE = (
    rf"(?<!\b(?:[A-ZА-Я]|{ABBREVIATIONS}))(?<!\b\w\.\w)(?<!^\d{{1,3}})[.!?…]+[\"'»”’)*]*\K\s+"
    rf"|[{SURE_ENDS}]+[”」）]*\K"
)
_ITEM = regex.compile(
    r"(?m)^([ \t]*)(?:(?P<bullet>[-*+•]) |[#* ]*\d{1,3}(?:[.)]\** |、))(.*(?:\n\1  +\S.*)*)"
)
# As other scripts write the same mark.
MARKS = {",": ",，、،", "?": "?？؟", "!": "!！", ";": ";；؛"}
_NAMED_MARKS = {",": "commas", "?": "question marks", "!": "exclamation marks", ";": "semicolons"}
SENTENCE_MARKS = (*".!?", *SURE_ENDS)


@dataclass(frozen=True)
class Unit:
    """A `size` grows with the answer, so that its ceiling ends the answer. A `ban` is a mask against it."""

    noun: str
    pieces: Callable[[str], list[str]]
    size: bool = False
    ban: Constraint | None = None

    def count(self, text: str) -> int:
        return len(self.pieces(text))


def _between(divider: str) -> Callable[[str], list[str]]:
    return lambda text: [piece.strip() for piece in regex.split(f"(?m){divider}", text) if words(piece)]


def _items(text: str, *, bullets: bool | None = None) -> list[str]:
    """What is set in under an item belongs to it."""
    found = list(_ITEM.finditer(text.expandtabs()))
    outer = (item for item in found if len(item[1]) < min(len(other[1]) for other in found) + 2)
    return [item[3] for item in outer if bullets in (None, bool(item["bullet"]))]


def _sections(text: str) -> list[str]:
    """A lone heading of the first level is a title."""
    starts = [heading.start() for heading in regex.finditer(f"(?m){HEADING}", text)]
    parts = [text[start:end].strip() for start, end in pairwise([*starts, None])]
    titles = [part for part in parts if part.startswith("# ")]
    return [part for part in parts if [part] != titles]


def _signs(noun: str, members: str) -> Unit:
    """`members` is the inside of a character class."""
    return Unit(noun, regex.compile(f"[{members}]").findall, ban=Constraint((f"[^{members}]*",), whole=False))


_PROSE = Constraint((r'(?:[\p{L}"«“(][^\n]*)?(?:\n(?:[\p{L}"«“(][^\n]*)?)*',), whole=False)
UNITS = {
    "characters": Unit("characters", list, size=True),
    "letters": Unit("letters", regex.compile(r"\p{L}").findall, size=True),
    "words": Unit("words", words, size=True),
    "sentences": Unit("sentences", _between(_AFTER_A_SENTENCE), size=True),
    "lines": Unit("lines", _between("\n"), size=True),
    "paragraphs": Unit("paragraphs", _between(r"\n\s*\n")),
    "stanzas": Unit("stanzas", _between(r"\n\s*\n")),
    "items": Unit("list items", _items, ban=_PROSE),
    "bullets": Unit("bullet points", partial(_items, bullets=True), ban=_PROSE),
    "numbered items": Unit("numbered items", partial(_items, bullets=False), ban=_PROSE),
    "sections": Unit("sections with headings", _sections, ban=_PROSE),
    "parts": Unit("parts with a divider between them", _between(DIVIDER)),
    "digits": _signs("digits", r"\d"),
    "emoji": _signs("emoji", r"\p{Emoji_Presentation}\u2600-\u27bf\U0001f300-\U0001faff"),
    "hashtags": Unit("hashtags", regex.compile(r"#\w+").findall, ban=_signs("", "#").ban),
    **{name: _signs(name, MARKS[mark]) for mark, name in _NAMED_MARKS.items()},
    "capital words": Unit(
        "words in capitals", lambda text: [*filter(str.isupper, regex.findall(r"\w+", text))]
    ),
}


def letter(sign: str) -> Unit:
    """A letter in either case, or a mark, wherever it stands."""
    if sign in _NAMED_MARKS:
        return UNITS[_NAMED_MARKS[sign]]
    cases = "".join(rf"\U{ord(one):08x}" for one in sign.lower() + sign.upper()[0])
    return _signs("the letter " * sign.isalpha() + f'"{sign}"', cases)


def phrase(text: str, *, is_banned: bool = False) -> Unit:
    """In any letter case, and as whole words. One that is wanted may take an ending, and a ban any form."""
    if len(text) == 1 and not text.isalnum():
        return letter(text)
    opening, has_wildcard, closing = text.partition(WILDCARD)
    if has_wildcard and opening and closing:
        inside = rf"[^\s{regex.escape(opening[0] + closing[0])}][^\n{regex.escape(closing[0])}]*"
        marked = regex.compile(regex.escape(opening) + inside + regex.escape(closing))
        return Unit(f"phrases marked like {opening}this{closing}", marked.findall)
    starts, ends = (bool(regex.match(rf"(?![{UNSPACED}])\w", edge)) for edge in (text[0], text[-1]))
    pattern = rf"{with_an_ending(text)}(?!\w)" if ends else regex.escape(text)
    found = regex.compile(f"(?i){WORD_START * starts}{pattern}")
    if starts and ends:
        pieces = partial(forms_in, phrase=text) if is_banned else found.findall
        return Unit(f'"{text}"', pieces, ban=Constraint(barred=(text,), whole=False))
    # A mask bars only whole words, so anything else is kept out by its first sign.
    return Unit(f'"{text}"', found.findall, ban=None if starts else letter(text[0]).ban)


def numbered(text: str, number: int | str) -> str:
    """An X or a 1 that ends a phrase, as in "Day X", stands for the number of a part."""
    return regex.sub(r"(?<=\w )[X1]\Z", str(number), text)
