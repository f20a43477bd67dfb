"""The engine on llama.cpp."""

import os
from pathlib import Path
from typing import Any

import llama_cpp
import psutil

from deliberate_decoding.backends.engine.engine import MAX_RUNNING, Engine
from deliberate_decoding.backends.engine.model import CPU_PASS_TOKENS, GPU_PASS_TOKENS, Model
from deliberate_decoding.backends.engine.prefix_cache import MAX_IDLE
from deliberate_decoding.backends.engine.space import DEFAULT_CACHE_BYTES, cache_bytes
from deliberate_decoding.backends.gguf.native import Owned, checked, metadata, start
from deliberate_decoding.backends.gguf.runner import Cells, LlamaRunner
from deliberate_decoding.backends.gguf.tokenizer import GgufTokenizer
from deliberate_decoding.core.errors import InvalidInputError, ModelError

# llama.cpp takes its whole cache at the start, so by default a small model does not get all of the bound.
FEWEST_DEFAULT_CELLS, MOST_DEFAULT_CELLS = 4096, 16_384
_CELL_BLOCK = 256  # llama.cpp rounds its cache up to this
_MOST_CELLS = 1 << 22
_NUMBER_BYTES = 2  # the cache is in float16
SPARE_ROWS = 4  # its 4-bit kernels take rows in fours


class GgufBackend(Engine):
    def __init__(self, path: Path) -> None:
        gpu_layers, threads = _setting("DELIBERATE_GPU_LAYERS", 0), _setting("OMP_NUM_THREADS", 1)
        start()
        on_gpu = llama_cpp.llama_supports_gpu_offload() and gpu_layers != 0
        pass_tokens = GPU_PASS_TOKENS if on_gpu else CPU_PASS_TOKENS
        weights = _load_weights(path, gpu_layers)
        with weights.use() as model:
            _check_kind(model)
            trained_window, token_bytes = llama_cpp.llama_model_n_ctx_train(model), _token_bytes(model)
        tokenizer = GgufTokenizer(weights)
        context = _open_context(weights, _cell_count(token_bytes), pass_tokens, threads or _cores())
        cells = Cells(context, token_bytes)
        super().__init__(
            Model(
                LlamaRunner(cells, tokenizer.size, tokenizer.suppressed),
                tokenizer,
                cells,
                window=min(trained_window, cells.count),
                vocabulary_size=tokenizer.size,
                endings=tokenizer.endings,
                pass_tokens=pass_tokens,
                spare_rows=SPARE_ROWS,
                first_token=tokenizer.first_token,
            )
        )


def _load_weights(path: Path, gpu_layers: int | None) -> Owned:
    settings = llama_cpp.llama_model_default_params()
    settings.n_gpu_layers = -1 if gpu_layers is None else gpu_layers
    # llama.cpp's AMX kernels crash in a build by GCC 12, which optimises the unit's settings away, and a
    # build does not tell its compiler. They run only on weights in an "extra" buffer.
    settings.use_extra_bufts = b"AMX_INT8" not in llama_cpp.llama_print_system_info()
    model = checked(
        lambda: llama_cpp.llama_model_load_from_file(bytes(path), settings), "the file is damaged"
    )
    return Owned(model, llama_cpp.llama_model_free)


def _check_kind(model: Any) -> None:
    name = metadata(model, "general.architecture")
    if llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model):
        raise ModelError(
            f"{name} has recurrent layers, whose state cannot be cut back or shared; "
            "run the file with llama-server or Ollama, and use that server"
        )
    if llama_cpp.llama_model_has_encoder(model) or llama_cpp.llama_model_is_diffusion(model):
        raise ModelError(f"{name} is not a decoder that writes token by token")


def _token_bytes(model: Any) -> int:
    """What one token takes in the cache, if every layer is like the first."""
    architecture = metadata(model, "general.architecture")
    usual = llama_cpp.llama_model_n_embd(model) // max(llama_cpp.llama_model_n_head(model), 1)
    widths = (metadata(model, f"{architecture}.attention.{part}_length") for part in ("key", "value"))
    heads = llama_cpp.llama_model_n_layer(model) * llama_cpp.llama_model_n_head_kv(model)
    return max(_NUMBER_BYTES * heads * sum(int(width or usual) for width in widths), 1)


def _cell_count(token_bytes: int) -> int:
    usual = min(max(DEFAULT_CACHE_BYTES // token_bytes, FEWEST_DEFAULT_CELLS), MOST_DEFAULT_CELLS)
    cells = min(cache_bytes(usual * token_bytes) // token_bytes, _MOST_CELLS)
    return max(cells - cells % _CELL_BLOCK, _CELL_BLOCK)


def _open_context(weights: Owned, cells: int, pass_tokens: int, threads: int) -> Owned:
    settings = llama_cpp.llama_context_default_params()
    settings.n_ctx = cells
    settings.n_batch = pass_tokens + MAX_RUNNING + SPARE_ROWS
    settings.n_seq_max = MAX_RUNNING + MAX_IDLE + 1
    settings.n_threads = settings.n_threads_batch = threads
    settings.kv_unified = True  # one pool of cells, so that a fork copies nothing
    settings.swa_full = True  # sliding layers keep old cells while they can, so that a prefix can be reused
    with weights.use() as model:
        pointer = checked(lambda: llama_cpp.llama_init_from_model(model, settings), "its cache does not fit")
    context = Owned(pointer, llama_cpp.llama_free, weights)
    if not llama_cpp.llama_get_memory(pointer):
        raise ModelError("it is a model for embeddings, which writes no text")
    return context


def _cores() -> int:
    """A second thread on a core slows llama.cpp down."""
    physical: int = psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else physical


def _setting(variable: str, least: int) -> int | None:
    given = os.environ.get(variable, "").strip()
    if given and not (given.isdecimal() and len(given) < 5 and int(given) >= least):
        raise InvalidInputError(f"{variable} must be a whole number from {least} to 9999, not {given!r}")
    return int(given) if given else None
