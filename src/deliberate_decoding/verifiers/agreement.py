"""Tells the caller when the drafts that were put to a vote disagree."""

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.draft import Draft
from deliberate_decoding.verifiers.base import Outcome, Verifier


class Agreement(Verifier):
    """Drafts of one model can all be wrong alike, so to agree is not to pass."""

    def check(self, draft: Draft) -> Work[Outcome]:
        yield from ()
        if draft.support is None:
            return Outcome()
        found = f"{draft.support:.0%} of the drafts say so"
        evidence = Evidence("agreement", draft.text, found, None if draft.support == 1 else False)
        return Outcome(score=draft.support, evidence=(evidence,))
