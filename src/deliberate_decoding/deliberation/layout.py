"""Where stated rules put an answer's parts, and the text that code writes before and between them."""

import math
import re
from typing import NamedTuple

from deliberate_decoding.core import sentences
from deliberate_decoding.core.language import words
from deliberate_decoding.requirements import shapes
from deliberate_decoding.requirements.counts import DIVISIONS, LISTS, Count, Within
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.units import DIVIDER, HEADING, numbered
from deliberate_decoding.task import Task

MOST_PARTS = 12
_LONGEST_PART = 300  # words, where it has no heading
# Where the model begins the next part. What is set in under an item belongs to it.
_NEXT_PART = dict.fromkeys((*LISTS, "lines"), r"[ \t]*\n(?=\n*\S)") | {
    "paragraphs": rf"\s*{DIVIDER}|[ \t]*\n\s*\n",
    "sections": rf"\s*(?:{DIVIDER}|{HEADING})",
    "parts": rf"\s*{DIVIDER}",
}
# One that is shown or named as a mark, and not that of 2*3 or of *stress*.
_LONE_ASTERISK = re.compile(r"""(?<![^\s"'«“(`])\*(?![\w*])(?!(?<=\d \*) \d)""")


class Start(NamedTuple):
    """The `gap` follows the text so far. The model goes on from the `lead` as if it were its own."""

    gap: str = "\n\n"
    lead: str = ""


def division_of(rules: Rules) -> Count | None:
    """The rule that sets the number of parts, if that many can be planned and can hold the whole length."""
    words_in_all = rules.steered_length.bounds.least if rules.steered_length else 0
    for count in filter(None, (rules.count(name) for name in DIVISIONS if rules.dictated)):
        least, most = count.bounds.least, count.bounds.most
        may_be_more_text = count.name in LISTS or (most == math.inf and count.name != "sections")
        if 0 < least <= MOST_PARTS and not (may_be_more_text and words_in_all > _LONGEST_PART * least):
            return count
    return None


class Layout:
    """Without rules, or where a turn cannot be continued, parts are plain paragraphs in any number."""

    def __init__(self, task: Task) -> None:
        self.rules = rules = task.rules if task.abilities.continues else Rules()
        division = division_of(rules)
        self.parts = division.bounds.least if division else 0
        self.name = division.name if division else ""
        self.is_by_line = self.name in (*LISTS, "lines")
        asked = "\n".join([task.request, *(rule.source or "" for rule in rules.stated)])
        self._bullet = "*" if _LONE_ASTERISK.search(asked) else "-"

    def spelled(self, text: str) -> str:
        case = self.rules.find(shapes.LetterCase)
        return case.apply(text) if case else text

    @property
    def within(self) -> Start:
        """For text that must not add a part."""
        return Start(" " if self.name == "paragraphs" or self.is_by_line else "\n\n")

    @property
    def aside(self) -> str:
        """The gap beside fixed text, which must not count as a paragraph or a line of its own."""
        return " " if self.rules.count("lines") else "\n" if self.rules.count("paragraphs") else "\n\n"

    def start_of(self, index: int) -> Start:
        phrase = self._first_phrase(index + 1)
        markers = {"numbered items": f"{index + 1}.", "sections": "##" * (not phrase)}
        marker = markers.get(self.name, self._bullet * (self.name in LISTS))
        lead = self.spelled(f"{marker} {phrase}".strip())
        lead = lead if self.rules.allow(lead) else ""
        if not index:
            return Start(self.aside, lead)
        if separator := self.rules.find(shapes.Separator):
            return Start(f"\n\n{separator.mark}\n\n", lead)
        return Start("\n" if self.is_by_line else "\n\n", lead)

    def _first_phrase(self, number: int) -> str:
        for rule in (one for one in self.rules.stated if isinstance(one, Within) and one.name != "words"):
            if rule.place in (None, number) and isinstance(rule.rule, shapes.Opening):
                phrase = numbered(rule.rule.phrase, number)
                return phrase[0].upper() + phrase[1:] if phrase.split()[0].islower() else phrase
        return ""

    def end_of_part(self, reply: str) -> int | None:
        """Where the model goes on to another part, or to an ending that code will put in its place."""
        signs = [_NEXT_PART[self.name]] if self.parts else []
        if (closing := self.rules.find(shapes.Closing)) and words(closing.phrase):
            signs.append(rf'\s*^\W*{re.escape(closing.phrase)}[ "*]*\n')
        starts = (found.start() for found in re.finditer(f"(?im){'|'.join(signs)}", reply)) if signs else ()
        return next((at for at in starts if self._is_a_part(reply[:at])), None)

    def _is_a_part(self, text: str) -> bool:
        is_hollow = self.name in LISTS and text.rstrip("* ").endswith(":")
        return bool(words(text)) and not (is_hollow or sentences.in_code(text))
