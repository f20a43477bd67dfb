"""Reads a key, finds a response's answer of the same kind, and compares the two."""

import re
from contextlib import suppress
from datetime import date, time
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

from deliberate_decoding.core.numbers import as_number
from deliberate_decoding.evaluation.keys.amounts import final_number
from deliberate_decoding.evaluation.keys.conclusions import stated_answer
from deliberate_decoding.evaluation.keys.moments import DATE, TIME, respelled
from deliberate_decoding.evaluation.keys.options import options_in, picked_option
from deliberate_decoding.evaluation.keys.word_lists import ordered_words, words_in, words_to_order

Key = Decimal | date | time | str | list[str]  # a str is an option's letter

_COUNTS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen"
    "|seventeen|eighteen|nineteen|twenty"
)
_COUNT = re.compile(rf"(?i)(?<![\w-])(?:{_COUNTS})(?![\w-])")


def key_of(written: str, question: str) -> Key | None:
    """None for a text that is no kind of key."""
    if (number := as_number(written.removeprefix("$"))) is not None:
        return number
    if written.strip("()") in options_in(question):
        return written.strip("()")
    with suppress(ValueError):
        if DATE.fullmatch(moment := respelled(written)):
            return date.fromisoformat(moment)
        if TIME.fullmatch(moment):
            return time.fromisoformat(moment)
    words = words_in(written)
    return words if words and sorted(words) == sorted(words_to_order(question)) else None


def answer_in(response: str, question: str, kind: type[Key]) -> str | None:
    """What the response gives as its answer, in one spelling. It is told only the kind of the key."""
    if kind is Decimal:
        number = final_number(_with_digits(response), question)
        return None if number is None else f"{number:f}"
    if kind is str:
        return picked_option(_with_digits(response), question) or picked_option(response, question)
    if kind is list:
        return " ".join(ordered_words(response, question) or ()) or None
    return stated_answer(respelled(response), respelled(question), (DATE if kind is date else TIME).findall)


def spelled(key: Key) -> str:
    if isinstance(key, time):
        return key.isoformat("minutes")
    return " ".join(key) if isinstance(key, list) else f"{key:f}" if isinstance(key, Decimal) else str(key)


def meets(answer: str | None, key: Key) -> bool:
    """Numbers agree to two decimals, and a date may leave out its year."""
    if answer is not None and isinstance(key, Decimal):
        return to_cents(Decimal(answer)) == to_cents(key)
    return answer == spelled(key) or (isinstance(key, date) and answer == f"--{key:%m-%d}")


def to_cents(number: Decimal) -> Decimal:
    return number.quantize(Decimal("0.01"), ROUND_HALF_UP, Context(prec=MAX_PREC))


def _with_digits(response: str) -> str:
    """Small counts in figures, where the last line has none: "You have eight instruments"."""
    start, _, last = response.rstrip().rpartition("\n")
    if re.search(r"\d", last):
        return response
    return f"{start}\n" + _COUNT.sub(lambda word: str(_COUNTS.split("|").index(word[0].casefold())), last)
