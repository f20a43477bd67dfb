"""Which failures of a request are worth another try, and after how long."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from deliberate_decoding.core.errors import DeliberateError

_PASSING = (408, 409, 429)
_LONGEST_PAUSE = 120
_BACKOFF = wait_exponential(multiplier=0.4, max=8) + wait_random(max=0.2)


class PassingError(Exception):
    """Carries the error to raise once the tries are used up."""

    def __init__(self, error: DeliberateError, pause: float | None = None) -> None:
        self.error, self.pause = error, pause


def tries(max_retries: int) -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_exception_type(PassingError),
        stop=stop_after_attempt(1 + max_retries),
        wait=_pause,
        reraise=True,
    )


def passing_or_final(error: DeliberateError, response: httpx2.Response) -> Exception:
    pause, status = _pause_asked_for(response.headers), response.status_code
    may_pass = status in _PASSING or status >= 500
    if not may_pass or response.headers.get("x-should-retry") == "false" or (pause or 0) > _LONGEST_PAUSE:
        return error
    return PassingError(error, pause)


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = error.pause if isinstance(error, PassingError) else None
    return asked if asked and asked > 0 else _BACKOFF(state)


def _pause_asked_for(headers: httpx2.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
