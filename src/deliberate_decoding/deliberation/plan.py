"""Plans: what a request asks for, the outline of a long document, or the notes behind a formatted answer."""

import re
from collections.abc import Callable

from deliberate_decoding.core.events import Planning
from deliberate_decoding.core.language import Language, script_of
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import GREEDY, Generate, Sampling, Work
from deliberate_decoding.deliberation.plan_text import format_plan, is_closed, parse_plan
from deliberate_decoding.prompts import planning as say
from deliberate_decoding.prompts.planning import CLOSE, OPEN
from deliberate_decoding.prompts.teaching import ARROW
from deliberate_decoding.runtime.questions import LINE_END, Questions, one_line
from deliberate_decoding.runtime.unfolding import unfolded
from deliberate_decoding.runtime.works import if_it_fits
from deliberate_decoding.task import Task

_MOST_NOTES, _MOST_POINTS, USUAL_STEPS = 8, 5, 3
_STOCK_STEPS = (
    ("State the main point", "Give the reasons and details", "Conclusion"),
    ("Назвать главное", "Привести доводы и подробности", "Вывод"),
)
_TOKENS_FOR_ASKS, _STEP_TOKENS = 80, 28
_STEP_END = re.compile(r"(?<=\S)\s*\n|(?<=\w{3}[.?!]) |(?<=[。？])")


def one_step(language: Language) -> tuple[str]:
    """The plan of an answer that needs none."""
    return ("Дать то, о чём просят" if language.script == "CYRILLIC" else "Give what is asked for",)


def list_asks(task: Task) -> Work[list[str]]:
    """Everything that the request asks for, in order. The answer is held against it in the reviews."""
    messages, prefix = task.questions.next_example(say.ASKS, one_line(task.request))
    # A plan that is longer than the answer may be would more than double the wait.
    most_tokens = min(_TOKENS_FOR_ASKS, task.options.max_plan_tokens, task.budget.limit)
    request = Generate(messages, most_tokens, prefix)
    # A model that is asked in a turn of its own may prefer to write a list.
    text, cut_off = yield from _reply(task, request, LINE_END.search if prefix else is_closed)
    line = text if prefix else text.lstrip()
    asks = (parse_plan(text, cut_off=cut_off) or _asks_on_one_line(line, cut_off))[: task.preset.asks or None]
    # A very small model copies the language of an example, and does better with an outline.
    if script_of(" ".join(asks) or text) not in (None, "LATIN", task.language.script):
        return (yield from outline(task, USUAL_STEPS))
    return asks


def points(task: Task) -> Work[list[str]]:
    """What a short text is to say. Each point is announced as soon as it is written."""
    asked = say.POINTS.format(language=task.language.name or say.REQUESTS_LANGUAGE)
    opening = f"{OPEN}\nstep_1:" * task.abilities.continues
    most_tokens = min(task.options.max_plan_tokens, task.budget.limit)
    request = unfolded(Generate(with_note(task.messages, asked), most_tokens, opening), task.abilities)
    return ((yield from if_it_fits(listed(task, request, _MOST_POINTS, opening=opening))) or ([], ""))[0]


def listed(
    task: Task,
    request: Generate,
    most: int,
    is_new: Callable[[str, list[str]], bool] = lambda step, earlier: True,
    opening: str | None = None,
) -> Work[tuple[list[str], str]]:
    """The items of a list, each announced as soon as it is written, and the whole reply."""
    opening, steps, seen = request.prefix if opening is None else opening, list[str](), list[str]()

    def take(found: list[str]) -> Work[None]:
        for step in found[len(seen) : most]:
            seen.append(step)
            if is_new(step, steps):
                steps.append(step)
                yield Planning(f"{len(steps)}. {step}")

    def follow(text: str) -> Work[bool]:
        yield from take(parse_plan(opening + text.rpartition("\n")[0]))
        return is_closed(text) or len(seen) == most

    text, cut_off = yield from task.questions.followed(request, follow)
    yield from take(parse_plan(opening + text, cut_off=cut_off))
    return steps, text


def steps_to_write(task: Task) -> Work[list[str]]:
    """A plan that is to be written out step by step."""
    if not task.abilities.plans:
        return list(_STOCK_STEPS[task.language.script == "CYRILLIC"])
    steps = yield from points(task)
    return steps if len(steps) > 1 else (yield from outline(task, USUAL_STEPS))


def _asks_on_one_line(text: str, cut_off: bool) -> list[str]:
    line, ended, _ = text.partition("\n")
    asks = [ask.strip(" .") for ask in line.rpartition(ARROW.strip())[2].split(";")]
    whole = asks[:-1] if cut_off and not ended else asks
    return list(dict.fromkeys(ask for ask in whole if any(map(str.isalnum, ask))))


def outline(task: Task, parts: int) -> Work[list[str]]:
    asked = say.OUTLINE.format(parts=parts, language=task.language.name or say.REQUESTS_LANGUAGE)
    steps = yield from _steps(task, asked, parts)
    if len(steps) >= min(2, parts) or not task.abilities.continues:
        return steps
    # A very small model answers in its first step. Led line by line, it gives a usable plan.
    steps, messages = [], with_note(task.messages, asked)
    for _ in range(parts):
        step = yield from if_it_fits(next_step(task.questions, messages, steps, task.options.max_plan_tokens))
        if not step or step in steps:
            break
        steps.append(step)
    return steps


def next_step(ask: Questions, messages: Messages, before: list[str], most_tokens: int) -> Work[str]:
    """The step that the model puts after those `before`. It ends with its line or its first sentence."""
    prefix = format_plan([*before, ""]).removesuffix(CLOSE).rstrip()
    request = Generate(messages, min(_STEP_TOKENS, most_tokens), prefix)
    text, cut_off = yield from ask.reply(request, _STEP_END.search)
    line, *after = _STEP_END.split(text.strip(" "), maxsplit=1)
    if cut_off and not after:  # keep whole clauses, or at least whole words
        line = line.rpartition(",")[0] or line.rpartition(" ")[0] or line
    return next(iter(parse_plan(f"step_1: {line.strip()}")), "").rstrip(".")


def notes(task: Task, sampling: Sampling) -> Work[list[str]]:
    """A format leaves no room to think, so the plan holds the working itself."""
    return (
        yield from _steps(
            task,
            say.NOTES.format(within=say.WITHIN_INSTRUCTIONS * (not task.may_press)),
            _MOST_NOTES,
            sampling,
        )
    )


def _steps(task: Task, asked: str, most: int, sampling: Sampling = GREEDY) -> Work[list[str]]:
    opening = f"{OPEN}\nstep_1:" * task.abilities.continues
    request = Generate(with_note(task.messages, asked), task.options.max_plan_tokens, opening, sampling)
    text, cut_off = yield from _reply(task, unfolded(request, task.abilities), is_closed)
    return parse_plan(opening + text, cut_off=cut_off)[:most]


def _reply(task: Task, request: Generate, is_whole: Callable[[str], object]) -> Work[tuple[str, bool]]:
    """The request may still fit the model's window without our instructions."""
    return (yield from if_it_fits(task.questions.reply(request, is_whole))) or ("", False)
