"""Guessing ahead saves passes, and changes nothing that is written."""

import pytest
from driving import replies_to, user, write
from hypothesis import given
from hypothesis import strategies as st
from table_model import END, table_engine

from deliberate_decoding.backends.engine.lookup import look_up
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.requests import Generate, Sampling

TEXT = "The quick brown fox jumps over a lazy dog."


def copying(text):
    source, _, written = text.partition("|")
    return source[len(written) :][:1] or [END]


@pytest.mark.parametrize(
    ("context", "guess"),
    [
        ("a", ""),
        ("abcdab", ""),
        ("abcdefgabc", "def"),
        ("abcd12345-bcd6-abcd", "1234"),
        ("abc1abc2abc", "2ab"),
        ("abcdefgh#ijklmnopqrst|abcdefghi", "jklmnopq"),
        ("abcdefgh#ijklmnopqrst|abcdefgh+i", "jklmnopq"),
        ("abcdefgh#ijklmnopqrst|abcdefgh+", ""),
        ("abcdefgh#ijklmnopqrst|abcdefghr", ""),
    ],
)
def test_a_guess_is_what_last_followed_the_longest_match(context, guess):
    assert bytes(look_up(list(context.encode()))).decode() == guess


def test_a_copy_takes_a_fraction_of_the_passes():
    engine = table_engine(copying, spare_rows=4)
    assert write(engine, TEXT, 100).text == TEXT
    assert len(engine.runner.passes) < len(TEXT) / 3
    assert max(map(sum, engine.runner.passes[1:])) == 8


def test_nothing_is_guessed_where_requests_fill_the_spare_rows():
    engine = table_engine(copying, spare_rows=2)
    replies_to(engine, *(Generate(user(f"{number}{TEXT}"), 30) for number in range(4)))
    assert engine.runner.passes[1:] == [[1] * 4] * 29


def test_a_long_context_needs_a_longer_match():
    filler = list(range(100, 2200))
    assert look_up([1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3]) == [4, 5, 6]
    assert look_up([*filler, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3]) == []
    assert look_up([*filler, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5]) == [6, 7, 0, 1, 2]


@given(
    st.integers(0, 999), st.integers(1, 40), st.sampled_from([None, Constraint(barred=("aab",), whole=False)])
)
def test_a_sample_is_the_same_with_guesses_and_without(seed, limit, constraint):
    def written(spare_rows):
        engine = table_engine(lambda text: "ab " if text.count("a") % 3 else " ba", spare_rows=spare_rows)
        sampling = Sampling(0.6, seed=seed, frequency_penalty=0.02)
        return write(engine, "a a a ab", limit, sampling=sampling, constraint=constraint)

    assert written(8) == written(0)
