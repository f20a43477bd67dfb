from types import SimpleNamespace

import pytest
import torch

from deliberate_decoding.backends.local import prefix_cache
from deliberate_decoding.backends.local.packed import KeyValues
from deliberate_decoding.backends.local.prefix_cache import PrefixCache

LONG = list(range(50))


def memory_of(tokens):
    memory = KeyValues()
    memory.write(0, torch.zeros(2, 1, len(tokens), 1))
    memory.tokens = list(tokens)
    return memory


@pytest.fixture
def cache():
    return PrefixCache(SimpleNamespace(new_memory=KeyValues))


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


@pytest.mark.parametrize(("limit", "value"), [("IDLE_BYTES", 0), ("MAX_IDLE", prefix_cache.ALWAYS_KEPT)])
def test_the_oldest_memories_go_first(cache, monkeypatch, limit, value):
    monkeypatch.setattr(prefix_cache, limit, value)
    for token in range(5):
        cache.give_back(memory_of([token] * 20))
    assert [bool(cache.take([token] * 21, []).tokens) for token in range(5)] == [
        False,
        False,
        True,
        True,
        True,
    ]
