"""Loading at each precision, its fall-backs, and what quantising costs."""

import io
import logging
import shutil
import sys

import pytest
import torch
from huggingface_hub import constants
from huggingface_hub.errors import EntryNotFoundError
from tiny_models import tiny_model, tiny_tokenizer

from deliberate_decoding import DeliberateDecoder, InvalidInputError, ModelError
from deliberate_decoding.backends.local import loading, quantise, weight_store
from deliberate_decoding.backends.local.kernels import int8_kernel
from deliberate_decoding.backends.local.loading import load
from deliberate_decoding.backends.local.packed import KeyValues, PackedRunner
from deliberate_decoding.backends.local.runner import Feed

needs_kernel = pytest.mark.skipif(int8_kernel() is None, reason="torch has no 8-bit kernel for this CPU")
TEXT = "The capital of France is Paris, and the capital of Italy is Rome. Both of them stand on a river."


@torch.inference_mode()
def log_odds(model, tokens, at_once):
    runner, memory = PackedRunner(model), KeyValues()
    parts = [tokens[start : start + at_once] for start in range(0, len(tokens), at_once)]
    return torch.cat([runner.forward([Feed(memory, part, len(part))])[0] for part in parts]).log_softmax(-1)


@needs_kernel
@pytest.mark.parametrize(("precision", "most_divergence"), [("int8", 0.03), ("int4", 0.5)])
def test_a_quantised_model_stays_close_to_float(small_model, small_model_name, precision, most_divergence):
    model, tokenizer = load(small_model_name, precision)
    tokens = tokenizer.encode(TEXT)
    exact, rough = log_odds(small_model[0], tokens, 100), log_odds(model, tokens, 4)
    assert 0 < (exact.exp() * (exact - rough)).sum(-1).mean() < most_divergence


@needs_kernel
@pytest.mark.parametrize("precision", ["int8", "int4"])
@torch.inference_mode()
def test_a_rows_product_does_not_depend_on_its_neighbours(tiny_folder, precision):
    layer = load(tiny_folder, precision)[0].model.layers[0].mlp.down_proj
    row, neighbour = torch.randn(2, 1, 128, generator=torch.Generator().manual_seed(0))
    together = layer(torch.cat((row, 1000 * neighbour, 0 * neighbour)))
    torch.testing.assert_close(together[:1], layer(row))
    assert together[2].abs().max() < 1e-6


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "float32"])
def test_a_float_precision_is_kept(tiny_folder, precision):
    model, tokenizer = load(tiny_folder, precision)
    assert model.dtype == getattr(torch, precision)
    assert DeliberateDecoder(model, tokenizer).generate_basic("Hi", 3)


@needs_kernel
@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("gemma2", {"head_dim": 8}),
        ("gpt2", {}),
        ("mixtral", {"num_local_experts": 2}),
        ("qwen2", {}),
        ("bloom", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    ],
)
def test_other_architectures_are_quantised_or_say_why_not(tmp_path, caplog, architecture, settings):
    exact = tiny_model(architecture, **settings)
    exact.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    model, _ = load(str(tmp_path), "int8")
    assert ("QuantisedLinear" in repr(model)) != ("not int8" in caplog.text)
    tokens = torch.arange(300, 320)[None]
    with torch.inference_mode():
        assert torch.cosine_similarity(model(tokens).logits, exact(tokens).logits, dim=-1).mean() > 0.98
    assert DeliberateDecoder(model, tiny_tokenizer()).generate_basic("Hi", 8)


def test_a_cpu_without_the_kernel_falls_back_and_says_so(tiny_folder, monkeypatch, caplog):
    monkeypatch.setattr(loading, "int8_kernel", lambda: None)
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
    assert loading._weight_files("some/model") == {}
    tiny_model("qwen2").save_pretrained(tmp_path, max_shard_size=shard_size)
    files = loading._weight_files("some/model")
    assert files == loading._weight_files(str(tmp_path))
    assert (len(set(files.values())) == 1) == (shard_size == "1GB")


def test_an_unknown_precision_is_refused():
    with pytest.raises(InvalidInputError, match="int8"):
        load("anything", "int3")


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
def test_a_second_start_reuses_the_quantised_weights_and_remakes_damaged_ones(
    tiny_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(weight_store, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(weight_store, "_WORTH_KEEPING_BYTES", 0)
    first = log_odds(load(tiny_folder, "int8")[0], [5, 6, 7], 3)
    next(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    made, to_int8 = [], quantise.to_int8
    monkeypatch.setattr(quantise, "to_int8", lambda weights: made.append(1) or to_int8(weights))
    assert torch.equal(log_odds(load(tiny_folder, "int8")[0], [5, 6, 7], 3), first)
    assert len(made) == 1
