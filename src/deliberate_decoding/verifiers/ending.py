"""Whether a draft comes to an end of its own, and at the length that was set."""

import math
from collections.abc import Callable
from typing import NamedTuple

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.span import Span
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts import writing as say
from deliberate_decoding.task import Kind
from deliberate_decoding.verifiers.asks import SURELY_ANSWERED, answered_in, in_known_words
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier
from deliberate_decoding.verifiers.opinions import declines

REASONS = {
    "length": "the draft does not end within the budget",
    "loop": "the draft went round in a loop",
    "ceiling": "the draft is longer than was asked",
}
# Room for a last paragraph. Told any earlier to be brief, a small model goes on at its own pace.
_LANDING_TOKENS, _LANDING_SHARE = 100, 1 / 3
# In UTF-8 bytes, by which a translation grows about three times at most, whatever its scripts.
_MOST_GROWTH = 4
_TOP_UPS_OF_A_TEXT, _TOP_UPS_OF_A_PART = 4, 2


class Ending(Verifier):
    """It holds back the last of the budget. If the draft runs over, a last paragraph takes that room."""

    kind, tries, takes_a_round = "ending", 1, True

    def __init__(self, *, may_land: bool, planned_words: float = math.inf) -> None:
        """`planned_words` are for the last part of a long text, and count the text before it too."""
        self._may_land, self._planned_words = may_land, planned_words
        self.is_for_each_step = planned_words < math.inf

    def holds(self, draft: Draft, piece: Span) -> bool:
        left = draft.tokens_left
        room = min(_LANDING_TOKENS, _LANDING_SHARE * (draft.prose.tokens + left))
        at_a_break = piece.text.startswith("\n\n") and left < room + draft.task.language.tokens_per_sentence
        return (left - piece.tokens < room or at_a_break) and self._can_land(draft)

    def halts(self, draft: Draft) -> Work[bool]:
        yield from ()
        return (
            _is_own(draft)
            and self.kind in draft.holds
            and draft.task.clock.tokens_in_time < min(draft.room, _LANDING_TOKENS)
        )

    def check(self, draft: Draft) -> Work[Outcome]:
        yield from ()
        is_held = self.kind in draft.holds
        if draft.ran_out or draft.ending == "loop" or (is_held and draft.ending == "ceiling"):
            return Outcome(False, REASONS[draft.ending or "length"])
        return (
            Outcome(False, REASONS["ceiling"]) if self._ran_past_its_plan(draft) else Outcome(is_held or None)
        )

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        start = draft.holds.get(self.kind, draft)
        is_after_a_loop = draft.ending == "loop" and not draft.text.endswith("```") and self._can_land(draft)
        if start is draft and not (is_after_a_loop or self._ran_past_its_plan(draft)):
            return None
        # The parts of a long text have covered its plan.
        odds = (yield from answered_in(start)) if draft.task.may_press and not self.is_for_each_step else {}
        left = [ask for ask, yes in odds.items() if yes <= SURELY_ANSWERED] or list(odds)[-1:]
        named = in_known_words(start, left)
        direction = say.LAST_PARAGRAPH + say.COVER.format("; ".join(named)) * bool(named)
        reason = f"{outcome.reason}, so a last paragraph takes what is left"
        return Fix(reason, direction, is_paragraph=True, plan=draft.plan.ending_with(left))

    def _ran_past_its_plan(self, draft: Draft) -> bool:
        was_ended = (draft.ran_on or draft.ending != "stop") and not (draft.is_closed or draft.ran_out)
        return was_ended and _is_own(draft) and draft.prose.words > self._planned_words

    def _can_land(self, draft: Draft) -> bool:
        """What was taken for an edit or a fact is new writing after all, once it far outgrows its request."""
        task = draft.task
        if not (self._may_land and draft.can_go_on) or task.kind in (None, Kind.CODE, Kind.PROBLEM):
            return False
        given = sum(len(said.content.encode()) for said in task.messages)
        return task.kind is Kind.WRITING or len(draft.prose.text.encode()) > _MOST_GROWTH * given


def _is_own(draft: Draft) -> bool:
    """Whether its end is the model's own, and no paragraph that it was told to add."""
    return not (draft.way and draft.way.is_paragraph)


class Shortfall(NamedTuple):
    owed: float  # from 0 to 1
    direction: str
    reason: str = "went on, since a part is short"


class Floor(Verifier):
    """A text that ends below the least length that the user set is asked to go on, as is a short part."""

    kind = "floor"

    def __init__(self, of_a_part: Callable[[Draft], Shortfall | None] | None = None) -> None:
        self._shortfall, self.is_for_each_step = of_a_part or _of_the_text, of_a_part is not None
        self.tries = _TOP_UPS_OF_A_PART if of_a_part else _TOP_UPS_OF_A_TEXT

    def check(self, draft: Draft) -> Work[Outcome]:
        yield from ()
        short = self._shortfall(draft)
        return Outcome(False, short.reason, progress=1 - short.owed) if short else Outcome()

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        short, was_cut_off = self._shortfall(draft), draft.ran_out and draft.ending == "length"
        if not (short and draft.room) or draft.is_closed or was_cut_off:
            return None
        may_go_on = self.is_for_each_step or (yield from _may_be_lengthened(draft))
        return Fix(short.reason, short.direction) if may_go_on else None


def _of_the_text(draft: Draft) -> Shortfall | None:
    length = draft.task.rules.steered_length
    if not (length and length.is_owed_more(draft.text)):
        return None
    count = length.unit.count(draft.text)
    direction = say.MORE_WORDS.format(round(length.bounds.aim) - count)
    return Shortfall(1 - count / length.bounds.least, direction, f"went on, to keep the rule: {length.text}")


def _may_be_lengthened(draft: Draft) -> Work[bool]:
    task = draft.task
    return draft.can_go_on and (task.may_press or not (yield from declines(task.questions, draft.text)))
