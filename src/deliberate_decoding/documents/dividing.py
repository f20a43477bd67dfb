"""Divides a text into sentences and passages, each given by its offsets."""

from collections.abc import Iterable, Iterator

import regex

from deliberate_decoding.core.language import SURE_ENDS
from deliberate_decoding.core.sentences import ABBREVIATIONS

Offsets = tuple[int, int]

QUESTION_MARKS = ("?", "？", "؟")
LONGEST_SENTENCE = 800  # characters
_END = regex.compile(
    rf"""(?x)
    # The point after an initial, an abbreviation or the number of an item ends nothing.
    (?=\.) (?<= (?<![\w'’°/] | °\ ) \p{{L}} | \b(?:{ABBREVIATIONS}) | (?m:^)[ #*>]{{0,8}}[\d.]{{1,8}} )
        \. (*SKIP)(*FAIL)
    | [.!?…] ["'»”’)\]*_]{{0,4}}+ (?= \s{{1,8}}+ [^\p{{Ll}}—–] )
    | [{SURE_ENDS}]++ [”」）]*+
    # A line ends its sentence, unless it was only wrapped.
    | (?=\r?\n) (?<= [^\n|]{{55}}[\p{{L}},]\ ? ) \r?\n (?= \f?[\p{{L}}\p{{Sc}}("“«] | \d++[^.)] )
        (*SKIP)(*FAIL)
    | (?=\r?\n) (?<= [\w,-]\ ? ) \r?\n (?= [ \f]{{0,8}}\p{{Ll}}[^.)] ) (*SKIP)(*FAIL)
    | \n | \Z
    """
)
_TRIMMED = regex.compile(rf"(?s)\S(?:.{{0,{LONGEST_SENTENCE - 2}}}\S(?!\S)|\S{{0,{LONGEST_SENTENCE - 1}}})")
_WORDY = regex.compile(r"\w")


def sentences_in(text: str, start: int = 0, end: int | None = None) -> Iterator[Offsets]:
    """A heading, a list's item and a table's row each count as one. A very long one is cut between words."""
    for found in _END.finditer(text, start, end):
        pieces = _TRIMMED.finditer(text, start, found.end())
        yield from (piece.span() for piece in pieces if _WORDY.search(piece[0]))
        start = found.end()


def passages(sentences: Iterable[Offsets], size: int) -> Iterator[Offsets]:
    """Runs of whole sentences, each of at most `size` characters or of one sentence."""
    run: Offsets | None = None
    for start, end in sentences:
        if run and end - run[0] > size:
            yield run
            run = None
        run = (run[0] if run else start, end)
    if run:
        yield run
