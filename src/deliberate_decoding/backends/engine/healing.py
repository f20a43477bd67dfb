"""Goes on from a text that may end within what the model would write as one token.

A tokenizer gives the last space of "Italy is " a token of its own, which a model knows only before figures.
So the last tokens are taken back, and the model picks among the ways to write their bytes again and go on.
"""

import heapq
import math
import re

import numpy as np

from deliberate_decoding.backends.engine.runner import Logits
from deliberate_decoding.backends.engine.sampler import Sampler, log_total
from deliberate_decoding.backends.engine.token_bytes import TokenBytes

# Each way that is followed costs a pass, so one that is this far behind the best is left.
_FAR_BEHIND = math.log(20)
_MOST_PASSES = 16
_GOES_ON_A_CHARACTER = re.compile(rb"[\x80-\xbf]")

Way = tuple[int, ...]  # tokens that write the start of what was taken back


def loose_end(context: list[int], prefix: str, tokens: TokenBytes) -> list[int]:
    """The context's last tokens, from the first in which a longer token could start and pass the end."""
    tail, count = b"", 0
    reach = min(len(prefix.encode()), tokens.longest)
    for taken, token in enumerate(reversed(context[1:]), 1):
        own = tokens.of[token]
        if not own or len(tail) >= reach:
            break
        tail = own + tail
        if any(tokens.beyond(tail[start:]) for start in range(len(own))):
            count = taken
    while count and _GOES_ON_A_CHARACTER.match(tokens.of[context[-count]]):
        count += 1
    return context[len(context) - count :]


class Healing:
    """Follows the likeliest way first, until none that is left could matter."""

    def __init__(self, loose: list[int], tokens: TokenBytes) -> None:
        self.loose, self._tokens = tuple(loose), tokens
        self.text = b"".join(tokens.of[token] for token in loose)
        self.most_growth = len(self.text) - len(loose)  # in tokens, if each byte is written as one
        self._way: Way = ()  # the one that the model is reading
        self._logprob = 0.0  # of that way
        self._waiting: list[tuple[float, Way]] = []
        self._onward: dict[Way, Logits] = {}  # for each way that was read, the tokens that pass the end
        # For each token that reaches the end, the likeliest way to it.
        self._ends = np.full(len(tokens.of), -np.inf, np.float32)
        self._ways: dict[int, Way] = {}

    def weigh(self, logits: Logits) -> Way | None:
        """Take the logits that follow the last way, and give the next way to read, if there is one."""
        rest = self._rest(self._way)
        logprobs = logits + (self._logprob - log_total(logits))
        within, beyond = self._tokens.within(rest), self._tokens.beyond(rest)
        self._onward[self._way] = np.full_like(logits, -np.inf)
        self._onward[self._way][beyond] = logits[beyond]
        for token in within + beyond:
            if len(self._tokens.of[token]) < len(rest):
                heapq.heappush(self._waiting, (-float(logprobs[token]), (*self._way, token)))
            elif logprobs[token] > self._ends[token]:
                self._ends[token], self._ways[token] = logprobs[token], self._way
        if not self._waiting or -self._waiting[0][0] <= self._ends.max() - _FAR_BEHIND:
            return None
        if len(self._onward) == _MOST_PASSES:
            if -self._waiting[0][0] > self._ends.max():  # the model would write no such text
                self._ways.clear()
            return None
        cost, self._way = heapq.heappop(self._waiting)
        self._logprob = -cost
        return self._way

    def choose(self, sampler: Sampler) -> tuple[Way, Logits | None]:
        """A way, and the logits of the token that passes the end. A way that writes it all has none."""
        if not self._ways:
            return self.loose, None
        token = sampler.pick(self._ends)
        sampler.take_back([token])
        way = self._ways[token]
        if self._tokens.of[token] == self._rest(way):
            return (*way, token), None
        return way, self._onward[way]

    def _rest(self, way: Way) -> bytes:
        return self.text[sum(len(self._tokens.of[token]) for token in way) :]
