"""The tests that a model may write for a sentence, such as `words < 80; no_commas`, and their rules."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.language import words
from deliberate_decoding.requirements import shapes
from deliberate_decoding.requirements.base import Requirement, Unchecked
from deliberate_decoding.requirements.counts import UNITS, Avoids, Bounds, Count, Mentions
from deliberate_decoding.requirements.reading.conditions import Condition
from deliberate_decoding.requirements.reading.cues import holds
from deliberate_decoding.requirements.word_rules import MaxWordLength

_LEEWAY = 0.15
# Nobody who asks for a 500-word essay means exactly 500.
_LONGEST_EXACT_LENGTH = 50

_IN_EVERY_ANSWER = ("words", "sentences", "lines", "paragraphs")

_TEXT = r'"[^"\n]{1,200}"'
_BOUND = r" (?:[<>=]=?|~) [0-9]{1,5}"
UNCHECKED = "unchecked"  # names a demand that no test below can check
# Each test's name, and what follows it.
_SIGNATURES = {
    **dict.fromkeys((*UNITS, "word_length"), _BOUND),
    **dict.fromkeys(
        ("no_commas", "lowercase", "uppercase", "json", "quoted", "title", "repeats_request"), ""
    ),
    **dict.fromkeys(("starts_with", "ends_with", "separator", "headings"), rf"\({_TEXT}\)"),
    **dict.fromkeys(("uses", "avoids", "one_of"), rf"\({_TEXT}(?:, {_TEXT}){{0,19}}\)"),
    "times": rf"\({_TEXT}\){_BOUND}",
    "language": r'\("[a-z]{2,3}"\)',
    "paragraph_starts": rf"\([1-9][0-9]?, {_TEXT}\)",
    "postscript": rf"(?:\({_TEXT}\))?",
}
_TEST = re.compile(rf"(?<!\w)(?:{'|'.join(map(''.join, _SIGNATURES.items()))})(?![\w(])")
_OTHER_NAME_FOR_USE = re.compile(r"\b(?:includes?|contains|mentions)(?=\()")
_COUNTED_USE = re.compile(rf"\buses(?=\({_TEXT}\){_BOUND})")


@dataclass(frozen=True)
class Test:
    name: str
    texts: tuple[str, ...] = ()
    relation: str = ""
    number: int | None = None

    @property
    def bounds(self) -> Bounds:
        number = self.number or 0
        is_length = self.name == "words" and number > _LONGEST_EXACT_LENGTH
        if self.relation == "~" or (self.relation == "==" and is_length):
            return Bounds(round(number * (1 - _LEEWAY)), round(number * (1 + _LEEWAY)), is_rough=True)
        return {
            "<": Bounds(0, number - 1),
            "<=": Bounds(0, number),
            "==": Bounds(number, number),
            ">=": Bounds(number),
            ">": Bounds(number + 1),
        }[self.relation]


@dataclass(frozen=True)
class Statement:
    """A test, the `quote` that states it, and the whole `message` that holds the quote."""

    test: Test
    quote: str
    message: str
    condition: Condition | None = None


def read_tests(line: str) -> Iterator[Test]:
    """Whatever is not in the schema is passed over."""
    for found in _TEST.finditer(_COUNTED_USE.sub("times", _OTHER_NAME_FOR_USE.sub("uses", line))):
        texts = tuple(filter(None, (text[1:-1].strip() for text in re.findall(_TEXT, found[0]))))
        name, *rest = re.findall(r"\w+|[<>=~]+", re.sub(_TEXT, "", found[0]))
        if texts or '"' not in found[0]:
            relation = "".join(rest[:-1])
            yield Test(name, texts, "==" if relation == "=" else relation, int(rest[-1]) if rest else None)


def rules_of(statement: Statement, *, standing: bool = False) -> list[Requirement]:
    """None, if the test makes no sense as a rule. A `standing` one was set before this turn."""
    test = statement.test
    try:
        rules = _BUILDERS.get(test.name, _counted)(statement)
    except (InvalidInputError, OverflowError):
        return []
    for rule in rules:
        rule.source = statement.quote
        # A whole chat would lose its streaming to a standing "be polite".
        rule.steered |= standing and test.name == UNCHECKED
    return [rule for rule in rules if not isinstance(rule, Count) or _says_something(rule)]


def _says_something(rule: Count) -> bool:
    return rule.bounds != Bounds() and rule.bounds.most >= rule.unit.size


def _counted(said: Statement) -> list[Requirement]:
    name, bounds = said.test.name, said.test.bounds
    return [Count(name, Bounds(1, 1) if bounds.most == 1 and name in _IN_EVERY_ANSWER else bounds)]


def _mentions(said: Statement, bounds: Bounds) -> list[Requirement]:
    cases = [(what, _is_found_inside_words(what, said.quote)) for what in said.test.texts]
    return [Mentions(what, bounds, inside) if bounds.most else Avoids(what, inside) for what, inside in cases]


def _is_found_inside_words(what: str, quote: str) -> bool:
    """A mark is, and so is Chinese. "A" is a letter unless the quote calls it a word."""
    if len(what) == 1 and what.isalpha():
        return holds(quote, "letters") or not holds(quote, "words")
    return words(what) in ([], list(what))


def _request_to_repeat(said: Statement) -> list[Requirement]:
    """It is the lines before the rule, or else those after it, or else the rest of its own line."""
    before, _, after = said.message.partition(said.quote)
    below = after.partition("\n\n")[2] or after.partition("\n")[2]
    parts = (before.rpartition("\n")[0], below, before, after)
    request = next(filter(None, map(str.strip, parts)), "")
    return [shapes.RepeatsRequest(request)] if request else []


def _paragraph_starts(said: Statement) -> list[Requirement]:
    return [shapes.Opening(said.test.texts[0], said.test.number or 1)]


def _separator(said: Statement) -> list[Requirement]:
    return [shapes.Separator(mark) for mark in said.test.texts if not re.search(r"[\w\\]", mark)]


def _each(build: Callable[[str], Requirement]) -> Callable[[Statement], list[Requirement]]:
    return lambda said: list(map(build, said.test.texts))


_BUILDERS: dict[str, Callable[[Statement], list[Requirement]]] = {
    UNCHECKED: lambda said: [Unchecked(said.test.texts[0])],
    "word_length": lambda said: [MaxWordLength(int(said.test.bounds.most))],
    "no_commas": lambda _: [Avoids(",", anywhere=True)],
    "lowercase": lambda _: [shapes.LetterCase(upper=False)],
    "uppercase": lambda _: [shapes.LetterCase(upper=True)],
    "json": lambda _: [shapes.Json()],
    "quoted": lambda _: [shapes.Quoted()],
    "title": lambda said: [shapes.Title(bool(re.search(r"(?i)<<|angle|angular|углов", said.quote)))],
    "repeats_request": _request_to_repeat,
    "starts_with": _each(shapes.Opening),
    "ends_with": _each(shapes.Closing),
    "separator": _separator,
    "headings": _each(lambda word: shapes.Headings(re.sub(r" (?:\d+|\w)\W*\Z", "", word))),
    "uses": lambda said: _mentions(said, Bounds(1)),
    "avoids": lambda said: _mentions(said, Bounds(0, 0)),
    "one_of": lambda said: [shapes.OneOf(*said.test.texts)],
    "times": lambda said: _mentions(said, said.test.bounds),
    "language": _each(shapes.InLanguage),
    "paragraph_starts": _paragraph_starts,
    "postscript": lambda said: [shapes.Postscript(*said.test.texts)],
}


def merged(rules: Sequence[Requirement]) -> list[Requirement]:
    """Each rule once. Bounds on one thing become one rule, or the last of them if they cannot all hold."""
    groups: dict[object, list[Requirement]] = {}
    for rule in rules:
        groups.setdefault(_subject(rule), []).append(rule)
    return [_joined(group) for group in groups.values()]


def _subject(rule: Requirement) -> object:
    if isinstance(rule, Count):
        return rule.name
    if isinstance(rule, shapes.Opening):
        return rule.paragraph
    return rule.text if isinstance(rule, Avoids | Unchecked) else type(rule)


def _joined(group: list[Requirement]) -> Requirement:
    last = group[-1]
    if not isinstance(last, Count):
        return last
    bounds = reduce(operator.and_, (rule.bounds for rule in group if isinstance(rule, Count)))
    if bounds.least > bounds.most:
        return last
    joined = last.within(bounds)
    joined.source = " ".join(dict.fromkeys(rule.source or "" for rule in group))
    return joined
