"""What each sentence of an answer comes to, when it is held to the documents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from deliberate_decoding.core.language import Language, words
from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.core.sentences import in_code, leads_in
from deliberate_decoding.documents.dividing import QUESTION_MARKS, sentences_in
from deliberate_decoding.documents.reading import Reading
from deliberate_decoding.documents.sources import ends_of
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.questions import one_line
from deliberate_decoding.runtime.unfolding import unfolded
from deliberate_decoding.runtime.works import gather, if_possible
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.calculation.program import Run
from deliberate_decoding.verifiers.calculation.values import NUMBERING, gives
from deliberate_decoding.verifiers.opinions import odds_of_yes
from deliberate_decoding.verifiers.sources.particulars import is_worked_out, stray_capitals, stray_figures
from deliberate_decoding.verifiers.sources.quoting import Quote, quotes_for

# The model gives about even odds that a denial is a gap, and that a harmless ending is a guess.
_SURELY_A_GAP, _SURELY_A_GUESS = 0.8, 0.75
_UNSAID_BELOW, _SAID_FROM = 0.5, 0.8
_POINTING_TOKENS, _MOST_CLAUSES = 16, 3
_CLAUSE_END = re.compile(r"[,;—] |[，；]")


@dataclass(frozen=True)
class Claim:
    text: str
    quotes: tuple[Quote, ...] = ()
    strays: tuple[str, ...] = ()  # numbers, dates and names that nobody gave
    is_reckoned: bool = False  # it has a number that may come from a calculation
    is_gap: bool = False  # it only says that the document does not tell something
    odds: float | None = None  # the model's, that the document says so

    @property
    def passed(self) -> bool | None:
        """It passes only with a quote, with all of its particulars found, and with the model's assent."""
        if self.strays or self.odds is None:
            return False if self.strays else None
        if self.quotes and self.odds >= _SAID_FROM:
            return True
        return False if self.odds < _UNSAID_BELOW else None

    @property
    def is_embellished(self) -> bool:
        """The document says it, but for a name that the model has added, such as a first name."""
        return bool(self.strays and self.quotes) and (self.odds or 0) >= _SAID_FROM


class Claims:
    """A sentence that a repair keeps is looked into only once."""

    def __init__(self, task: Task, reading: Reading) -> None:
        self._task, self._reading = task, reading
        self._locale = Language.of(reading.documents[0].text).code
        self._known: dict[Claim, Claim] = {}  # as code traced it, and as the model then judged it

    def may_stray(self, text: str) -> bool:
        """As far as code can tell."""
        found = (stray_figures, stray_capitals)
        return any(
            find(one, self._reading.given, self._locale) for one in _statements(text) for find in found
        )

    def of(self, text: str, runs: Sequence[Run]) -> Work[list[Claim]]:
        """The `runs` are programs whose values the answer may use."""
        traced = yield from aside(partial(self._traced, _statements(text), runs))
        new = [one for one in traced if one not in self._known]
        judged = yield from gather(map(self._judged, new))
        self._known |= zip(new, judged, strict=True)
        return [self._known[one] for one in traced]

    def _traced(self, statements: list[str], runs: Sequence[Run]) -> list[Claim]:
        """A new number must be a program's, or one step from those that were given or reached before it."""
        values = [step.value for run in runs for step in (*run.sums, *run.results)]
        values = [value for value in values if not isinstance(value, str)]
        claims, reached, request = [], list[str](), ends_of(self._task.request)
        for text, quotes in zip(statements, quotes_for(statements, self._reading.documents), strict=True):
            figures, strays = stray_figures(text, self._reading.given, self._locale), list[str]()
            for figure in figures:
                operands = " ; ".join([*reached[::-1], *(quote.text for quote in quotes), request])
                # A day or a time is written in several figures, so its whole sentence is read.
                is_run = any(
                    gives(figure if isinstance(value, Decimal) else text, value, self._locale)
                    for value in values
                )
                is_reached = is_run or figure in reached or is_worked_out(figure, operands, self._locale)
                (reached if is_reached else strays).append(figure)
            claims.append(Claim(text, tuple(quotes), tuple(strays), is_reckoned=figures != strays))
        return claims

    def _judged(self, claim: Claim) -> Work[Claim]:
        is_question = self._reading.is_question
        if not self._task.may_ask:
            return claim
        if is_question and (yield from self._is_only_a_gap(claim.text)):
            return Claim(claim.text, is_gap=True)
        has_new_figures = bool(claim.strays) or claim.is_reckoned
        claim = replace(claim, strays=(*claim.strays, *(yield from self._stray_names(claim.text))))
        if has_new_figures or not is_question:
            return claim
        asked = with_note(self._task.conversation, say.IS_SAID.format(claim.text))
        claim = replace(claim, odds=(yield from odds_of_yes(self._task, asked)))
        if claim.passed is None and (yield from self._ends_in_a_guess(claim.text)):
            return replace(claim, odds=0)
        if claim.quotes or claim.passed is False:
            return claim
        return replace(claim, quotes=(yield from if_possible(self._pointed_at(claim.text))) or ())

    def _is_only_a_gap(self, text: str) -> Work[bool]:
        """Where some text is unread, such an ending is enough, lest it pass with its sentence."""
        lines = [one_line(text), *_endings(text) * self._reading.is_partial]
        odds = yield from gather(self._label(say.TELLS_OF_A_GAP, line, say.GAP_OR_CLAIM) for line in lines)
        return max(odds) >= _SURELY_A_GAP and not (yield from self._ends_in_a_guess(text))

    def _ends_in_a_guess(self, text: str) -> Work[bool]:
        odds = yield from gather(
            self._label(say.GUESSES, say.ENDING.format(ending), say.GUESS_OR_DETAIL)
            for ending in _endings(text)
        )
        return max(odds, default=0) >= _SURELY_A_GUESS

    def _stray_names(self, text: str) -> Work[list[str]]:
        capitals = yield from aside(partial(stray_capitals, text, self._reading.given, self._locale))
        odds = yield from gather(self._label(say.IS_A_NAME, word, say.NAME_OR_WORD) for word in capitals)
        return [word for word, yes in zip(capitals, odds, strict=True) if yes > 0.5]

    def _pointed_at(self, claim: str) -> Work[tuple[Quote, ...]]:
        """The model begins to copy the sentence, and code finds it by those words."""
        task = self._task
        asked = Generate(
            with_note(task.conversation, say.POINT.format(claim)),
            _POINTING_TOKENS,
            '"' * task.abilities.continues,
        )
        begun, _ = yield from task.questions.reply(unfolded(asked, task.abilities))
        [quotes] = yield from aside(partial(quotes_for, [begun], self._reading.documents))
        return tuple(quotes[:1])

    def _label(self, examples: str, line: str, labels: tuple[str, ...]) -> Work[float]:
        return (yield from if_possible(self._task.questions.label(examples, line, labels))) or 0


def _endings(text: str) -> list[str]:
    return [one_line(text[mark.end() :]) for mark in _CLAUSE_END.finditer(text)][-_MOST_CLAUSES:]


def _statements(text: str) -> list[str]:
    """Code, a heading, a lead-in and a question claim nothing."""
    found = (text[start:end] for start, end in sentences_in(text) if not in_code(text[:end]))
    said = (NUMBERING.sub("", one).lstrip("-*• ") for one in found if not leads_in(one))
    return list(
        dict.fromkeys(one for one in said if words(one) and not one.rstrip("*_").endswith(QUESTION_MARKS))
    )
