"""Shows the writer of an answer what is folded into the user's turns: tools, their results, a begun reply."""

from dataclasses import replace

from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Abilities, Generate

_GO_ON = "Go on from exactly there, without repeating or announcing anything."


def unfolded(request: Generate, abilities: Abilities) -> Generate:
    folded = request.messages
    turns = tuple(turn for said in folded for turn in (Message(said.role, said.content), *said.sequel))
    begun = "".join(said.begun for said in folded)
    if begun and not abilities.continues:
        turns, begun = (*turns, Message("assistant", begun), Message("user", _GO_ON)), ""
    return replace(request, messages=turns, prefix=begun + request.prefix)
