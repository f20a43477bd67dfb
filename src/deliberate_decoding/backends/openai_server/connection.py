"""HTTP to one server. Every failure leaves here as one of our errors, with no secret in it."""

import json
import math
import os
import re
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import openai

from deliberate_decoding.core.errors import (
    DeliberateError,
    InvalidInputError,
    PromptTooLongError,
    ServerError,
    first_line,
)

Body = dict[str, Any]

_TOO_LONG = re.compile(r"(?i)context[ _](?:length|size|window)")
_CROWDED = (
    "Context size has been exceeded"  # llama.cpp's words to every slot, when the cache they share is full
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LONGEST_QUOTE = 300
_SHORTEST_SECRET = 6  # a shorter value, such as a version, would be blotted out of unrelated words


class SilenceError(ServerError):
    """Nothing came within the timeout."""


class CrowdedError(ServerError):
    """The requests under way did not fit the server's cache together, though each may fit alone."""


class Connection:
    def __init__(
        self, base_url: str, api_key: str | None, timeout: float, max_retries: int, headers: Mapping[str, str]
    ) -> None:
        if not _is_web_address(base_url):
            shown = re.sub(r"(?s)^(\w+://)?.*@", r"\1***@", base_url)
            raise InvalidInputError(f"the server's address must be an http:// or https:// URL, not {shown!r}")
        if not 0 < timeout < math.inf or max_retries < 0:
            raise InvalidInputError("timeout must be above 0 seconds, and max_retries 0 or more")
        key = (api_key or os.environ.get("OPENAI_API_KEY") or "").strip()
        if not _can_be_sent(key):  # the HTTP client's own error would quote it
            raise InvalidInputError("the API key holds a character that cannot be sent")
        headers = _checked_headers(headers)
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=key or "none",
            timeout=timeout,
            max_retries=max_retries,
            default_headers=headers,
        )
        self.name = f"the server at {urlsplit(base_url).netloc.rpartition('@')[2]}"
        # Where a server's own routes are, beside OpenAI's.
        self.root = str(self._client.base_url).rstrip("/").removesuffix("/v1")
        # A server may quote a token without its "Bearer".
        words = " ".join([key, unquote(urlsplit(base_url).password or ""), *headers.values()]).split()
        secrets = [word for word in words if len(word) >= _SHORTEST_SECRET]
        self._secrets = sorted(secrets, key=len, reverse=True)  # one may be a part of another
        self._timeout, self._last_heard = timeout, -math.inf

    @property
    def is_busy(self) -> bool:
        """Whether the server is writing for us, so that a silent request is only waiting in its queue."""
        return time.monotonic() - self._last_heard < self._timeout / 2

    def get(self, path: str) -> Body:
        """Empty where the reply is no JSON object."""
        with self._explained():
            text = self._client.get(path, cast_to=str)
        try:
            value = json.loads(text)
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}

    def events(self, path: str, body: Body) -> Generator[Body, None, None]:
        """A reply's objects as they come: server-sent events, lines of JSON, or a single one."""
        with self._explained(), closing(self._post(path, body)) as stream:
            kind = stream.response.headers.get("content-type", "")
            events: Iterable[Any] = stream
            if "ndjson" in kind:
                events = map(json.loads, _lines(stream.response.iter_bytes()))
            elif "application/json" in kind:
                events = [json.loads(stream.response.read())]
            for event in events:
                if event.get("error"):
                    raise self._failure(event["error"], None)
                self._last_heard = time.monotonic()
                yield event

    def raw(self, path: str, body: Body) -> Generator[bytes, None, None]:
        with self._explained(), closing(self._post(path, body)) as stream:
            yield from stream.response.iter_bytes()

    def _post(self, path: str, body: Body) -> openai.Stream[object]:
        return self._client.post(
            path, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DeliberateError:
            raise
        except Exception as error:  # the HTTP client's own errors share no base class with openai's
            raise self.explain(error) from None  # a traceback would show the server's words unblotted

    def explain(self, error: Exception) -> DeliberateError:
        if isinstance(error, DeliberateError):
            return error
        if "Timeout" in type(error).__name__:
            return SilenceError(f"{self.name} did not answer in {self._timeout} seconds")
        if isinstance(error, openai.APIConnectionError):
            return ServerError(f"cannot reach {self.name}: {first_line(error.__cause__ or error)}")
        if isinstance(error, openai.APIError):
            return self._failure(error.body or error.message, getattr(error, "status_code", None))
        return ServerError(f"{self.name} sent a reply that cannot be read: {self._quote(first_line(error))}")

    def _failure(self, complaint: object, status: int | None) -> DeliberateError:
        if status == 401:  # its own words may quote a part of the key
            return ServerError(f"{self.name} refused the API key; set OPENAI_API_KEY", status)
        fields = complaint if isinstance(complaint, dict) else {}
        said, field = self._quote(str(fields.get("message") or complaint)), fields.get("param")
        if _CROWDED in str(complaint):
            return CrowdedError(f"{self.name} has no room in its cache: {said}", 500)
        if status in (400, 413, None) and _TOO_LONG.search(str(complaint)):
            return PromptTooLongError(f"the prompt is too long for {self.name}: {said}")
        if field and str(field) not in said:
            said += f" ({self._quote(str(field))})"
        what = f"answered {status}" if status else "failed during its reply"
        return ServerError(f"{self.name} {what}: {said}", status or _status_in(fields))

    def _quote(self, words: str) -> str:
        for secret in self._secrets:
            words = words.replace(secret, "***")
        return " ".join(words.split())[:_LONGEST_QUOTE]


def _status_in(complaint: Body) -> int | None:
    """vLLM and SGLang check some fields only once their stream has begun, and give the status in it."""
    code = complaint.get("code")
    return code if isinstance(code, int) and 400 <= code < 600 else None


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The HTTP client's own lines also end at characters that JSON strings may hold."""
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from filter(bytes.strip, lines)
    yield from filter(bytes.strip, [rest])


def _checked_headers(headers: object) -> dict[str, str]:
    """An error quotes neither name nor value, since a slip can put the secret in either."""
    if not isinstance(headers, Mapping) or not all(
        isinstance(name, str) and _HEADER_NAME.fullmatch(name) and _can_be_sent(value)
        for name, value in headers.items()
    ):
        raise InvalidInputError("each extra header needs a name of one word, and a value in printable ASCII")
    # The client replaces its own `Authorization` only by that spelling.
    return {name.title(): value.strip() for name, value in headers.items()}


def _can_be_sent(value: object) -> bool:
    return isinstance(value, str) and value.isascii() and value.strip().isprintable()


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
