"""The precisions at which a local model can be loaded."""

from deliberate_decoding.core.errors import InvalidInputError

PRECISIONS = ("auto", "int8", "bfloat16", "float16", "float32")


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise InvalidInputError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
