"""A rule with an "if", a "when" or an "unless" holds only on the turns where its condition does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts.reading import CONDITIONS, CONTROL, IS_IT_SO
from deliberate_decoding.requirements.reading.cues import holds, pattern
from deliberate_decoding.requirements.reading.splitting import QUOTATION
from deliberate_decoding.runtime.questions import Questions, shortened

_TOKENS_FOR_A_QUESTION = 28
_ITEM = re.compile(r"\s*(?:[-*•—]|\d+[.)]) |\s+\S")
_SURE = 0.8


@dataclass(frozen=True)
class Condition:
    question: str  # about the turn's message; empty if the condition could not be put into one
    answer: bool = True  # for which the rule holds


_FALSE_OF_THE_CONTROL = {
    True: Condition("Is the message written in Greek?"),
    False: Condition("Is the message a question?", answer=False),
}


def branches(sentence: str, before: str) -> Iterator[tuple[str, str | None]]:
    """The sides of an "otherwise", each with the words whose condition it denies, if it denies any."""
    first, *rest = re.split(rf"(?i)(?:\A\W*|[,;—] *){pattern('otherwise')}\W*", sentence, maxsplit=1)
    if first:
        yield first, None
    for other in rest:
        yield other, first or before


def heading_over(sentence: str, text: str) -> str:
    """The line with a colon under which the sentence is an item of a list, if there is one."""
    *above, own = text[: text.find(sentence) + len(sentence)].splitlines() if sentence in text else [""]
    others = (line.strip() for line in reversed(above) if line.strip() and not _ITEM.match(line))
    heading = next(others, "") if _ITEM.match(own) else ""
    return heading if heading.rstrip("*").endswith(":") else ""


def condition_in(ask: Questions, sentence: str, *, standing: bool) -> Work[Condition | None]:
    """A `standing` rule, for turns yet to come, may have a condition and no word that marks it."""
    own_words = re.sub(QUOTATION, "", sentence)
    is_exception = holds(own_words, "exception")
    is_condition = holds(re.sub(f"(?i){pattern('exception')}", "", own_words), "condition")
    if is_exception and is_condition:  # one question cannot settle both
        return Condition("")
    if not (is_exception or is_condition or standing):
        return None
    said = yield from ask.after(CONDITIONS, sentence, _TOKENS_FOR_A_QUESTION, ends="?")
    if said.startswith("always"):
        return None
    how, _, question = said.partition(":")
    # The model often turns "if" into "unless", so the sentence's own word decides.
    is_exception |= how == "unless" and not is_condition
    return Condition(f"{question.strip()}?" if question else "", not is_exception)


def opposite(ask: Questions, sentence: str) -> Work[Condition]:
    condition = (yield from condition_in(ask, sentence, standing=True)) or Condition("")
    return replace(condition, answer=not condition.answer)


def surely_holds(ask: Questions, condition: Condition, request: str) -> Work[bool]:
    """A model that is just as sure of a condition that is plainly false is not believed."""
    if not (condition.question and (yield from _is_sure(ask, condition, request))):
        return False
    return not (yield from _is_sure(ask, _FALSE_OF_THE_CONTROL[condition.answer], CONTROL))


def _is_sure(ask: Questions, condition: Condition, request: str) -> Work[bool]:
    asked = IS_IT_SO.format(request=shortened(request), question=condition.question)
    yes = yield from ask.odds_of_yes((Message("user", asked),))
    return yes is not None and (yes if condition.answer else 1 - yes) >= _SURE
