"""A model's Markdown as HTML that can neither run nor fetch anything."""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from deliberate_decoding.server.page.literal_marks import keep_literal_marks

# Single dollars count only where they hug the formula and no digit follows, which leaves prices alone.
_FORMULA = re.compile(
    r"\\\[(?P<block>.{1,1000}?)\\\]|\$\$(?P<dollars>.{1,1000}?)\$\$"
    r"|\\\((.{1,1000}?)\\\)|\$(?!\s)([^$\n]{1,200})(?<![\s(/-])\$(?!\w)",
    re.DOTALL,
)
_DEFINES_A_MACRO = re.compile(r"\\(?:def|new|renew|provide|Declare)")  # macros can unfold without bound
_MOST_CELLS = 10_000  # a table fills up its short rows, so a small text can make a huge one
_MOST_LEVELS = 20
_SCHEMES = {"http", "https", "mailto"}
_TEXT_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_MATH_TAGS = (
    "math mfrac mi mn mo mover mphantom mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext "
    "mtr munder munderover"
)
_ATTRIBUTES = {
    "a": {"href", "title"},
    "ol": {"start"},
    "li": {"value"},
    "math": {"display"},
    "mfrac": {"linethickness"},
    "mi": {"mathvariant"},
    "mo": {"stretchy"},
}


def _read_formula(state: StateInline, silent: bool) -> bool:
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = next(filter(None, found.groups())), found[0]
        token.info = "block" if found.lastgroup else "inline"
    state.pos = found.end()
    return True


def _write_formula(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
    token = tokens[index]
    if _DEFINES_A_MACRO.search(token.content):
        return escape(token.markup)
    try:
        formula = convert_to_element(token.content, display=token.info)
    except Exception:  # its errors have no common base
        return escape(token.markup)
    # It keeps symbols as entities, and its own writer unescapes everything, which turns text into HTML.
    for part in formula.iter():
        part.text = unescape(part.text or "")
    return tostring(formula, encoding="unicode")


def _keep_item_numbers(state: StateCore) -> None:
    """A browser would count on from the first. That is meant only where an item repeats the one before it."""
    last: dict[int, str] = {}
    for token in state.tokens:
        if token.type == "list_item_open" and token.info:
            if token.info != last.get(token.level):
                token.attrSet("value", token.info)
            last[token.level] = token.info


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Code such as `handlers[0](event)` has the shape of a link too."""
        scheme, colon, _ = url.partition(":")
        return bool(colon) and scheme.lower() in _SCHEMES


# A line such as "[Answer]: yes" would be taken for a link's definition, and never shown.
_MARKDOWN = _Parser("js-default", {"breaks": True, "maxNesting": _MOST_LEVELS}).disable(
    ["entity", "image", "reference"]
)
_MARKDOWN.core.ruler.push("item_numbers", _keep_item_numbers)
_MARKDOWN.inline.ruler.before("escape", "formula", _read_formula)
_MARKDOWN.add_render_rule("formula", _write_formula)
_MARKDOWN.use(keep_literal_marks)


def as_html(text: str) -> str:
    """HTML within the text stays text, and an image becomes a link."""
    lines = re.split(r"\r\n?|\n", text)
    too_large = len(lines) * max(line.count("|") for line in lines) > _MOST_CELLS
    if too_large or _drops_text(tokens := _MARKDOWN.parse(text), lines):
        return f"<pre>{escape(text)}</pre>"
    return nh3.clean(
        _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}),
        tags={*_TEXT_TAGS.split(), *_MATH_TAGS.split()},
        attributes=_ATTRIBUTES,
        url_schemes=_SCHEMES,
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def _drops_text(tokens: Sequence[Token], lines: Sequence[str]) -> bool:
    """The parser skips what is nested too deeply, and the cells of a row beyond those of its table's head."""
    columns = 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        row = lines[token.map[0]] if token.type == "tr_open" and token.map and columns else None
        if row and len(re.split(r"(?<!\\)\|", row.strip(" \t>|"))) > columns:
            return True
    return any(token.level + token.nesting >= _MOST_LEVELS for token in tokens)
