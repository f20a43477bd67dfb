"""Whether a candidate keeps the task's rules: by code where code can tell, and otherwise by the model."""

from collections.abc import Iterator
from contextlib import suppress

from deliberate_decoding.core.candidates import Candidate, Finding
from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import RequirementResult
from deliberate_decoding.requirements.base import Criterion, Requirement, WithinWorld
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import by_code
from deliberate_decoding.verify.world import keeps_to_world

# Without the rules in view, since a model that was told one tends to say that it kept it.
_CRITERION = "Request:\n{request}\n\nAnswer:\n{answer}\n\n---\nAbout that answer: {question} Reply Yes or No."


@by_code
def keeps_rules(task: Task, candidate: Candidate) -> Iterator[Finding]:
    """Of a text that is not whole yet, no rule can be called broken."""
    for rule in task.rules.requirements if candidate.ending and candidate.text else ():
        if rule.is_met(task.rules.part_under(rule, candidate.text)) is False:
            yield Finding(0, len(candidate.text), rule.complaint(candidate.text), 0.9)


def check_rules(task: Task, answer: str) -> Work[list[RequirementResult]]:
    """Each rule, and whether a finished answer meets it."""
    return (yield from gather(_check(task, rule, answer) for rule in task.rules.requirements))


def _check(task: Task, rule: Requirement, answer: str) -> Work[RequirementResult]:
    met = rule.is_met(task.rules.part_under(rule, answer))
    if isinstance(rule, WithinWorld):
        met = yield from keeps_to_world(task, rule, answer)
    elif isinstance(rule, Criterion) and task.may_ask and not task.options.plain:
        asked = _CRITERION.format(request=task.request, answer=answer, question=rule.text)
        with suppress(PromptTooLongError):
            yes = yield from task.questions.odds_of_yes((Message("user", asked),))
            met = None if yes is None else yes >= 0.5
    return RequirementResult(rule.text, met)
