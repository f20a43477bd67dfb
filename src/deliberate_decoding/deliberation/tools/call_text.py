"""Finds a local model's calls in the text that it writes."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from deliberate_decoding.core.tools import CallForm

_JSON = json.JSONDecoder(parse_constant=int)  # NaN is not JSON
_NAME = r"[\w./:-]+"


@dataclass(frozen=True)
class Attempt:
    """A call as far as it could be read."""

    name: str | None = None
    arguments: str | None = None  # if they are JSON
    end: int = 0


class CallReader:
    def __init__(self, form: CallForm, names: Collection[str]) -> None:
        self._names = names
        markers = [marker for marker in form.markers if marker in form.before_name]
        # What stands before every name, even where several calls share one marker.
        lead = form.before_name.rpartition(markers[-1])[2] if markers else form.before_name
        lead = _loosely(lead.strip().lstrip("[") or form.before_name)
        between = _loosely(form.before_arguments)
        self._head = re.compile(rf"{lead}\s*(?P<name>{_NAME})(?P<between>\s*{between})?")
        known = "|".join(map(re.escape, names))
        # A marker that is only spoken of starts no call.
        marked = [
            rf"{re.escape(marker)}\s*(?:[\[{{]|\Z|(?:{known})\b|{_NAME}{between})" for marker in markers
        ]
        # A small model often forgets the marker, and may fence its call like code.
        bare = rf"(?:\A|```\w*)\s*(?:\[\s*)?{lead}(?:{known})\s*{between}"
        self._start = re.compile("|".join([*marked[:1], bare]))

    def start(self, text: str) -> int | None:
        """Where the first call begins."""
        found = self._start.search(text)
        return found.start() if found else None

    def attempts(self, text: str) -> list[Attempt]:
        start = self.start(text)
        return [] if start is None else list(self._read(text, start)) or [Attempt()]

    def _read(self, text: str, at: int) -> Iterator[Attempt]:
        lost = False  # within arguments that are not JSON, where any object may have a name
        while head := self._head.search(text, at):
            at = head.end()
            if lost and head["name"] not in self._names:
                continue
            arguments, at = _json_at(text, at) if head["between"] else (None, at)
            lost = arguments is None
            yield Attempt(head["name"], arguments, at)


def _json_at(text: str, at: int) -> tuple[str | None, int]:
    start = at + len(text[at:]) - len(text[at:].lstrip())
    try:
        end = _JSON.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None, at
    return text[start:end], end


def _loosely(text: str) -> str:
    """With any space between its words and signs."""
    return r"\s*".join(map(re.escape, re.findall(r"\w+|\S", text)))
