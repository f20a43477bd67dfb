"""The public class and functions."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self, TypedDict, Unpack

from cachetools import LRUCache

from deliberate_decoding.backends.gguf.files import is_gguf
from deliberate_decoding.backends.gguf.loading import load_gguf
from deliberate_decoding.backends.local.extra import check_installed
from deliberate_decoding.backends.protocol import Backend
from deliberate_decoding.characters.casting import cast
from deliberate_decoding.characters.character import Character
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError
from deliberate_decoding.core.events import Event
from deliberate_decoding.core.messages import Messages, Prompt, is_text, read_prompt, with_system
from deliberate_decoding.core.outline import Outline
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.core.results import RequirementResult, Result
from deliberate_decoding.deliberation import answering
from deliberate_decoding.deliberation.review import rest_of_plan
from deliberate_decoding.options import Effort, Options, RuleReading, check_count
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.pump import Pump
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.scheduler import Scheduler, Ticket
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.posting import guards_for

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_BATCH_SIZE = 16
# A system prompt or an earlier turn is read for its rules only once.
_REPLIES_REMEMBERED = 32_768


class DecoderOptions(TypedDict, total=False):
    num_rounds: int
    max_plan_tokens: int
    step_max_tokens: int
    batch_size: int


class RunOptions(TypedDict, total=False):
    effort: Effort
    max_tokens: int | None
    num_rounds: int
    system: str | None
    material: str | None
    context: str | None
    temperature: float | None
    top_p: float | None
    top_k: int | None
    min_p: float | None
    frequency_penalty: float | None
    presence_penalty: float | None
    repetition_penalty: float | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    chat_template_kwargs: Mapping[str, Any] | None
    stop: str | Sequence[str] | None
    deadline: float | None
    plain: bool
    read_rules: RuleReading
    requirements: Requirement | Sequence[Requirement] | None
    character: Character | None
    plan: Outline | str | Sequence[str] | None
    plan_only: bool
    written: Sequence[str]


class DeliberateDecoder:
    """Plans an answer, writes it and reviews it as it goes. Threads and tasks may share one."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        num_rounds: int = Options.num_rounds,
        max_plan_tokens: int = Options.max_plan_tokens,
        step_max_tokens: int = Options.step_max_tokens,
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> None:
        """Use a transformers model and its tokenizer as they are. Neither is altered."""
        check_installed("torch", "transformers")
        from deliberate_decoding.backends.local.engine import LocalBackend

        self._configure(num_rounds, max_plan_tokens, step_max_tokens, batch_size)
        self._attach(LocalBackend(model, tokenizer), batch_size)

    def _configure(
        self,
        num_rounds: int = Options.num_rounds,
        max_plan_tokens: int = Options.max_plan_tokens,
        step_max_tokens: int = Options.step_max_tokens,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> None:
        self.num_rounds = num_rounds
        self.max_plan_tokens = max_plan_tokens
        self.step_max_tokens = step_max_tokens
        self._known: LRUCache[bytes, Any] = LRUCache(_REPLIES_REMEMBERED)
        check_count("batch_size", batch_size)
        self._options({})

    def _attach(self, backend: Backend, batch_size: int) -> None:
        self.scheduler = Scheduler(backend, batch_size)
        self.pump = Pump(self.scheduler)

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: str | os.PathLike[str] | None = None,
        *,
        precision: str = "auto",
        **options: Unpack[DecoderOptions],
    ) -> Self:
        """Load a model from the Hugging Face Hub, a folder or a GGUF file, on the fastest sound path."""
        cls.__new__(cls)._configure(**options)  # a wrong option should not wait for the model
        name = os.fspath(name_or_path or default_model())
        if is_gguf(name):
            return cls.from_backend(load_gguf(name, precision), **options)
        check_installed("torch", "transformers", "accelerate")
        from deliberate_decoding.backends.local.loading import load

        bulk = options.get("batch_size", DEFAULT_BATCH_SIZE) > DEFAULT_BATCH_SIZE
        return cls(*load(name, precision, bulk=bulk), **options)

    @classmethod
    def from_server(
        cls,
        base_url: str,
        model_name: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float = 120,
        max_retries: int = 2,
        extra_body: Mapping[str, Any] | None = None,
        extra_headers: Mapping[str, str] | None = None,
        **options: Unpack[DecoderOptions],
    ) -> Self:
        """Use an OpenAI-compatible server. Without a name, its only model is used.

        Without `api_key`, OpenAI gets `$OPENAI_API_KEY`, and any other server gets no key.
        """
        from deliberate_decoding.backends.openai_server import ServerBackend

        backend = ServerBackend(
            base_url, model_name, api_key, timeout, max_retries, extra_body, extra_headers
        )
        return cls.from_backend(backend, **options)

    @classmethod
    def from_backend(cls, backend: Backend, **options: Unpack[DecoderOptions]) -> Self:
        """Not public: the Backend protocol may change."""
        decoder = cls.__new__(cls)
        decoder._configure(**options)
        decoder._attach(backend, options.get("batch_size", DEFAULT_BATCH_SIZE))
        return decoder

    def decode(self, prompt: Prompt, **options: Unpack[RunOptions]) -> str:
        return self.run(prompt, **options).answer

    def run(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Result:
        """Answer a string or a list of chat messages."""
        return self.scheduler.finish(self.submit(prompt, **options))

    def stream(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Generator[Event, None, None]:
        """The events of an answer as they happen. Closing the iterator cancels the work."""
        work = self.answerer(**options)(prompt)

        def events() -> Generator[Event, None, None]:
            yield from self.scheduler.follow(self.scheduler.submit(work))

        return events()

    def stream_part(
        self, part: Messages, whole: Messages, **options: Unpack[RunOptions]
    ) -> Generator[Event, None, None]:
        """Not public: `stream` for the part of a chat that the model sees. Lore goes by all of the chat."""
        work = self._answer(read_prompt(part), self.settings(whole, **options))
        yield from self.scheduler.follow(self.scheduler.submit(work))

    async def arun(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Result:
        """`run` for asyncio. Calls that wait together share batches, and cancelling one ends its work."""
        return await self.pump.finish(self._on_this_loop(prompt, options))

    def astream(self, prompt: Prompt, **options: Unpack[RunOptions]) -> AsyncGenerator[Event, None]:
        """`stream` for asyncio. Closing the iterator, or cancelling its task, ends the work."""
        return self.pump.follow(self._on_this_loop(prompt, options))

    def run_many(self, prompts: Iterable[Prompt], **options: Unpack[RunOptions]) -> list[Result]:
        """Answer prompts in shared batches. One that fails gives a result with `error`, in its place."""
        if isinstance(prompts, str) or not isinstance(prompts, Iterable):
            raise InvalidInputError("run_many takes a list of prompts; for one prompt, use run")
        answer = self.answerer(**options)
        return list(self.scheduler.finish_in_order(_or_error(answer, prompt) for prompt in prompts))

    def answerer(self, **options: Unpack[RunOptions]) -> Callable[[Prompt], Work[Result]]:
        """Not public: checks the options once, and then makes work for `scheduler` of any prompt."""
        settings_for = self._settings_for(options)

        def answer(prompt: Prompt) -> Work[Result]:
            messages = read_prompt(prompt)
            return self._answer(messages, settings_for(messages))

        return answer

    def preview_rules(self, prompt: Prompt, **options: Unpack[RunOptions]) -> list[RequirementResult]:
        """The rules that `run` would hold an answer to, with no answer written. Each `met` is None."""
        return self._finish(self.previewing(prompt, **options))

    def previewing(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Work[list[RequirementResult]]:
        """Not public: `preview_rules` as work for `scheduler`."""
        messages = read_prompt(prompt)
        settings = self.settings(messages, **options)
        return answering.preview(self.questions(), with_system(messages, settings.system), settings)

    def preview_plan(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Outline:
        """A plan to read and edit, with no answer written. Pass it to `run` as `plan`."""
        result = self.run(prompt, **options | RunOptions(plan_only=True))
        return Outline(result.plan, result.plan_notes)

    def settings(self, messages: Messages, **options: Unpack[RunOptions]) -> Options:
        """Not public: the options of one answer, with its character cast."""
        return self._settings_for(options)(messages)

    def guards(self, messages: Messages, settings: Options) -> Work[list[Guard]]:
        """Not public: what holds an answer to the operator's rules."""
        return guards_for(self.questions(), with_system(messages, settings.system), settings)

    def questions(self, deadline: float | None = None) -> Questions:
        """Not public: asks the model, which is never asked the same thing twice."""
        return Questions(self.scheduler.backend.abilities, Clock(deadline), self._known)

    def submit(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Ticket[Result]:
        """Not public: queue an answer, to be followed or cancelled through `scheduler`."""
        return self.scheduler.submit(self.answerer(**options)(prompt))

    def generate_basic(self, prompt: Prompt, max_new_tokens: int = 200) -> str:
        """Plain decoding, for comparison."""
        check_count("max_new_tokens", max_new_tokens)
        return self.decode(prompt, max_tokens=max_new_tokens, plain=True)

    def generate_plan(self, prompt: Prompt) -> list[str]:
        """The steps of `preview_plan`, or none if the model gave no usable plan."""
        return self.preview_plan(prompt).steps

    def generate_with_plan(self, prompt: Prompt, plan_steps: Sequence[str]) -> str:
        """Write every step of the given plan, without reviews. With no steps, answer plainly."""
        steps = _checked_plan(plan_steps)
        return self.decode(prompt, num_rounds=1, plan=steps or None, plain=not steps)

    def refined_step_plan(self, context_so_far: str, current_plan: Sequence[str], step_idx: int) -> list[str]:
        """Review the plan after `step_idx` finished steps, which never change."""
        plan = _checked_plan(current_plan)
        if not is_text(context_so_far):
            raise InvalidInputError("context_so_far must be text")
        if not isinstance(step_idx, int) or not 0 <= step_idx <= len(plan):
            raise InvalidInputError(f"step_idx must be from 0 to {len(plan)}, not {step_idx!r}")
        if step_idx == len(plan):
            return plan
        ask, done = self.questions(), plan[:step_idx]
        return done + self._finish(
            rest_of_plan(ask, context_so_far, done, plan[step_idx:], self.max_plan_tokens)
        )

    def generate_deliberate(self, prompt: Prompt) -> str:
        return self.decode(prompt)

    def _on_this_loop(self, prompt: Prompt, options: RunOptions) -> Work[Result]:
        """An async check may use a client that is bound to the caller's event loop."""
        messages = read_prompt(prompt)
        settings = self._settings_for(options)(messages)
        with suppress(RuntimeError):  # a stream may be made before its loop runs
            settings = replace(settings, event_loop=asyncio.get_running_loop())
        return self._answer(messages, settings)

    def _settings_for(self, options: RunOptions) -> Callable[[Messages], Options]:
        character = options.pop("character", None)
        if not isinstance(character, Character | None):
            raise InvalidInputError("character must be a Character; open a card with Character.load")
        settings = self._options(options)
        return lambda messages: cast(character, messages, settings) if character else settings

    def _options(self, given: Mapping[str, Any]) -> Options:
        if unknown := sorted(given.keys() - RunOptions.__annotations__.keys()):
            raise TypeError(f"unknown option: {', '.join(unknown)}")
        own = Options(
            num_rounds=self.num_rounds,
            max_plan_tokens=self.max_plan_tokens,
            step_max_tokens=self.step_max_tokens,
        )
        return replace(own, **given)

    def _answer(self, messages: Messages, options: Options) -> Work[Result]:
        messages = with_system(messages, options.system)
        work = answering.plan_only if options.plan_only else answering.answer
        return work(self.questions(), messages, options)

    def _finish(self, work: Work[T]) -> T:
        return self.scheduler.finish(self.scheduler.submit(work))


def _or_error(answer: Callable[[Prompt], Work[Result]], prompt: Prompt) -> Work[Result]:
    try:
        return (yield from answer(prompt))
    except DeliberateError as error:
        return Result(finish_reason="error", error=str(error))


def _checked_plan(steps: Sequence[str]) -> list[str]:
    """A text is refused, since it would be read as a plan of its lines."""
    return Outline.of([""] if isinstance(steps, str) else steps).steps


def default_model() -> str:
    return os.environ.get("DELIBERATE_MODEL") or DEFAULT_MODEL


@lru_cache(maxsize=1)
def _shared_decoder(name: str) -> DeliberateDecoder:
    return DeliberateDecoder.from_pretrained(name)


def _decoder_for(prompt: Prompt) -> DeliberateDecoder:
    read_prompt(prompt)  # a bad prompt should not wait for the model
    return _shared_decoder(default_model())


def generate_basic(prompt: Prompt, max_new_tokens: int = 200) -> str:
    """`DeliberateDecoder.generate_basic` on the default model, which is loaded once."""
    return _decoder_for(prompt).generate_basic(prompt, max_new_tokens)


def generate_plan(prompt: Prompt) -> list[str]:
    """`DeliberateDecoder.generate_plan` on the default model."""
    return _decoder_for(prompt).generate_plan(prompt)


def generate_with_plan(prompt: Prompt, plan_steps: Sequence[str]) -> str:
    """`DeliberateDecoder.generate_with_plan` on the default model."""
    return _decoder_for(prompt).generate_with_plan(prompt, plan_steps)


def refined_step_plan(context_so_far: str, current_plan: Sequence[str], step_idx: int) -> list[str]:
    """`DeliberateDecoder.refined_step_plan` on the default model."""
    return _shared_decoder(default_model()).refined_step_plan(context_so_far, current_plan, step_idx)


def generate_deliberate(prompt: Prompt) -> str:
    """`DeliberateDecoder.generate_deliberate` on the default model."""
    return _decoder_for(prompt).generate_deliberate(prompt)
