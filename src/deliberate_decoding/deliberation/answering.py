"""From a request to a result: settles the task, picks its policy and verifiers, and runs the loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, runtime_checkable

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished, Text
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.outline import Outline
from deliberate_decoding.core.requests import Ahead, Thought, Work
from deliberate_decoding.core.results import RequirementResult, Result, Usage
from deliberate_decoding.core.span import ROUNDING
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.frame import FRAMING
from deliberate_decoding.deliberation.guarding.hiding import unseeing
from deliberate_decoding.deliberation.guarding.keeping import guarded, listed
from deliberate_decoding.deliberation.guarding.withholding import screened, within_the_rules
from deliberate_decoding.deliberation.layout import division_of
from deliberate_decoding.deliberation.loop import Loop
from deliberate_decoding.deliberation.plan import steps_to_write
from deliberate_decoding.deliberation.policies.agreement import ByAgreement
from deliberate_decoding.deliberation.policies.base import Policy
from deliberate_decoding.deliberation.policies.rounds import ByRound
from deliberate_decoding.deliberation.policies.sections import BySection
from deliberate_decoding.deliberation.policies.whole import Plain, Whole
from deliberate_decoding.deliberation.rereading import well_read
from deliberate_decoding.deliberation.settling import settle, understood
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.documents.reading import AsShown, Reading, read
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.formats import JsonSchema
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import gather, meanwhile, metered, silently
from deliberate_decoding.task import Kind, Task
from deliberate_decoding.verifiers.attaching import of_the_answer
from deliberate_decoding.verifiers.base import Verifier
from deliberate_decoding.verifiers.extraction.grounds import Grounds
from deliberate_decoding.verifiers.extraction.verifier import Values, is_an_extraction
from deliberate_decoding.verifiers.opinions import declines
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.posting import guards_for

# Up to this length, a model writes about as much as it is asked to, and its own text hangs together best.
_WORDS_IN_ONE_DRAFT = 1000
_ASKED_THOUGHT_TOKENS, _OPENING_TOKENS = 1024, 40


@dataclass(frozen=True)
class Brief:
    task: Task
    verifiers: list[Verifier] = field(default_factory=list)
    whole: Callable[[], Policy] = Whole  # for an answer that is written in one piece


@runtime_checkable
class Briefs(Protocol):
    """A requirement that adds to the task and brings its own verifiers, as a character's does."""

    def brief(self, task: Task) -> Work[Brief]: ...


def answer(ask: Questions, messages: Messages, options: Options) -> Work[Result]:
    ask = replace(ask, clock=Clock(options.deadline))
    # In a branch of its own, whose cost includes a draft that was begun and never read.
    work = well_read(ask, messages, options, partial(_deliberate, ask, messages, options))
    [(state, guards)], usage = yield from metered(gather([work]))
    draft, schema = state.draft, options.rules.find(JsonSchema)
    if not draft.text and not draft.prose.stopped:
        late = ask.clock.used >= 1
        raise EmptyReplyError(
            "the deadline passed before any text came" if late else "the model's reply was empty"
        )
    met = {verifier.rule: outcome.passed for verifier, outcome in state.best.outcomes.items()}
    unseen = max(0, usage.completion_tokens - math.ceil(draft.prose.tokens - ROUNDING))
    # At the limit a mask closes the JSON with values of its own, which the model never gave.
    is_padded = bool(schema) and draft.ran_out and ask.abilities.masks
    result = Result(
        answer=draft.text,
        plan=list(draft.plan.steps),
        plan_source=draft.plan.source or "none",
        steps=draft.prose.steps,
        revisions=sorted((*state.reviews, *draft.notes), key=lambda revision: revision.after_step),
        requirements=[
            RequirementResult(one.text, met.get(one), one.source) for one in draft.task.rules.requirements
        ],
        finish_reason="length" if draft.ran_out else "stop",
        seconds=ask.clock.seconds,
        # What a server hides of its reasoning was written too, though no budget was charged for it.
        usage=usage + Usage(completion_tokens=usage.reasoning_tokens, reasoning_tokens=unseen),
        drafts=list(state.weighed),
        parsed=(yield from aside(partial(schema.parse, draft.text))) if schema and not is_padded else None,
        verified=None if is_padded and state.verified else state.verified,
        evidence=state.evidence,
        plan_notes=draft.plan.notes,
    )
    result = screened(result, guards)
    yield Finished(result)
    return result


def plan_only(ask: Questions, messages: Messages, options: Options) -> Work[Result]:
    """The answer is the plan as text. One that breaks an operator's rule is withheld, like any answer."""
    ask = replace(ask, clock=Clock(options.deadline))
    guards, posting = yield from metered(guards_for(ask, messages, options))
    outline, usage = yield from metered(silently(_outline(ask, messages, options, guards)))
    [text], checking = yield from metered(within_the_rules([str(outline)], messages, guards))
    result = Result(seconds=ask.clock.seconds, usage=posting + usage + checking)
    if text:
        result = replace(
            result, answer=text, plan=outline.steps, plan_source="model", plan_notes=outline.notes
        )
        yield Text(text)
    yield Finished(result)
    return result


def _outline(ask: Questions, messages: Messages, options: Options, guards: list[Guard]) -> Work[Outline]:
    messages, options, _ = yield from read(ask, messages, options)
    task = unseeing((yield from understood(ask, messages, options)), guards)
    if not task.may_press and (yield from _would_decline(task)):
        return Outline([])
    if not _is_a_long_text(task):
        return Outline((yield from steps_to_write(task)))
    plan = yield from ByRound().plan(task)
    return Outline(list(plan.steps), plan.notes)


