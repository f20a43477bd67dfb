"""Keeps a model's hidden reasoning out of our budgets, and as short as each request allows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from deliberate_decoding.backends.openai_server.deltas import Delta
from deliberate_decoding.backends.openai_server.dialects import Dialect
from deliberate_decoding.core.requests import Generate, ModelRequest

# Servers count reasoning within a request's limit. So this much is added, and we keep the limit ourselves.
ROOM_TO_REASON = 25_000


class NeedsRoomError(Exception):
    """The model began to reason on tokens that were meant for its text."""


@dataclass(frozen=True)
class Allowance:
    level: str | None = None  # as `reasoning_effort`
    has_room: bool = False


class Thinking:
    """No server says whether its model will reason, so that is learnt from the replies."""

    def __init__(self) -> None:
        self._least: str | None = None  # the level for our own questions, once the model has reasoned unasked
        self._reasoned_last: dict[bool, bool] = {}  # for text of the answer, and for the rest

    def allowance(self, request: ModelRequest, dialect: Dialect) -> Allowance:
        if isinstance(request, Generate) and request.thought:
            return Allowance()
        effort, level = _effort(request), self._least
        # Where thinking has a switch, `high` turns it on for one draft alone, as it does for a local model.
        if effort and (self._least or (effort == "high" and not dialect.switches_thinking)):
            level = effort
        return Allowance(level, level not in (None, "none") or self._reasoned_last.get(bool(effort), False))

    def watch(self, deltas: Iterable[Delta], request: ModelRequest, allowed: Allowance) -> Iterator[Delta]:
        """Raises NeedsRoomError while the request can still be made again, before any text has come."""
        reasoned = wrote = False
        for delta in deltas:
            if delta.shows_reasoning and not reasoned:
                reasoned = self._reasoned_last[bool(_effort(request))] = True
                self._lower(request, allowed, delta)
                if not (allowed.has_room or wrote):
                    raise NeedsRoomError
            if (delta.text.strip() or delta.calls) and not wrote:
                wrote, self._reasoned_last[bool(_effort(request))] = True, reasoned
            yield delta

    def _lower(self, request: ModelRequest, allowed: Allowance, delta: Delta) -> None:
        """A caller's own wish for reasoning says nothing of how the model treats others."""
        if delta.inline or (
            isinstance(request, Generate) and (request.template_variables or request.thought)
        ):
            return
        if allowed.level == "none":  # a model that cannot stop takes that for its usual level
            self._least = "low"
        elif allowed.level is None:
            self._least = self._least or "none"


def _effort(request: ModelRequest) -> str | None:
    return request.effort if isinstance(request, Generate) else None
