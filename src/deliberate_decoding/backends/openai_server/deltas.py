"""What a server's events add to its reply, with reasoning and echoes set apart from the text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.core.results import Usage

THINK_OPEN, THINK_CLOSE = "<think>", "</think>"
_THOUGHT_PARTS = ("thinking", "reasoning", "reasoning_text")


@dataclass(frozen=True)
class Delta:
    text: str = ""
    thought: str = ""
    inline: bool = False  # the thought stood in the text, so the server does not know it for one
    tokens: Sequence[Body] = ()  # each with its `token`, `logprob` and `top_logprobs`
    calls: Sequence[Body] = ()  # pieces of calls of tools, as OpenAI spells them
    finish: str | None = None
    counted: Usage | None = None  # of the whole reply, with its reasoning among the completion's tokens

    @property
    def shows_reasoning(self) -> bool:
        return bool(self.thought.strip() or (self.counted and self.counted.reasoning_tokens))


def from_openai(event: Body) -> Delta:
    """A server that ignores `stream` sends its whole message as one event."""
    choice = (event.get("choices") or [{}])[0]
    said = choice.get("delta") or choice.get("message") or {}
    content = said.get("content")
    parts = content if isinstance(content, list) else [content]
    thoughts = [part for part in parts if _kind(part) in _THOUGHT_PARTS]
    is_refused = said.get("refusal") or any(_kind(part) == "refusal" for part in parts)
    return Delta(
        text=_text_in([part for part in parts if _kind(part) not in _THOUGHT_PARTS]),
        thought=_text_in(said.get("reasoning_content") or said.get("reasoning") or thoughts),
        tokens=(choice.get("logprobs") or {}).get("content") or (),
        calls=said.get("tool_calls") or (),
        finish="refusal" if is_refused else choice.get("finish_reason"),
        counted=_usage(event["usage"]) if event.get("usage") else None,
    )


def _kind(part: object) -> object:
    return part.get("type") if isinstance(part, dict) else None


def _text_in(value: object) -> str:
    """A string, or parts, which may hold parts themselves. One such as a citation has no text."""
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    if isinstance(value, dict):
        return _text_in(next(filter(None, map(value.get, ("text", "thinking", "reasoning", "summary"))), ""))
    return "" if value is None else str(value)


def _usage(counted: Body) -> Usage:
    return Usage(
        counted.get("prompt_tokens") or 0,
        (counted.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        counted.get("completion_tokens") or 0,
        (counted.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
    )


def with_whole_characters(text: str) -> str:
    """Joins the halves of surrogate pairs, and marks a lone one as unreadable."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def without_half_characters(deltas: Iterable[Delta]) -> Iterator[Delta]:
    """A server that counts in UTF-16 may end an event in the middle of an emoji."""
    half_of_text = half_of_thought = ""
    for delta in deltas:
        text, half_of_text = _up_to_a_half(half_of_text + delta.text)
        thought, half_of_thought = _up_to_a_half(half_of_thought + delta.thought)
        yield replace(delta, text=text, thought=thought)
    if half_of_text:
        yield Delta(with_whole_characters(half_of_text))


def _up_to_a_half(text: str) -> tuple[str, str]:
    end = len(text) - ("\ud800" <= text[-1:] <= "\udbff")
    return with_whole_characters(text[:end]), text[end:]


def without_think_block(deltas: Iterable[Delta]) -> Iterator[Delta]:
    """A block that opens the text becomes its thought."""
    rest, held = iter(deltas), ""
    for delta in rest:
        held += delta.text
        if not THINK_OPEN.startswith(held.lstrip()):
            break
        yield replace(delta, text="")
    else:
        yield Delta(thought=held, inline=True) if held.lstrip() == THINK_OPEN else Delta(held)
        return
    if held.lstrip().startswith(THINK_OPEN):
        yield replace(delta, text="")
        yield from _think_block(held.lstrip().removeprefix(THINK_OPEN), rest)
    else:
        yield replace(delta, text=held)
    yield from rest


def _think_block(held: str, rest: Iterator[Delta]) -> Iterator[Delta]:
    while THINK_CLOSE not in held:
        tag = held.rfind("<")
        sure = tag if tag >= 0 and THINK_CLOSE.startswith(held[tag:]) else len(held)
        yield Delta(thought=held[:sure], inline=True)
        if (delta := next(rest, None)) is None:
            return
        held = held[sure:] + delta.text
        yield replace(delta, text="")
    thought, _, text = held.partition(THINK_CLOSE)
    yield Delta(thought=thought, inline=True)
    while not text.strip() and (delta := next(rest, None)):
        text = delta.text
        yield replace(delta, text="")
    yield Delta(text.lstrip())


def without_echo(deltas: Iterable[Delta], prefix: str) -> Iterator[Delta]:
    """Some servers begin a continued turn with the prefix that they were given."""
    rest, held, echo = iter(deltas), "", prefix.strip()
    for delta in rest if echo else ():
        held += delta.text
        if not prefix.lstrip().startswith(held.lstrip()):
            if held.lstrip().startswith(echo):
                held = held.lstrip()[len(echo) :].removeprefix(prefix[len(prefix.rstrip()) :])
            yield replace(delta, text=held)
            break
        yield replace(delta, text="")
    else:  # what began like the prefix may have been no echo after all
        yield Delta("" if held.strip() == echo else held)
    yield from rest
