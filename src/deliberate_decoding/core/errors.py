"""The errors that the library raises. Each message is one line that names the cause."""


class DeliberateError(Exception):
    """The base of every error that this package raises on purpose."""


class InvalidInputError(DeliberateError, ValueError):
    """A prompt, option or file that cannot be used."""


class PromptTooLongError(InvalidInputError):
    """The prompt leaves no room for an answer in the model's window."""


class ModelError(DeliberateError):
    """A local model could not be loaded or run."""


class ServerError(DeliberateError):
    """A model server failed. `status` is its HTTP status, or None if it never answered."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class EmptyReplyError(DeliberateError):
    """The model replied with no text."""


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
