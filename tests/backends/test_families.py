"""A tiny checkpoint of each family, saved and loaded as users load it, gives transformers' own logits."""

import re
from pathlib import Path

import pytest
import torch
from tiny_models import LONG_ROPE, tiny_family, tiny_tokenizer

from deliberate_decoding.backends.engine.runner import Feed
from deliberate_decoding.backends.local import kernel_trial, quantise, recurrent
from deliberate_decoding.backends.local.kernels import exact_kernels, rotate
from deliberate_decoding.backends.local.loading import load
from deliberate_decoding.backends.local.packed import PackedRunner
from deliberate_decoding.backends.local.runners import runner_for

HEAD = {"head_dim": 8}
MIXED = HEAD | {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
SEES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_SEES = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}}
DELTA = HEAD | {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
MAMBA2 = {
    "layer_types": ["mamba", "attention"],
    "mamba_n_heads": 4,
    "mamba_d_state": 8,
    "mamba_chunk_size": 8,
}
MAMBA2 |= {"num_local_experts": 2, "shared_intermediate_size": 32}
GEMMA4 = MIXED | {
    "num_hidden_layers": 4,
    "layer_types": 2 * MIXED["layer_types"],
    "num_kv_shared_layers": 2,
    "global_head_dim": 16,
    "hidden_size_per_layer_input": 8,
    "vocab_size_per_layer_input": 512,
}
LATENT = {
    "kv_lora_rank": 16,
    "q_lora_rank": 16,
    "qk_rope_head_dim": 4,
    "qk_nope_head_dim": 8,
    "v_head_dim": 8,
}
ROUTED = {"n_routed_experts": 4, "num_experts_per_tok": 2, "n_group": 1, "topk_group": 1}
ROUTED |= {"first_k_dense_replace": 1, "moe_intermediate_size": 32}
# By the name in the docs: the architecture, its settings, the precision that it gets and how it is run.
FAMILIES = {
    "Llama": ("llama", {}, "int8", "batched"),
    "SmolLM3": ("smollm3", {"no_rope_layers": [1, 0]}, "int8", "batched"),
    "Mistral": ("mistral", {"sliding_window": 6}, "int8", "batched"),
    "Mistral 3": (
        "mistral3",
        {"text": HEAD | {"model_type": "ministral3"}, "vision_config": SEES | {"model_type": "pixtral"}},
        "int8",
        "batched",
    ),
    "Mixtral": ("mixtral", {"num_local_experts": 4}, "int8", "batched"),
    "Qwen2": ("qwen2", {}, "int8", "batched"),
    "Qwen2-MoE": (
        "qwen2_moe",
        EXPERTS | MIXED | {"use_sliding_window": True, "shared_expert_intermediate_size": 32},
        "int8",
        "batched",
    ),
    "Qwen2.5-VL": ("qwen2_5_vl", {"text": MROPE, "vision_config": QWEN_SEES}, "int8", "batched"),
    "Qwen3": ("qwen3", HEAD, "int8", "batched"),
    "Qwen3-MoE": ("qwen3_moe", EXPERTS, "int8", "batched"),
    "Qwen3-VL": ("qwen3_vl", {"text": HEAD | MROPE, "vision_config": QWEN_SEES}, "int8", "batched"),
    "Qwen3.5": ("qwen3_5", {"text": DELTA, "vision_config": QWEN_SEES}, "int8", "hybrid"),
    "Gemma 2": ("gemma2", MIXED | {"attn_logit_softcapping": 0.1}, "int8", "batched"),
    "Gemma 3 1B": ("gemma3_text", MIXED, "int8", "batched"),
    "Gemma 3 4B": ("gemma3", {"text": MIXED, "vision_config": SEES}, "int8", "batched"),
    "Gemma 4": ("gemma4", {"text": GEMMA4}, "int8", "batched"),
    "Phi-3.5": ("phi3", LONG_ROPE | {"original_max_position_embeddings": 16}, "int8", "batched"),
    "gpt-oss": ("gpt_oss", MIXED | {"num_local_experts": 4, "num_experts_per_tok": 2}, "int8", "batched"),
    "OLMo 2": ("olmo2", {}, "int8", "batched"),
    "Granite": ("granite", {"attention_multiplier": 0.5, "logits_scaling": 2.0}, "int8", "batched"),
    "GLM-4": ("glm4", HEAD, "int8", "batched"),
    "DeepSeek-V3": ("deepseek_v3", LATENT | ROUTED | {"num_key_value_heads": 4}, "int8", "batched"),
    "LFM2": ("lfm2", {"layer_types": ["conv", "full_attention"]}, "int8", "hybrid"),
    "Granite 4": ("granitemoehybrid", MAMBA2, "int8", "hybrid"),
    "Jamba": (
        "jamba",
        {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2},
        "stored",
        "one at a time",
    ),
    "GPT-2": ("gpt2", {}, "stored", "batched"),
    "Llama 4": (
        "llama4_text",
        HEAD | {"attention_chunk_size": 8, "num_local_experts": 8, "intermediate_size_mlp": 32},
        "stored",
        "one at a time",
    ),
    "BLOOM": ("bloom", {}, "int8", "one at a time"),
    "Mamba": ("mamba", {}, "stored", "one at a time"),
}
FIRST, SECOND = torch.randint(260, 440, (2, 24), generator=torch.Generator().manual_seed(0)).tolist()


def busy_day(runner):
    """Logits by their context, from sequences that are read in parts, batched, forked and cut back."""
    logits = {}

    def feed(*wishes):
        feeds = [Feed(memory, context[len(memory.tokens) :], keep) for memory, context, keep in wishes]
        for (_, context, _), rows in zip(wishes, runner.forward(feeds), strict=True):
            logits.update(
                {tuple(context[: len(context) - back]): row for back, row in enumerate(rows.flip(0))}
            )

    first, second = runner.new_memory(), runner.new_memory()
    feed((first, FIRST[:7], 0), (second, SECOND[:3], 1))
    feed((first, FIRST[:14], 1), (second, SECOND[:4], 1))
    whole, part = first.fork(14), first.fork(9)
    feed((first, FIRST[:15], 1), (whole, FIRST[:14] + SECOND[:6], 1), (part, FIRST[:9] + SECOND[:6], 1))
    feed((first, FIRST[:18], 3 if runner.rewinds else 1), (second, SECOND[:5], 1))
    feed((first, FIRST[:19], 1))
    first.truncate(10)
    feed((first, FIRST[:10] + SECOND[:1], 1), (whole, FIRST[:14] + SECOND[:7], 1))
    return logits


@pytest.fixture
def unrounded(monkeypatch):
    """The default path with nothing rounded, so that the smallest fault is not lost in 8 bits' noise."""

    def to_floats(weights):
        values = rotate(torch.cat(list(weights)).float())
        return {"values": values, "scales": torch.ones(len(values))}

    def kernel(weight):
        return lambda rotated: rotated @ weight["values"].T

    def switch():
        monkeypatch.setattr(quantise, "to_int8", to_floats)
        monkeypatch.setattr(kernel_trial, "exact_kernels", lambda: {"floats": kernel})

    return switch


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_equal_transformers_own_and_a_slower_path_is_announced(
    family, tmp_path, caplog, unrounded, monkeypatch
):
    monkeypatch.setattr(recurrent, "_WORTH_MARKING", 1)  # so that a hybrid resumes from a landmark
    architecture, settings, precision, path = FAMILIES[family]
    reference = tiny_family(architecture, **settings)
    reference.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    reference.set_attn_implementation("eager")  # the only one that has soft caps

    def errors():
        model = load(str(tmp_path), "int8")[0]
        runner = runner_for(model)
        taken = (
            "one at a time"
            if not isinstance(runner, PackedRunner)
            else "batched"
            if runner.rewinds
            else "hybrid"
        )
        assert ("int8" if "Quantised" in repr(model) else "stored", taken) == (precision, path), caplog.text
        with torch.inference_mode():
            for context, ours in busy_day(runner).items():
                own = reference(input_ids=torch.tensor([context]), use_cache=False).logits[0, -1]
                yield (ours - own).norm() / own.norm()

    # Without VNNI, activations have a bit less, so they are rounded twice as far.
    assert torch.tensor(list(errors())).median() < (0.1 if "onednn8" in exact_kernels() else 0.2)
    assert ("not int8" in caplog.text, "take turns" in caplog.text) == (
        precision != "int8",
        path == "one at a time",
    )
    unrounded()
    assert max(errors()) < 1e-4


def test_the_docs_give_each_familys_path():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.+?) \| (int8|stored) \| (batched|hybrid|one at a time) \|", page, re.MULTILINE)
    listed = {name: (precision, path) for names, precision, path in rows for name in names.split(", ")}
    assert listed == {family: tuple(taken) for family, (_, _, *taken) in FAMILIES.items()}
