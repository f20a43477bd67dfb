"""Holds a model's tests to the sentence that is said to state them. An invented rule is the worst error."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from deliberate_decoding.requirements.reading.amounts import SIZES, Amount, amounts_in
from deliberate_decoding.requirements.reading.cues import holds
from deliberate_decoding.requirements.reading.quoting import texts_of
from deliberate_decoding.requirements.reading.schema import Test

# "Highlight 2 sections" asks for no sections, and "5 words in capitals" sets no length.
_COUNTED_IN_OTHER_UNITS = ("highlights", "capital_words", "placeholders")
# "Start each day with Day X" does not say how the answer starts.
_OUTRANKED_BY = {
    "starts_with": {"headings", "paragraph_starts", "postscript"},
    "uppercase": {"capital_words"},
}
_UNITS = {"word_length": "letters", "capital_words": "words", "answers": "versions"}


def verified(tests: Sequence[Test], quote: str, gloss: str) -> Iterator[Test]:
    """`gloss` is the quote in English or Russian."""
    grounded: list[Test] = []
    meant = (_as_meant(test, gloss) for test in tests)
    for test in (bounded for named in meant for bounded in _with_stated_bounds(named, gloss)):
        if not any(_clash(test, kept) for kept in grounded):
            grounded.append(test)
    if (
        sum(test.name == "language" and bool(texts_of(test, quote, gloss)) for test in grounded) > 1
    ):  # each is for a part
        grounded = [test for test in grounded if test.name != "language"]
    marked = {test.number for test in grounded if test.name in _COUNTED_IN_OTHER_UNITS}
    grounded = [test for test in grounded if not (test.name in SIZES and test.number in marked)]
    placed = {text.casefold() for test in grounded if test.name != "uses" for text in test.texts}
    names = {test.name for test in grounded}
    for test in (test for test in grounded if not names & _OUTRANKED_BY.get(test.name, set())):
        texts = texts_of(test, quote, gloss)
        if test.name == "uses":  # a word that must open a paragraph, say, is no keyword as well
            texts = tuple(text for text in texts if text.casefold() not in placed)
        if len(texts) > (test.name == "one_of") or not test.texts or test.name == "postscript":
            yield replace(test, texts=texts)


def _as_meant(test: Test, sentence: str) -> Test:
    """Sections to highlight are no parts, and a keyword that is wanted so many times is counted."""
    if test.name == "sections" and holds(sentence, "highlighted_sections"):
        return replace(test, name="highlights", relation=">=")
    if test.name == "uses" and any(amount.unit == "times" for amount in amounts_in(sentence)):
        texts = texts_of(test, sentence, sentence)
        return Test("times", texts, ">=") if len(texts) == 1 else test
    return test


def _with_stated_bounds(test: Test, sentence: str) -> list[Test]:
    """Small models name the right thing, but copy a number or its bound from their examples.

    "Each under 10 words" bounds the parts, which no test can say.
    """
    if not test.relation:
        return [test]
    if test.number == 0 and holds(sentence, "negation"):
        return [test]
    unstated = {"<": "<=", ">": ">="}.get(test.relation, test.relation)  # "only 10" allows 10
    return [
        replace(test, number=amount.number or test.number, relation=amount.relation or unstated)
        for amount in _amounts_for(test, sentence)
        if (amount.number or test.number) and not (amount.of_a_part and test.name in (*SIZES, "answers"))
    ]


def _amounts_for(test: Test, sentence: str) -> list[Amount]:
    """Both ends of a range, or the number that the model named, or else the only one that it can mean."""
    amounts, is_size = amounts_in(sentence), test.name in SIZES
    own = [amount for amount in amounts if amount.unit == _UNITS.get(test.name, test.name)]
    if test.name == "answers" and not (own or holds(sentence, "divider")):
        return []
    has_its_noun = is_size or test.name == "word_length"
    possible = own or [amount for amount in amounts if amount.unit is None or not has_its_noun]
    named = [amount for amount in possible if amount.number in (test.number, None)]
    named += [one for one in amounts if named and one.unit is None and one.number == test.number]
    if is_size and (own or named) and sorted(amount.relation for amount in possible) == ["<=", ">="]:
        return possible
    if named:
        return [min(named, key=lambda one: (one.relation[:1] != test.relation[:1], not one.relation))]
    if len({amount.number for amount in possible}) == 1 and (own or not is_size):
        return possible[:1]
    return [Amount(1, "", None)] if test.number == 1 and not own and holds(sentence, "article") else []


def _clash(later: Test, first: Test) -> bool:
    """A floor and a ceiling go together. Any other second bound is the model running on."""
    same_thing = (later.name, later.texts) == (first.name, first.texts)
    return same_thing and {later.relation[:1], first.relation[:1]} != {"<", ">"}
