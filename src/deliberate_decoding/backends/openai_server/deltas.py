"""What a server's events add to its reply, with reasoning and echoes set apart from the text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.core.results import Usage

_THINK_OPEN, _THINK_CLOSE = "<think>", "</think>"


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
    return Delta(
        text=said.get("content") or "",
        thought=said.get("reasoning_content") or said.get("reasoning") or "",
        tokens=(choice.get("logprobs") or {}).get("content") or (),
        calls=said.get("tool_calls") or (),
        finish="refusal" if said.get("refusal") else choice.get("finish_reason"),
        counted=_usage(event["usage"]) if event.get("usage") else None,
    )


def _usage(counted: Body) -> Usage:
    return Usage(
        counted.get("prompt_tokens") or 0,
        (counted.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        counted.get("completion_tokens") or 0,
        (counted.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
    )


def without_think_block(deltas: Iterable[Delta]) -> Iterator[Delta]:
    """A block that opens the text becomes its thought."""
    rest, held = iter(deltas), ""
    for delta in rest:
        held += delta.text
        if not _THINK_OPEN.startswith(held.lstrip()):
            break
        yield replace(delta, text="")
    else:
        yield Delta(thought=held, inline=True) if held.lstrip() == _THINK_OPEN else Delta(held)
        return
    if held.lstrip().startswith(_THINK_OPEN):
        yield replace(delta, text="")
        yield from _think_block(held.lstrip().removeprefix(_THINK_OPEN), rest)
    else:
        yield replace(delta, text=held)
    yield from rest


def _think_block(held: str, rest: Iterator[Delta]) -> Iterator[Delta]:
    while _THINK_CLOSE not in held:
        tag = held.rfind("<")
        sure = tag if tag >= 0 and _THINK_CLOSE.startswith(held[tag:]) else len(held)
        yield Delta(thought=held[:sure], inline=True)
        if (delta := next(rest, None)) is None:
            return
        held = held[sure:] + delta.text
        yield replace(delta, text="")
    thought, _, text = held.partition(_THINK_CLOSE)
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
