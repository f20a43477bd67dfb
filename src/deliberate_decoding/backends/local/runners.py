"""Picks the fastest runner that gives a model's own logits, and says so when that is a slow one."""

import logging
from typing import Any

import torch

from deliberate_decoding.backends.engine.runner import Feed, Runner
from deliberate_decoding.backends.local.cuda_graphs import GraphedRunner
from deliberate_decoding.backends.local.packed import PackedRunner, UnsupportedModelError, weight_sharing_copy
from deliberate_decoding.backends.local.recurrent import KeyValuesAndStates
from deliberate_decoding.backends.local.unpacked import EncoderDecoderRunner, UnpackedRunner
from deliberate_decoding.core.errors import first_line

logger = logging.getLogger(__name__)

_TRIAL_TOKENS = 8
# As a share of the logits' spread. Rounding at 8 bits gives a few hundredths, and mixed-up sequences about 1.
_MOST_ERROR = 0.2


def runner_for(model: Any) -> Runner[Any]:
    if model.config.is_encoder_decoder:
        return EncoderDecoderRunner(model)
    on_one_gpu = {weight.device for weight in model.parameters()} == {torch.device("cuda", 0)}
    try:
        runner = GraphedRunner(model) if on_one_gpu else PackedRunner(model)
        _hold_against(model, runner)
    except Exception as error:  # a model that is not made for this can fail in any way
        name = type(model).__name__
        logger.warning("%s cannot be batched, so requests take turns: %s", name, first_line(error))
        return UnpackedRunner(model)
    return runner


@torch.inference_mode()
def _hold_against(model: Any, runner: PackedRunner) -> None:
    """Read a sequence in two parts, each beside another sequence, and compare with the model's own pass."""
    size, half = model.config.get_text_config().vocab_size, _TRIAL_TOKENS // 2
    tokens = torch.randint(size // 2, (1, _TRIAL_TOKENS), generator=torch.Generator().manual_seed(0))
    own = (
        weight_sharing_copy(model)(input_ids=tokens.to(model.device), use_cache=False)
        .logits[0, half:]
        .float()
    )
    first, second = tokens.view(2, half).tolist()
    tried, other = runner.new_memory(), runner.new_memory()
    runner.forward([Feed(other, second, 0), Feed(tried, first, 0)])
    ours = runner.forward([Feed(other, first, 1), Feed(tried, second, half)])[1].float()
    if not ((ours - own).std(-1) / own.std(-1)).median() <= _MOST_ERROR:
        raise UnsupportedModelError("its logits in a batch are not its own")
    if isinstance(tried, KeyValuesAndStates) and (states := tried.tensors("recurrent_states")):
        # Mamba's scan starts afresh when it is given several tokens. That errs too little to show above.
        states[0].fill_(torch.nan)
        if runner.forward([Feed(tried, first, 1)])[0].isfinite().all():
            raise UnsupportedModelError("its recurrent layers go on only one token at a time")
