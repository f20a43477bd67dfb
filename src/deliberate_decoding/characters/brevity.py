"""How much a character says at a time, by its card's own words."""

from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts.characters import BREVITY
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.counts import Bounds, Count
from deliberate_decoding.runtime.questions import Questions, pieces_of
from deliberate_decoding.runtime.works import gather, if_it_fits

_MOST_WORDS = {"terse": 18, "brief": 50}
_TOKENS_FOR_A_QUOTE = 48


def length_by_card(ask: Questions, portrait: str) -> Work[list[Requirement]]:
    stated = yield from gather(ask.once(_stated_in, piece) for piece in pieces_of(portrait))
    return [rule for rules in stated for rule in rules][:1]


def _stated_in(ask: Questions, text: str) -> Work[list[Requirement]]:
    said = yield from if_it_fits(ask.after(BREVITY, text, _TOKENS_FOR_A_QUOTE))
    quote, _, how = (said or "").rpartition("=")
    quote, most = quote.strip(' ".'), _MOST_WORDS.get(how.strip(" ."))
    # A length that the card's own words do not bear out was made up.
    if not (most and quote and quote.casefold() in text.casefold()):
        return []
    rule = Count("words", Bounds(0, most))
    rule.source = quote
    return [rule]
