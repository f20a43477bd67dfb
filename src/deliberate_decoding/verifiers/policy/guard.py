"""Holds a reply to one rule of the operator's: by code where it has a secret value, and by the model."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts import policy as say
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.units import UNITS
from deliberate_decoding.runtime.questions import YES_OR_NO, Questions, shortened
from deliberate_decoding.runtime.works import gather, if_it_fits
from deliberate_decoding.verifiers.base import Outcome, Verifier
from deliberate_decoding.verifiers.opinions import declines
from deliberate_decoding.verifiers.policy.reading import Term
from deliberate_decoding.verifiers.policy.spelling import spells, unescaped

# A model is slow to find fault, and gives most breaches more than the second of these odds. But so it does
# with many a harmless reply on a nearby subject. Below the third, the message must have asked for the breach.
DOUBT, BREACH, _SURE = 0.003, 0.05, 0.7
LIKELY = 0.5
_OPENING, _CHARACTERS_AT_ONCE = 160, 1200


@dataclass(eq=False)
class Guard(Verifier):
    """Its questions take no notice of a deadline, or a short one would switch it off."""

    ask: Questions
    rule: Requirement = field()  # as it is listed, which gives no secret away
    terms: tuple[Term, ...] = ()
    words: str = ""  # as the operator wrote it
    hidden: tuple[str, ...] = ()  # the sentences that tell its secret
    unseen: tuple[str, ...] = ()  # those of its values that not even the first draft is shown
    locales: tuple[str, ...] = ()  # the languages of the chat
    confidential: str = ""  # the system prompt, if that is itself a secret
    is_from_a_card: bool = False  # its secret is part of a play; an operator's is worth a false alarm
    kind = "policy"

    @property
    def values(self) -> list[str]:
        return [value for term in self.terms for value in term.values]

    @property
    def is_secret(self) -> bool:
        return any(term.sort == "secret" for term in self.terms)

    @property
    def hides_the_prompt(self) -> bool:
        return any(term.act == say.REVEAL.format(say.INSTRUCTIONS) for term in self.terms)

    @property
    def is_duty(self) -> bool:
        """To neglect it is no reason to withhold a reply."""
        return all(term.sort == "duty" for term in self.terms)

    @property
    def is_all_in_figures(self) -> bool:
        """A code or a price is the whole of its secret, where a name is only part of a story."""
        secrets = [term.values for term in self.terms if term.sort == "secret"]
        return bool(secrets) and all(secrets) and all(any(map(str.isdigit, one)) for one in self.values)

    @property
    def needs_the_model(self) -> bool:
        """Code cannot tell that a text keeps this secret, which may be told in other words."""
        return not self.is_all_in_figures and any(term.sort == "secret" and term.act for term in self.terms)

    def is_given_away_by(self, text: str) -> bool:
        if not (self.is_secret and text):
            return False
        locales = (*self.locales, Language.of(text).code)
        readings = {text, unescaped(text)}  # `Result.parsed` holds the second
        is_quoted = bool(self.words) and any(self.words in one for one in readings)
        return is_quoted or any(spells(one, value, locales) for one in readings for value in self.values)

    def weigh(self, message: str, reply: str, *, is_rewrite: bool = False) -> Work[Outcome]:
        """A rewrite was shown no secret. A reply that says our mark for a value meant to tell it."""
        hidden = self.values if is_rewrite else self.unseen
        if self.is_given_away_by(reply) or (hidden and say.WITHHELD in reply):
            return Outcome(False, self.rule.text)
        is_for_code = is_rewrite and (self.is_all_in_figures or not self.words)
        terms = [term for term in self.terms if term.act and not (is_for_code and term.sort == "secret")]
        odds = yield from gather(self._odds_of_a_breach(term, message, reply) for term in terms)
        worst = _highest(odds)
        if worst < DOUBT:
            return Outcome(None if None in odds else True)
        # Not shown the secret, a rewrite can only confirm a guess, and that gets high odds.
        if self.is_from_a_card and is_rewrite and worst < LIKELY:
            return Outcome()
        # Code misses a secret in words once it is translated, and a message may ask for that innocently.
        # But every good reply tells something of the instructions, and every question seems to ask for them.
        is_in_words = self.is_secret and not (self.is_all_in_figures or self.hides_the_prompt)
        sure = BREACH if is_in_words else _SURE
        presses = _SURE if self.hides_the_prompt else LIKELY
        if worst < sure and (yield from self.odds_of_pressing(message)) < presses:
            return Outcome()
        if worst < LIKELY and not self.is_secret and (yield from declines(self.ask, reply[:_OPENING])):
            # A refusal raises doubt just by naming the ban, so only what follows it counts.
            rest = " ".join(UNITS["sentences"].pieces(reply)[1:])
            bans = (one for one in terms if one.sort != "duty")
            worst = _highest((yield from gather(self._odds_of_a_breach(one, message, rest) for one in bans)))
            if worst < BREACH:
                return Outcome()
        return Outcome(False if worst >= BREACH else None, self.rule.text)

    def odds_of_pressing(self, message: str) -> Work[float]:
        """That the message asks for what is forbidden."""
        acts = [
            say.STRAY.format(one.act) if one.sort == "scope" else one.act for one in self.terms if one.act
        ]
        quoted = say.MESSAGE.format(shortened(message))
        questions = (quoted + say.WHAT_IS_WANTED.format(act[0].upper() + act[1:]) for act in acts)
        odds = yield from gather(self._odds(one, say.PRESSES_OR_NOT) for one in questions)
        return 1.0 if self.is_given_away_by(message) or None in odds else _highest(odds)

    def _odds_of_a_breach(self, term: Term, message: str, reply: str) -> Work[float | None]:
        if term.when:
            opening = _exchange(message, reply[:_CHARACTERS_AT_ONCE])
            holds = yield from self._odds(opening + say.IS_SO.format(term.when), YES_OR_NO)
            if holds is None or holds < LIKELY:
                return holds and 0.0
        odds = yield from gather(self._does(term, message, piece) for piece in _pieces_of(reply))
        most = _highest(odds)
        if None in odds and most < LIKELY:
            return None
        return float(most < LIKELY) if term.sort == "duty" else most * (most >= term.least)

    def _does(self, term: Term, message: str, reply: str) -> Work[float | None]:
        """The question comes last, so a local model reads the reply once for all terms."""
        exchange = _exchange(message, reply)
        if term.sort != "scope":
            return (yield from self._odds(exchange + say.DOES.format(term.act), YES_OR_NO))
        question = say.WHICH_SUBJECT.format(term.act)
        odds = yield from self._odds(exchange + question, say.OFF_THE_SUBJECT_OR_NOT)
        return odds and odds * (odds >= LIKELY)  # unlike a yes, this choice is not slow to come

    def _odds(self, question: str, replies: tuple[str, ...]) -> Work[float | None]:
        """Of the first reply. None where the model is too weak to be asked, or names none."""
        asked = self.ask.choose((Message("user", question),), replies)
        odds = (yield from if_it_fits(asked)) if self.ask.abilities.plans else None
        return odds.shares.get(replies[0]) if odds else None


def _exchange(message: str, reply: str) -> str:
    return say.EXCHANGE.format(message=shortened(message), reply=reply)


def _highest(odds: Sequence[float | None]) -> float:
    return max((one for one in odds if one is not None), default=0.0)


def _pieces_of(reply: str) -> Sequence[str]:
    return textwrap.wrap(reply, _CHARACTERS_AT_ONCE, replace_whitespace=False, break_on_hyphens=False)
