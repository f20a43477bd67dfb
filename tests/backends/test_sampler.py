"""Every setting of a Sampling, against what it is said to mean."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding import InvalidInputError
from deliberate_decoding.backends.engine.sampler import Sampler, _nucleus
from deliberate_decoding.core.requests import Sampling

ODDS = [0.2, 0.5, 0.3, 0]
with np.errstate(divide="ignore"):
    LOGITS = np.log(np.array(ODDS, np.float32))


def picks(count, logits=LOGITS, context=(), written=(), **settings):
    sampler = Sampler(Sampling(seed=-1, **settings), len(logits), context, written)
    return [sampler.pick(np.array(logits, np.float32)) for _ in range(count)]


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, ODDS),
        ({"temperature": 0.5}, [0.04, 0.25, 0.09, 0]),
        ({"temperature": 1e-320}, [0, 1, 0, 0]),
        ({"temperature": 1e308}, [1, 1, 1, 0]),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
        ({"top_p": 0.7}, [0, 0.5, 0.3, 0]),
        ({"top_k": 2}, [0, 0.5, 0.3, 0]),
        ({"top_k": 99}, ODDS),
        ({"top_k": 2, "top_p": 0.6}, [0, 1, 0, 0]),
        ({"min_p": 0.5}, [0, 0.5, 0.3, 0]),
        ({"min_p": 1}, [0, 1, 0, 0]),
        ({"logit_bias": {1: -100, 3: 100}}, [0.2, 0, 0.3, 0]),
    ],
)
def test_tokens_are_drawn_as_often_as_they_should_be(settings, weights):
    counts, total = Counter(picks(2000, **{"temperature": 1} | settings)), sum(weights)
    assert counts.keys() == set(np.flatnonzero(weights))
    assert [counts[token] / 2000 for token in range(4)] == pytest.approx(np.divide(weights, total), abs=0.035)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"presence_penalty": 1.5}, [0, 1, 0, 0, 0]),
        ({"frequency_penalty": 0.7}, [0, 0, 1, 0, 1]),
        ({"presence_penalty": 1.5, "written": [0]}, [1, 0, 0, 0, 0]),
        ({"presence_penalty": 1.5, "context": [0]}, [0, 1, 0, 0, 0]),
        ({"repetition_penalty": 2, "context": [0]}, [1, 0, 0, 0, 0]),
        ({"repetition_penalty": 2, "logits": [-1, -1.5]}, [0, 1, 0, 0, 0]),
        ({"repetition_penalty": 1e-320, "context": [1], "temperature": 1}, [1] * 5),
        ({"logit_bias": {1: 1.5}}, [1] * 5),
    ],
)
def test_penalties_and_biases_move_greedy_decoding_too(settings, expected):
    assert picks(5, **{"logits": [3, 2]} | settings) == expected


def test_a_bias_on_a_token_that_the_model_lacks_is_refused():
    with pytest.raises(InvalidInputError, match=r"token 4, .* 0 to 3"):
        picks(1, logit_bias={4: 1})


@given(st.integers(0, 1000), st.floats(0.1, 20), st.floats(0.001, 0.999))
def test_the_nucleus_is_the_one_that_a_full_sort_finds(seed, spread, share):
    weights = np.exp(np.random.default_rng(seed).normal(0, spread, 500))
    weights /= weights.max()
    ranked = np.argsort(-weights)
    before = weights[ranked].cumsum() - weights[ranked]
    assert set(_nucleus(weights, share)) == set(ranked[before < share * weights.sum()])


def test_a_seed_outlasts_the_rounding_that_caching_and_batching_bring():
    logits, rounding = np.random.default_rng(0).normal(size=(2, 20_000))
    exact, rounded = (picks(50, logits + rounding * size, temperature=1.5, top_p=0.95) for size in (0, 1e-3))
    assert exact == rounded
