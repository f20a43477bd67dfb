"""Kinds of request, which are planned and paced differently."""

import re
from enum import Enum

_FIGURE = re.compile(
    r"(?i)\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|half"
    r"|дв[ае]|три|четыре|пять|шесть|семь|восемь|девять|десять|вдвое|половин\w+)\b"
)
_QUANTITY_ASKED = re.compile(
    r"(?i)\b(?:how (?:many|much|long|far|old)|what(?: is|['’]s)? (?:the )?(?:sum|total|percent\w*|average)"
    r"|скольк\w+|как\w+ (?:процент|сумм\w+))\b[^?\n]{0,300}\?\s*\Z"
)
_ESSAY_ASKED = re.compile(
    r"(?i)(?:explain|compare|discuss|argue|why|write an? (?:essay|story|article)"
    r"|объясни(?:те)?|сравни(?:те)?|почему|напиши(?:те)? (?:эссе|сочинение|рассказ|статью))\b"
)
_SUBJECT_OF_A_PART = re.compile(
    r"(?i)\b(?:in the second (?:paragraph|section)|во втором (?:абзаце|разделе)"
    r"|second (?:paragraph|section) (?:should|must|will) (?!start|begin))"
)
_LONGEST_PROBLEM = 1000


class Kind(Enum):
    BRIEF = "brief"  # small talk or a simple fact: one short step
    PROBLEM = "problem"
    CODE = "code"
    FORM = "form"  # a poem, list, title, summary or translation, whose shape is not ours to choose
    PROSE = "prose"  # the one kind that can be cut to size, point by point


def asks_for_a_sum(request: str) -> bool:
    """Whether it is short, gives figures and ends by asking for a quantity, in English or Russian."""
    return (
        len(request) <= _LONGEST_PROBLEM
        and len(_FIGURE.findall(request)) >= 2
        and bool(_QUANTITY_ASKED.search(request))
    )


def asks_for_an_essay(request: str) -> bool:
    """Whether its first words leave no doubt, in English or Russian, so that no model need be asked."""
    return bool(_ESSAY_ASKED.match(request))


def assigns_parts(request: str) -> bool:
    """Whether it says what its paragraphs are about, which a plan of ours would overrule."""
    return bool(_SUBJECT_OF_A_PART.search(request))
