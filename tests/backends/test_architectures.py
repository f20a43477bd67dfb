"""Whatever path an architecture takes through the engine, it writes what `generate` writes."""

import pytest
from driving import replies_to, user, write
from tiny_models import LONG_ROPE, greedy_reference, tiny_model, tiny_tokenizer
from transformers import AutoModelForCausalLM

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.backends.local.engine import LocalBackend
from deliberate_decoding.backends.local.loading import load
from deliberate_decoding.core.requests import Generate

PROMPTS = ["Tell me of the sea, and of all that swims in it. " * 5, "Why?"]
MIXED = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"], "head_dim": 8}
BATCHED = {
    "mistral with a window": ("mistral", {"sliding_window": 8}),
    "softcap": ("gemma2", MIXED),
    "hybrid": ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    "gpt2": ("gpt2", {}),
    "gpt-neox": ("gpt_neox", {}),
    "long rope, crossed while writing": ("phi3", LONG_ROPE),
}
TAKING_TURNS = {
    "recurrent": ("mamba", {}),
    "alibi": ("bloom", {}),
}


@pytest.mark.parametrize("name", BATCHED | TAKING_TURNS)
def test_output_equals_generate_and_a_slower_path_is_announced(name, caplog):
    architecture, settings = (BATCHED | TAKING_TURNS)[name]
    model, tokenizer = tiny_model(architecture, **settings), tiny_tokenizer()
    backend = LocalBackend(model, tokenizer)
    assert ("cannot be batched" in caplog.text) == (name in TAKING_TURNS)

    replies = replies_to(backend, *(Generate(user(prompt), 12) for prompt in PROMPTS))
    expected = [greedy_reference(model, tokenizer, prompt, 12) for prompt in PROMPTS]
    assert [reply.text.strip() for reply in replies] == expected

    forced = replies[1].text + " and so on, and so forth"
    cached, fresh = (
        write(each, PROMPTS[1], prefix=forced) for each in (backend, LocalBackend(model, tokenizer))
    )
    assert cached.text == fresh.text


def test_a_hybrid_reads_a_shared_prefix_twice_and_then_resumes_from_it():
    model, tokenizer = tiny_model("lfm2", layer_types=["conv", "full_attention"]), tiny_tokenizer()
    backend = LocalBackend(model, tokenizer)
    prompts = [PROMPTS[0] + ending for ending in ("Why?", "How?", "Since when?", "And then?")]
    replies = [write(backend, prompt, 4) for prompt in prompts]
    assert [reply.usage.cached_tokens > 150 for reply in replies] == [False, False, True, True]
    expected = [greedy_reference(model, tokenizer, prompt, 4) for prompt in prompts]
    assert [reply.text.strip() for reply in replies] == expected


def test_a_model_placed_by_device_map_deliberates_under_a_strict_template(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tmp_path, device_map="auto")
    decoder = DeliberateDecoder(model, tiny_tokenizer(), max_plan_tokens=20, step_max_tokens=20)
    chat = [
        {"role": "system", "content": "Be kind."},
        {"role": "assistant", "content": "Welcome!"},
        {"role": "user", "content": "Hello."},
        {"role": "user", "content": "Explain the tides."},
    ]
    assert decoder.run(chat, max_tokens=100).answer
    assert decoder.refined_step_plan("The moon pulls.", ["The moon", "The sun"], 1)[0] == "The moon"


def test_a_model_partly_offloaded_to_disk_equals_generate(tmp_path):
    whole, tokenizer = tiny_model(), tiny_tokenizer()
    whole.save_pretrained(tmp_path)
    places = dict.fromkeys(["model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb"], "cpu")
    places |= {"model.layers.1": "disk", "lm_head": "disk"}
    model = AutoModelForCausalLM.from_pretrained(tmp_path, device_map=places, offload_folder=tmp_path / "off")
    answer = DeliberateDecoder(model, tokenizer).generate_basic("Why?", 8)
    assert answer == greedy_reference(whole, tokenizer, "Why?", 8)


def test_an_encoder_decoder_runs_the_whole_pipeline_on_a_template_plan():
    model, tokenizer = load("google/flan-t5-small")
    decoder = DeliberateDecoder(model, tokenizer)
    result = decoder.run("Explain why the sky is blue.", max_tokens=120)
    assert result.answer
    assert result.plan_source == "template"
    assert len(decoder.generate_plan("Explain why the sky is blue.")) >= 2
    story = "Write a story about a lighthouse."
    expected = model.generate(**tokenizer(story, return_tensors="pt"), max_new_tokens=12)[0]
    assert decoder.generate_basic(story, 12) == tokenizer.decode(expected, skip_special_tokens=True)
    assert decoder.refined_step_plan("Light scatters.", ["Light", "Light", "Air"], 1) == ["Light", "Air"]
