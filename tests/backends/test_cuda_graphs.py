"""The graph's bookkeeping, on the CPU: a recorded step is simply run again."""

import pytest
import torch
from tiny_models import tiny_model

from deliberate_decoding.backends.engine.runner import Feed
from deliberate_decoding.backends.local import cuda_graphs
from deliberate_decoding.backends.local.cuda_graphs import GraphedRunner
from deliberate_decoding.backends.local.packed import PackedRunner


@torch.inference_mode()
def logits_of_a_busy_day(runner):
    """Two sequences that decode alone, in turns and together, and are cut back and forked."""
    first, second, logits = runner.new_memory(), runner.new_memory(), []

    def feed(memory, *tokens):
        logits.extend(runner.forward([Feed(memory, list(tokens), 1)]))

    feed(first, 300, 301, 302)
    feed(second, 310, 311)
    for token in range(320, 335):
        feed(first, token)
    feed(second, 340)
    feed(first, 341)
    logits.extend(runner.forward([Feed(first, [342], 1), Feed(second, [343], 1)]))
    feed(first, 344)
    first.truncate(10)
    feed(first, 345)
    feed(first.fork(9), 346)
    feed(first, 347, 348)
    feed(second, *[349] * 1100)  # the pool grows, and moves
    feed(first, 350)
    return torch.cat(logits)


@pytest.mark.parametrize("window", [None, 4])
def test_replayed_steps_equal_ordinary_ones_and_are_captured_once_for_each_size_and_pool(monkeypatch, window):
    monkeypatch.setattr(cuda_graphs, "SMALLEST_CAPACITY", 16)
    model, captured = tiny_model(sliding_window=window), []

    def capture(step):
        captured.append(output := step())
        return lambda: output.copy_(step())  # a graph, too, writes over one output

    graphed = logits_of_a_busy_day(GraphedRunner(model, capture))
    torch.testing.assert_close(graphed, logits_of_a_busy_day(PackedRunner(model)), atol=1e-4, rtol=1e-4)
    assert len(captured) == 3


def test_a_failed_capture_is_announced_once_and_decoding_goes_on(caplog):
    def capture(step):
        raise RuntimeError("not capturable")

    model = tiny_model()
    assert torch.equal(
        logits_of_a_busy_day(GraphedRunner(model, capture)), logits_of_a_busy_day(PackedRunner(model))
    )
    assert caplog.messages == ["Decoding without CUDA graphs: not capturable"]
