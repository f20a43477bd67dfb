"""Which of a test's keywords, phrases and names its sentence really gives as such."""

import re

from deliberate_decoding.core.language import words
from deliberate_decoding.requirements.reading.amounts import amounts_in, is_said_of_each
from deliberate_decoding.requirements.reading.cues import holds, languages_named
from deliberate_decoding.requirements.reading.schema import Test

_IN_QUOTES = re.compile('["«“]([^"»”]+)["»”]')
_OPENING_QUOTE = re.compile(r"""(?:["«“‘]|(?<!\w)')\Z""")
_OTHER_POSTSCRIPT = re.compile(r'\bP\.? ?P\.? ?S\b|\bPS(?=[:"»”])')


def texts_of(test: Test, quote: str, gloss: str) -> tuple[str, ...]:
    if test.name == "postscript":  # models go on to write the postscript itself
        return tuple(_OTHER_POSTSCRIPT.findall(quote)[:1])
    quoted = _IN_QUOTES.findall(quote)
    # A full stop after the closing mark is no part of the text, though a model often copies it.
    given = (text for text in test.texts if _is_quoted(test, text, quote, gloss))
    texts = tuple(bare if (bare := text.removesuffix(".")) in quoted else text for text in given)
    if test.name == "times" and not texts and len(quoted) == 1:
        return tuple(quoted)  # the model has translated it
    # Beside a keyword in quotes, a word without them is only the subject.
    return tuple(text for text in texts if text in quoted and test.name == "uses") or texts


def _is_quoted(test: Test, text: str, quote: str, gloss: str) -> bool:
    """A language is given by its code, and a mark may be named in words."""
    if test.name == "language":
        return text in languages_named(gloss)
    if test.name == "times" and "*" in text and holds(gloss, "highlights"):
        return False  # it shows how to highlight
    if test.name == "headings" and holds(gloss, "highlights") and _is_inside_a_highlight(text, quote):
        return False
    if test.name == "times" and not words(text):
        return True
    if test.name in ("uses", "avoids") and any(amount.unit == "letters" for amount in amounts_in(text)):
        return False  # a bound on the length of words, taken for a phrase
    places = list(re.finditer(re.escape(text.rstrip(".")), quote, re.IGNORECASE))
    if quote != gloss:  # the words that lead up to it are known only in English and Russian
        return bool(places)
    if test.name in ("uses", "avoids"):
        return any(_is_keyword(quote[: place.start()], place[0]) for place in places)
    if test.name in ("starts_with", "ends_with"):
        return any(_is_phrase(quote[: place.start()], place[0], quote[place.end() :]) for place in places)
    return bool(places)


def _is_inside_a_highlight(text: str, quote: str) -> bool:
    """As "point" is in "*my first point 1*". A heading would open it."""
    return bool(re.search(rf"(?i)\*\w[^*\n]* {re.escape(text)}[^*\n]*\*", quote))


def _opens_a_quotation(before: str) -> bool:
    return bool(_OPENING_QUOTE.search(before))


def _is_keyword(before: str, text: str) -> bool:
    """Not the subject of a request, the stars of "a list like * this", or the name in "such as <<Rain>>"."""
    if _opens_a_quotation(before):
        return True
    return bool(words(text)) and holds(before, "ends_in_naming_words") and not holds(text, "markup")


def _is_phrase(before: str, text: str, after: str) -> bool:
    """Not in "end with a summary", nor in "begin each review with CUSTOMER"."""
    if is_said_of_each(before) or not (holds(before, "beginning|ending") or holds(after, "placed_after")):
        return False
    is_spelled_out = holds(before, "ends_in_with") and not text[:1].islower()
    return _opens_a_quotation(before) or is_spelled_out or holds(before, "ends_in_naming_a_phrase")
