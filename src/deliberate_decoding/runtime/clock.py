"""How much of an answer's time has gone."""

import math
import time

# Reviews take time too, so a deadline counts on only this share of the writing speed.
_USABLE_SPEED = 0.7
# A rewrite takes about as long as all that came before it.
_LATEST_REWRITE = 0.5
_LEAST_FOR_A_CHECK = 0.25


class Clock:
    def __init__(self, deadline: float | None = None) -> None:
        self._deadline = deadline or math.inf
        self._started = time.monotonic()
        self._writing_seconds = 0.0
        self._written_tokens = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def used(self) -> float:
        """The share of the deadline that has gone: always 0 without one."""
        return self.seconds / self._deadline

    @property
    def allows_a_rewrite(self) -> bool:
        return self.used <= _LATEST_REWRITE

    @property
    def seconds_left(self) -> float:
        """For a check. A draft may use up the deadline, and a quick check should still be heard."""
        return max(self._deadline - self.seconds, _LEAST_FOR_A_CHECK)

    def seconds_for(self, share: float) -> float:
        """That share of the deadline, or what is left of it if that is less."""
        return min(share * self._deadline, self._deadline - self.seconds)

    def note_writing(self, tokens: int, seconds: float) -> None:
        self._written_tokens += tokens
        self._writing_seconds += seconds

    @property
    def tokens_in_time(self) -> float:
        """How many more tokens can be written before the deadline, at the speed seen so far."""
        if not (self._written_tokens > 0 and self._writing_seconds):
            return math.inf
        speed = self._written_tokens / self._writing_seconds
        return (self._deadline - self.seconds) * speed * _USABLE_SPEED
