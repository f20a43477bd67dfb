"""Which memory a context is given, and which are dropped."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_model import Tokens

from deliberate_decoding.backends.engine import prefix_cache
from deliberate_decoding.backends.engine.prefix_cache import PrefixCache
from deliberate_decoding.backends.engine.space import ByteBudget
from deliberate_decoding.core.prefixes import shared_length

LONG = list(range(50))


def memory_of(tokens):
    return Tokens(list(tokens))


@pytest.fixture
def cache():
    return PrefixCache(SimpleNamespace(new_memory=Tokens), ByteBudget(100))


@given(*[st.lists(st.integers(0, 1))] * 3)
def test_the_shared_length_ends_at_the_first_difference(shared, first, second):
    assert shared_length([*shared, 2, *first], [*shared, 3, *second]) == len(shared)
    assert shared_length(shared, shared + second) == len(shared)


def test_a_continuation_takes_the_memory_itself_and_leaves_a_token_to_read(cache):
    cache.give_back(memory := memory_of(LONG))
    assert cache.take(LONG, []) is memory
    assert memory.tokens == LONG[:-1]


def test_a_fork_leaves_the_longer_context_cached(cache):
    cache.give_back(memory_of(LONG))
    assert cache.take([*LONG[:20], 99, 99], []).tokens == LONG[:20]
    assert cache.take([*LONG, 99], []).tokens == LONG


def test_a_busy_memory_is_copied(cache):
    busy = memory_of(LONG)
    taken = cache.take([*LONG, 99], [busy])
    assert taken is not busy
    assert taken.tokens == busy.tokens == LONG


@pytest.mark.parametrize(("most_idle", "wanted"), [(3, 0), (64, 20)])
def test_the_oldest_memories_go_first_and_are_emptied(cache, monkeypatch, most_idle, wanted):
    monkeypatch.setattr(prefix_cache, "MAX_IDLE", most_idle)
    memories = [memory_of([token] * 20) for token in range(5)]
    for memory in memories:
        cache.give_back(memory)
    cache.make_room(wanted, [memory_of([9] * 20)])
    assert [cache.held([token] * 20) for token in range(5)] == [0, 0, 20, 20, 20]
    assert [len(memory.tokens) for memory in memories] == [0, 0, 20, 20, 20]
