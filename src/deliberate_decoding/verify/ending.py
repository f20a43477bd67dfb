"""Whether a candidate comes to an end of its own."""

from collections.abc import Iterator

from deliberate_decoding.core.candidates import Candidate, Finding
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import by_code

REASONS = {"length": "the draft does not end within the budget", "loop": "the draft went round in a loop"}


@by_code
def ends_properly(task: Task, candidate: Candidate) -> Iterator[Finding]:
    end = len(candidate.text)
    if not candidate.text.strip():
        yield Finding(0, end, "it is empty")
    elif candidate.ending in REASONS:
        yield Finding(end, end, REASONS[candidate.ending], 0.7)
