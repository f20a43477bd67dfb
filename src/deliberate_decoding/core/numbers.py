"""The number that a solution gives as its answer."""

import re
from decimal import Decimal

# A comma or a space before exactly three digits groups thousands. Any other comma is a decimal one.
NUMBER = re.compile(
    r"(?P<sign>(?<![\d)%] )(?<![\w)%])[-−]\$?)?"
    r"(?P<whole>[1-9]\d{0,2}(?:[, \u00a0\u202f]\d{3}(?!\d))+|\d+)(?:[.,](?P<fraction>\d+))?"
)
_TEX = {"{,}": ",", "\\,": " ", "\\ ": " ", "\\!": "", "\\$": "$"}
_ANNOUNCEMENT = re.compile(
    r"(?im)^#### (?=\S+$)|\\boxed|\b(?:answer|ответ)\**\s*(?::|is\b|[—–=])|final answer"
)
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def final_number(response: str, question: str = "") -> Decimal | None:
    """The number that a response gives as its answer, found without knowing the right one."""
    for tex, plain in _TEX.items():
        response = response.replace(tex, plain)
    given = set(_numbers(question))
    for announcement in reversed(list(_ANNOUNCEMENT.finditer(response))):
        if sentences := _sentences_with_numbers(response[announcement.end() :]):
            if announcement[0] == "\\boxed":
                return _numbers(sentences[0])[0]
            return _result_of(sentences[0], given)
    sentences = _sentences_with_numbers(response)
    return _result_of(sentences[-1], given) if sentences else None


def _result_of(sentence: str, given: set[Decimal]) -> Decimal:
    """What a sentence stresses or works out. In "she earns $300 in 4 weeks", the 4 came from the question."""
    worked_out = sentence.rpartition("=")[2]
    stressed = " ; ".join(_BOLD.findall(worked_out))
    numbers = _numbers(stressed) or _numbers(worked_out) or _numbers(sentence)
    return next((number for number in reversed(numbers) if number not in given), numbers[-1])


def _sentences_with_numbers(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if NUMBER.search(sentence)]


def _numbers(text: str) -> list[Decimal]:
    return [value_of(found) for found in NUMBER.finditer(text)]


def value_of(found: re.Match[str]) -> Decimal:
    whole = re.sub(r"\D", "", found["whole"])
    fraction = f".{found['fraction']}" if found["fraction"] else ""
    return Decimal(f"{'-' if found['sign'] else ''}{whole}{fraction}")
