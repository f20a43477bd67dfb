"""Markdown from plain text, so that what a model wrote never becomes markup."""

import html
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

# An underscore inside a word is not markup, and the names of methods are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+](?!\d)|^=")
_LONGEST = 240


def escaped(text: str) -> str:
    return "<br>".join(_MARKUP.sub(r"\\\g<0>", html.escape(text.strip(), quote=False)).splitlines())


def excerpt(text: str) -> str:
    """The start and the end of a long text, in whole words."""
    start, end = text[: _LONGEST // 3].rsplit(" ", 1)[0], text[-_LONGEST // 5 :].split(" ", 1)[-1]
    return text if len(text) <= _LONGEST else f"{start} […] {end}"


def link(text: str, target: Path, source: Path) -> str:
    return f"[{text}]({quote(Path(os.path.relpath(target, source.parent)).as_posix())})"


def page(title: str, sections: Iterable[str]) -> str:
    return "\n\n".join((f"# {title}", *sections)) + "\n"


def section(title: str, *blocks: str) -> str:
    """The blocks are Markdown already."""
    return "\n\n".join((f"## {escaped(title)}", *filter(None, blocks)))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [[escaped(str(cell)) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else ""
