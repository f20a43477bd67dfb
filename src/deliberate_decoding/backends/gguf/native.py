"""llama.cpp's objects and its log."""

import ctypes
import logging
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import llama_cpp

from deliberate_decoding.core.errors import ModelError

logger = logging.getLogger(__name__)

_ERROR_LEVEL = 4
_watching = threading.local()


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    line = text.decode(errors="replace").strip()
    logger.debug("%s", line)
    if level == _ERROR_LEVEL:
        getattr(_watching, "errors", []).append(line)


def start() -> None:
    llama_cpp.llama_log_set(_log, ctypes.c_void_p())
    llama_cpp.llama_backend_init()


def checked(call: Callable[[], Any], otherwise: str) -> Any:
    """The call's value, unless it is false. llama.cpp tells the cause of a failure only to its log."""
    _watching.errors = errors = list[str]()
    if value := call():
        return value
    # A line starts with the name of the function that wrote it.
    raise ModelError(errors[0].split(": ", 1)[-1] if errors else otherwise)


class Owned:
    """A pointer that is freed with this object or at exit, and never while a thread uses it."""

    def __init__(self, pointer: Any, free: Callable[[Any], None], parent: "Owned | None" = None) -> None:
        self._pointer, self._lock = pointer, threading.RLock()
        self._finalizer = weakref.finalize(self, _free, pointer, free, self._lock, parent)

    @contextmanager
    def use(self) -> Iterator[Any]:
        with self._lock:
            if not self._finalizer.alive:
                raise ModelError("the model has been unloaded")
            yield self._pointer


def _free(pointer: Any, free: Callable[[Any], None], lock: "threading.RLock", parent: Owned | None) -> None:
    """`parent` is here so that it outlives its child."""
    with lock:
        free(pointer)


def metadata(model: Any, key: str) -> str | None:
    size = llama_cpp.llama_model_meta_val_str(model, key.encode(), ctypes.create_string_buffer(1), 1)
    if size < 0:
        return None
    buffer = ctypes.create_string_buffer(size + 1)
    llama_cpp.llama_model_meta_val_str(model, key.encode(), buffer, len(buffer))
    return buffer.value.decode(errors="replace")
