"""The engine on a transformers model."""

import logging
from collections.abc import Sequence
from typing import Any

import torch

from deliberate_decoding.backends.engine.engine import MODEL_FAILURES, Engine
from deliberate_decoding.backends.engine.model import CPU_PASS_TOKENS, GPU_PASS_TOKENS, Model
from deliberate_decoding.backends.engine.runner import Feed, Logits, Runner
from deliberate_decoding.backends.engine.space import ByteBudget, cache_bytes
from deliberate_decoding.backends.local.cuda_graphs import GraphedRunner
from deliberate_decoding.backends.local.packed import PackedRunner, UnsupportedModelError
from deliberate_decoding.backends.local.tokenizer import TransformersTokenizer
from deliberate_decoding.backends.local.unpacked import EncoderDecoderRunner, UnpackedRunner
from deliberate_decoding.backends.protocol import Progress
from deliberate_decoding.core.errors import InvalidInputError

logger = logging.getLogger(__name__)

SPARE_ROWS = 8


class LocalBackend(Engine):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not (_is_language_model(model) and callable(tokenizer)):
            raise InvalidInputError("pass a transformers model and its tokenizer, or use from_pretrained")
        runner = _runner_for(model)
        config = model.config.get_text_config()
        endings = model.generation_config.eos_token_id
        endings = {tokenizer.eos_token_id, *(endings if isinstance(endings, list) else [endings])}
        super().__init__(
            Model(
                runner,
                TransformersTokenizer(tokenizer),
                ByteBudget(cache_bytes()),
                window=getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length,
                vocabulary_size=config.vocab_size,
                endings=endings - {None},
                pass_tokens=CPU_PASS_TOKENS if model.device.type == "cpu" else GPU_PASS_TOKENS,
                spare_rows=SPARE_ROWS if runner.rewinds else 0,
                causal=not model.config.is_encoder_decoder,
            )
        )

    @torch.inference_mode()
    def step(self) -> Progress:
        return super().step()

    def _forward(self, feeds: Sequence[Feed[Any]]) -> Sequence[Logits]:
        return [rows.float().cpu().numpy() for rows in self.runner.forward(feeds)]


def _is_language_model(model: object) -> bool:
    return isinstance(model, torch.nn.Module) and hasattr(model, "generate")


def _runner_for(model: Any) -> Runner[Any]:
    if model.config.is_encoder_decoder:
        return EncoderDecoderRunner(model)
    on_one_gpu = {weight.device for weight in model.parameters()} == {torch.device("cuda", 0)}
    try:
        return GraphedRunner(model) if on_one_gpu else PackedRunner(model)
    except (UnsupportedModelError, TypeError, AttributeError, *MODEL_FAILURES):  # its trial pass failed
        logger.warning("%s cannot be batched, so requests take turns.", type(model).__name__)
        return UnpackedRunner(model)
