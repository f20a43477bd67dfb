"""Loading at each precision, its fall-backs, and what quantising costs."""

import io
import json
import logging
import shutil
import sys
from pathlib import Path

import pytest
import torch
from driving import write
from huggingface_hub import constants
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file, save_file
from tiny_models import STRICT_TEMPLATE, tiny_family, tiny_model, tiny_tokenizer
from transformers.integrations.accelerate import _get_device_map

from deliberate_decoding import DeliberateDecoder, InvalidInputError, ModelError
from deliberate_decoding.backends.engine.runner import Feed
from deliberate_decoding.backends.local import kernel_trial, loading, quantise, weight_store
from deliberate_decoding.backends.local.engine import LocalBackend
from deliberate_decoding.backends.local.kernels import exact_kernels
from deliberate_decoding.backends.local.loading import load
from deliberate_decoding.backends.local.packed import PackedRunner

needs_kernel = pytest.mark.skipif(not exact_kernels(), reason="torch has no 8-bit kernel for this CPU")
TEXT = "The capital of France is Paris, and the capital of Italy is Rome. Both of them stand on a river."


@torch.inference_mode()
def log_odds(model, tokens, at_once):
    runner = PackedRunner(model)
    memory = runner.new_memory()
    parts = [tokens[start : start + at_once] for start in range(0, len(tokens), at_once)]
    return torch.cat([runner.forward([Feed(memory, part, len(part))])[0] for part in parts]).log_softmax(-1)


@needs_kernel
def test_a_quantised_model_stays_close_to_float(small_model, small_model_name):
    model, tokenizer = load(small_model_name, "int8")
    tokens = tokenizer.encode(TEXT)
    exact, rough = log_odds(small_model[0], tokens, 100), log_odds(model, tokens, 4)
    assert 0 < (exact.exp() * (exact - rough)).sum(-1).mean() < 0.03


@needs_kernel
@torch.inference_mode()
def test_a_rows_product_does_not_depend_on_its_neighbours(tiny_folder):
    layer = load(tiny_folder, "int8")[0].model.layers[0].mlp.down_proj
    row, neighbour = torch.randn(2, 1, 128, generator=torch.Generator().manual_seed(0))
    together = layer(torch.cat((row, 1000 * neighbour, 0 * neighbour)))
    torch.testing.assert_close(together[:1], layer(row))
    assert together[2].abs().max() < 1e-6


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "float32"])
def test_a_float_precision_is_kept(tiny_folder, precision):
    model, tokenizer = load(tiny_folder, precision)
    assert model.dtype == getattr(torch, precision)
    assert DeliberateDecoder(model, tokenizer).generate_basic("Hi", 3)


def test_float16_is_given_up_where_activations_overflow_it(tmp_path, caplog):
    model = tiny_model("gemma3_text", head_dim=8)
    model.model.layers[0].post_feedforward_layernorm.weight.data.fill_(60_000)
    model.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    model, tokenizer = load(str(tmp_path), "float16")
    assert (model.dtype, "overflow" in caplog.text) == (torch.bfloat16, True)
    assert DeliberateDecoder(model, tokenizer).generate_basic("Hi", 3)


