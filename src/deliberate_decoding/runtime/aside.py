"""Slow functions, kept off the thread that steps the model."""

from collections.abc import Callable

from deliberate_decoding.core.requests import Aside, Gathered, T, Work


def aside(function: Callable[[], T]) -> Work[T]:
    """The function's value or error, while other works go on. It abandons the caller's open Generate."""
    gathered: Gathered = yield Aside(function)
    value: T = gathered.values[0]
    return value
