"""Finds a word or a phrase in its other forms, such as "rocky", "delving" or "качественного"."""

from functools import lru_cache

import regex

from deliberate_decoding.core.language import LETTERS, WORD_START, script_of

_SHORTEST_TO_TAKE_AN_ENDING = 4
_SHORTEST_STEM = 3  # unrelated small words share the shorter ones


def with_an_ending(phrase: str) -> str:
    """A pattern for it as written, where a longer one may take a short ending. This suits any language."""
    return regex.escape(phrase) + r"\p{L}{0,3}" * (len(phrase) >= _SHORTEST_TO_TAKE_AN_ENDING)


def forms_in(text: str, phrase: str, *, at_its_end: bool = False) -> list[str]:
    """As whole words, in any letter case. In English and Russian, each word may be in any form."""
    as_written, alike = _patterns(phrase, r"\Z" if at_its_end else r"(?!\w)")
    stems = list(map(_stem, LETTERS.findall(phrase)))
    candidates = alike.finditer(text, overlapped=True)
    return as_written.findall(text) or [one[0] for one in candidates if [*map(_stem, one.groups())] == stems]


@lru_cache(maxsize=256)
def _patterns(phrase: str, end: str) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    with_any_words = f"({LETTERS.pattern})".join(map(regex.escape, LETTERS.split(phrase)))
    return (
        regex.compile(f"(?i){WORD_START}{with_an_ending(phrase)}{end}"),
        regex.compile(f"{WORD_START}{with_any_words}{end}"),
    )


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    from snowballstemmer import stemmer  # it loads some thirty languages

    # A stemmer has state, so threads cannot share one.
    stem: str = stemmer("russian" if script_of(word) == "CYRILLIC" else "english").stemWord(word.lower())
    return stem if len(stem) >= _SHORTEST_STEM else word.lower()
