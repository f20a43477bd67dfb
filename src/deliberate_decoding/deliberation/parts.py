"""One part of a long text: what the model is told of the whole, and how it is sampled."""

from dataclasses import replace

from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.outline import Outline, Part
from deliberate_decoding.core.requests import Sampling, Work
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.passages import Passages
from deliberate_decoding.deliberation.shares import held_to, share_of
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts import long_texts as say
from deliberate_decoding.prompts.writing import IN_LANGUAGE
from deliberate_decoding.task import Task

_SEAM_CHARACTERS = 400
_TEMPERATURE, _TOP_P, _PRESENCE_PENALTY = 0.6, 0.8, 0.3


def with_part(draft: Draft, form: str, index: int, start: Start) -> Work[Draft]:
    task, part = draft.task, Part.of(draft.plan.steps[index])
    start = start._replace(lead=_heading(task, part)) if part.heading and start.lead in ("", "##") else start
    way = Way("from the plan", _briefed(draft, form).messages, _sampling(task, index))
    if task.abilities.continues:
        return (yield from Passages(draft, way, form, index).write(start))
    way = replace(_in_a_turn(way, draft, form, index), gap=start.gap, lead=start.lead)
    is_last = index == len(draft.plan.steps) - 1
    return (yield from write(draft, held_to(way, share_of(draft, index), draft, ends_the_text=is_last)))


def _sampling(task: Task, index: int) -> Sampling:
    """Decoded greedily, a small model copies what it is shown. A caller's own settings stand."""
    if not task.abilities.continues or task.options.temperature is not None:
        return task.sampling(index)
    own = replace(task.sampling(index, varied=True), avoids_repeats=not task.reading)  # a source is quoted
    penalty = _PRESENCE_PENALTY if own.presence_penalty is None else own.presence_penalty
    return replace(own, temperature=_TEMPERATURE, top_p=own.top_p or _TOP_P, presence_penalty=penalty)


def _briefed(draft: Draft, form: str) -> Task:
    """The same for all parts, so that it is read once. Shown the scenes to come, a story rushes to them."""
    task, parts = draft.task, map(Part.of, draft.plan.steps * (form != say.STORY))
    outline = str(Outline([one.label for one in parts], draft.plan.notes))
    language = IN_LANGUAGE.format(task.language.name) * (task.language.name not in (None, "English"))
    return task.with_note("\n".join(filter(None, (say.THE_PLAN.format(outline) * bool(outline), language))))


def _in_a_turn(way: Way, draft: Draft, form: str, index: int) -> Way:
    """For a server that cannot go on within a turn."""
    parts = [Part.of(step) for step in draft.plan.steps]
    size, following = max(10, round(share_of(draft, index) / 10) * 10), parts[index + 1 : index + 2]
    label = following[0].label if following else ""
    said = [say.brief(index + 1, len(parts), size, parts[index].gist, label, is_story=form == say.STORY)]
    if index == draft.plan.done:
        said += [rule.reminder(draft.text) for rule in draft.task.rules.stated]
        said += [say.GOES_ON_FROM.format(_seam(draft.text))] * bool(draft.text and not parts[index].heading)
    return replace(way, messages=with_note(way.messages, "\n\n".join(filter(None, said))))


def _heading(task: Task, part: Part) -> str:
    """The plan was held to no rule on words, so the model writes anew a heading that breaks one."""
    heading = Layout(task).spelled(f"## {part.heading}\n\n")
    bans = [rule for rule in task.rules.requirements if rule.constraint and not rule.constraint.whole]
    leads = (heading, "##" * task.abilities.continues, "")
    return next(lead for lead in leads if not lead or all(rule.is_met(lead) for rule in bans))


def _seam(text: str) -> str:
    """Its last whole paragraphs, or else its last words."""
    tail = text[-_SEAM_CHARACTERS:]
    return tail if tail == text else tail.partition("\n\n")[2] or tail.partition(". ")[2] or tail
