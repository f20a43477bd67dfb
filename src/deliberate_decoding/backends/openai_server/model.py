"""One model on a server: puts a request to it, and gives its replies as they come."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice, takewhile

from deliberate_decoding.backends.openai_server.bodies import body_of, merged
from deliberate_decoding.backends.openai_server.concessions import (
    Concession,
    Concessions,
    concession_to,
    with_concessions,
)
from deliberate_decoding.backends.openai_server.connection import Body, Connection
from deliberate_decoding.backends.openai_server.deltas import (
    Delta,
    without_echo,
    without_half_characters,
    without_think_block,
)
from deliberate_decoding.backends.openai_server.dialects import CHAT
from deliberate_decoding.backends.openai_server.listing import Listing
from deliberate_decoding.backends.openai_server.odds import read_odds
from deliberate_decoding.backends.openai_server.prefixes import as_sent, without_overlap
from deliberate_decoding.backends.openai_server.replies import read_text, thought_as_text
from deliberate_decoding.backends.openai_server.schemas import without_the_object
from deliberate_decoding.backends.openai_server.thinking import (
    ROOM_TO_REASON,
    Allowance,
    NeedsRoomError,
    Thinking,
)
from deliberate_decoding.backends.openai_server.turns import Turn
from deliberate_decoding.backends.openai_server.unopened import UnopenedThoughts, opens_a_thought
from deliberate_decoding.core.errors import DeliberateError, ServerError
from deliberate_decoding.core.requests import UNLIMITED, Choose, Chunk, Generate, ModelRequest, Odds, Reply
from deliberate_decoding.core.results import Usage

_TOKENS_FOR_A_WORD = 16
_TOKENS_FOR_A_THOUGHT = 2048


class ServedModel:
    """Threads may share it."""

    def __init__(self, server: Connection, listing: Listing, extra_body: Body) -> None:
        self.listing, self.dialect = listing, listing.dialect
        self.gives_logprobs = False  # at the last question
        self.may_echo = True  # until a trial has shown that a continued turn comes without its prefix
        self._server, self._extra_body = server, extra_body
        self._concessions, self._thinking = Concessions(server.name), Thinking()
        self._unopened = {asked: UnopenedThoughts() for asked in (False, True)}  # by whether it is to think
        self._is_first_question = True

    def read_template(self) -> None:
        """So that not even the first reply's thought is taken for its text."""
        for asked in (False, True):
            body = merged({"chat_template_kwargs": {"enable_thinking": asked}}, self._extra_body)
            opens = opens_a_thought(self._server, self.listing.model_name, body["chat_template_kwargs"])
            self._unopened[asked] = UnopenedThoughts(opens)

    def replies(self, turn: Turn) -> Iterator[Reply]:
        """Once the turn is cancelled, its connection is closed."""
        request = turn.request
        if isinstance(request, Choose):
            yield self._odds(turn, request)
        elif request.thought and request.thought.open:
            yield from self._thought(turn, request)
        else:
            with closing(self._deltas(turn, request.max_tokens)) as deltas:
                yield from read_text(deltas, request)

    def _odds(self, turn: Turn, request: Choose) -> Odds:
        """One token shows the odds, unless no option is likely there or the server gives none."""
        spent = Usage()
        for limit in (1, _TOKENS_FOR_A_WORD) if self.gives_logprobs else (_TOKENS_FOR_A_WORD,):
            with closing(self._deltas(turn, limit)) as deltas:
                reading = read_odds(deltas, request)
            spent += reading.odds.usage
            if self._strays_into_a_thought(turn, reading.strayed):
                again = self._odds(turn, request)
                return Odds(again.shares, spent + again.usage)
            if reading.odds.shares:
                self.gives_logprobs = reading.from_logprobs
                break
        return Odds(reading.odds.shares, spent)

    def _strays_into_a_thought(self, turn: Turn, strayed: bool) -> bool:
        """A first question that gets no answer is let run, to see whether a closing tag comes."""
        if turn.request.prefix or self.dialect.finds_thoughts or not self._is_first_question:
            return False
        self._is_first_question = False
        if not strayed:
            return False
        deque(self.send(turn, _TOKENS_FOR_A_THOUGHT, Allowance()), maxlen=0)
        return self._unopened_in(turn.request).are_expected_in(turn.request)

    def _unopened_in(self, request: ModelRequest) -> UnopenedThoughts:
        asked = isinstance(request, Generate) and (
            request.thought or request.template_variables.get("enable_thinking")
        )
        return self._unopened[bool(asked)]

    def _thought(self, turn: Turn, request: Generate) -> Iterator[Chunk]:
        try:
            with closing(self.send(turn, request.max_tokens, Allowance())) as deltas:
                yield from read_text(thought_as_text(deltas), request)
        except ServerError as error:
            if error.status != 400:  # which is how Ollama says that a model has no thinking mode
                raise
            yield Chunk(finish="stop")

    def _deltas(self, turn: Turn, limit: int) -> Generator[Delta, None, None]:
        """A request that proves to need room for reasoning is made again."""
        request = turn.request
        for has_to_reason in (self._unopened_in(request).are_expected_in(request), True):
            allowed = self._thinking.allowance(request, self.dialect)
            allowed = replace(allowed, has_room=allowed.has_room or has_to_reason)
            with suppress(NeedsRoomError), closing(self.send(turn, limit, allowed)) as deltas:
                fresh = without_echo(deltas, as_sent(request.prefix)) if self.may_echo else deltas
                fresh = without_overlap(fresh, request.prefix, trimmed=self.dialect.trims_prefix)
                if isinstance(request, Generate) and request.constraint and request.constraint.schema:
                    fresh = without_the_object(fresh)
                yield from self._thinking.watch(fresh, request, allowed)
                return

    def send(self, turn: Turn, limit: int, allowed: Allowance) -> Generator[Delta, None, None]:
        body = {"model": self.listing.model_name} | body_of(turn.request, self.dialect)
        body |= {"max_tokens": limit + ROOM_TO_REASON * allowed.has_room} if limit < UNLIMITED else {}
        body |= {"reasoning_effort": allowed.level} if allowed.level else {}
        with closing(self._events(turn, body)) as events:
            wanted = map(self.dialect.read, takewhile(lambda _: not turn.cancelled, events))
            whole = without_half_characters(wanted)
            with closing(self._unopened_in(turn.request).opened(whole, turn.request)) as opened:
                yield from without_think_block(opened)

    def _events(self, turn: Turn, wanted: Body) -> Generator[Body, None, None]:
        dialect, standing = self.dialect, self._concessions.standing()
        route = self._server.root + dialect.own_route if dialect.own_route else CHAT
        new: list[Concession] = []
        while not turn.cancelled:
            body = with_concessions(wanted, standing + new)
            spelled = dialect.spell(merged(body, self._extra_body))
            with closing(self._server.events(route, spelled, lambda: turn.cancelled)) as events:
                try:
                    first = list(islice(events, 1))
                except DeliberateError as error:
                    if not (concession := concession_to(error, body, new)):
                        raise
                    new.append(concession)
                    continue
                self._concessions.note_success(body, new)
                yield from chain(first, events)
                return
