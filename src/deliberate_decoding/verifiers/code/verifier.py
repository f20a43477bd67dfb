"""Holds back each block of code until it has been checked, and has one that fails written again."""

from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.core.sentences import in_code
from deliberate_decoding.core.span import Span
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts import code as say
from deliberate_decoding.requirements.runner import Runner
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier, Weight
from deliberate_decoding.verifiers.code.blocks import CHECKED, FENCE, Block, blocks_in
from deliberate_decoding.verifiers.code.checking import findings_in
from deliberate_decoding.verifiers.code.findings import EXAMPLE, SCHEMA, SYNTAX, Finding
from deliberate_decoding.verifiers.code.reading import Reading
from deliberate_decoding.verifiers.code.rewriting import Rewriting

_CUT_OFF = Finding(Evidence(SYNTAX, "whole code", say.CUT_OFF, False), say.CUT_OFF)
_UNREAD = Evidence(EXAMPLE, "any further examples", "the request was not read in full", None)


class Code(Verifier):
    """Most of an answer is explanation, so that is written only for the code that stands."""

    kind, weight, tries, pauses = "code", Weight.CONTENT, 2, True

    def __init__(self, task: Task, *, may_repair: bool) -> None:
        self.rule = task.rules.find(Runner)
        self.reading = Reading(task)
        self._found: dict[tuple[tuple[str, str], ...], list[Finding]] = {}
        self._ways: list[Way] = []
        self._tries_left = self.tries * may_repair
        self._to_mend = _CUT_OFF

    def holds(self, draft: Draft, piece: Span) -> bool:
        blocks = _checked_in(draft.prose.text + piece.text)
        if not (blocks and self._tries_left):
            return False
        findings = self._found.get(_key(blocks)) if blocks[-1].is_closed else None
        return findings is None or bool(_failure_in(findings)) or not _checked_in(draft.prose.text)

    def halts(self, draft: Draft) -> Work[bool]:
        is_at_a_fence = draft.prose.seam.endswith(FENCE) and len(draft.prose.text) > draft.began
        if not (is_at_a_fence and self._tries_left and self.kind in draft.holds) or draft.way in self._ways:
            return False
        failure = _failure_in((yield from self._findings(draft)))
        return bool(
            failure and failure.may_repair and not failure.may_wait and draft.task.abilities.continues
        )

    def check(self, draft: Draft) -> Work[Outcome]:
        findings = yield from self._findings(draft)
        checked = tuple(one.evidence for one in findings)
        has_examples = any(one.kind == EXAMPLE for one in checked)
        evidence = checked + (_UNREAD,) * (has_examples and self.reading.may_miss_examples)
        if failure := _failure_in(findings):
            return Outcome(False, failure.reason, evidence=evidence)
        if draft.way in self._ways:
            is_mended = self._is_mended(draft, checked)
            return Outcome(is_mended, "it was not shown to pass" * (not is_mended), evidence=evidence)
        verdicts = [one.passed for one in evidence if one.kind == EXAMPLE]
        return Outcome((bool(verdicts) and all(verdicts)) or None, evidence=evidence)

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        task, failure = draft.task, _failure_in((yield from self._findings(draft)))
        start, blocks = draft.holds.get(self.kind), _checked_in(draft.prose.text)
        if not (failure and failure.may_repair and self._tries_left and start and blocks):
            return None
        if blocks[failure.block].start < len(start.prose.text):  # the reader has it already
            return None
        rewriting, self._to_mend = Rewriting(draft, start, blocks[failure.block]), failure
        if failure is not _CUT_OFF:
            made = len(self._ways)
            ways = list(rewriting.repairs(failure, range(made, made + task.preset.rewrites)))
        elif len(blocks_in(draft.text)) == 1 and not self._ways:
            ways = [rewriting.way("shorter", with_note(task.messages, say.BRIEFLY), task.sampling())]
        else:
            return None
        self._ways += ways
        self._tries_left -= 1
        return Fix(failure.reason, may_lose_asks=False, ways=tuple(ways))

    def _is_mended(self, draft: Draft, evidence: tuple[Evidence, ...]) -> bool:
        """Code that could not be run is no better than code that failed."""
        kind = self._to_mend.evidence.kind
        verdicts = [
            one.passed for one in evidence if one.kind == kind or (kind == SYNTAX and one.kind == SCHEMA)
        ]
        return bool(verdicts) and all(verdicts) and not in_code(draft.prose.seam)

    def _findings(self, draft: Draft) -> Work[list[Finding]]:
        blocks = blocks_in(draft.prose.text)
        was_ended = draft.ending not in (None, "stop") or draft.prose.stopped
        is_cut = bool(blocks) and was_ended and not blocks[-1].is_closed
        whole = [one for one in blocks[: len(blocks) - is_cut] if one.language in CHECKED]
        if _key(whole) not in self._found:
            self._found[_key(whole)] = yield from findings_in(self.reading, whole)
        return self._found[_key(whole)] + [_CUT_OFF] * (is_cut and not draft.prose.stopped)


def _checked_in(text: str) -> list[Block]:
    return [block for block in blocks_in(text) if block.language in CHECKED]


def _key(blocks: list[Block]) -> tuple[tuple[str, str], ...]:
    return tuple((block.tag, block.source) for block in blocks)


def _failure_in(findings: list[Finding]) -> Finding | None:
    return next((one for one in findings if one.has_failed), None)
