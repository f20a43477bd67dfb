"""What a text has and has not said, as far as its words show."""

import re

from deliberate_decoding.core.language import stems, words

# A longer request holds material or background, whose clauses ask for nothing.
_LONGEST_REQUEST = 60
_QUOTED = re.compile(r'"[^"]*"|«[^»]*»|“[^”]*”|`[^`]*`')
_CLAUSE_END = re.compile(
    r"(?i)[.?!;:,](?:\s+(?:and|then|а|и|затем)\b)*(?:\s+|\Z)|\s(?:and|и)\s(?=\w+,? \w+ \w)"
)
# Thanks, the asker's own circumstances and prohibitions are no part of an answer.
_ASKS_NOTHING = re.compile(
    r"(?i)\W*(?:(?:but|so|please|но|только|пожалуйста) )*"
    r"(?:thanks?|many thanks|i|my|we|our|it|this|because|since|as|if|don['’]?t|do not|not?|never"
    r"|without|avoid|спасибо|заранее|я|мо[йяеёи]|мне|у меня|мы|наш\w*|это|потому|так как|если"
    r"|не|ни\w*|без|избега\w+)\b"
)
_SENTENCE_END = re.compile(r"[.?!]\s|\n")
_FEWEST_WORDS, _MOST_ASKS = 3, 2
_MADE_SHARE = 0.8


def is_made(point: str, text: str, subject: str) -> bool:
    """Whether one sentence holds nearly all the words that set the point apart from the subject."""
    own = stems(point) - stems(subject)
    return len(own) >= _FEWEST_WORDS and any(
        len(own & stems(sentence)) >= _MADE_SHARE * len(own) for sentence in _SENTENCE_END.split(text)
    )


def open_asks(request: str, said: str) -> list[str]:
    """Clauses after the first, which names the subject, with most of their own words missing from `said`."""
    if len(words(request)) > _LONGEST_REQUEST or "\n" in request.strip():
        return []
    subject, *clauses = _clauses(request.strip())
    known, heard = stems(subject), stems(said)
    asks = [
        clause
        for clause in clauses
        if len(words(clause)) >= _FEWEST_WORDS
        and not _ASKS_NOTHING.match(clause)
        and len((own := stems(clause) - known) - heard) > len(own) / 2
    ]
    return asks[-_MOST_ASKS:]


def _clauses(request: str) -> list[str]:
    """A quotation is never split."""
    ends = list(_CLAUSE_END.finditer(_QUOTED.sub(lambda quote: "_" * len(quote[0]), request)))
    starts, stops = [0, *(end.end() for end in ends)], [*(end.start() for end in ends), len(request)]
    return [request[start:stop] for start, stop in zip(starts, stops, strict=True)]
