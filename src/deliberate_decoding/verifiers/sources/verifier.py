"""Holds an answer or a summary to its documents."""

from collections.abc import Iterable, Iterator

from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.core.span import Span
from deliberate_decoding.documents.reading import Reading
from deliberate_decoding.documents.sources import SYSTEM
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier, Weight
from deliberate_decoding.verifiers.calculation.verifier import Calculation
from deliberate_decoding.verifiers.opinions import odds_of_yes
from deliberate_decoding.verifiers.sources.claims import Claim, Claims

_COVERAGE, _UNREAD = "coverage", "only some passages were read"


class Quotes(Verifier):
    """The model's own draft stands if the documents bear out each of its sentences."""

    kind, weight, tries = "quote", Weight.CONTENT, 1
    learns = True

    def __init__(self, task: Task, reading: Reading, calculation: Calculation) -> None:
        self._calculation = calculation
        self._task, self._reading, self._claims = task, reading, Claims(task, reading)
        self._own: list[Claim] | None = None
        self._applies = True

    def holds(self, draft: Draft, piece: Span) -> bool:
        return self._reading.is_question or self._claims.may_stray(piece.text)

    def needs_whole_sentences(self, draft: Draft) -> bool:
        return True

    def check(self, draft: Draft) -> Work[Outcome]:
        claims = yield from self._claims_of(draft)
        if self._own is None:
            self._own, self._applies = claims, (yield from self._is_on_the_documents(claims))
        if not (self._applies and claims):
            return Outcome()
        evidence = tuple(one for claim in claims for one in self._evidence(claim))
        if _gives_up(self._own, claims):
            return Outcome(False, "it leaves out what the source does say", evidence=evidence)
        if failed := [claim for claim in claims if claim.passed is False]:
            return Outcome(False, _fault(failed[0]), progress=1 / (1 + len(failed)), evidence=evidence)
        return Outcome(any(claim.passed for claim in claims) or None, evidence=evidence)

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        claims = yield from self._claims_of(draft)
        is_question = self._reading.is_question and any(map(_is_unfounded, claims))
        strays = list(dict.fromkeys(stray for claim in claims for stray in claim.strays))
        sound = [claim.text for claim in claims if is_question and claim.passed is not False]
        is_seen = any(document.name != SYSTEM for document in self._reading.documents)
        facts = say.checked(sound, strays, self._task.language.name, is_question=is_question, is_seen=is_seen)
        # To decline a question is to lose an ask, as the loop would see it.
        return Fix(outcome.reason, " ".join(facts.split()), facts=facts, may_lose_asks=False)

    def _claims_of(self, draft: Draft) -> Work[list[Claim]]:
        return self._claims.of(draft.text, self._calculation.runs)

    def _is_on_the_documents(self, claims: list[Claim]) -> Work[bool]:
        """A chat may have moved on from a text in its system prompt or in an earlier turn."""
        is_at_hand = any(document.is_at_hand for document in self._reading.documents)
        if is_at_hand or not self._reading.is_question or any(one.passed or one.is_gap for one in claims):
            return True
        asked = with_note(self._task.conversation, say.IS_ON_THE_TEXT)
        return ((yield from odds_of_yes(self._task, asked)) or 0) > 0.5

    def _evidence(self, claim: Claim) -> Iterator[Evidence]:
        if self._reading.is_partial and (claim.is_gap or (claim.passed is False and not claim.strays)):
            yield Evidence(_COVERAGE if claim.is_gap else self.kind, claim.text, _UNREAD, False)
        elif claim.is_gap:
            yield Evidence(_COVERAGE, claim.text, None, None)
        elif claim.passed is False:
            yield Evidence(self.kind, claim.text, _fault(claim), False)
        elif not claim.quotes:
            yield Evidence(self.kind, claim.text, None, None)
        else:
            for quote in claim.quotes:
                yield Evidence(self.kind, claim.text, quote.text, claim.passed, quote.source, quote.offsets)


def finds_no_support(evidence: Iterable[Evidence]) -> bool:
    """Whether an answer says what the model has not read, or that the documents do not tell."""
    return any(one.kind in (Quotes.kind, _COVERAGE) and one.passed is False for one in evidence)


def _fault(claim: Claim) -> str:
    return (
        f"the source has no {', '.join(claim.strays)}"
        if claim.strays
        else f'the source does not say "{claim.text}"'
    )


def _is_unfounded(claim: Claim) -> bool:
    return claim.passed is False and not claim.is_embellished


def _gives_up(own: list[Claim], other: list[Claim]) -> bool:
    """To say nothing would always pass. So only an unfounded claim may give way to a decline."""
    had_an_answer = any(one.passed or one.is_embellished for one in own) and not own[0].is_gap
    gaps, allowed = sum(one.is_gap for one in other), sum(one.is_gap or _is_unfounded(one) for one in own)
    return had_an_answer and (gaps == len(other) or gaps > allowed)
