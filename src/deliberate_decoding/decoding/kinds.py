"""Kinds of request, which are planned and paced differently."""

from enum import Enum


class Kind(Enum):
    BRIEF = "brief"  # small talk or a simple fact: one short step
    PROBLEM = "problem"
    CODE = "code"
    FORM = "form"  # a poem, list, table or translation, whose shape is not ours to choose
    PROSE = "prose"  # the one kind that can be cut to size, point by point
