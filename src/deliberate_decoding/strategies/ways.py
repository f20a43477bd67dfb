"""The ways in which a draft is made, and what is said to the model for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from deliberate_decoding.core import sentences
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Sampling, Thought, Work
from deliberate_decoding.task import Task

# Most answers end within this many tokens anyway, and a model that is told of more room fills it.
_AMPLE_TOKENS = 800
# Models overshoot a word count.
_TOLD_SHARE, _EDITED_SHARE = 0.8, 0.65
_THOUGHT_TOKENS, _ASKED_THOUGHT_TOKENS = 260, 1024
_TEMPERATURE = 0.7
_SEED_STRIDE = 1_000_003

_TOLD = "You have at most {tokens} tokens, about {words} words. Give a complete answer within that."
_TOLD_IN_RUSSIAN = "У тебя не больше {tokens} токенов, это около {words} слов. Уложи в них законченный ответ."
_NO_MORE = "Do not go over {} words."
_EDITORS_NOTE = (
    "Do every part of the request. Be specific and accurate, fitted to my case, with no preamble or "
    "generalities. Where advice or a verdict is asked for, commit to one."
)
_STEP_BY_STEP = (
    "First work out what is happening, then solve it step by step, briefly, and end with the answer."
)
_LAST_PARAGRAPH = "Last paragraph, in 2 or 3 short sentences. Bring the text to its end."
_RECALL_LENGTH = "There is room for only about {} words, so each part must be brief. Let me write it."
_GO_ON = "Go on from there, without repeating or announcing anything."
CUE_OPEN = "<!--"


@dataclass(frozen=True)
class Way:
    """How a draft is made. Its text follows the answer so far after `gap`, and begins with `lead`."""

    name: str
    messages: Messages
    sampling: Sampling
    prefix: str = ""  # the assistant's turn so far, before the lead
    thought: Thought | None = None
    gap: str | None = None  # None where the model goes straight on
    lead: str = ""
    ends_at: Callable[[str], int | None] = lambda text: None  # where a reply leaves what it was asked for


def sampling(task: Task, number: int = 0, *, varied: bool = False) -> Sampling:
    """The caller's own, with a seed for each `number`. A `varied` one is never greedy."""
    own = task.options.sampling
    if varied and not own.temperature:
        own = replace(own, temperature=_TEMPERATURE, seed=own.seed or 0)
    return own if own.seed is None else replace(own, seed=own.seed + _SEED_STRIDE * number)


def as_asked(task: Task) -> Way:
    return Way("as asked", task.messages, sampling(task))


def told(task: Task) -> Way:
    """The model's own answer, knowing its budget."""
    if not (words := _words_to_tell(task, _TOLD_SHARE)):
        return as_asked(task)
    note = _TOLD_IN_RUSSIAN if task.language.name == "Russian" else _TOLD
    messages = with_note(task.messages, note.format(tokens=task.budget.limit, words=words))
    return Way("told its budget", messages, sampling(task))


def within_its_length(task: Task) -> Way:
    """For an answer in one draft. Asked for about so many English words, a model writes a third more."""
    length = task.rules.steered_length
    has_aim = length and length.bounds.least and length.bounds.most < math.inf
    if _words_to_tell(task, _TOLD_SHARE) or not (has_aim and task.language.name == "English"):
        return told(task)
    messages = with_note(task.messages, _NO_MORE.format(task.budget.words))
    return Way("told its length", messages, sampling(task))


def sampled(task: Task, way: Way, number: int) -> Way:
    return replace(way, name=f"{way.name}, sample {number}", sampling=sampling(task, number, varied=True))


def edited(task: Task, asks: list[str]) -> Way:
    note = _EDITORS_NOTE + f" Cover: {'; '.join(asks)}." * bool(asks)
    return Way("editor's note", _with_length(task, note), sampling(task, 1))


def step_by_step(task: Task) -> Way:
    return Way("step by step", with_note(task.messages, _STEP_BY_STEP), sampling(task, 1))


