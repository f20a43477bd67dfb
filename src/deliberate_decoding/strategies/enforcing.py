"""Checks an answer against its rules, and has it written again while one is broken."""

from collections.abc import Callable
from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.events import Text
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import RequirementResult
from deliberate_decoding.requirements.base import Criterion, Requirement
from deliberate_decoding.requirements.counts import Count
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.task import Task
from deliberate_decoding.verify.rules import check_rules

MOST_REWRITES = 2
# A rewrite takes about as long as all that came before it.
_LATEST_REWRITE = 0.5
_WRITE_AGAIN = "That does not pass. Answer again, differently, without mentioning this.\n"

Strategy = Callable[[Task, Answer], Work[None]]
Checked = tuple[Answer, list[RequirementResult]]


def as_rules(instructions: list[str]) -> str:
    told = [f"- {instruction}" for instruction in instructions if instruction]
    return "\n".join(["Rules for the answer:", *told]) if told else ""


def within_rules(task: Task, strategy: Strategy) -> Work[Checked]:
    """Text is held back only for a rule that nothing sees to while it is written."""
    rules = task.rules.requirements
    at_risk = [] if task.options.plain else [rule for rule in rules if not _is_seen_to(task, rule)]
    answer = Answer(task, held=bool(at_risk), last_try=not at_risk)
    tries = [(yield from _checked(task, strategy, answer))]
    while not answer.last_try and task.clock.used <= _LATEST_REWRITE:
        broken = [rule for rule, said in zip(rules, tries[-1][1], strict=True) if said.met is False]
        stuck = any(answer.text == earlier.text for earlier, _ in tries[:-1])
        too_long = any(isinstance(rule, Count) and rule.is_passed(answer.text) for rule in broken)
        if not set(broken) & set(at_risk) or (stuck and not too_long):
            break
        yield from answer.review(
            "revise", f"written again, since it did not meet: {'; '.join(rule.text for rule in broken)}"
        )
        task = _asked_again(task, answer.text, [rule.complaint(answer.text) for rule in broken])
        answer = answer.again(last_try=len(tries) == MOST_REWRITES)
        try:
            tries.append((yield from _checked(task, strategy, answer)))
        except PromptTooLongError:
            break
    best, results = min(
        tries, key=lambda tried: (not tried[0].text, sum(one.met is False for one in tried[1]))
    )
    if at_risk and best.text:
        yield Text(best.text)
    return best, results


def _checked(task: Task, strategy: Strategy, answer: Answer) -> Work[Checked]:
    yield from strategy(task, answer)
    yield from answer.close()
    return answer, (yield from check_rules(task, answer.text))


def _asked_again(task: Task, rejected: str, complaints: list[str]) -> Task:
    if task.options.speaker:  # a character would reply to the complaint
        return task.with_note(as_rules(complaints))
    turns = (Message("assistant", rejected), Message("user", _WRITE_AGAIN + as_rules(complaints)))
    return replace(task, messages=(*task.messages, *turns))


def _is_seen_to(task: Task, rule: Requirement) -> bool:
    if rule.steered:
        return task.abilities.continues or isinstance(rule, Criterion | Count)
    return task.abilities.masks and rule in task.rules.masked
