"""Any OpenAI-compatible server. Each request runs on a thread of its own, so they overlap."""

import queue
import threading
from collections.abc import Generator, Mapping
from contextlib import suppress
from typing import Any

from deliberate_decoding.backends.openai_server import ollama
from deliberate_decoding.backends.openai_server.background import Abandoned, never
from deliberate_decoding.backends.openai_server.bodies import checked_extra, merged
from deliberate_decoding.backends.openai_server.connection import Body, Connection
from deliberate_decoding.backends.openai_server.dialects import CHAT, OLLAMA
from deliberate_decoding.backends.openai_server.failures import CrowdedError
from deliberate_decoding.backends.openai_server.listing import look_up
from deliberate_decoding.backends.openai_server.model import ServedModel
from deliberate_decoding.backends.openai_server.probing import abilities_of
from deliberate_decoding.backends.openai_server.turns import Turn, to_wait_for
from deliberate_decoding.backends.protocol import Progress
from deliberate_decoding.core.errors import (
    DeliberateError,
    InvalidInputError,
    PromptTooLongError,
    ServerError,
)
from deliberate_decoding.core.requests import Abilities, Chunk, Generate, ModelRequest, Odds, Reply

# A step returns this often with nothing new, so that deadlines and cancelling need not wait for the server.
_HEARTBEAT_SECONDS = 0.1


class ServerBackend:
    def __init__(
        self,
        base_url: str,
        model_name: str | None,
        api_key: str | None,
        timeout: float,
        max_retries: int,
        extra_body: Mapping[str, Any] | None = None,
        extra_headers: Mapping[str, str] | None = None,
    ) -> None:
        self._server = Connection(base_url, api_key, timeout, max_retries, extra_headers or {})
        self._extra_body = checked_extra(extra_body or {})
        self._asked_for = model_name
        self._model: ServedModel | None = None
        self._abilities: Abilities | None = None
        self._open: dict[int, Turn] = {}
        self._waiting: dict[int, list[Turn]] = {}  # each with the turns that are ahead of it
        self._replies: queue.SimpleQueue[tuple[int, Reply | DeliberateError]] = queue.SimpleQueue()

    def _served(self, *, settled: bool = False) -> ServedModel:
        """The server is first called here. With `settled`, a list of models that failed is tried again."""
        if self._model is None or (settled and not self._model.listing.settled):
            listing = look_up(self._server, self._asked_for)
            if self._model is None or listing != self._model.listing:
                self._model, self._abilities = ServedModel(self._server, listing, self._extra_body), None
        return self._model

    @property
    def model_name(self) -> str:
        return self._asked_for or self._served().listing.model_name

    @property
    def abilities(self) -> Abilities:
        model = self._served(settled=True)
        self._abilities = abilities = self._abilities or abilities_of(model, self._server)
        return abilities

    def start(self, key: int, request: ModelRequest) -> None:
        has_slots = self._served().dialect.has_slots
        self._waiting[key] = to_wait_for(request, self._open.values()) if has_slots else []
        self._open[key] = Turn(request)

    def cancel(self, key: int) -> None:
        self._waiting.pop(key, None)
        if turn := self._open.pop(key, None):
            turn.cancelled = True

    def step(self) -> Progress:
        for key, ahead in list(self._waiting.items()):
            if all(turn.cancelled or turn.is_answered for turn in ahead):
                del self._waiting[key]
                threading.Thread(target=self._serve, args=(key, self._open[key]), daemon=True).start()
        progress: Progress = []
        with suppress(queue.Empty):
            progress.append(self._replies.get(timeout=_HEARTBEAT_SECONDS))
        progress += [self._replies.get() for _ in range(self._replies.qsize())]
        progress = [
            (key, reply) for key, reply in progress if key in self._open and self._take_in(key, reply)
        ]
        for key in self._open.keys() - {key for key, _ in progress}:
            if isinstance(self._open[key].request, Generate):
                progress.append((key, Chunk()))
            elif self._open[key].is_overdue:
                self.cancel(key)
                progress.append((key, Odds({})))
        return progress

    def _take_in(self, key: int, reply: Reply | DeliberateError) -> bool:
        """Whether the caller is to hear of it. A request that was crowded out goes on after the others."""
        turn = self._open[key]
        if isinstance(reply, Chunk):
            turn.written += reply.usage.completion_tokens
            turn.text += reply.text
            turn.is_answered = bool(reply.finish)
        continues = bool(self._abilities and self._abilities.continues)
        if isinstance(reply, CrowdedError) and (rest := turn.rest_alone(continues=continues)):
            self.cancel(key)
            self._waiting[key] = list(self._open.values())
            self._open[key] = rest
            return False
        return True

    def relay(self, body: Body, abandoned: Abandoned = never) -> Generator[Body, None, None]:
        """Pass a client's own request on, with our model and extra fields, and its reply's objects back."""
        body = merged(body, self._extra_body) | {"model": self.model_name}
        if self._served().dialect is OLLAMA:
            self._check_that_it_fits(body, abandoned)
        yield from self._server.events(CHAT, body, abandoned)

    def _check_that_it_fits(self, body: Body, abandoned: Abandoned) -> None:
        """Ollama would drop messages in silence. Any other fault is for the request itself to show."""
        try:
            list(self._server.events(self._server.root + ollama.CHAT, ollama.trial_of(body), abandoned))
        except PromptTooLongError:
            raise
        except (ServerError, InvalidInputError, LookupError, TypeError, AttributeError):
            return

    def _serve(self, key: int, turn: Turn) -> None:
        try:
            for reply in self._served().replies(turn):
                self._replies.put((key, reply))
        except Exception as error:  # nothing may die with the thread, or its deliberation would hang
            if not turn.cancelled:
                self._replies.put((key, self._server.failures.explain(error)))
