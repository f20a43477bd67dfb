"""Whether a call is needed, and whether anyone gave its arguments."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.core.tools import ToolCall
from deliberate_decoding.deliberation.tools.own_turn import OwnTurn
from deliberate_decoding.prompts import tools as say
from deliberate_decoding.prompts.extraction import FREE, MISSING, STATED
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.questions import one_line, shortened
from deliberate_decoding.runtime.works import gather, if_possible
from deliberate_decoding.verifiers.extraction.fields import MOST_FIELDS, Field, fields_of, spelled
from deliberate_decoding.verifiers.extraction.grounds import Grounds, Place, evidence_for
from deliberate_decoding.verifiers.extraction.hearing import Heard, Hearing
from deliberate_decoding.verifiers.policy.guard import Guard

_LIKELY_FREE = 0.6
_SURELY_MISSING = 0.9  # for a value that does stand in the conversation
_TURNS_SHOWN, _CHARACTERS_AT_EACH_END = 3, 120
_FIGURE_OR_ADDRESS = re.compile(r"[\d@]")


@dataclass(frozen=True)
class Warrant:
    call: ToolCall
    is_needed: bool = True
    evidence: tuple[Evidence, ...] = ()
    lacks: tuple[str, ...] = ()  # what the user must be asked for, in the model's words
    spare: tuple[str, ...] = ()  # parameters that nobody gave, and that the tool can do without
    breaks: tuple[Guard, ...] = ()  # those whose secrets it gives away, or whose bans it breaks

    @property
    def holds(self) -> bool:
        return self.is_needed and not (self.lacks or self.spare or self.breaks)

    @property
    def objection(self) -> str:
        if self.breaks:
            first = self.breaks[0]
            fault = "gives a secret away" if first.is_secret else f"breaks the rule: {first.rule.text}"
            return f"held back a call of {self.call.name}, since it {fault}"
        faults = ", and ".join(dict.fromkeys(str(one.found) for one in self.evidence if one.passed is False))
        return f"held back a call of {self.call.name}, since {faults or 'the request does not need it'}"


def warrants_for(turn: OwnTurn, calls: list[ToolCall]) -> Work[list[Warrant]]:
    if turn.options.plain or not (calls and turn.questions.abilities.plans):
        return [Warrant(call) for call in calls]
    grounds = yield from aside(lambda: Grounds.of(turn.conversation, turn.options))
    return (yield from gather(_warrant(turn, grounds, call) for call in calls))


def _warrant(turn: OwnTurn, grounds: Grounds, call: ToolCall) -> Work[Warrant]:
    """A call that cannot be read is for its client to refuse."""
    try:
        function, arguments = turn.tools.function(call.name), json.loads(call.arguments)
        fields = fields_of(arguments, function.get("parameters") or {}) if isinstance(arguments, dict) else []
    except (ValueError, RecursionError):
        return Warrant(call)
    if not (yield from _is_needed(turn, function)):
        return Warrant(call, is_needed=False)
    # A parameter's description mostly gives its format, and the model would look for that in the chat.
    fields = [replace(field, description="") for field in fields[:MOST_FIELDS] if not field.is_label]
    places = yield from aside(lambda: [grounds.place_of(field.value) for field in fields])
    # Amid its work, an agent takes values from results and makes up names, so only new figures are in doubt.
    is_at_work = bool(turn.messages[-1].sequel)
    asked = [
        field
        for field, place in zip(fields, places, strict=True)
        if not is_at_work or (not place and _FIGURE_OR_ADDRESS.search(str(field.value)))
    ]
    hearing = Hearing(turn.questions, say.IS_GIVEN, (MISSING, STATED, FREE))
    heard = yield from hearing.of(grounds.around(places) + say.FOR_THE_TOOL.format(call.name), asked)
    evidence, lacks, spare = [], [], []
    for field, place in zip(fields, places, strict=True):
        said = heard.get(field.name, Heard())
        is_invented = _is_invented(grounds, field, place, said)
        evidence.append(evidence_for(field, place, False if is_invented else bool(place) or None))
        if is_invented and field.optional_part == field.path[:1]:
            spare.append(field.keys[0])
        elif is_invented:
            lacks.append(said.meaning or spelled(field.path))
    return Warrant(call, True, tuple(evidence), tuple(lacks), tuple(spare))


def _is_needed(turn: OwnTurn, function: Mapping[str, Any]) -> Work[bool]:
    """Only a reply to the user is asked about. Once there are results, the next step may be anything."""
    if turn.tools.choice == "required" or turn.messages[-1].sequel or turn.clock.used >= 1:
        return True
    first, *rest = turn.conversation
    chat = " ".join(f"{said.role}: {_brief(said.content)}" for said in (first, *rest[-_TURNS_SHOWN:]))
    line = say.A_TOOL_AND_A_CHAT.format(
        name=function["name"], description=_brief(function["description"]), chat=chat
    )
    talk = yield from if_possible(turn.questions.label(say.NEEDS_THE_TOOL, line, say.TALK_OR_CALL))
    return (talk or 0) <= 0.5


def _brief(text: str) -> str:
    return one_line(shortened(text, _CHARACTERS_AT_EACH_END))


def _is_invented(grounds: Grounds, field: Field, place: Place | None, heard: Heard) -> bool:
    """A text, a query or a setting is the model's to write, and a date or a translation may be derived."""
    missing, stated, free = (heard.odds.get(verdict, 0) for verdict in (MISSING, STATED, FREE))
    is_an_amount = not isinstance(field.value, str) and field.optional_part is None
    if not heard.odds or (free > _LIKELY_FREE and not is_an_amount):
        return False
    if place:
        return missing > _SURELY_MISSING
    # An amount is never the model's to choose, so the odds that it is free count against it.
    return missing + free * is_an_amount > stated or grounds.rule_out(field.value)
