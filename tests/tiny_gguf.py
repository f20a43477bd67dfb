"""GGUF files of real architectures, with random weights and a vocabulary of bytes and letters."""

import string

import gguf
import numpy as np

TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}{{ message.role }}: {{ message.content }}{{ eos_token }}"
    "{% endfor %}assistant:{% if enable_thinking %}<think>{% endif %}"
)
_KINDS = {
    gguf.TokenType.UNKNOWN: ["<unk>"],
    gguf.TokenType.CONTROL: ["<s>", "</s>", "[CALL]"],
    gguf.TokenType.USER_DEFINED: ["<think>", "</think>"],
    gguf.TokenType.BYTE: [f"<0x{byte:02X}>" for byte in range(256)],
    gguf.TokenType.NORMAL: ["▁", *string.ascii_letters],
}
TOKENS = [token for tokens in _KINDS.values() for token in tokens]
WIDTH = 64
_SQUARE, _ROW = (WIDTH, WIDTH), (WIDTH,)
_LLAMA = {
    **dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"], _SQUARE),
    **dict.fromkeys(["attn_norm", "ffn_norm"], _ROW),
}
_LAYERS = {
    "llama": _LLAMA,
    "gemma2": _LLAMA | dict.fromkeys(["post_attention_norm", "post_ffw_norm"], _ROW),
    "mamba": {
        "attn_norm": _ROW,
        "ssm_in": (4 * WIDTH, WIDTH),
        "ssm_conv1d": (2 * WIDTH, 4),
        "ssm_conv1d.bias": (2 * WIDTH,),
        "ssm_x": (12, 2 * WIDTH),
        "ssm_dt": (2 * WIDTH, 4),
        "ssm_dt.bias": (2 * WIDTH,),
        "ssm_a.": (2 * WIDTH, 4),
        "ssm_d.": (2 * WIDTH,),
        "ssm_out": (WIDTH, 2 * WIDTH),
    },
}
_SETTINGS = {
    "gemma2": {"attention.sliding_window": 8},
    "mamba": {
        "ssm.conv_kernel": 4,
        "ssm.inner_size": 2 * WIDTH,
        "ssm.state_size": 4,
        "ssm.time_step_rank": 4,
    },
}


def write_gguf(path, architecture="llama", template=TEMPLATE, add_bos=True, **writing):
    writer, random = gguf.GGUFWriter(path, architecture, **writing), np.random.default_rng(0)
    shape = {"context_length": 2048, "embedding_length": WIDTH, "feed_forward_length": WIDTH}
    shape |= {"block_count": 2, "attention.head_count": 2, **_SETTINGS.get(architecture, {})}
    for key, value in shape.items():
        writer.add_uint32(f"{architecture}.{key}", value)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    writer.add_token_types([kind for kind, tokens in _KINDS.items() for _ in tokens])
    writer.add_add_space_prefix(False)
    writer.add_add_bos_token(add_bos)
    if template:
        writer.add_chat_template(template)
    shapes = {"token_embd": (len(TOKENS), WIDTH), "output_norm": _ROW}
    shapes |= {f"blk.{at}.{name}": size for at in range(2) for name, size in _LAYERS[architecture].items()}
    for name, size in shapes.items():
        weight = random.normal(0, 0.2, size) if len(size) == 2 else np.ones(size)
        if name == "token_embd":  # random bytes are not text, so it speaks in letters and never ends its turn
            weight[: TOKENS.index("▁")] *= 0.01
        full_name = name.removesuffix(".") if name.endswith((".", ".bias")) else f"{name}.weight"
        writer.add_tensor(full_name, weight.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return str(path)
