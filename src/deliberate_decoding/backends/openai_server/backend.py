"""Any OpenAI-compatible server. Each request runs on a thread of its own, so they overlap."""

import json
import math
import os
import queue
import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import openai

from deliberate_decoding.backends.openai_server.replies import events_of, read_odds, read_stream
from deliberate_decoding.backends.protocol import Progress
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import (
    DeliberateError,
    InvalidInputError,
    PromptTooLongError,
    ServerError,
    first_line,
)
from deliberate_decoding.core.messages import Message, alternating, as_dicts
from deliberate_decoding.core.requests import Abilities, Choose, Chunk, Generate, ModelRequest, Reply

# A step returns this often with nothing new, so that deadlines and cancelling need not wait for the server.
_HEARTBEAT_SECONDS = 0.1
_CHOICE_TOKENS = 16
_FAULTY_SCHEMA = re.compile(
    r"invalid (?:json.)?schema|schema (?:error|conversion|contains)|features not supp"
)
_TOO_LONG = ("context length", "context_length", "context size", "context window")
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


@dataclass(frozen=True)
class _Dialect:
    """Fields beyond OpenAI's. `continuing` is None where a turn cannot be continued."""

    always: dict[str, Any]
    continuing: dict[str, Any] | None
    constraining: Callable[[Constraint], dict[str, Any]] = lambda constraint: {}  # for all but a schema


def _gbnf(constraint: Constraint) -> dict[str, Any]:
    choices = " | ".join(json.dumps(choice, ensure_ascii=False) for choice in constraint.choices)
    return {"grammar": f"root ::= {choices}"} if choices else {}


def _structured_outputs(constraint: Constraint) -> dict[str, Any]:
    return {"structured_outputs": {"regex": constraint.patterns[0]}} if len(constraint.patterns) == 1 else {}


_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
# By the `owned_by` of /v1/models. An unknown server is sent only what OpenAI takes.
_DIALECTS = {
    "llamacpp": _Dialect(_NO_THINKING, {}, _gbnf),
    "vllm": _Dialect(_NO_THINKING, _CONTINUE, _structured_outputs),
}
_PLAIN_DIALECT = _Dialect({}, None)


