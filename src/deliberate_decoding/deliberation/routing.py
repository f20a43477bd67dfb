"""Finds out what kind of request it is. The model is asked where the classifier is not sure."""

from deliberate_decoding.core.classifier import classifier
from deliberate_decoding.core.requests import Odds, Work
from deliberate_decoding.documents.sources import ends_of
from deliberate_decoding.prompts.calculation import CALCULATION_OR_TEXT, NEEDS_CALCULATION
from deliberate_decoding.prompts.planning import WHICH_KIND
from deliberate_decoding.runtime.questions import Questions, one_line
from deliberate_decoding.task import Kind

_LIKELY_WRITING, _SURE = 0.3, 0.9


def plain_kind(shares: dict[str, float]) -> Kind | None:
    """Whether a problem can be calculated is for the model to say."""
    sure = (Kind(label) for label, share in shares.items() if share >= _SURE)
    return next((kind for kind in sure if kind is not Kind.PROBLEM), None)


def evident_kind(request: str) -> Kind | None:
    return plain_kind(classifier("kinds").shares(ends_of(request)))


def kind_of(ask: Questions, request: str) -> Work[Kind]:
    """Writing, unless the model finds that unlikely."""
    shares = yield from ask.label_shares(WHICH_KIND, ends_of(request), tuple(kind.value for kind in Kind))
    is_writing = shares.get(Kind.WRITING.value, 1) >= _LIKELY_WRITING
    return Kind.WRITING if is_writing else Kind(Odds(shares).best)


def needs_calculation(ask: Questions, request: str) -> Work[bool]:
    return ((yield from ask.label(NEEDS_CALCULATION, one_line(request), CALCULATION_OR_TEXT)) or 0) > 0.5
