"""One model on a server: puts a request to it, and gives its replies as they come."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

from deliberate_decoding.backends.openai_server.bodies import body_of, merged
from deliberate_decoding.backends.openai_server.concessions import (
    Concession,
    Concessions,
    concession_to,
    with_concessions,
)
from deliberate_decoding.backends.openai_server.connection import Body, Connection, SilenceError
from deliberate_decoding.backends.openai_server.deltas import Delta, without_echo, without_think_block
from deliberate_decoding.backends.openai_server.dialects import CHAT
from deliberate_decoding.backends.openai_server.listing import Listing
from deliberate_decoding.backends.openai_server.odds import read_odds
from deliberate_decoding.backends.openai_server.replies import read_text, thought_as_text
from deliberate_decoding.backends.openai_server.thinking import (
    ROOM_TO_REASON,
    Allowance,
    NeedsRoomError,
    Thinking,
)
from deliberate_decoding.core.errors import DeliberateError, ServerError
from deliberate_decoding.core.requests import UNLIMITED, Choose, Chunk, Generate, ModelRequest, Odds, Reply

_TOKENS_FOR_A_WORD = 16


class ServedModel:
    """Threads may share it."""

    def __init__(self, server: Connection, listing: Listing, extra_body: Body) -> None:
        self.listing = listing
        self.gives_logprobs = False  # at the last question
        self._server, self._extra_body = server, extra_body
        self._concessions, self._thinking = Concessions(server.name), Thinking()

    def replies(self, request: ModelRequest) -> Generator[Reply, None, None]:
        if isinstance(request, Choose):
            yield self._odds(request)
        elif request.thought and request.thought.open:
            yield from self._thought(request)
        else:
            with closing(self._deltas(request, request.max_tokens)) as deltas:
                yield from read_text(deltas, request)

    def _odds(self, request: Choose) -> Odds:
        """One token shows the odds, unless it is no word, or the server has stopped giving them."""
        brief = self.gives_logprobs
        with closing(self._deltas(request, 1 if brief else _TOKENS_FOR_A_WORD)) as deltas:
            reading = read_odds(deltas, request)
        if brief and not reading.odds.shares:
            spent = reading.odds.usage
            with closing(self._deltas(request, _TOKENS_FOR_A_WORD)) as deltas:
                reading = read_odds(deltas, request)
            reading = replace(reading, odds=Odds(reading.odds.shares, reading.odds.usage + spent))
        if reading.odds.shares:
            self.gives_logprobs = reading.from_logprobs
        return reading.odds

    def _thought(self, request: Generate) -> Iterator[Chunk]:
        try:
            with closing(self.send(request, request.max_tokens)) as deltas:
                yield from read_text(thought_as_text(deltas), request)
        except ServerError as error:
            if error.status != 400:  # which is how Ollama says that a model has no thinking mode
                raise
            yield Chunk(finish="stop")

    def _deltas(self, request: ModelRequest, limit: int) -> Generator[Delta, None, None]:
        """A request that proves to need room for reasoning is made again, and the first reply is lost."""
        allowed = self._thinking.allowance(request, self.listing.dialect)
        try:
            with closing(self.send(request, limit, allowed)) as deltas:
                yield from self._thinking.watch(deltas, request, allowed)
        except NeedsRoomError:
            allowed = replace(self._thinking.allowance(request, self.listing.dialect), has_room=True)
            with closing(self.send(request, limit, allowed)) as deltas:
                yield from self._thinking.watch(deltas, request, allowed)

    def send(
        self, request: ModelRequest, limit: int, allowed: Allowance | None = None
    ) -> Generator[Delta, None, None]:
        dialect, allowed = self.listing.dialect, allowed or Allowance()
        body = {"model": self.listing.model_name} | body_of(request, dialect)
        body |= {"max_tokens": limit + ROOM_TO_REASON * allowed.has_room} if limit < UNLIMITED else {}
        body |= {"reasoning_effort": allowed.level} if allowed.level else {}
        with closing(self._events(body)) as events:
            yield from without_echo(without_think_block(map(dialect.read, events)), request.prefix)

    def _events(self, wanted: Body) -> Generator[Body, None, None]:
        dialect, standing = self.listing.dialect, self._concessions.standing()
        route = self._server.root + dialect.own_route if dialect.own_route else CHAT
        new: list[Concession] = []
        while True:
            body = with_concessions(wanted, standing + new)
            with closing(self._server.events(route, dialect.spell(merged(body, self._extra_body)))) as events:
                try:
                    first = list(islice(events, 1))
                except SilenceError:
                    if not self._server.is_busy:
                        raise
                    continue
                except DeliberateError as error:
                    if not (concession := concession_to(error, body)) or concession in new:
                        raise
                    new.append(concession)
                    continue
                self._concessions.note_success(body, new)
                yield from chain(first, events)
                return
