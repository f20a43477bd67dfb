"""Whether a draft says things once."""

from deliberate_decoding.core.repetition import is_restated, repeated_share
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.span import Span
from deliberate_decoding.draft import Draft
from deliberate_decoding.verifiers.base import Outcome, Verifier, Weight

NOTHING_NEW = "a part said nothing new"


class SaysSomethingNew(Verifier):
    """A stretch that goes on from earlier text must add to it."""

    kind, weight, tries, is_for_each_step = "new", Weight.PADDING, 2, True

    def __init__(self, *, only_repairs: bool = False) -> None:
        """No reader has seen a repair, so it can be taken back without having been held."""
        self._only_repairs = only_repairs

    def holds(self, draft: Draft, piece: Span) -> bool:
        return bool(draft.began and draft.plan.done and not piece.text)

    def check(self, draft: Draft) -> Work[Outcome]:
        yield from ()
        earlier, new = draft.prose.text[: draft.began], draft.prose.text[draft.began :]
        is_unseen = self._only_repairs or self.kind in draft.holds
        if earlier and is_unseen and is_restated(new, earlier):
            return Outcome(False, NOTHING_NEW)
        return Outcome()


class FewRepeats(Verifier):
    stage = "rank"

    def check(self, draft: Draft) -> Work[Outcome]:
        """A reader minds a little repetition more than its share, so it counts double."""
        yield from ()
        share = round(repeated_share(draft.text), 2)
        return Outcome(None, f"{share:.0%} of its phrases are repeats" * bool(share), max(0.1, 1 - 2 * share))
