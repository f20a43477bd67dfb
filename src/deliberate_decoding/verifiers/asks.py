"""Whether a draft answers each thing that the request asks for."""

from collections.abc import Iterable

from deliberate_decoding.core.language import stems
from deliberate_decoding.core.requests import Work
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts.writing import ONE_MORE_PARAGRAPH
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier
from deliberate_decoding.verifiers.opinions import odds_of_answered

# To name an answered ask again does little harm. To add a paragraph on one does more.
SURELY_ANSWERED, MISSED = 0.7, 0.4
_FEWEST_TOKENS_FOR_AN_ASK = 50


class Asks(Verifier):
    kind, stage, tries, takes_a_round = "asks", "review", 1, True

    def check(self, draft: Draft) -> Work[Outcome]:
        if draft.ending != "stop" or not draft.can_go_on or draft.tokens_left < _FEWEST_TOKENS_FOR_AN_ASK:
            return Outcome()
        odds = yield from answered_in(draft)
        missed = [ask for ask, yes in odds.items() if yes <= MISSED]
        # A model that finds nothing answered is no judge of it.
        if len(missed) == len(odds) or (missed and not in_known_words(draft, missed)):
            return Outcome(answered=odds)
        reason = f"it missed: {'; '.join(missed)}" * bool(missed)
        return Outcome(None if missed else True, reason, 1 - len(missed) / len(odds), answered=odds)

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        yield from ()
        missed = in_known_words(draft, (ask for ask, yes in outcome.answered.items() if yes <= MISSED))
        direction = ONE_MORE_PARAGRAPH.format("; ".join(missed))
        return Fix(outcome.reason, direction, is_paragraph=True, plan=draft.plan.ending_with(missed))


def answered_in(draft: Draft) -> Work[dict[str, float]]:
    messages = draft.way.messages if draft.way and draft.task.abilities.continues else draft.task.messages
    return odds_of_answered(draft.task, messages, draft.text, draft.plan.asks)


def in_known_words(draft: Draft, asks: Iterable[str]) -> list[str]:
    """A plan can garble a word or invent an ask, so a direction brings in no word of the plan's own."""
    known = stems(f"{draft.task.request}\n{draft.text}")
    return [ask for ask in asks if stems(ask) <= known]
