"""Real architectures with random weights, and a tokenizer and template in the manner of Mistral's."""

import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedTokenizerFast,
)

STRICT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{% if message.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('Roles must alternate, from the user on.') }}"
    "{% elif message.role == 'user' %}[INST] {{ message.content }} [/INST]"
    "{% else %} {{ message.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
_SPECIAL = ["<unk>", "<s>", "</s>"]
_LETTERS = string.ascii_letters + string.digits + string.punctuation
_MERGES = [("]", "["), *(("▁", letter) for letter in _LETTERS)]
_VOCABULARY = [*_SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), "▁", *_LETTERS, *map("".join, _MERGES)]
LONG_ROPE = {
    "original_max_position_embeddings": 24,
    "rope_parameters": {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4},
}
_SHAPE = {
    "vocab_size": len(_VOCABULARY),
    "hidden_size": 32,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,  # large enough that a token depends on its context
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def tiny_tokenizer(template=STRICT_TEMPLATE):
    numbered = {token: number for number, token in enumerate(_VOCABULARY)}
    core = Tokenizer(models.BPE(numbered, _MERGES, unk_token="<unk>", byte_fallback=True))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    core.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=core, unk_token="<unk>", bos_token="<s>", eos_token="</s>", chat_template=template
    )


def tiny_model(architecture="mistral", **settings):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **_SHAPE | settings)).eval()
    # Random bytes are not text, so it speaks only in whole characters and never ends its turn.
    with torch.no_grad():
        model.get_output_embeddings().weight[: len(_SPECIAL) + 256] *= 0.01
    return model


def greedy_reference(model, tokenizer, prompt, tokens):
    """What transformers' own `generate` writes."""
    chat = [{"role": "user", "content": prompt}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")["input_ids"]
    output = model.generate(
        inputs, attention_mask=torch.ones_like(inputs), max_new_tokens=tokens, do_sample=False
    )
    return tokenizer.decode(output[0, inputs.shape[1] :], skip_special_tokens=True).strip()


def tiny_family(architecture, text=None, **settings):
    """A model in which no weight or stored buffer keeps its first value. `text` shapes a multimodal one."""
    torch.manual_seed(0)
    if text is None:
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **_SHAPE | settings))
    else:
        config = AutoConfig.for_model(architecture, text_config=_SHAPE | text, **settings)
        model = AutoModelForImageTextToText.from_config(config)
    with torch.no_grad():
        for tensor in model.state_dict().values():
            if tensor.is_floating_point() and tensor.dim() < 2:
                tensor.add_(torch.rand_like(tensor) / 2 - 0.25)
            elif tensor.is_floating_point():
                tensor.normal_(0, 0.1)
    return model.eval()
