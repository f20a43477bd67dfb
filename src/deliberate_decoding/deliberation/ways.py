"""The ways in which a stretch of text is asked for."""

import math
from dataclasses import replace

from deliberate_decoding.core import sentences
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Thought, Work
from deliberate_decoding.draft import Way
from deliberate_decoding.prompts import writing as say
from deliberate_decoding.task import Kind, Task

# Most answers end within this many tokens anyway, and a model that is told of more room fills it.
_AMPLE_TOKENS = 800
# Models overshoot a word count.
_TOLD_SHARE, _EDITED_SHARE = 0.8, 0.65
_THOUGHT_TOKENS = 260


def first(task: Task, points: tuple[str, ...]) -> Way:
    """To the plan, where that has several points. With one, it would only say the request again."""
    return edited(task, points) if len(points) > 1 and may_be_led(task) else own(task)


def may_be_led(task: Task) -> bool:
    """A plan knows only the last message. Shown one, the model would also forget a rule or a source."""
    return len(task.conversation) == 1 and not (task.rules.requirements or task.reading)


def own(task: Task) -> Way:
    """The model's own answer. For a piece of writing, it is told a length that it would otherwise pass."""
    is_writing, length = task.kind is Kind.WRITING and task.may_press, task.rules.steered_length
    has_aim = length and length.bounds.least and length.bounds.most < math.inf
    # Asked for about so many English words, a model writes a third more.
    if is_writing and has_aim and task.language.name == "English" and not _words_to_tell(task, _TOLD_SHARE):
        return Way(
            "told its length",
            with_note(task.messages, say.NO_MORE.format(task.budget.words)),
            task.sampling(),
        )
    return told(task) if is_writing else Way("as asked", task.messages, task.sampling())


def told(task: Task) -> Way:
    if not (words := _words_to_tell(task, _TOLD_SHARE)):
        return Way("as asked", task.messages, task.sampling())
    note = say.TOLD_IN_RUSSIAN if task.language.name == "Russian" else say.TOLD
    messages = with_note(task.messages, note.format(tokens=task.budget.limit, words=words))
    return Way("told its budget", messages, task.sampling())


def cued(task: Task, points: tuple[str, ...]) -> Way:
    """With the plan at the head of the model's own turn."""
    listed = "; ".join(point.rstrip(".") for point in points)
    direction = listed if task.abilities.continues else say.COVER.format(listed).strip()
    return replace(directed(task, own(task), "", direction), name="after its plan")


def edited(task: Task, points: tuple[str, ...]) -> Way:
    """Given the points alone, a small model writes a drier text than its own. The note makes up for that."""
    note = say.EDITORS_NOTE + say.COVER.format("; ".join(points) + ".") * bool(points)
    name = "to the plan" if points else "editor's note"
    return Way(name, _with_length(task, note, _EDITED_SHARE), task.sampling())


def thinking(task: Task) -> Work[Way | None]:
    """After a thought in the model's own thinking mode, closed at its budget. None if it gave no thought."""
    messages = _with_length(task, "", _EDITED_SHARE)
    if not (text := (yield from thought(task, messages, _THOUGHT_TOKENS))):
        return None
    # A thought lists more than there is room for, so it ends by recalling the length.
    if words := _words_to_tell(task, _EDITED_SHARE):
        text += f"\n\n{say.RECALL_LENGTH.format(words)}"
    return Way("thinking", messages, task.sampling(3), thought=Thought(text))


def thought(task: Task, messages: Messages, max_tokens: int) -> Work[str]:
    request = replace(task.writing(messages, max_tokens, task.sampling(2)), constraint=None)
    text, cut_off = yield from task.questions.reply(replace(request, thought=Thought(open=True)))
    return sentences.whole_sentences(text) if cut_off else text.strip()


def directed(task: Task, way: Way, written: str, direction: str, gap: str = "\n\n", lead: str = "") -> Way:
    """Go on after `written` as the direction says.

    Where a turn can be continued, the direction is a comment within it, and the text after it stands alone.
    """
    way = replace(way, gap=gap)
    if task.abilities.continues:
        prefix = written + (gap if "\n" in gap else "\n\n") * bool(written) + say.cue(direction)
        # A model that begins a comment of its own has done what this one said.
        mimics = bool(direction) and say.CUE_OPEN not in task.request
        return replace(way, prefix=prefix, lead=lead, ends_at=lambda text: _own_cue(text) if mimics else None)
    if not written:
        return replace(way, messages=with_note(way.messages, direction))
    turns = (Message("assistant", written), Message("user", f"{say.GO_ON} {direction}"))
    return replace(way, messages=(*way.messages, *turns))


def _own_cue(text: str) -> int | None:
    at = max(f"\n{text}".rfind(space + say.CUE_OPEN) for space in "\n ")
    return at if at >= 0 and not sentences.in_code(text[:at]) else None


def _with_length(task: Task, note: str, share: float) -> Messages:
    words, language = _words_to_tell(task, share), task.language.name
    in_language = say.IN_LANGUAGE.format(language) * (language not in (None, "English"))
    return with_note(
        task.messages, " ".join(filter(None, (say.ABOUT.format(words) * bool(words), in_language, note)))
    )


def _words_to_tell(task: Task, share: float) -> int | None:
    """None where there is room enough, or the request itself asks for less."""
    limit, asked = task.options.max_tokens, task.budget.words
    if limit is None or not task.may_press or (limit >= _AMPLE_TOKENS and not asked):
        return None
    exact = int(share * limit / task.language.tokens_per_word)
    words = exact // 10 * 10 or max(1, exact)
    return None if asked and asked <= words else words
