"""What a text has and has not said, as far as its words show."""

import re

from deliberate_decoding.core.language import words

# A longer request holds material or background, whose clauses ask for nothing.
_LONGEST_REQUEST = 60
_QUOTED = re.compile(r'"[^"]*"|«[^»]*»|“[^”]*”|`[^`]*`')
_CLAUSE_END = re.compile(
    r"(?i)[.?!;:,](?:\s+(?:and|then|а|и|затем)\b)*(?:\s+|\Z)|\s(?:and|и)\s(?=\w+,? \w+ \w)"
)
_SENTENCE_END = re.compile(r"[.?!]\s|\n")
_FEWEST_WORDS, _STEM, _MOST_ASKS = 3, 5, 2
_MADE_SHARE = 0.8


def is_made(point: str, text: str, subject: str) -> bool:
    """Whether one sentence holds nearly all the words that set the point apart from the subject."""
    own = _stems(point) - _stems(subject)
    return len(own) >= _FEWEST_WORDS and any(
        len(own & _stems(sentence)) >= _MADE_SHARE * len(own) for sentence in _SENTENCE_END.split(text)
    )


def open_asks(request: str, said: str) -> list[str]:
    """Clauses after the first, which names the subject, with most of their own words missing from `said`."""
    if len(words(request)) > _LONGEST_REQUEST or "\n" in request.strip():
        return []
    subject, *clauses = _clauses(request.strip())
    known, heard = _stems(subject), _stems(said)
    asks = [
        clause
        for clause in clauses
        if len(words(clause)) >= _FEWEST_WORDS and len((own := _stems(clause) - known) - heard) > len(own) / 2
    ]
    return asks[-_MOST_ASKS:]


def _clauses(request: str) -> list[str]:
    """A quotation is never split."""
    ends = list(_CLAUSE_END.finditer(_QUOTED.sub(lambda quote: "_" * len(quote[0]), request)))
    starts, stops = [0, *(end.end() for end in ends)], [*(end.start() for end in ends), len(request)]
    return [request[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _stems(text: str) -> set[str]:
    """Short words are mostly grammar, and word endings vary."""
    return {word[:_STEM] for word in words(text) if len(word) >= _STEM - 1}
