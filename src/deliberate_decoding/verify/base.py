"""The one interface of verifiers, and their joint verdict."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps

from deliberate_decoding.core.candidates import Candidate, Finding
from deliberate_decoding.core.requests import Work
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task


@dataclass(frozen=True)
class Verdict:
    """`score` runs from 0 to 1. A verifier that cannot tell gives all drafts the same."""

    score: float = 1.0
    findings: tuple[Finding, ...] = ()


Verifier = Callable[[Task, Candidate], Work[Verdict]]


def by_code(find: Callable[[Task, Candidate], Iterable[Finding]]) -> Verifier:
    """A verifier that needs no model. Each finding takes its confidence off what is left of the score."""

    @wraps(find)
    def verifier(task: Task, candidate: Candidate) -> Work[Verdict]:
        yield from ()
        findings = tuple(find(task, candidate))
        return Verdict(math.prod(1 - finding.confidence for finding in findings), findings)

    return verifier


def verify(task: Task, candidate: Candidate, verifiers: Sequence[Verifier]) -> Work[Verdict]:
    """The product of their scores, with all of their findings."""
    verdicts = yield from gather(verifier(task, candidate) for verifier in verifiers)
    findings = tuple(finding for verdict in verdicts for finding in verdict.findings)
    return Verdict(math.prod(verdict.score for verdict in verdicts), findings)
