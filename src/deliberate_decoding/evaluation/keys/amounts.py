"""The number that a solution gives as its answer."""

import re
from decimal import Decimal

from deliberate_decoding.core.numbers import numbers_in, without_tex
from deliberate_decoding.evaluation.keys.conclusions import stated_answer

_CENTS = re.compile(
    r"(?i)(?<![\d.,])(\d+(?:[ ,]\d{3})*)\** (?:руб\w*\.?|dollars?|euros?|pounds?) "
    r"(?:and |и )?\**(\d\d?)\** (?:коп|cent|pence)"
)
_NO_AMOUNT = re.compile(
    r"\b(?:\d\d?([/.])\d\d?\1\d{2,4}|\d{4}-\d\d-\d\d|\d\d?:\d\d)\b"  # a date or a time of day
    r"|(?<=[mм])\^\{?[23]\}?|(?<=\bm)[23]\b"  # the power of a unit
)


def final_number(response: str, question: str = "") -> Decimal | None:
    """The number that a response gives as its answer, found without knowing the right one."""
    text = _CENTS.sub(lambda money: f"{money[1]}.{money[2]:0>2} ", without_tex(response))
    amounts = _NO_AMOUNT.sub("", text)
    return stated_answer(amounts if numbers_in(amounts) else text, question, numbers_in)
