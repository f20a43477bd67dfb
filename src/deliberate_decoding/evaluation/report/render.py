"""A report as Markdown, and as one HTML page that needs no other file. Model text stays text in both."""

import base64
import html
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment

from deliberate_decoding.evaluation.report.document import Block, Bullets, Paragraph, Plot, Section, Table

_SLIDES = Path(__file__).with_name("slides.html")
# An underscore inside a word is not markup, and the names of methods are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")


def to_markdown(title: str, sections: Sequence[Section], plots_folder: str = "") -> str:
    parts = [f"# {title}"]
    for section in sections:
        parts += [
            f"## {_escaped(section.title)}",
            *(_markdown(block, plots_folder) for block in section.blocks),
        ]
    return "\n\n".join(parts) + "\n"


def _markdown(block: Block, plots_folder: str) -> str:
    match block:
        case Paragraph(text):
            return _escaped(text)
        case Bullets(items):
            return "\n".join(f"- {_escaped(item)}" for item in items)
        case Table(header, rows):
            lines = [map(_escaped, header), ["---"] * len(header), *(map(_escaped, row) for row in rows)]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        case Plot(name, description, _):
            return "!" + link(description, f"{plots_folder}/{name}.svg")


def link(text: str, path: str) -> str:
    return f"[{_escaped(text)}]({quote(path)})"


def _escaped(text: str) -> str:
    safe = _MARKUP.sub(r"\\\g<0>", html.escape(text.strip(), quote=False))
    return "<br>".join(safe.splitlines())


def to_slides(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    return environment.from_string(_SLIDES.read_text(encoding="utf-8")).render(title=title, sections=sections)
