"""Picks a token from logits, by every setting of a Sampling."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from deliberate_decoding.backends.engine.phrases import repeating
from deliberate_decoding.backends.engine.runner import Logits
from deliberate_decoding.core.errors import InvalidInputError, ModelError
from deliberate_decoding.core.requests import Sampling

Weights = NDArray[np.float64]
Tokens = NDArray[np.intp]
_NUCLEUS_STEP = 32


class Sampler:
    """Each job draws from its own generator, so its neighbours in a batch cannot change its answer.

    `repetition_penalty` falls on the whole context, as in transformers. The other two penalties fall on
    the answer, as at OpenAI, and `written` is the part of it that earlier requests made. With the `spellings`
    of the tokens, it avoids the context's phrases.
    """

    def __init__(
        self,
        sampling: Sampling,
        size: int,
        context: Sequence[int] = (),
        written: Iterable[int] = (),
        spellings: Sequence[bytes] = (),
    ) -> None:
        if outside := [token for token in sampling.logit_bias if not 0 <= token < size]:
            raise InvalidInputError(
                f"logit_bias names the token {outside[0]}, but this model's tokens go from 0 to {size - 1}"
            )
        self._sampling = sampling
        self._generator = np.random.default_rng(None if sampling.seed is None else sampling.seed % 2**64)
        self._context = {token for token in context if 0 <= token < size}
        self._counts = Counter(written)
        self._spellings, self._tokens = spellings, list(context)

    def pick(self, logits: Logits) -> int:
        _highest(logits)
        with np.errstate(over="ignore"):  # an extreme setting gives an infinity, which is the right limit
            scores = self._adjusted(logits)
            token = self._draw(scores) if self._sampling.temperature else int(scores.argmax())
        self._counts[token] += 1
        self._tokens.append(token)
        return token

    def take_back(self, tokens: Sequence[int]) -> None:
        self._counts -= Counter(tokens)
        del self._tokens[len(self._tokens) - len(tokens) :]

    def _adjusted(self, logits: Logits) -> Weights:
        sampling, scores = self._sampling, logits.astype(np.float64)
        if (penalty := sampling.repetition_penalty or 1) != 1:
            seen = list(self._context | self._counts.keys())
            own = scores[seen]
            scores[seen] = np.nan_to_num(np.where(own > 0, own / penalty, own * penalty), neginf=-np.inf)
        frequency, presence = sampling.frequency_penalty or 0, sampling.presence_penalty or 0
        if frequency or presence:
            counts = np.array(list(self._counts.values()))
            scores[list(self._counts)] -= counts * frequency + presence
        if self._spellings:
            weights = repeating(self._tokens, self._spellings)
            scores[list(weights)] -= list(weights.values())
        scores[list(sampling.logit_bias)] += list(sampling.logit_bias.values())
        return scores

    def _draw(self, scores: Weights) -> int:
        """Temperature, then top_k, top_p and min_p, which is the order of transformers."""
        sampling = self._sampling
        tokens = np.arange(len(scores))
        # The tokens race, each with its own luck. A point on their summed odds would move with any rounding.
        waits = self._generator.standard_exponential(len(scores)) + np.finfo(np.float64).tiny
        if sampling.top_k and sampling.top_k < len(scores):
            tokens = np.sort(np.argpartition(-scores, sampling.top_k)[: sampling.top_k])
            scores = scores[tokens]
        weights = np.exp((scores - scores.max()) / sampling.temperature)  # the likeliest token has 1
        if sampling.top_p is not None and sampling.top_p < 1:
            kept = _nucleus(weights, sampling.top_p)
            tokens, weights = tokens[kept], weights[kept]
        weights[weights < (sampling.min_p or 0)] = 0
        return int(tokens[(weights / waits[tokens]).argmax()])


def _nucleus(weights: Weights, share: float) -> Tokens:
    """The fewest tokens that make up `share`. Only those above a floor are sorted, which are seldom many."""
    wanted, floor = share * weights.sum(), 1 / _NUCLEUS_STEP
    while floor and weights[weights > floor].sum() < wanted:
        floor /= _NUCLEUS_STEP
    likely = np.flatnonzero(weights > floor)
    ranked = likely[np.argsort(-weights[likely], kind="stable")]
    return np.sort(ranked[: weights[ranked].cumsum().searchsorted(wanted) + 1])


def log_total(logits: Logits | Weights) -> float:
    """What to take from a logit to get its log-probability."""
    top = _highest(logits)
    return top + math.log(np.exp(logits - top).sum())


def _highest(logits: Logits | Weights) -> float:
    """Raises where the model has broken down."""
    top = float(logits.max())
    if not math.isfinite(top):
        raise ModelError("the model failed: its odds are not numbers")
    return top
