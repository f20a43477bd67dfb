"""Continuous batching: each step is one forward pass over whatever every request needs next."""

import logging
import re
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from deliberate_decoding.backends.local.chat_format import ChatFormat, SourceFormat
from deliberate_decoding.backends.local.cuda_graphs import GraphedRunner
from deliberate_decoding.backends.local.jobs import Choosing, Job, Writing
from deliberate_decoding.backends.local.masking import Mask, MaskedWriting, mask_tokenizer
from deliberate_decoding.backends.local.packed import PackedRunner, UnsupportedModelError
from deliberate_decoding.backends.local.prefix_cache import PrefixCache, shared_length
from deliberate_decoding.backends.local.runner import Feed, Runner
from deliberate_decoding.backends.local.unpacked import EncoderDecoderRunner, UnpackedRunner
from deliberate_decoding.backends.protocol import Progress
from deliberate_decoding.core.errors import (
    DeliberateError,
    InvalidInputError,
    ModelError,
    PromptTooLongError,
    first_line,
)
from deliberate_decoding.core.requests import Abilities, Choose, ModelRequest, Reply
from deliberate_decoding.core.results import Usage

logger = logging.getLogger(__name__)

# Prompt tokens in one pass. On a CPU, more would push the activations out of its caches.
CPU_PASS_TOKENS = 192
GPU_PASS_TOKENS = 2048
# Guesses ride free only while a pass is bound by reading the weights.
MAX_GUESSING_JOBS = 2
# A prompt waits for another to be read when they share this many unread tokens.
WORTH_SHARING = 16
# No further request starts while the running ones hold this much.
BUSY_BYTES = 2 << 30
_MODEL_FAILURES = (RuntimeError, MemoryError, IndexError, ValueError)


