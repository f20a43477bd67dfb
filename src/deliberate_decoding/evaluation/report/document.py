"""What a report is made of, apart from how it is shown. Every string here is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Its cells may hold several lines."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Plot:
    name: str
    description: str
    svg: str


Block = Paragraph | Bullets | Table | Plot


@dataclass(frozen=True)
class Section:
    """One heading of the report, and one slide."""

    title: str
    blocks: Sequence[Block]
