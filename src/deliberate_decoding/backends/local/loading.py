"""Loads a model by name or path, at the precision that suits the machine."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError
from safetensors import safe_open
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
)

from deliberate_decoding.backends.local.kernels import int8_kernel
from deliberate_decoding.backends.local.quantise import quantise
from deliberate_decoding.backends.local.weight_store import WeightStore
from deliberate_decoding.core.errors import InvalidInputError, ModelError, first_line
from deliberate_decoding.core.precision import PRECISIONS

logger = logging.getLogger(__name__)


class _CannotQuantiseError(Exception):
    pass


def load(name: str, precision: str = "auto") -> tuple[Any, Any]:
    """The model and its tokenizer."""
    if precision not in PRECISIONS:
        raise InvalidInputError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    if name.startswith((".", "~")) or Path(name).is_absolute():
        name = str(Path(name).expanduser())
        if not Path(name).is_dir():
            raise ModelError(f"cannot load the model {name!r}: there is no such folder")
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:  # made up from the config alone
            raise FileNotFoundError("it has no tokenizer files")
        if not _is_on_disk(name):
            logger.info("Downloading %s", name)
        return _load_model(name, config, precision), tokenizer
    except Exception as error:  # the Hub's client, transformers and torch share no base class
        raise ModelError(f"cannot load the model {name!r}: {first_line(error)}") from error


def _is_on_disk(name: str) -> bool:
    config = try_to_load_from_cache(name, "config.json") if not Path(name).is_dir() else None
    return not isinstance(config, str) or any(
        path.suffix in (".safetensors", ".bin") for path in Path(config).parent.iterdir()
    )


def _load_model(name: str, config: Any, precision: str) -> Any:
    if precision == "auto":
        precision = default_precision(config)
    if precision in ("int8", "int4"):
        try:
            return _load_quantised(name, config, four_bit=precision == "int4")
        except _CannotQuantiseError as reason:
            logger.warning("Running %s at its stored precision, not %s: %s.", name, precision, reason)
            precision = "auto"
    family: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    device_map = "auto" if torch.accelerator.is_available() else None
    return family.from_pretrained(name, dtype=precision, device_map=device_map)


def default_precision(config: Any) -> str:
    on_gpu = torch.accelerator.is_available()
    if config.is_encoder_decoder:
        return "float32"  # they are small, and T5 overflows in float16
    if not on_gpu:
        return "int8"
    native_bfloat16 = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bfloat16" if native_bfloat16 else "float16"


def _load_quantised(name: str, config: Any, four_bit: bool) -> Any:
    kernel = int8_kernel()
    if kernel is None:
        raise _CannotQuantiseError("this build of torch has no 8-bit kernel for this CPU")
    if config.is_encoder_decoder or getattr(config, "quantization_config", None):
        raise _CannotQuantiseError("only unquantised causal models are supported")
    with init_empty_weights(include_buffers=False):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    if not model.is_backend_compatible():
        raise _CannotQuantiseError("its architecture is not supported")
    model.tie_weights()
    files = _weight_files(name)
    # Tied weights are one parameter under several names, of which a checkpoint holds any one.
    keys = {id(weight): key for key, weight in model.named_parameters(remove_duplicate=False) if key in files}
    weights = list(model.parameters())
    if any(id(weight) not in keys for weight in weights):
        raise _CannotQuantiseError("its weights are not safetensors named as its layers are")

    def read(weight: torch.Tensor) -> torch.Tensor:
        # Opened anew each time, so that the pages of a weight that is done leave memory.
        with safe_open(files[keys[id(weight)]], "pt") as file:
            stored: torch.Tensor = file.get_tensor(keys[id(weight)])
        return stored

    quantise(model, read, kernel, four_bit, WeightStore.for_checkpoint(files.values()))
    with suppress(OSError):  # the file is optional
        model.generation_config = GenerationConfig.from_pretrained(name)
    return model.eval()


def _weight_files(name: str) -> dict[str, Path]:
    """The file that holds each weight."""
    files: dict[str, Path] = {}
    for path in Path(name).glob("model*.safetensors") if Path(name).is_dir() else _download_weights(name):
        with safe_open(path, "pt") as file:
            files |= dict.fromkeys(file.keys(), path)
    return files


def _download_weights(name: str) -> list[Path]:
    """Each file is asked for by name, since a mirror of the Hub may serve files that it cannot list."""
    with suppress(EntryNotFoundError):
        return [Path(hf_hub_download(name, "model.safetensors"))]
    try:
        index = json.loads(Path(hf_hub_download(name, "model.safetensors.index.json")).read_bytes())
    except EntryNotFoundError:
        return []
    return [Path(hf_hub_download(name, shard)) for shard in sorted(set(index["weight_map"].values()))]
