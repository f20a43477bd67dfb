"""The plan of a long text: what all parts share, and what each of them says."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.events import Planning
from deliberate_decoding.core.language import stems
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.outline import Outline, Part, sized
from deliberate_decoding.core.requests import GREEDY, Generate, Odds, Sampling, Work
from deliberate_decoding.core.sentences import whole_sentences
from deliberate_decoding.deliberation.plan import list_asks, listed
from deliberate_decoding.prompts import long_texts as say
from deliberate_decoding.prompts.planning import REQUESTS_LANGUAGE
from deliberate_decoding.runtime.questions import LINE_END, one_line
from deliberate_decoding.runtime.works import both, gather, if_it_fits, silently
from deliberate_decoding.task import Task

_LINES_IN_A_PLAN = 3  # of `max_plan_tokens`, since a long text's plan grows with it
_ALIKE = 0.6  # the share of their words that two steps have in common
_ROOT = 4  # letters, so that "costs" is found in "cost"
# Asked for a longer list, a small model concludes halfway and goes on with appendices.
_FEWEST_PARTS, _MOST_PARTS, _MOST_POINTS = 3, 10, 8
_WORDS_AT_EACH_END = 130
_MOST_CHOICES = 8  # of a single digit


def form_of(task: Task) -> Work[str]:
    shares = yield from if_it_fits(
        task.questions.label_shares(say.WHICH_FORM, one_line(task.request), say.FORMS)
    )
    return Odds(shares or {}).best or say.PROSE


def outline_of(task: Task, form: str, count: int = 0) -> Work[Outline]:
    """`count` is that of the sections, where a rule sets it."""
    planning, words = say.PLANNING[form], words_for(task)
    wanted = count or min(max(_FEWEST_PARTS, round(words / planning.part_words)), _MOST_PARTS)
    messages = with_note(task.messages, planning.note(wanted, _language_of(task)))
    if form == say.STORY:  # what is asked of a story, such as lively talk, is asked of all its scenes
        outline, asks = (yield from _plot(task, messages, wanted)), list[str]()
    else:
        steps, asks = yield from both(_steps(task, messages, wanted), _asks_of(task))
        outline = Outline(steps)
    planned, steps = (*messages, Message("assistant", str(outline))), list(outline.steps)
    if not steps:
        return outline
    steps[-1:-1] = (f"Part {number}" for number in range(len(steps), count))
    parts = [Part.of("# " * (form == say.HEADED) + step) for step in steps]
    if form != say.STORY and len(parts) > _FEWEST_PARTS:  # a full share for these is filled with repeats
        brief = min(_WORDS_AT_EACH_END, 5 * round(words / len(parts) / 5))
        parts[0], parts[-1] = replace(parts[0], words=brief), replace(parts[-1], words=brief)
    filled = gather(_with_points(task, planned, planning, part, steps) for part in sized(parts, words))
    parts, notes = yield from both(filled, _notes(task, planned, say.SHARED * (form != say.STORY)))
    parts = yield from _with_every_ask(task, planned, parts, asks)
    return Outline(list(map(str, parts)), outline.notes or notes)


def words_for(task: Task) -> float:
    """The length that was asked for, as far as the budget has room for it."""
    room = task.budget.limit / task.language.tokens_per_word
    return min(task.budget.words or room, room * 0.9)


def _language_of(task: Task) -> str:
    return task.language.name or REQUESTS_LANGUAGE


def _tokens_for_a_line(task: Task) -> int:
    return math.ceil(task.options.max_plan_tokens / _LINES_IN_A_PLAN)


def _steps(task: Task, messages: Messages, count: int) -> Work[list[str]]:
    request = Generate(messages, count * _tokens_for_a_line(task), "1." * task.abilities.continues)
    return (yield from listed(task, request, count, _is_new))[0]


def _line(task: Task, messages: Messages, prefix: str, sampling: Sampling = GREEDY) -> Work[str]:
    request = Generate(messages, _tokens_for_a_line(task), prefix, sampling)
    text, cut_off = yield from task.questions.reply(request, LINE_END.search)
    line = text.strip().partition("\n")[0].replace("**", "").lstrip("#-* ")
    return (whole_sentences(line) or line.rpartition(",")[0] or line) if cut_off else line.strip()


def _notes(task: Task, planned: Messages, shared: Sequence[tuple[str, str]]) -> Work[str]:
    """Written before the steps, they would turn up among them."""

    def note(label: str, hint: str) -> Work[str]:
        asked = (*planned, Message("user", say.NOTE.format(hint=hint, language=_language_of(task))))
        line = yield from _line(task, asked, f"{label}:" * task.abilities.continues)
        yield from [Planning(f"{label}: {line}")] * bool(line)
        return f"{label}: {line}" * bool(line)

    return "\n".join(filter(None, (yield from gather(note(*one) for one in shared))))


def _plot(task: Task, messages: Messages, count: int) -> Work[Outline]:
    """Led by each label and each turn of the arc, a small model reaches the end."""
    labels = [label for label, _ in say.CAST]
    if not task.abilities.continues:
        most_tokens = _tokens_for_a_line(task) * (count + len(labels))
        steps, text = yield from listed(task, Generate(messages, most_tokens), count, _is_new)
        notes = re.findall(rf"(?m)^\W*((?:{'|'.join(labels)}):.+)", text.replace("**", ""))
        return Outline(steps, "\n".join(notes))

    def labelled(label: str) -> str:
        is_foreign = task.language.name not in (None, "English")
        return (say.IN_LANGUAGE.format(label, task.language.name) if is_foreign else label) + ":"

    notes, steps, said = [], [], ""
    for label in labels:
        if note := (yield from _line(task, messages, said + labelled(label))):
            notes.append(f"{label}: {note}")
            said += f"{labelled(label)} {note}\n"
            yield Planning(notes[-1])
    said += f"{labelled(say.SCENES)}\n"
    for index in range(count):
        lead = f"{said}{len(steps) + 1}. {say.role(index, count)}"
        step = yield from _line(task, messages, lead)
        if not _is_new(step, steps):
            step = yield from _line(task, messages, lead, task.sampling(index + 1, varied=True))
        if _is_new(step, steps):
            steps.append(step)
            said = f"{lead} {step}\n"
            yield Planning(f"{len(steps)}. {step}")
    return Outline(steps, "\n".join(notes))


def _with_points(
    task: Task, planned: Messages, planning: say.Planning, part: Part, steps: list[str]
) -> Work[Part]:
    """A part gets a point for each further passage that it has room for, and a bare heading gets two."""
    passages = say.passages_in(part.words)
    if not (count := min(_MOST_POINTS, passages - 1 if part.content else max(passages, 2))):
        return part
    asked = say.POINTS_FOR.format(
        gist=part.gist, count=count, points=planning.points, language=_language_of(task)
    )
    lead = "-" * task.abilities.continues  # after a number, the model would recite its plan
    request = Generate((*planned, Message("user", asked)), count * _tokens_for_a_line(task), lead)
    points, _ = yield from silently(listed(task, request, count, _is_new))
    return _with(part, [one for one in points if _is_new(one, steps)])


def _with(part: Part, points: list[str]) -> Part:
    said = (one.rstrip(".").replace(";", ",") for one in (*part.points, *points))
    return replace(part, content="; ".join(said)) if points else part


def _is_new(step: str, earlier: Sequence[str]) -> bool:
    own = stems(step) or {step}
    others = (stems(other) or {other} for other in earlier)
    return any(map(str.isalnum, step)) and all(len(own & one) < _ALIKE * len(own | one) for one in others)


def _asks_of(task: Task) -> Work[list[str]]:
    """Those in the request's own words. A length or a count is a rule, and needs no step."""
    asks, given = (yield from list_asks(task)) if task.preset.asks else [], stems(task.request)
    return [ask for ask in asks if set() < stems(ask) <= given and not any(map(str.isdigit, ask))]


def _names(step: str, ask: str) -> bool:
    said, asked = ({one[:_ROOT] for one in stems(text)} for text in (step, ask))
    return 2 * len(said & asked) >= len(asked)


def _with_every_ask(task: Task, planned: Messages, parts: list[Part], asks: list[str]) -> Work[list[Part]]:
    """One that no step names, and that the plan as a whole does not meet, joins a step of the body."""
    numbers, parts = tuple(map(str, range(2, len(parts))))[:_MOST_CHOICES], list(parts)

    def add(ask: str) -> Work[None]:
        is_met = yield from task.questions.odds_of_yes((*planned, Message("user", say.IS_MET.format(ask))))
        if (is_met or 0) < 0.5:
            where = (*planned, Message("user", say.WHICH_STEP.format(ask)))
            place = int((yield from task.questions.choose(where, numbers)).best or numbers[-1]) - 1
            parts[place] = _with(parts[place], [ask])

    missing = [ask for ask in asks if numbers and not any(_names(part.gist, ask) for part in parts)]
    yield from gather(map(add, missing))
    return parts
