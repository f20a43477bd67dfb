"""Where stated rules put an answer's parts, and the text that code writes before and between them."""

import re
from typing import NamedTuple

from deliberate_decoding.core import sentences
from deliberate_decoding.core.language import words
from deliberate_decoding.requirements import shapes
from deliberate_decoding.requirements.counts import DIVIDER, DIVISIONS, Count
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.task import Task

MOST_PARTS = 12
_BLANK_LINE = r"[ \t]*\n\s*\n"


class Start(NamedTuple):
    """The `gap` follows the text so far. The model goes on from the `lead` as if it were its own."""

    gap: str = "\n\n"
    lead: str = ""


def division_of(rules: Rules) -> Count | None:
    """The rule that sets the number of parts, if that many can be planned."""
    counts = (rules.count(name) for name in DIVISIONS if rules.dictated)
    return next((count for count in counts if count and 0 < count.bounds.least <= MOST_PARTS), None)


class Layout:
    """Without rules, or where a turn cannot be continued, parts are plain paragraphs in any number."""

    def __init__(self, task: Task) -> None:
        self.rules = rules = task.rules if task.abilities.continues else Rules()
        division = division_of(rules)
        self.parts = division.bounds.least if division else 0
        self.name = division.name if division else ""
        self._bullet = "*" if "*" in task.request else "-"
        separator = rules.find(shapes.Separator)
        self._separator = separator.mark if separator else "---" * (self.name == "answers")
        self._headings = rules.find(shapes.Headings)

    def spelled(self, text: str) -> str:
        case = self.rules.find(shapes.LetterCase)
        return case.apply(text) if case else text

    @property
    def within(self) -> Start:
        """For text that must not add a part."""
        return Start(" " if self.name in ("paragraphs", "bullets") else "\n\n")

    @property
    def aside(self) -> str:
        """The gap beside a title or a postscript, which must not count as a paragraph."""
        return "\n" if self.name == "paragraphs" else "\n\n"

    def start_of(self, index: int) -> Start:
        leads = [self._marker(index), *self._opening(index)]
        lead = self.spelled(" ".join(filter(None, leads)))
        lead = lead if self.rules.allow(lead) else ""
        if not index:
            return Start(self.aside, lead)
        if self.name == "bullets":
            return Start("\n", lead)
        return Start(f"\n\n{self._separator}\n\n" if self._separator and self.parts else "\n\n", lead)

    def _marker(self, index: int) -> str:
        if self.name == "sections":
            return f"{self._headings.word} {index + 1}" if self._headings else "##"
        return self._bullet * (self.name == "bullets")

    def _opening(self, index: int) -> list[str]:
        """A repeated request is the answer's opening already."""
        if not index and self.rules.find(shapes.RepeatsRequest):
            return []
        openings = (rule for rule in self.rules.stated if isinstance(rule, shapes.Opening))
        phrases = [rule.phrase for rule in openings if rule.paragraph == index + 1]
        return [
            phrase[0].upper() + phrase[1:] if phrase.partition(" ")[0].islower() else phrase
            for phrase in phrases
        ]

    def end_of_part(self, reply: str) -> int | None:
        """Where the model goes on to another part, or to an ending that code will put in its place."""
        signs = []
        if closing := self.rules.find(shapes.Closing):
            signs.append(rf'\s*^\W*{re.escape(closing.phrase)}[ "*]*\n')
        if postscript := self.rules.find(shapes.Postscript):
            signs.append(rf"\s*^\W*{re.escape(postscript.marker)}\W")
        if self.name == "bullets":
            signs.append(r"[ \t]*\n(?=\n*\S)")  # what is set in belongs to the bullet
        elif self.parts:
            signs.append(rf"\s*{DIVIDER}")
        if self.name == "sections":
            heading = rf"\W*{re.escape(self._headings.word)} ?\d" if self._headings else "#"
            signs.append(rf"\s*^{heading}")
        if self.name == "paragraphs":
            signs.append(_BLANK_LINE)
        starts = (found.start() for found in re.finditer(f"(?im){'|'.join(signs)}", reply)) if signs else ()
        return next((at for at in starts if self._is_a_part(reply[:at])), None)

    def _is_a_part(self, text: str) -> bool:
        is_hollow = self.name == "bullets" and text.rstrip("* ").endswith(":")
        return bool(words(text)) and not (is_hollow or sentences.in_code(text))
