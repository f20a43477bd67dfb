"""The white space at the seam between a begun turn and what the server adds to it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from deliberate_decoding.backends.openai_server.deltas import Delta
from deliberate_decoding.core.prefixes import shared_length


def as_sent(prefix: str) -> str:
    """A space belongs to the token after it. Shown one alone, a model goes on with digits or rare words."""
    return prefix.rstrip(" \t")


def without_overlap(deltas: Iterable[Delta], prefix: str, *, trimmed: bool) -> Iterator[Delta]:
    """The model writes again the white space that it was not shown, which the prefix has already.

    That is the spaces that we kept back, and the line breaks too where the server may have `trimmed` them.
    """
    spaces = prefix[len(as_sent(prefix)) :]
    ending = prefix[len(prefix.rstrip()) :] if trimmed else spaces
    rest, held = iter(deltas), ""

    def fresh() -> str:
        joins_a_word = held.startswith(" ") and not held[1:2].isspace()
        return held[max(shared_length(held, ending), shared_length(held, spaces), joins_a_word) :]

    for delta in rest if ending else ():
        held += delta.text
        yield replace(delta, text=fresh() if held.strip() else "")
        if held.strip():
            break
    else:
        yield Delta(fresh())
    yield from rest
