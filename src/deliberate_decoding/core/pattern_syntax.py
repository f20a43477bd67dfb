"""Reads a pattern piece by piece, and takes the layout out of a verbose one."""

from collections.abc import Iterator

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
_SPACE_IN_A_SET = regex.compile(r"(\\.)|\s", regex.DOTALL)


def pieces_of(pattern: str) -> Iterator[tuple[regex.Match[str], frozenset[str]]]:
    """Each with the flags that hold for it. Under `x`, comments and white space are no pieces."""
    scopes: list[frozenset[str]] = [frozenset()]  # the flags in each open group
    at = 0
    while piece := _PIECE.match(pattern, at):
        text, flags, at = piece[0], scopes[-1], piece.end()
        if "x" in flags and text == "#":
            at = pattern.find("\n", at) + 1 or len(pattern)
        elif not ("x" in flags and text.isspace()):
            yield piece, flags
        changed = flags.union(piece["on"] or "").difference(piece["off"] or "")
        if piece["scope"] == ")":
            scopes[-1] = changed
        elif piece["scope"] or piece["group"]:
            scopes.append(changed)
        elif text == ")" and len(scopes) > 1:
            scopes.pop()


def compact(pattern: str, *, of_python: bool = False) -> str:
    """The same pattern without the flag `x`. Rust skips white space within a set too, and Python does not."""
    kept = []
    for piece, flags in pieces_of(pattern):
        if piece["scope"] and "x" in piece[0]:
            named = piece[0][2:-1].replace("x", "").removesuffix("-")
            kept.append(f"(?{named}{piece['scope']}".removeprefix("(?)"))
        elif piece["set"] and "x" in flags and not of_python:
            kept.append(_SPACE_IN_A_SET.sub(r"\1", piece[0]))
        else:
            kept.append(piece[0])
    return "".join(kept)