class ServerBackend:
    def __init__(
        self, base_url: str, model_name: str | None, api_key: str | None, timeout: float, max_retries: int
    ) -> None:
        if not _is_web_address(base_url):
            raise InvalidInputError(
                f"the server's address must be an http:// or https:// URL, not {base_url!r}"
            )
        if not 0 < timeout < math.inf or max_retries < 0:
            raise InvalidInputError("timeout must be above 0 seconds, and max_retries 0 or more")
        key = (api_key or os.environ.get("OPENAI_API_KEY") or "").strip() or "none"
        if not (key.isascii() and key.isprintable()):  # the HTTP client's own error would quote it
            raise InvalidInputError("the API key holds a character that cannot be sent")
        self.client = openai.OpenAI(base_url=base_url, api_key=key, timeout=timeout, max_retries=max_retries)
        self._where = urlsplit(base_url).netloc.rpartition("@")[2]
        self._model_name = model_name
        self._refused: set[str] = set()
        self._open: dict[int, ModelRequest] = {}
        self._replies: queue.SimpleQueue[tuple[int, Reply | DeliberateError]] = queue.SimpleQueue()

    @cached_property
    def _models(self) -> list[Any]:
        try:
            return [model for model in self.client.models.list().data or () if hasattr(model, "id")]
        except (openai.APIConnectionError, openai.AuthenticationError) as error:
            raise self._explain(error) from error
        except (openai.APIError, ValueError, AttributeError) as error:
            status = getattr(error, "status_code", None)
            if status == 503 or (
                status and not self._model_name
            ):  # 503: still loading, so ask again next time
                raise self._explain(error) from error
            return []  # not every server lists its models

    @cached_property
    def model_name(self) -> str:
        if self._model_name is None and len(self._models) != 1:
            raise InvalidInputError(f"name a model: the server at {self._where} lists {len(self._models)}")
        return self._model_name or str(self._models[0].id)

    @cached_property
    def _dialect(self) -> _Dialect:
        name = self.model_name
        listed = [model for model in self._models if model.id == name] or self._models[:1]
        return _DIALECTS.get(str(listed[0].owned_by), _PLAIN_DIALECT) if listed else _PLAIN_DIALECT

    @cached_property
    def abilities(self) -> Abilities:
        """A server that could continue a turn may be set up to refuse it, so it is tried once."""
        if self._dialect.continuing is None:
            return Abilities()
        try:
            self._send(Generate((Message("user", "Count."),), 1, "One")).close()
        except openai.APIError as error:
            if getattr(error, "status_code", None) in (400, 422, 500):
                return Abilities()
            raise self._explain(error) from error
        return Abilities(continues=True)

    def start(self, key: int, request: ModelRequest) -> None:
        self._open[key] = request
        threading.Thread(target=self._serve, args=(key, request), daemon=True).start()

    def cancel(self, key: int) -> None:
        self._open.pop(key, None)

    def step(self) -> Progress:
        progress: Progress = []
        with suppress(queue.Empty):
            progress.append(self._replies.get(timeout=_HEARTBEAT_SECONDS))
        progress += [self._replies.get() for _ in range(self._replies.qsize())]
        writing = {key for key, request in self._open.items() if isinstance(request, Generate)}
        return progress + [(key, Chunk()) for key in writing - {key for key, _ in progress}]

    def relay(self, body: dict[str, Any]) -> Generator[bytes, None, None]:
        """Pass a client's own request on, and its reply back, untouched but for the model's name."""
        create = self.client.chat.completions.with_streaming_response.create
        try:
            with create(
                model=self.model_name, messages=[], extra_body=body | {"model": self.model_name}
            ) as reply:
                yield from reply.iter_bytes()
        except Exception as error:  # the HTTP client's own errors share no base class with openai's
            raise self._explain(error) from error

    def _serve(self, key: int, request: ModelRequest) -> None:
        try:
            with closing(self._send(request)) as response:
                for reply in _read(events_of(response), request):
                    if key not in self._open:
                        return
                    self._replies.put((key, reply))
        except Exception as error:  # nothing may die with the thread, or its deliberation would hang
            self._replies.put((key, self._explain(error)))

    def _send(self, request: ModelRequest) -> Any:
        """Servers differ in what they take. What one refuses by name is left out from then on."""
        while True:
            refused = set(self._refused)
            try:
                return self.client.chat.completions.create(**self._body(request, refused))
            except openai.APIStatusError as error:
                if error.status_code not in (400, 403, 422, 500) or not (more := _refusals(error) - refused):
                    raise
                self._refused |= more

    def _body(self, request: ModelRequest, refused: set[str]) -> dict[str, Any]:
        messages = alternating(request.messages) if "roles" in refused else request.messages
        extra = self._dialect.always
        if request.prefix:
            messages = (*messages, Message("assistant", request.prefix))
            extra = extra | (self._dialect.continuing or {})
        body: dict[str, Any] = {"stream": True, "stream_options": {"include_usage": True}}
        if isinstance(request, Choose):
            limit = _CHOICE_TOKENS
            body |= {"temperature": 0, "logprobs": True, "top_logprobs": 20}
        else:
            limit, sampling = request.max_tokens, request.sampling
            body |= {"temperature": sampling.temperature, "seed": sampling.seed}
            body |= {"top_p": sampling.top_p if sampling.top_p < 1 else None}
            body |= {"logprobs": request.logprobs or None}
            if request.constraint and request.constraint.schema:
                schema = {"name": "answer", "schema": json.loads(request.constraint.schema)}
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
            elif request.constraint and request.constraint.whole:
                extra = extra | self._dialect.constraining(request.constraint)
        body["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = limit
        kept = {name: value for name, value in body.items() if value is not None and name not in refused}
        return {"model": self.model_name, "messages": as_dicts(messages), "extra_body": extra, **kept}

    def _explain(self, error: Exception) -> DeliberateError:
        server = f"the server at {self._where}"
        if isinstance(error, DeliberateError):
            return error
        if isinstance(error, openai.APITimeoutError) or "Timeout" in type(error).__name__:
            return ServerError(f"{server} did not answer in {self.client.timeout} seconds")
        if isinstance(error, openai.APIConnectionError):
            return ServerError(f"cannot reach {server}: {first_line(error.__cause__ or error)}")
        if not isinstance(error, openai.APIError):
            return ServerError(f"{server} sent a reply that cannot be read: {first_line(error)}")
        if not isinstance(error, openai.APIStatusError):
            return ServerError(f"{server} failed during its reply: {first_line(error)}")
        status = error.status_code
        if status == 401:  # its own words may quote the key
            return ServerError(f"{server} refused the API key; set OPENAI_API_KEY", status)
        body = error.body if isinstance(error.body, dict) else {}
        said = " ".join(str(body.get("message") or error.body or error.message).split())[:300]
        if status in (400, 413) and any(sign in str(error).lower() for sign in _TOO_LONG):
            return PromptTooLongError(f"the prompt is too long for {server}: {said}")
        return ServerError(f"{server} answered {status}: {said}", status)


def _read(events: Iterable[Any], request: ModelRequest) -> Iterator[Reply]:
    if isinstance(request, Choose):
        yield read_odds(events, request)
    else:
        yield from read_stream(events, request)


def _refusals(error: openai.APIStatusError) -> set[str]:
    said = str(error).lower()
    signs = {
        "max_tokens": "max_completion_tokens" in said and "support" in said,
        "temperature": "temperature" in said and "support" in said,
        "top_p": "top_p" in said and "support" in said,
        "seed": "seed" in said and "support" in said,
        "stream_options": "stream_options" in said,
        # A fault in one caller's schema says nothing of what the server takes from others.
        "response_format": ("response_format" in said or "json_schema" in said)
        and not _FAULTY_SCHEMA.search(said),
        "logprobs": "logprobs" in said,
        "top_logprobs": "logprobs" in said,
        "roles": "alternate" in said or "system role" in said or "roles are supported" in said,
    }
    return {name for name, seen in signs.items() if seen}


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
