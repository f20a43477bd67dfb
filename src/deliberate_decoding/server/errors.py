"""Errors in OpenAI's shape, each with its status."""

import logging
from typing import Any

from starlette.responses import JSONResponse

from deliberate_decoding.core.errors import (
    DeliberateError,
    EmptyReplyError,
    InvalidInputError,
    PromptTooLongError,
    ServerError,
)

logger = logging.getLogger(__name__)

Json = dict[str, Any]
_UNANSWERABLE, _BAD_GATEWAY = 422, 502
# An upstream 401 or 404 is about this server's own settings, and no fault of the client's.
_PASSED_ON = (400, 413, 422, 429)
_QUOTED = 300  # characters


class RefusedError(DeliberateError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class BrokenFormatError(RefusedError):
    def __init__(self, subject: str, rule: str, written: str) -> None:
        quoted = f"({rule[:_QUOTED]}). It wrote: {written[:_QUOTED]}"
        super().__init__(_UNANSWERABLE, f"the model's {subject} breaks its format {quoted}")


_CODES = {PromptTooLongError: "context_length_exceeded", BrokenFormatError: "format_not_met"}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse(error_reply(RefusedError(status, message))[1], status)


def error_reply(error: Exception) -> tuple[int, Json]:
    status, message = 500, str(error)
    if isinstance(error, RefusedError):
        status = error.status
    elif isinstance(error, InvalidInputError):
        status = 400
    elif isinstance(error, EmptyReplyError):
        status = _UNANSWERABLE
    elif isinstance(error, ServerError):
        status = error.status if error.status and error.status in _PASSED_ON else _BAD_GATEWAY
    elif not isinstance(error, DeliberateError):
        logger.error("A request failed", exc_info=error)
        message = "the server failed"
    kind = {401: "authentication_error", 429: "rate_limit_error"}.get(status, "invalid_request_error")
    code = next((code for cause, code in _CODES.items() if isinstance(error, cause)), None)
    return status, {
        "error": {
            "message": message,
            "type": kind if status < 500 else "server_error",
            "param": None,
            "code": code,
        }
    }