@pytest.mark.parametrize(("free", "devices"), [(10**9, {0}), (600_000, {0, 1})])
def test_a_model_is_spread_over_gpus_only_if_one_cannot_hold_it(monkeypatch, free, devices):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(loading, "get_max_memory", lambda: {0: free, 1: free})
    places = _get_device_map(tiny_model(num_hidden_layers=12), **loading._placement(), hf_quantizer=None)
    assert set(places.values()) == devices


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_missing_weight_is_an_error_and_is_not_made_up(tiny_folder, tmp_path, precision):
    folder = shutil.copytree(tiny_folder, tmp_path / "model")
    weights = load_file(Path(tiny_folder, "model.safetensors"))
    del weights["model.norm.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(ModelError, match=r"lack the weight model\.norm\.weight"):
        load(str(folder), precision)


def test_a_multimodal_models_template_is_found_with_its_processor(tmp_path):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    tiny_family("mistral3", {"head_dim": 8}, vision_config=vision).save_pretrained(tmp_path)
    tiny_tokenizer(None).save_pretrained(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": STRICT_TEMPLATE}))
    model, tokenizer = load(str(tmp_path))
    assert tokenizer.chat_template == STRICT_TEMPLATE
    assert write(LocalBackend(model, tokenizer), "Hi").usage.completion_tokens


def test_a_cpu_without_the_kernel_falls_back_and_says_so(tiny_folder, monkeypatch, caplog):
    monkeypatch.setattr(kernel_trial, "exact_kernels", dict)
    assert load(tiny_folder, "int8")[0].dtype == torch.float32
    assert "no 8-bit kernel" in caplog.text


@pytest.mark.parametrize("precision", ["int8", "float32"])
@pytest.mark.parametrize(
    ("files", "content"),
    [
        ("config.json", None),
        ("config.json", "[]"),
        ("tokenizer*", None),
        ("model.*", None),
        ("model.*", "cut"),
    ],
)
def test_a_damaged_folder_is_a_one_line_error(tiny_folder, tmp_path, files, content, precision):
    folder = shutil.copytree(tiny_folder, tmp_path / "model")
    for path in folder.glob(files):
        if content is None:
            path.unlink()
        else:
            path.write_text(content)
    with pytest.raises(ModelError, match=r"\Acannot load the model .*\Z"):
        load(str(folder), precision)


def test_a_name_that_is_not_to_be_had_is_a_model_error(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="nobody/nothing"):
        load("nobody/nothing")


@pytest.mark.parametrize("shard_size", ["1GB", "50KB"])
def test_weights_are_downloaded_by_name_whole_or_in_shards(tmp_path, monkeypatch, shard_size):
    def download(_, file):
        if not (tmp_path / file).exists():
            raise EntryNotFoundError(file)
        return str(tmp_path / file)

    monkeypatch.setattr(loading, "hf_hub_download", download)
    assert loading._weight_files("some/model") == []
    tiny_model("qwen2").save_pretrained(tmp_path, max_shard_size=shard_size)
    files = loading._weight_files("some/model")
    assert files == loading._weight_files(str(tmp_path))
    assert (len(files) == 1) == (shard_size == "1GB")


def test_an_unknown_precision_is_refused():
    with pytest.raises(InvalidInputError, match="one of auto, int8"):
        DeliberateDecoder.from_pretrained("anything", precision="int4")


@pytest.mark.parametrize("cached", ["config.json", "model.safetensors"])
def test_a_download_is_announced(small_model_name, tmp_path, monkeypatch, caplog, cached):
    (tmp_path / cached).touch()
    monkeypatch.setattr(loading, "try_to_load_from_cache", lambda *_: str(tmp_path / "config.json"))
    monkeypatch.setattr(loading, "_load_model", lambda *_: None)
    with caplog.at_level(logging.INFO, "deliberate_decoding"):
        load(small_model_name)
    assert (f"Downloading {small_model_name}" in caplog.messages) == (cached == "config.json")


@needs_kernel
@pytest.mark.parametrize("terminal", [True, False])
def test_quantising_shows_progress_on_a_terminal(tiny_folder, monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delenv("HF_HUB_DISABLE_PROGRESS_BARS", raising=False)
    load(tiny_folder, "int8")
    assert ("Quantising" in screen.getvalue()) == terminal


@needs_kernel
def test_a_second_start_reuses_the_trial_and_the_weights_and_remakes_damaged_ones(
    tiny_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(weight_store, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(weight_store, "_WORTH_KEEPING_BYTES", 0)
    monkeypatch.setattr(kernel_trial, "_WIDTH", 128)
    first = log_odds(load(tiny_folder, "int8")[0], [5, 6, 7], 3)
    monkeypatch.delattr(kernel_trial, "_time_kernels")
    next(tmp_path.rglob("*.int8.safetensors")).write_bytes(b"damaged")
    made, to_int8 = [], quantise.to_int8
    monkeypatch.setattr(quantise, "to_int8", lambda weights: made.append(1) or to_int8(weights))
    assert torch.equal(log_odds(load(tiny_folder, "int8")[0], [5, 6, 7], 3), first)
    assert len(made) == 1
