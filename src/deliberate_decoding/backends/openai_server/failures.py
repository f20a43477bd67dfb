"""Puts a server's failures as our errors, with no secret in them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from deliberate_decoding.backends.openai_server.credentials import Credentials
from deliberate_decoding.core.errors import DeliberateError, PromptTooLongError, ServerError, first_line

_TOO_LONG = re.compile(
    r"(?i)context[ _](?:length|size|window|limit)|max(?:imum)?[ _](?:model|prompt)[ _]len"
    r"|\b(?:prompt|input)(?: is)? too long"
    r"|\b(?:prompt|input) (?:length|tokens?)\b.{0,40}\b(?:exceed|too long)"
    r"|reduce the length of the (?:messages|prompt|input)"
    r"|max_tokens must be at least 1, got (?:-|0)"  # vLLM's own figure for the room that is left
)
_CROWDED = (
    "Context size has been exceeded"  # llama.cpp's words to every slot, when the cache they share is full
)
_LONGEST_QUOTE = 300


class CrowdedError(ServerError):
    """The requests under way did not fit the server's cache together, though each may fit alone."""


class StrayReplyError(ServerError):
    """A 200 that answers something else, such as a proxy's page. It has no status, as if nothing had come."""


@dataclass(frozen=True)
class Failures:
    name: str
    credentials: Credentials

    def explain(self, error: Exception) -> DeliberateError:
        if isinstance(error, DeliberateError):
            return error
        cause = self._quote(first_line(error))
        if isinstance(error, httpx2.TransportError):
            return ServerError(f"cannot reach {self.name}: {cause}")
        return ServerError(f"{self.name} sent a reply that cannot be read: {cause}")

    def complaint(self, complaint: object, status: int | None) -> DeliberateError:
        if status == 401:  # its own words may quote a part of the key
            return ServerError(f"{self.name} {self.credentials.complaint}", status)
        fields = complaint if isinstance(complaint, dict) else {}
        said, field = self._quote(_words_of(complaint)), fields.get("param")
        if _CROWDED in str(complaint):
            return CrowdedError(f"{self.name} has no room in its cache: {said}", 500)
        if status in (400, 413, 422, None) and _TOO_LONG.search(str(complaint)):
            return PromptTooLongError(f"the prompt is too long for {self.name}: {said}")
        if field and str(field) not in said:
            said += f" ({self._quote(str(field))})"
        what = f"answered {status}" if status else "failed during its reply"
        return ServerError(f"{self.name} {what}: {said}", status or _status_in(fields))

    def stray(self, response: httpx2.Response, wanted: str) -> StrayReplyError:
        kind = self._quote(response.headers.get("content-type", "no content type").partition(";")[0])
        return StrayReplyError(f"{self.name} answered {response.status_code} ({kind}) with no {wanted}")

    def redirect(self, status: int, to: httpx2.URL) -> ServerError:
        place = self._quote(str(to.copy_with(userinfo=b"", query=None, fragment=None)))
        return ServerError(
            f"{self.name} redirects to {place}, which is not followed; if you trust it, give its address",
            status,
        )

    def _quote(self, words: str) -> str:
        return " ".join(self.credentials.blotted(words).split())[:_LONGEST_QUOTE]


def _words_of(complaint: object) -> str:
    """OpenRouter says only that its provider failed, and puts the provider's own reply in `metadata`."""
    if not isinstance(complaint, dict):
        return str(complaint)
    said, metadata = str(complaint.get("message") or complaint), complaint.get("metadata")
    if not isinstance(metadata, dict) or not (cause := metadata.get("raw") or metadata.get("reasons")):
        return said
    with suppress(ValueError, TypeError):
        cause = json.loads(cause)
    return f"{said}: {_words_of(cause.get('error') or cause if isinstance(cause, dict) else cause)}"


def _status_in(complaint: dict[str, Any]) -> int | None:
    """vLLM and SGLang check some fields only once their stream has begun, and give the status in it."""
    code = complaint.get("code")
    return code if isinstance(code, int) and 400 <= code < 600 else None
