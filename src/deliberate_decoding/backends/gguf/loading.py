"""From the name of a GGUF file to an engine."""

from importlib.util import find_spec

from deliberate_decoding.backends.gguf.files import locate
from deliberate_decoding.backends.protocol import Backend
from deliberate_decoding.core.errors import InvalidInputError, ModelError, first_line


def load_gguf(name: str, precision: str = "auto") -> Backend:
    if precision != "auto":
        raise InvalidInputError(f"a GGUF file runs at the precision that it was made with, not {precision!r}")
    if not find_spec("llama_cpp"):
        raise ModelError("a GGUF file needs the gguf extra: pip install 'deliberate-decoding[gguf]'")
    try:
        path = locate(name)
        from deliberate_decoding.backends.gguf.backend import GgufBackend

        return GgufBackend(path)
    except InvalidInputError:
        raise
    except Exception as error:  # the Hub's client and the binding share no base class
        raise ModelError(f"cannot load the model {name!r}: {first_line(error)}") from error