def preview(ask: Questions, messages: Messages, options: Options) -> Work[list[RequirementResult]]:
    """The rules that an answer would be held to."""
    task = yield from understood(ask, messages, options)
    guards = yield from guards_for(ask, messages, options)
    rules = listed((yield from _briefed(task)).task, guards).rules.requirements
    found = [RequirementResult(rule.text, None, rule.source) for rule in rules]
    return screened(Result(requirements=found), guards).requirements


def _deliberate(
    ask: Questions, messages: Messages, options: Options, shown: AsShown
) -> Work[tuple[State, list[Guard]]]:
    """The model begins its own draft at once. That is kept if the questions beside it change nothing."""
    posting = guards_for(ask, messages, options)
    messages, options, reading = shown
    yield from _begin(ask, messages, options, [])
    guards = yield from meanwhile(posting)
    if any(guard.unseen for guard in guards):
        yield from _begin(ask, messages, options, guards)
    brief = yield from meanwhile(_brief_of(ask, messages, options, reading))
    grounds = Grounds.of(messages, options) if brief.task.extracts else None
    return (yield from guarded(brief.task, guards, partial(_write, brief, grounds))), guards


def _begin(ask: Questions, messages: Messages, options: Options, guards: list[Guard]) -> Work[None]:
    if ask.abilities.batches and not (options.plain or options.speaker):
        task = unseeing(settle(ask, messages, options, options.rules), guards)
        yield Ahead(task.writing(task.messages, task.budget.limit, task.sampling()))


def _brief_of(ask: Questions, messages: Messages, options: Options, reading: Reading | None) -> Work[Brief]:
    task = yield from understood(ask, messages, options)
    # An outline, or a push to cover each ask, would lead the model past what its source says.
    if reading and not _is_only_the_request(task, reading):
        task = replace(task, reading=reading, kind=Kind.ON_A_TEXT if reading.is_question else task.kind)
    if (yield from is_an_extraction(task, messages)):
        task = replace(task, extracts=True)
    return (yield from _briefed(task))


def _is_only_the_request(task: Task, reading: Reading) -> bool:
    """A problem to work out, or a brief for a longer text, is no source to quote, however detailed it is."""
    if task.options.material or reading.is_partial:
        return False
    is_a_problem = task.kind is Kind.PROBLEM and all(one.is_at_hand for one in reading.documents)
    longest = max(len(words(one.text)) for one in reading.documents)
    return is_a_problem or (task.budget.is_long and (task.budget.words or 0) > longest)


def _write(brief: Brief, grounds: Grounds | None, task: Task) -> Work[State]:
    task = yield from _with_asked_thought(task)
    may_dictate = task.may_press or not (_is_in_parts(task) and (yield from _would_decline(task)))

    def policy_for(task: Task) -> Policy:
        if task.rules.shape_the_whole:
            return ByAgreement()
        if task.options.plain:
            return Plain()
        if not (may_dictate and _is_in_parts(task)):
            return brief.whole()
        return ByRound() if _is_a_long_text(task) else BySection()

    supplied = [*brief.verifiers, *([Values(task, grounds)] if grounds else [])]
    return (yield from Loop(policy_for).run(task, of_the_answer(task, supplied, _is_in_parts(task))))


def _briefed(task: Task) -> Work[Brief]:
    briefing = next((rule for rule in task.rules.requirements if isinstance(rule, Briefs)), None)
    return (yield from briefing.brief(task)) if briefing else Brief(task)


def _is_in_parts(task: Task) -> bool:
    """For a caller's plan, parts and fixed text that rules call for, or a length past one draft's reach."""
    if task.options.plain or task.rules.shape_the_whole:
        return False
    is_laid_out = task.abilities.continues and (division_of(task.rules) or any(map(task.rules.find, FRAMING)))
    return bool(is_laid_out or task.options.outline) or _is_past_one_draft(task)


def _is_past_one_draft(task: Task) -> bool:
    if not task.abilities.plans or task.kind in (Kind.CODE, Kind.PROBLEM):
        return False
    length = task.rules.steered_length
    return length.bounds.aim > _WORDS_IN_ONE_DRAFT if length and length.bounds.least else task.budget.is_long


def _is_a_long_text(task: Task) -> bool:
    """Counted paragraphs, lines or items are too short to be written without the text before them."""
    division = division_of(task.rules)
    return _is_past_one_draft(task) and not (division and division.name != "sections")


def _would_decline(task: Task) -> Work[bool]:
    """An outline or a dictated first word would lead the model past a refusal, so it first begins freely."""
    if task.options.speaker:
        return False
    opening, _ = yield from task.questions.reply(
        task.writing(task.messages, _OPENING_TOKENS, task.sampling())
    )
    return (yield from declines(task.questions, opening))


def _with_asked_thought(task: Task) -> Work[Task]:
    """A local model thinks once, if the caller has switched that on. A server sees to it by itself."""
    is_asked = (task.options.chat_template_kwargs or {}).get("enable_thinking") is True
    if not (is_asked and task.abilities.thinks and task.abilities.masks):
        return task
    return replace(
        task, thought=Thought((yield from ways.thought(task, task.messages, _ASKED_THOUGHT_TOKENS)))
    )
