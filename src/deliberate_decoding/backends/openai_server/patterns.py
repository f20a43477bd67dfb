r"""A pattern in the plain syntax that every server's grammar engine reads as we do.

xgrammar, the default of vLLM and SGLang, refuses flags and `\p{L}`, and its `\w` has only ASCII letters.
So whatever stands for one character, and depends on those, is spelled out as ranges.
"""

import sys
from collections.abc import Iterator
from functools import cache, lru_cache

import regex

_PIECE = regex.compile(
    r"""
      \(\?(?P<on>[a-zA-Z]*)(?:-(?P<off>[a-zA-Z]+))?(?P<scope>[:)])
    | (?P<group>\((?:\?P?<\w+>)?)
    | (?P<set>\[\^?\]?(?:\\.|(?&set)|[^\]])*+\])
    | \\(?:[pPxuU]\{[^}]*\}|[pP].|x..|u.{4}|U.{8}|.)
    | .
    """,
    regex.VERBOSE | regex.DOTALL,
)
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
    scopes: list[set[str]] = [set()]  # the flags in each open group
    at = 0
    while piece := _PIECE.match(pattern, at):
        text, flags, at = piece[0], scopes[-1], piece.end()
        if piece["scope"] or piece["group"]:
            changed = (flags | set(piece["on"] or "")) - set(piece["off"] or "")
            if piece["scope"] == ")":
                scopes[-1] = changed
            else:
                scopes.append(changed)
                yield "(?:"
        elif text == ")":
            scopes.pop()
            yield text
        elif "x" in flags and text == "#":
            at = pattern.find("\n", at) + 1 or len(pattern)
        elif "x" in flags and piece["set"]:  # our masks skip white space within a set too
            yield _character(regex.sub(r"(\\.)|\s", r"\1", text), flags)
        elif not (text in (r"\A", r"\z") or ("x" in flags and text.isspace())):
            yield _character(text, flags)


def _character(text: str, flags: set[str]) -> str:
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
