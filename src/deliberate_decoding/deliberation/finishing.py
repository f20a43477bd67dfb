"""A part that is short, or has no ending, is repaired like a whole answer.

That comes before the checks of its step: parts that are written side by side go on side by side, and an
answer is not judged while it lacks its last paragraph.
"""

from collections.abc import Callable
from dataclasses import replace

from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation import repair
from deliberate_decoding.deliberation.judging import Checked, with_checks
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier
from deliberate_decoding.verifiers.repeats import NOTHING_NEW, SaysSomethingNew

WayOn = Callable[[Draft, Fix, int], Way]  # from the part so far, in the try of that number


def finished(draft: Draft, began: int, verifier: Verifier, way_on: WayOn) -> Work[Draft]:
    """With what the verifier finds lacking in the part that `began` there."""

    def going_on(state: State, verifier: Verifier, fix: Fix, number: int) -> repair.Repairs:
        start = state.draft.before(verifier.kind)
        return [longer(start, way_on(start, fix, number))]

    def longer(start: Draft, way: Way) -> Work[list[Draft]]:
        return [(yield from write(start, way))]

    says_more = SaysSomethingNew(only_repairs=True)  # the part as a whole is checked with its step
    checked = yield from with_checks(Checked(draft, {says_more: Outcome()}), [verifier], "gate")
    state = yield from repair.mended(State(checked, (verifier, says_more), rounds_left=1), going_on)
    draft = state.draft
    for one in state.weighed:
        if NOTHING_NEW in one.findings:
            draft = draft.noting("rejected a passage, since it said nothing new")
    return replace(draft, began=began)