def thinking(task: Task) -> Work[Way | None]:
    """After a thought in the model's own thinking mode, closed at its budget. None if it gave no thought."""
    messages = _with_length(task, "")
    if not (thought := (yield from _thought(task, messages, _THOUGHT_TOKENS))):
        return None
    # A thought lists more than there is room for, so it ends by recalling the length.
    if words := _words_to_tell(task, _EDITED_SHARE):
        thought += f"\n\n{_RECALL_LENGTH.format(words)}"
    return Way("thinking", messages, sampling(task, 3), thought=Thought(thought))


def with_asked_thought(task: Task) -> Work[Task]:
    """A local model thinks once, if the caller has switched that on. A server sees to it by itself."""
    is_asked = (task.options.chat_template_kwargs or {}).get("enable_thinking") is True
    if not (is_asked and task.abilities.thinks and task.abilities.masks):
        return task
    return replace(task, thought=Thought((yield from _thought(task, task.messages, _ASKED_THOUGHT_TOKENS))))


def _thought(task: Task, messages: Messages, max_tokens: int) -> Work[str]:
    request = task.writing(messages, max_tokens, sampling(task, 2))
    text, cut_off = yield from task.questions.reply(
        replace(request, constraint=None, thought=Thought(open=True))
    )
    return sentences.whole_sentences(text) if cut_off else text.strip()


def directed(task: Task, way: Way, written: str, direction: str, gap: str = "\n\n", lead: str = "") -> Way:
    """Go on after `written` as the direction says, which the reader never sees.

    Where a turn can be continued, the direction is a comment within it, and the text after it stands alone.
    """
    way = replace(way, gap=gap)
    if task.abilities.continues:
        cue = f"{CUE_OPEN} {direction.replace('-->', '->')} -->\n" * bool(direction)
        prefix = written + (gap if "\n" in gap else "\n\n") * bool(written) + cue
        # A model that begins a comment of its own has done what this one said.
        mimics = bool(cue) and CUE_OPEN not in task.request
        return replace(way, prefix=prefix, lead=lead, ends_at=lambda text: _own_cue(text) if mimics else None)
    if not written:
        return replace(way, messages=with_note(way.messages, direction))
    turns = (Message("assistant", written), Message("user", f"{_GO_ON} {direction}"))
    return replace(way, messages=(*way.messages, *turns))


def ending(task: Task, way: Way, written: str, asks: list[str]) -> Way:
    direction = _LAST_PARAGRAPH + f" Cover: {'; '.join(asks)}" * bool(asks)
    return replace(directed(task, way, written, direction), name="last paragraph")


def completing(task: Task, way: Way, written: str, asks: list[str]) -> Way:
    direction = f"One more short paragraph, only on: {'; '.join(asks)}"
    return replace(directed(task, way, written, direction), name="completed")


def lengthening(task: Task, way: Way, written: str, words: int) -> Way:
    return directed(task, way, written, f"About {words} more words, on what has not been said yet")


def as_rules(instructions: list[str]) -> str:
    told = [f"- {instruction}" for instruction in instructions if instruction]
    return "\n".join(["Rules for the answer:", *told]) if told else ""


def _own_cue(text: str) -> int | None:
    at = f"\n{text}".rfind(f"\n{CUE_OPEN}")
    return at if at >= 0 and not sentences.in_code(text[:at]) else None


def _with_length(task: Task, note: str) -> Messages:
    words = _words_to_tell(task, _EDITED_SHARE)
    language = task.language.name if task.language.name != "English" else None
    length = f"Answer in about {words} words." if words else ""
    in_language = f"Write in {language}, unless asked otherwise." if language else ""
    return with_note(task.messages, " ".join(filter(None, (length, in_language, note))))


def _words_to_tell(task: Task, share: float) -> int | None:
    """None where there is room enough, or the request itself asks for less."""
    limit, asked = task.options.max_tokens, task.budget.words
    if limit is None or (limit >= _AMPLE_TOKENS and not asked):
        return None
    words = _rounded(share * limit / task.language.tokens_per_word)
    return None if asked and asked <= words else words


def _rounded(words: float) -> int:
    return int(words) // 10 * 10 or max(1, int(words))