class LocalBackend:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not (_is_language_model(model) and callable(tokenizer)):
            raise InvalidInputError("pass a transformers model and its tokenizer, or use from_pretrained")
        causal = not model.config.is_encoder_decoder
        self.runner = _runner_for(model)
        self.cache = PrefixCache(self.runner)
        self.guesses = self.runner.rewinds
        self.tokenizer = tokenizer
        self._format = ChatFormat(tokenizer) if causal else SourceFormat(tokenizer)
        config = model.config.get_text_config()
        self._window: int = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length
        thinks = causal and self._format.end_of_thought is not None
        self.abilities = Abilities(
            continues=causal, scores=True, masks=True, plans=causal, thinks=thinks, window=self._window
        )
        self._logits: int = config.vocab_size
        endings = model.generation_config.eos_token_id
        self._endings = {tokenizer.eos_token_id, *(endings if isinstance(endings, list) else [endings])}
        self._pass_tokens = CPU_PASS_TOKENS if model.device.type == "cpu" else GPU_PASS_TOKENS
        self._jobs: dict[int, Job] = {}

    def start(self, key: int, request: ModelRequest) -> None:
        thought = None if isinstance(request, Choose) else request.thought
        context = self._format.encode(request.messages, request.prefix, thought)
        if len(context) >= self._window:
            raise PromptTooLongError(
                f"the prompt is too long: it has {len(context)} tokens, "
                f"and the model's window holds {self._window} with the answer"
            )
        if isinstance(request, Choose):
            firsts = {option: self._first_token(request, option, context) for option in request.options}
            self._jobs[key] = Choosing(context, firsts)
        else:
            # An encoder's window does not limit its decoder.
            room = self._window - len(context) if self.abilities.continues else request.max_tokens
            limit = min(request.max_tokens, room)
            thinking = thought is not None and thought.open
            endings: set[Any] = self._endings | {self._format.end_of_thought if thinking else None}
            settings = (context, limit, request.sampling, self.tokenizer, endings)
            if request.constraint is None:
                self._jobs[key] = Writing(*settings)
            else:
                last_word = re.split(r"\s", request.prefix)[-1]
                mask = Mask(request.constraint, self._mask_tokenizer, last_word)
                self._jobs[key] = MaskedWriting(mask, *settings)
        self._jobs[key].mostly_cached = 2 * self.cache.held(context) > len(context)

    @cached_property
    def _mask_tokenizer(self) -> Any:
        return mask_tokenizer(self.tokenizer, self._logits, self._endings - {None})

    def _first_token(self, request: Choose, option: str, context: list[int]) -> int:
        """The option's first token as it is spelled in place, which is not always as it is alone."""
        extended = self._format.encode(request.messages, request.prefix + option)
        if shared_length(context, extended) == len(context) < len(extended):
            return extended[len(context)]
        # It merged with the context's last token, which the model has already read.
        return int(self.tokenizer.encode(option, add_special_tokens=False)[0])

    def cancel(self, key: int) -> None:
        job = self._jobs.pop(key, None)
        if job and job.memory:
            self.cache.give_back(job.memory)

    @torch.inference_mode()
    def step(self) -> Progress:
        feeds = self._gather()
        try:
            logits = self.runner.forward(list(feeds.values())) if feeds else []
        except _MODEL_FAILURES as error:
            for key in feeds:
                del self._jobs[key]
            self.cache.clear()
            return [(key, _failure(error)) for key in feeds]
        progress: Progress = []
        for (key, feed), rows in zip(feeds.items(), logits, strict=True):
            job = self._jobs[key]
            try:
                progress += [(key, reply) for reply in _absorb(job, feed, rows)]
            except _MODEL_FAILURES as error:  # such as odds that are not numbers
                progress.append((key, _failure(error)))
                job.done = True
            if job.done:
                self.cancel(key)
        return progress

    def _gather(self) -> dict[int, Feed[Any]]:
        """One token for each job that is writing, and as much of the waiting prompts as a pass holds."""
        feeds: dict[int, Feed[Any]] = {}
        room = self._pass_tokens
        guessing = self.guesses and len(self._jobs) <= MAX_GUESSING_JOBS
        # Behind a queue of new prompts, a follow-up would find its prefix pushed out of the cache.
        for key, job in sorted(self._jobs.items(), key=lambda entry: not entry[1].mostly_cached):
            if job.memory is None:
                busy = [other.memory for other in self._jobs.values() if other.memory]
                full = room <= 0 or sum(memory.nbytes for memory in busy) > BUSY_BYTES
                if full or self._waits_for_shared_prefix(job):
                    continue
                job.memory = self.cache.take(job.context, busy)
                job.unreported = Usage(len(job.context), cached_tokens=len(job.memory.tokens))
            unread = job.unread
            if len(unread) <= max(room, 1):
                guess = job.guess() if guessing else []
                feeds[key] = Feed(job.memory, unread + guess, 1 + len(guess))
            elif room > 0:
                feeds[key] = Feed(job.memory, unread[:room], 0)
            room -= len(unread) - 1
        return feeds

    def _waits_for_shared_prefix(self, job: Job) -> bool:
        return self.runner.rewinds and any(
            shared_length(other.context, job.context) - len(other.memory.tokens) >= WORTH_SHARING
            for other in self._jobs.values()
            if other.memory and len(other.unread) >= WORTH_SHARING
        )


def _is_language_model(model: object) -> bool:
    return isinstance(model, torch.nn.Module) and hasattr(model, "generate")


def _failure(error: Exception) -> DeliberateError:
    return (
        error if isinstance(error, DeliberateError) else ModelError(f"the model failed: {first_line(error)}")
    )


def _absorb(job: Job, feed: Feed[Any], rows: Tensor) -> list[Reply]:
    """A reply for each token, so that no caller can tell whether it was guessed."""
    if not feed.keep:
        return [beat] if (beat := job.heartbeat()) else []
    replies = [job.accept(rows[0])]
    for guessed, row in zip(feed.tokens[len(feed.tokens) - feed.keep + 1 :], rows[1:], strict=True):
        if job.done or job.context[-1] != guessed:
            break
        replies.append(job.accept(row))
    feed.memory.truncate(len(feed.memory.tokens) - feed.keep + len(replies))
    return replies


def _runner_for(model: Any) -> Runner[Any]:
    if model.config.is_encoder_decoder:
        return EncoderDecoderRunner(model)
    on_one_gpu = {weight.device for weight in model.parameters()} == {torch.device("cuda", 0)}
    try:
        return GraphedRunner(model) if on_one_gpu else PackedRunner(model)
    except (UnsupportedModelError, TypeError, AttributeError, *_MODEL_FAILURES):  # its trial pass failed
        logger.warning("%s cannot be batched, so requests take turns.", type(model).__name__)
        return UnpackedRunner(model)
