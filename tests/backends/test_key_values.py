"""Sequences that share one pool of keys and values never see each other's tokens, and waste none of it."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import tiny_model

from deliberate_decoding.backends.engine.runner import Feed
from deliberate_decoding.backends.local import attention
from deliberate_decoding.backends.local.key_values import KeyValues, Pool, PoolBudget
from deliberate_decoding.backends.local.packed import PackedRunner

ACTS = st.tuples(
    st.sampled_from(["extend", "fork", "truncate", "drop"]), st.integers(0, 5), st.integers(1, 700)
)


@given(st.lists(ACTS, max_size=30))
@settings(max_examples=60)
def test_each_sequence_reads_back_what_it_wrote(acts):
    pool, written = Pool(), 0
    memories = [KeyValues(pool)]
    for act, which, amount in acts:
        memory = memories[which % len(memories)]
        if act == "fork":
            memories.append(memory.fork(amount % 40))
        elif act == "truncate":
            memory.truncate(amount % 40)
        elif act == "drop":
            memories[which % len(memories)] = KeyValues(pool)
        else:
            for own, slots in zip(memories, pool.extend([(own, amount) for own in memories]), strict=True):
                fresh = torch.arange(written, written := written + amount)
                (stored,) = pool.write(0, torch.from_numpy(slots[-amount:]), fresh[None, :, None])
                own.hold(own.tokens + fresh.tolist(), slots)
            assert [stored[0, own.slots, 0].tolist() for own in memories] == [own.tokens for own in memories]


@pytest.fixture
def runner():
    with torch.inference_mode():
        yield PackedRunner(tiny_model())


def read(runner, length):
    memory = runner.new_memory()
    runner.forward([Feed(memory, [300] * length, 0)])
    return memory


def test_forks_count_their_prefix_once(runner):
    first = read(runner, 200)
    forks = [first, *(first.fork(200) for _ in range(3))]
    runner.forward([Feed(fork, [301] * 10, 1) for fork in forks])
    assert PoolBudget(runner.pool, 1000 * runner.pool.slot_bytes).free(forks) == 1000 - 200 - 4 * 10


def test_the_slots_of_a_dropped_memory_are_used_again(runner):
    for _ in range(6):
        read(runner, 400)
    assert runner.pool.capacity == 1024


@pytest.mark.parametrize(("related", "tokens"), [(False, 1), (True, 1), (True, 20)])
def test_decoding_or_questions_on_one_prefix_take_one_call_a_layer(runner, monkeypatch, related, tokens):
    first = read(runner, 300)
    memories = [first.fork(300) if related else read(runner, 50 + number) for number in range(6)]
    calls = []
    for name in ("embedding_bag", "scaled_dot_product_attention"):
        real = getattr(attention, name)
        monkeypatch.setattr(
            attention, name, lambda *args, real=real, **more: calls.append(1) or real(*args, **more)
        )
    runner.forward([Feed(memory, [301] * tokens, 1) for memory in memories])
    assert len(calls) == 2


def test_the_pool_does_not_grow_ahead_past_its_bound():
    pool = Pool()
    pool.slot_bytes = 1
    PoolBudget(pool, 20_000)
    memory = KeyValues(pool)
    while len(memory.tokens) < 19_900:
        [slots] = pool.extend([(memory, 100)])
        memory.hold([0] * len(slots), slots)
    assert 19_900 <= pool.capacity <= 21_000  # its least step is about a thousand slots
