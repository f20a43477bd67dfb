"""Tells Markdown's marks from the same characters in sums, names and paths, which models seldom escape.

A mark that is left standing costs little, and one that is swallowed changes what was said. So doubt keeps it.
"""

from collections.abc import Sequence
from itertools import accumulate

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_CONTEXT = 80  # characters to either side; without a bound, one long word would take quadratic time
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lm}"
_LETTER = rf"(?![{_UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}]"
_GAP = r"\s\p{Pd}'\"\p{Pi}\p{Pf}\p{Block=CJKSymbolsAndPunctuation}\p{Block=HalfwidthAndFullwidthForms}"
_WORD_BEGINS = regex.compile(rf"(?:^|[{_GAP}])[\p{{Ps}}¿¡]*\Z")
_WORD_ENDS = regex.compile(rf"\p{{P}}*(?:\Z|[{_GAP}])")
_OPERAND_ENDS = regex.compile(rf"(?:{_LETTER}|[)\]])\Z")
_OPERAND_BEGINS = regex.compile(_LETTER)
_BETWEEN_WILDCARDS = {"*": regex.compile(r"/|\.(?!\.)"), "**": regex.compile(r"/(?:.*/)?\Z", regex.DOTALL)}
_ESCAPABLE = r"[*_`~$#|]"
_ESCAPE = regex.compile(rf"\\{_ESCAPABLE}")
_IN_A_PATH = regex.compile(rf"(?:\b\p{{L}}:(?:\\\S*)?|\\(?!{_ESCAPABLE})\S*)\Z")


def keep_literal_marks(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "literal_backslash", _read_backslash)
    parser.core.ruler.after("inline", "literal_pairs", _restore_pairs)


def _read_backslash(state: StateInline, silent: bool) -> bool:
    """A backslash escapes only a mark, and not even that within a path or a pattern."""
    if state.src[state.pos] != "\\":
        return False
    before = state.src[max(0, state.pos - _CONTEXT) : state.pos]
    if _ESCAPE.match(state.src, state.pos) and not _IN_A_PATH.search(before):
        return False
    if not silent:
        state.push("text", "", 0).content = "\\"
    state.pos += 1
    return True


def _restore_pairs(state: StateCore) -> None:
    for block in state.tokens:
        for token in _mistaken_marks(block.children or []):
            token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup


def _mistaken_marks(tokens: Sequence[Token]) -> list[Token]:
    pieces = ["\n" if token.tag == "br" else token.content for token in tokens]
    text, opened, mistaken = "".join(pieces), [], []
    for token, end in zip(tokens, accumulate(map(len, pieces)), strict=True):
        if token.tag not in ("em", "strong", "s"):
            continue
        if token.nesting > 0:
            opened.append((token, end))
            continue
        opener, start = opened.pop()
        before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
        if not _is_emphasis(token.markup, before, text[start:end], after):
            mistaken += [opener, token]
    return mistaken


def _is_emphasis(mark: str, before: str, inside: str, after: str) -> bool:
    if mark in _BETWEEN_WILDCARDS and _BETWEEN_WILDCARDS[mark].match(inside):
        return False
    if mark in ("**", "~~"):  # seldom anything but emphasis, unless it is a power
        is_initial = len(inside) == 1 and (inside + after[:1]).isalpha()  # as in an acrostic
        return not _OPERAND_ENDS.search(before) and (is_initial or not _OPERAND_BEGINS.match(after))
    is_name = "_" in mark and len(inside.split()) == 1
    return not is_name and bool(_WORD_BEGINS.search(before) and _WORD_ENDS.match(after))
