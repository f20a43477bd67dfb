"""Holds the values of a JSON answer to the text that they are taken from."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.core.span import Span
from deliberate_decoding.documents.sources import ends_of
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts import extraction as say
from deliberate_decoding.requirements.schema_parts import Schema, parts_of
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.questions import one_line, shortened
from deliberate_decoding.runtime.works import gather, if_it_fits, if_possible
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier, Weight
from deliberate_decoding.verifiers.extraction.fields import MOST_FIELDS, Field, Path, fields_of, spelled
from deliberate_decoding.verifiers.extraction.grounds import VALUE, Grounds, Place, evidence_for
from deliberate_decoding.verifiers.extraction.hearing import Heard, RecordHearing

# The default model is all but certain of a field that is given, and still leans to "stated" beside a decoy.
_CERTAIN, _LEAST_FOR_A_LABEL = 0.999, 0.2
_SURE_ODDS = 300  # to one, of both views together
_SURELY_ITS_OWN = 0.75
_NAMES_SHOWN, _VALUE_SHOWN = 8, 40


@dataclass(frozen=True)
class _Finding:
    field: Field
    place: Place | None
    is_lacking: bool  # the text does not give it
    is_borne_out: bool = False


def is_an_extraction(task: Task, messages: Messages) -> Work[bool]:
    """JSON that is made up, recalled or judged has no source. `messages` are without their material.

    The draft cannot tell: a choice among the user's options also takes its values from the text.
    """
    schema = _schema_of(task)
    if task.options.plain or not (schema and task.may_ask):
        return False
    names = [name for part in parts_of(schema) for name in part.get("properties", ())][:_NAMES_SHOWN]
    system = [said.content for said in messages if said.role == "system"]
    texts = filter(None, (*system, messages[-1].content, task.options.material))
    line = f"{' '.join(map(ends_of, texts))} | {one_line(', '.join(names)) or 'value'}"
    return ((yield from if_it_fits(task.questions.label(say.IS_COPIED, line, say.COPY_OR_OTHER))) or 0) > 0.5


class Values(Verifier):
    """Code finds each value's words, and the model tells whether the text gives its field at all."""

    kind, weight, tries = VALUE, Weight.CONTENT, 1

    def __init__(self, task: Task, grounds: Grounds) -> None:
        self._task, self._grounds, self._schema = task, grounds, _schema_of(task)
        self._hearing = RecordHearing(task.questions)
        self._heard: dict[str, Heard] = {}
        self._findings: dict[str, list[_Finding]] = {}  # for each draft, the model's own first

    def holds(self, draft: Draft, piece: Span) -> bool:
        return True

    def check(self, draft: Draft) -> Work[Outcome]:
        try:
            fields = fields_of(json.loads(draft.text), self._schema)
        except (ValueError, RecursionError):  # to spoil the JSON must not pass for a repair
            return Outcome(False, "it is not JSON") if any(self._findings.values()) else Outcome()
        findings = self._findings[draft.text] = yield from self._looked_into(fields[:MOST_FIELDS])
        parts = _parts_to_empty(findings)
        verdicts = [_verdict(one, parts) for one in findings]
        evidence = (
            *(evidence_for(one.field, one.place, said) for one, said in zip(findings, verdicts, strict=True)),
            *[Evidence(VALUE, f"the values after the first {MOST_FIELDS}", None, None)]
            * (len(fields) > MOST_FIELDS),
        )
        if self._loses_a_value(findings):
            return Outcome(False, "it leaves out a value that the text gives", evidence=evidence)
        if lacking := [one.field for one, said in zip(findings, verdicts, strict=True) if said is False]:
            reason = f"the text does not give {', '.join(spelled(field.path) for field in lacking)}"
            return Outcome(False, reason, progress=1 / (1 + len(lacking)), evidence=evidence)
        return Outcome(any(verdicts) or None, evidence=evidence)

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        """Where the schema demands a value, there is nothing better to write."""
        yield from ()
        findings = self._findings.get(draft.text, [])
        if not (parts := _parts_to_empty(findings)):
            return None
        standing = [one.field.claim for one in findings if one.field.optional_part not in parts]
        return Fix(
            outcome.reason, facts=say.checked(standing, list(map(spelled, parts))), may_lose_asks=False
        )

    def _looked_into(self, fields: list[Field]) -> Work[list[_Finding]]:
        grounds = self._grounds
        places = yield from aside(lambda: [grounds.place_of(field.value) for field in fields])
        unplaced = [field.name for field, place in zip(fields, places, strict=True) if not place]
        # Those that can be emptied come first, in case the time runs out.
        ordered = sorted(fields, key=lambda field: (bool(field.item), field.optional_part is None))
        asked = [field for field in ordered if field.name not in self._heard]
        text = grounds.transcript if unplaced else grounds.around(places)
        self._heard |= yield from self._hearing.of(text.removeprefix("user: "), asked, unplaced)
        return (yield from gather(map(self._finding, fields, places)))

    def _finding(self, field: Field, place: Place | None) -> Work[_Finding]:
        heard = self._heard.get(field.name, Heard())
        if place:
            found = yield from self._finding_in_place(field, place, heard)
            is_its_own = found.is_lacking and (yield from self._is_the_models_own(field))
            return replace(found, is_lacking=False) if is_its_own else found
        is_doubted = heard.odds.get(say.STATED, 1) < self._least_odds(field)
        is_doubted = is_doubted or (not field.is_label and self._grounds.rule_out(field.value))
        if is_doubted and not (yield from self._is_the_models_own(field)):
            return _Finding(field, None, is_lacking=True)
        quote = (yield from aside(partial(self._grounds.place_of, heard.quote))) if heard.quote else None
        return _Finding(field, quote, is_lacking=False)

    def _finding_in_place(self, field: Field, place: Place, heard: Heard) -> Work[_Finding]:
        """A field that could be left empty gets a second view. Mere doubt leaves its value, unverified."""
        if (stated := heard.odds.get(say.STATED)) is None:
            return _Finding(field, place, is_lacking=False)
        match = None
        if heard.messages and field.optional_part is not None and not (field.is_label or field.item):
            match = yield from if_possible(self._hearing.odds_of_a_match(heard, field, place.words))
        if match is None:
            is_lacking = stated < self._least_odds(field, is_placed=True)
            return _Finding(field, place, is_lacking, is_borne_out=not is_lacking)
        in_favour, against = stated * match, (1 - stated) * (1 - match)
        return _Finding(field, place, in_favour < against, is_borne_out=in_favour > _SURE_ODDS * against)

    def _least_odds(self, field: Field, *, is_placed: bool = False) -> float:
        """A value that stands nowhere bears the burden of proof. A label's "no" is often called missing."""
        if field.is_label:
            return _LEAST_FOR_A_LABEL
        return _CERTAIN if self._can_be_certain and not (is_placed or field.item) else 0.5

    @property
    def _can_be_certain(self) -> bool:
        """Otherwise the model's slight doubts tell nothing."""
        return any(one.odds.get(say.STATED, 0) > _CERTAIN for one in self._heard.values())

    def _is_the_models_own(self, field: Field) -> Work[bool]:
        """Such as a summary, a choice or a sum, which no text states."""
        if not self._task.may_ask or (self._task.calculates and isinstance(field.value, int | float)):
            return True
        value = one_line(shortened(field.as_json, _VALUE_SHOWN))
        line = say.OF_A_RECORD.format(field.name, value)
        fact = yield from if_possible(self._task.questions.label(say.IS_A_FACT, line, say.FACT_OR_OWN))
        return fact is None or 1 - fact > _SURELY_ITS_OWN

    def _loses_a_value(self, findings: list[_Finding]) -> bool:
        """An empty answer would always pass."""
        own = next(iter(self._findings.values()))
        given = Counter(one.field.keys for one in own if not one.is_lacking)
        return bool(given - Counter(one.field.keys for one in findings))


def _parts_to_empty(findings: list[_Finding]) -> list[Path]:
    """Those that the schema can do without, and of which the text gives nothing."""
    given = [one.field.path for one in findings if not one.is_lacking]
    parts = dict.fromkeys(one.field.optional_part for one in findings if one.is_lacking)
    return [part for part in parts if part is not None and all(path[: len(part)] != part for path in given)]


def _verdict(finding: _Finding, to_empty: list[Path]) -> bool | None:
    """A value that must be there, and stands in the text, is not failed on the model's word alone."""
    if finding.is_lacking and (finding.field.optional_part in to_empty or not finding.place):
        return False
    return finding.is_borne_out or None


def _schema_of(task: Task) -> Schema:
    constraint = task.rules.constraint
    schema: Schema = json.loads((constraint and constraint.local_schema) or "{}")
    return schema
