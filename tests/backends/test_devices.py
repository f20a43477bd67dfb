"""What only a GPU would show, with the devices simulated."""

import pytest
import torch
from accelerate import dispatch_model
from driving import write
from tiny_models import tiny_model, tiny_tokenizer
from torch.overrides import TorchFunctionMode
from transformers.integrations.accelerate import _get_device_map

from deliberate_decoding.backends.engine.runner import Feed
from deliberate_decoding.backends.local import loading
from deliberate_decoding.backends.local.engine import LocalBackend
from deliberate_decoding.backends.local.packed import PackedRunner


class Watching(TorchFunctionMode):
    def __init__(self, function, note):
        super().__init__()
        self._function, self._note, self.notes = function, note, []

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function is self._function:
            self.notes.append(self._note(*arguments))
        return function(*arguments, **options or {})


@pytest.mark.parametrize(("architecture", "batched"), [("mistral", True), ("gpt_bigcode", False)])
def test_no_pass_may_use_cudnn_and_the_callers_setting_stays(architecture, batched, monkeypatch):
    if not batched:
        monkeypatch.setattr(PackedRunner, "run_model", None)
    backend = LocalBackend(tiny_model(architecture), tiny_tokenizer())
    assert backend.runner.rewinds == batched
    attention = torch.nn.functional.scaled_dot_product_attention
    with Watching(attention, lambda *_: torch.backends.cuda.cudnn_sdp_enabled()) as watch:
        write(backend, "Hi")
    assert set(watch.notes) == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()


@torch.inference_mode()
def test_rows_are_picked_on_the_device_of_the_last_layer():
    def devices(tensor, index):
        parts = index if isinstance(index, tuple) else (index,)
        return {part.device.type for part in (tensor, *parts) if isinstance(part, torch.Tensor)}

    model = tiny_model()
    model.model.norm.to("meta").register_forward_pre_hook(lambda _, inputs: inputs[0].to("meta"))
    model.lm_head.to("meta")
    runner = PackedRunner(model)
    with Watching(torch.Tensor.__getitem__, devices) as watch:
        [logits] = runner.forward([Feed(runner.new_memory(), [5, 6, 7], 2)])
    assert len(logits) == 2
    assert {"cpu", "meta"} not in watch.notes


@torch.inference_mode()
def test_a_model_that_accelerate_has_spread_gives_its_own_logits(tmp_path):
    expected = tiny_model()(torch.tensor([[5, 6, 7]])).logits[0, 1:]
    model = dispatch_model(tiny_model(), {"model": "cpu", "lm_head": "disk"}, offload_dir=tmp_path)
    runner = PackedRunner(model)
    torch.testing.assert_close(runner.forward([Feed(runner.new_memory(), [5, 6, 7], 2)])[0], expected)


def test_a_busy_mac_leaves_no_weight_on_disk(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(loading, "get_max_memory", lambda: {"mps": 300_000})
    placement = {"max_memory": None} | loading._placement()
    places = _get_device_map(tiny_model(num_hidden_layers=12), **placement, hf_quantizer=None)
    assert set(places.values()) == {"mps"}


def test_weights_that_fit_no_device_are_named(tiny_folder, monkeypatch, caplog):
    placement = {"device_map": "sequential", "max_memory": {"cpu": 700_000}}
    monkeypatch.setattr(loading, "_placement", lambda: placement)
    loading.load(tiny_folder, "float32")
    assert "does not fit the GPU" in caplog.text
    assert "disk." in caplog.text
