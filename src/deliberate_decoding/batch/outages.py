"""Tells an outage from a row that is always refused, and waits the outage out."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from deliberate_decoding.core.errors import DeliberateError, ModelError, ServerError
from deliberate_decoding.core.requests import T

logger = logging.getLogger(__name__)

Sleep = Callable[[float], None]

_FAULTS_OF_A_ROW = (400, 413, 422)
_RATE_LIMIT = 429
_PASSING = (408, 409, 425, _RATE_LIMIT)
_BACKOFF = wait_exponential(max=30)
_TRIES = 3
# A limit on tokens lets a small request through, so these tries span the minute over which it counts.
_TRIES_AT_A_RATE_LIMIT = 7


class OutageError(DeliberateError):
    """The model answers nothing, so no row is to blame."""


@dataclass(frozen=True)
class Patience:
    """How long to wait for a server that answers nothing."""

    seconds: float = 120
    sleep: Sleep = time.sleep

    def insist(self, attempt: Callable[[], T], probe: Callable[[], object]) -> T:
        """Repeats work that failed. A try counts against it only once the model has answered `probe`."""

        def when_up() -> T:
            self._wait_for(probe)
            return attempt()

        return Retrying(
            retry=retry_if_exception(may_be_outage),
            stop=lambda state: state.attempt_number >= _tries(_error(state)),
            wait=lambda state: _BACKOFF(state) if _may_pass(_error(state)) else 0,
            sleep=self.sleep,
            reraise=True,
        )(when_up)

    def _wait_for(self, probe: Callable[[], object]) -> None:
        waiting = Retrying(
            retry=retry_if_exception(_may_pass),
            # `idle_for` is the time slept. A server that hangs uses the time up between the sleeps.
            stop=lambda state: max(state.idle_for, state.seconds_since_start or 0) >= self.seconds,
            wait=lambda state: min(_BACKOFF(state), self.seconds - state.idle_for),
            sleep=self.sleep,
            before_sleep=_announce,
            reraise=True,
        )
        try:
            waiting(probe)
        except DeliberateError as error:
            if may_be_outage(error):  # any other complaint shows that the model is there
                raise OutageError(f"{error}; the same command resumes the run") from None


def may_be_outage(error: BaseException | None) -> bool:
    return isinstance(error, ModelError | ServerError) and _status(error) not in _FAULTS_OF_A_ROW


def _may_pass(error: BaseException | None) -> bool:
    """Waiting mends neither a wrong key nor a broken local model."""
    status = _status(error)
    return isinstance(error, ServerError) and (status is None or status >= 500 or status in _PASSING)


def _tries(error: BaseException | None) -> int:
    return _TRIES_AT_A_RATE_LIMIT if _status(error) == _RATE_LIMIT else _TRIES


def _status(error: BaseException | None) -> int | None:
    return error.status if isinstance(error, ServerError) else None


def _error(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _announce(state: RetryCallState) -> None:
    logger.warning("Trying again in %.0f s: %s", state.upcoming_sleep, _error(state))
