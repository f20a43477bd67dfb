"""What a draft says that the result is."""

import re
from decimal import Decimal

from deliberate_decoding.core.language import words
from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.verifiers.calculation.program import Run
from deliberate_decoding.verifiers.calculation.values import NUMBERING, Value, gives

_LONGEST_NAME = 3  # in words; a longer text is a list
_PARAGRAPH_END, _SENTENCE_END = re.compile(r"\n\s*\n"), re.compile(r"(?<=[.!?])\s+(?=\w)|\n")
_SMALL = 31  # a count of steps, days or months, which any working may bring in
_SLIP = Decimal("0.01")  # a model gets the first two digits of a product right; another method does not


class Claims:
    """`given` is the text that states the problem."""

    def __init__(self, text: str, given: str, locale: str) -> None:
        self._text, self._locale = NUMBERING.sub("", text).strip(), locale
        self._given = set(numbers_in(given))

    @property
    def sentence(self) -> str:
        return self._from_last_news(_SENTENCE_END)[0].strip()

    @property
    def end_on_a_new_number(self) -> bool:
        return self._has_news(_PARAGRAPH_END.split(self._text)[-1])

    def conclude(self, run: Run, *, in_a_sentence: bool = False) -> bool:
        """Whether the draft concludes with the run's results. Its working passes many other values."""
        values = [result.value for result in run.results]
        texts = [self._text if len(values) > 1 else self._conclusion(one, in_a_sentence) for one in values]
        return bool(values) and all(gives(*pair, self._locale) for pair in zip(texts, values, strict=True))

    def mention(self, value: Value) -> bool:
        """Anywhere, and whatever its sign, since a loss is told as a positive amount."""
        if isinstance(value, Decimal):
            return value not in self._given and any(
                gives(self._text, one, self._locale) for one in (value, -value)
            )
        return False

    def rival(self, value: Value) -> bool:
        """Whether the draft works out a value of the same kind: a new number, or much the same list."""
        if not isinstance(value, str):
            return self.end_on_a_new_number
        items = [word for word in words(value) if word.isalpha()]
        return len(items) > _LONGEST_NAME and 2 * len(set(items) & set(words(self._text))) > len(items)

    def slip(self, run: Run) -> str | None:
        """An amount that nearly is one of the run's sums: the same step, with a mistake in its digits."""
        sums = [one.value for one in run.sums if isinstance(one.value, Decimal)]
        for written in self.strays(run):
            if any(abs(said - one) <= _SLIP * abs(one) for said in numbers_in(written) for one in sums):
                return written
        return None

    def strays(self, run: Run) -> list[str]:
        """The amounts in it that are neither given nor in the run."""
        known = {
            *self._given,
            *numbers_in(" ; ".join((run.source, *run.plan))),
            *(one.value for one in run.sums),
        }
        known |= {
            abs(one) * scale
            for one in known
            if isinstance(one, Decimal)
            for scale in (1, 100, Decimal("0.01"))
        }
        known |= {
            1 + sign * one for one in known if isinstance(one, Decimal) and 0 < one < 1 for sign in (1, -1)
        }
        written = re.findall(r"\d(?:[\d.,]| (?=\d{3}\b))*(?<=\d)", self._text)
        amounts = (one for one in dict.fromkeys(written) if not (one.isdigit() and int(one) <= _SMALL))
        return [one for one in amounts if not any(gives(one, value, self._locale) for value in known)]

    def _conclusion(self, value: Value, in_a_sentence: bool) -> str:
        """From where the last new number stands. Some drafts put the result first."""
        if isinstance(value, str):
            return self._text if len(words(value)) > _LONGEST_NAME else _PARAGRAPH_END.split(self._text)[-1]
        opening = _SENTENCE_END.split(self._text)[0]
        is_result = self._has_news(opening) and not (in_a_sentence or "=" in opening)
        return "\n".join(
            [opening * is_result, *self._from_last_news(_SENTENCE_END if in_a_sentence else _PARAGRAPH_END)]
        )

    def _from_last_news(self, divider: re.Pattern[str]) -> list[str]:
        parts = divider.split(self._text)
        return parts[max((at for at, part in enumerate(parts) if self._has_news(part)), default=-1) :]

    def _has_news(self, text: str) -> bool:
        return not self._given.issuperset(numbers_in(text))
