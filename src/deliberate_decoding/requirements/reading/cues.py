"""What an English or Russian sentence speaks of, by the terms in `cues.toml`."""

import tomllib
from functools import cache
from pathlib import Path

import regex
from babel import Locale

from deliberate_decoding.requirements.reading.splitting import QUOTATION

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_QUOTED_PHRASE = regex.compile(r"\w+ +\w")
_NOT_REFUSED = r"(?<!\b(?:not|never|не) (?:in |на |по-)?)"
_OTHER_NAMES = [("bn", "Bengali"), ("fa", "Farsi"), ("tl", "Tagalog"), ("zh", "Mandarin")]
# A Russian name takes endings.
_LANGUAGES = [
    (code, regex.escape(name.removesuffix("ий")) + (r"\b" if name.isascii() else r"\w{0,3}\b"))
    for code, name in (*Locale("en").languages.items(), *Locale("ru").languages.items(), *_OTHER_NAMES)
    if len(code) == 2
]
_TABLES["terms"]["language_name"] = [name for _, name in _LANGUAGES]


@cache
def pattern(term: str) -> str:
    return regex.sub(r"<(\w+)>", lambda inner: pattern(inner[1]), f"(?:{'|'.join(_TABLES['terms'][term])})")


def holds(sentence: str, terms: str) -> bool:
    """Whether it holds any of the terms, which are joined by `|`."""
    return any(regex.search(pattern(term), sentence, regex.IGNORECASE) for term in terms.split("|"))


def kinds_spoken_of(sentence: str) -> set[str]:
    """A quoted phrase is someone else's words, and speaks of nothing."""
    own = regex.sub(QUOTATION, lambda found: '"…"' if _QUOTED_PHRASE.search(found[0]) else found[0], sentence)
    return {kind for kind, needed in _TABLES["kinds"].items() if all(holds(own, one) for one in needed)}


def languages_named(sentence: str) -> set[str]:
    """Their codes. There is none in "not in English"."""
    return {code for code, name in _LANGUAGES if regex.search(rf"(?i)\b{_NOT_REFUSED}{name}", sentence)}
