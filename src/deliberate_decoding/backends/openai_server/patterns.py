r"""A pattern in the plain syntax that every server's grammar engine reads as we do.

xgrammar, the default of vLLM and SGLang, refuses flags and `\p{L}`, and its `\w` has only ASCII letters.
So whatever stands for one character, and depends on those, is spelled out as ranges.
"""

import sys
from collections.abc import Iterator
from functools import cache, lru_cache

import regex

from deliberate_decoding.core.pattern_syntax import compact, pieces_of

_PLAIN = regex.compile(r"\\[dDsSnrtfv\\.+*?()|\[\]{}^$/-]|\[(?:\\[dsnrtfv\\.\]/-]|(?!&&|--|~~)[^\\\[])+\]")
_BRACED_NUMBER = regex.compile(r"\\[xuU]\{(\p{AHex}+)\}|\\.", regex.DOTALL)
_SURROGATES = range(0xD800, 0xE000)


@lru_cache(maxsize=32)
def portable(pattern: str) -> str | None:
    """None if a part of it cannot be spelled so."""
    try:
        return "".join(_respelled(pattern))
    except regex.error:
        return None


def _respelled(pattern: str) -> Iterator[str]:
    for piece, flags in pieces_of(compact(pattern)):
        if piece["scope"] == ":" or piece["group"]:
            yield "(?:"
        elif not (piece["scope"] or piece[0] in (r"\A", r"\z")):
            yield _character(piece[0], flags)


def _character(text: str, flags: frozenset[str]) -> str:
    if text == ".":
        return r"[\s\S]" if "s" in flags else r"[^\n]"
    if len(text) == 1:
        is_cased = "i" in flags and text.lower() != text.upper()
        return _ranges(text, caseless=True) if is_cased else text
    is_plain = _PLAIN.fullmatch(text) and not ("i" in flags and text.startswith("["))
    return text if is_plain else _ranges(text, caseless="i" in flags)


@lru_cache(maxsize=1024)
def _ranges(text: str, *, caseless: bool) -> str:
    text = _BRACED_NUMBER.sub(lambda found: rf"\U{int(found[1], 16):08x}" if found[1] else found[0], text)
    runs = regex.findall(f"(?V1)(?{'i' * caseless}-f:{text})+", _every_character())
    if not runs or "[:" in text:  # `[:upper:]` has only ASCII letters in our masks
        raise regex.error("it cannot be spelled out")
    spans = (_in_a_set(run[0]) + f"-{_in_a_set(run[-1])}" * (len(run) > 1) for run in runs)
    return f"[{''.join(spans)}]"


def _in_a_set(character: str) -> str:
    if character in r"\[]^-":
        return f"\\{character}"
    return rf"\u{ord(character):04x}" if character.isascii() and not character.isalnum() else character


@cache
def _every_character() -> str:
    return "".join(chr(code) for code in range(sys.maxunicode + 1) if code not in _SURROGATES)
