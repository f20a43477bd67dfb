"""A model's Markdown as HTML that can neither run nor fetch anything."""

import re
from html import escape
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

# Single dollars count only where they hug the formula and no digit follows, which leaves prices alone.
_FORMULA = re.compile(
    r"\\\[(?P<block>.{1,1000}?)\\\]|\$\$(?P<dollars>.{1,1000}?)\$\$"
    r"|\\\((.{1,1000}?)\\\)|\$(?!\s)([^$\n]{1,200})(?<![\s(/-])\$(?!\w)",
    re.DOTALL,
)
_DEFINES_A_MACRO = re.compile(r"\\(?:def|new|renew|provide|Declare)")  # macros can unfold without bound
_MOST_CELLS = 10_000  # a table fills up its short rows, so a small text can make a huge one
_TEXT_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_MATH_TAGS = (
    "math mfrac mi mn mo mover mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder "
    "munderover"
)
_ATTRIBUTES = {
    "a": {"href", "title"},
    "ol": {"start"},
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
        return convert(token.content, display=token.info)
    except Exception:  # its errors have no common base
        return escape(token.markup)


_MARKDOWN = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).disable("image")
_MARKDOWN.inline.ruler.before("escape", "formula", _read_formula)
_MARKDOWN.add_render_rule("formula", _write_formula)


def as_html(text: str) -> str:
    """HTML within the text stays text, and an image becomes a link."""
    lines = re.split(r"[\r\n]", text)
    if len(lines) * max(line.count("|") for line in lines) > _MOST_CELLS:
        return f"<pre>{escape(text)}</pre>"
    return nh3.clean(
        _MARKDOWN.render(text),
        tags={*_TEXT_TAGS.split(), *_MATH_TAGS.split()},
        attributes=_ATTRIBUTES,
        url_schemes={"http", "https", "mailto"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
