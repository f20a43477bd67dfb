"""What the scheduler needs of an engine."""

from typing import Protocol

from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.requests import Abilities, ModelRequest, Reply

Progress = list[tuple[int, Reply | DeliberateError]]


class Backend(Protocol):
    """Runs many requests side by side, each under its caller's key. One thread calls it at a time."""

    @property
    def abilities(self) -> Abilities: ...

    def start(self, key: int, request: ModelRequest) -> None:
        """Take on a request, or raise a DeliberateError."""

    def step(self) -> Progress:
        """Do a short piece of work. A request ends with Odds, a finishing Chunk or an error."""

    def cancel(self, key: int) -> None:
        """Drop a request. One that has already ended is ignored."""
