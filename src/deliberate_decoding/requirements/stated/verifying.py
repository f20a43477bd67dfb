"""Holds a model's tests to the sentence that is said to state them. An invented rule is the worst error."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from babel import Locale

from deliberate_decoding.core.language import words
from deliberate_decoding.requirements.stated.cues import SIZES, holds, units_of_number
from deliberate_decoding.requirements.stated.schema import Test

# "Highlight 2 sections" asks for no sections, and "5 words in capitals" sets no length.
_COUNTED_IN_OTHER_UNITS = ("highlights", "capital_words", "placeholders")
# "Each under 10 words" bounds the parts, which no test can say.
_OF_THE_WHOLE = ("words", "sentences", "lines")
_OTHER_NAMES = {"bn": "bengali", "fa": "farsi", "tl": "tagalog", "zh": "mandarin"}


def verified(tests: Sequence[Test], quote: str, gloss: str) -> Iterator[Test]:
    """`gloss` is the quote in English or Russian."""
    grounded: list[Test] = []
    for test in tests:
        if _has_its_number(test, f"{quote} {gloss}") and not any(_clash(test, kept) for kept in grounded):
            grounded.append(test)
    marked = {test.number for test in grounded if test.name in _COUNTED_IN_OTHER_UNITS}
    grounded = [test for test in grounded if not (test.name in SIZES and test.number in marked)]
    placed = {text.casefold() for test in grounded if test.name != "uses" for text in test.texts}
    for test in grounded:
        texts = tuple(text for text in test.texts if _is_quoted(test, text, quote, gloss))
        if test.name == "uses":  # a word that must open a paragraph, say, is no keyword as well
            texts = tuple(text for text in texts if text.casefold() not in placed)
        if texts or not test.texts:
            yield replace(test, texts=texts, relation=_relation(test, gloss))


def _relation(test: Test, sentence: str) -> str:
    """Models take "at most" for "under"."""
    return test.relation + "=" * (test.relation in ("<", ">") and holds(sentence, "inclusive"))


def _has_its_number(test: Test, sentence: str) -> bool:
    if test.number is None or test.name == "paragraph_starts":
        return True
    if test.name in _OF_THE_WHOLE and holds(sentence, "each"):
        return False
    units = units_of_number(sentence, test.number)
    return bool(units & {test.name, None} if test.name in SIZES else units)


def _clash(later: Test, first: Test) -> bool:
    """A floor and a ceiling go together. Any other second bound is the model running on."""
    same_thing = (later.name, later.texts) == (first.name, first.texts)
    return same_thing and {later.relation[:1], first.relation[:1]} != {"<", ">"}


def _is_quoted(test: Test, text: str, quote: str, gloss: str) -> bool:
    """A language is given by its code, and a mark may be named in words."""
    if test.name == "language":
        english, russian = (Locale(known).languages.get(text, "") for known in ("en", "ru"))
        names = (english, russian.removesuffix("ий"), _OTHER_NAMES.get(text))
        return any(name.casefold() in gloss.casefold() for name in names if name)
    return (test.name == "times" and not words(text)) or text.casefold().rstrip(".") in quote.casefold()
