"""The texts in a conversation that an answer may draw on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.sentences import paragraphs_of
from deliberate_decoding.documents.dividing import Offsets, sentences_in
from deliberate_decoding.options import Options
from deliberate_decoding.runtime.questions import one_line

MATERIAL, CONTEXT, SYSTEM = "material", "context", "system"
_CHARACTERS_AT_EACH_END = 150


@dataclass(frozen=True)
class Source:
    name: str  # as `Evidence.source` gives it
    text: str
    is_at_hand: bool = False  # it came with the request, and not before it
    shown: tuple[Offsets, ...] = ()  # where the model reads only some of it

    @property
    def sentences(self) -> Iterator[Offsets]:
        """Those that the model has been shown."""
        for start, end in self.shown or [(0, len(self.text))]:
            yield from sentences_in(self.text, start, end)


def sources_of(messages: Messages, options: Options) -> list[Source]:
    """The newest first. What the assistant said is no source."""
    turns = [
        Source(name, said.content, is_at_hand=said is messages[-1])
        for name, said in zip(_names(messages), messages, strict=True)
        if said.role != "assistant"
    ]
    given = [
        Source(MATERIAL, options.material or "", is_at_hand=True),
        Source(CONTEXT, options.context or ""),
    ]
    return [source for source in (*given, *reversed(turns)) if source.text]


def with_texts(messages: Messages, options: Options, texts: dict[str, str]) -> tuple[Messages, Options]:
    """With other texts in place of the sources that have these names."""
    named = zip(_names(messages), messages, strict=True)
    material, context = texts.get(MATERIAL, options.material), texts.get(CONTEXT, options.context)
    return (
        tuple(replace(said, content=texts.get(name, said.content)) for name, said in named),
        replace(options, material=material, context=context),
    )


def _names(messages: Messages) -> list[str]:
    has_system = messages[0].role == "system"
    return [SYSTEM] * has_system + [f"message {n + 1}" for n in range(len(messages) - has_system)]


def glimpse_of(text: str) -> str:
    """Of its longest paragraph, since those around it may be only the request."""
    return ends_of(max(paragraphs_of(text), key=len))


def ends_of(text: str) -> str:
    """On one line. A request stands at one end of a pasted text, and never within it."""
    size = _CHARACTERS_AT_EACH_END
    if len(text) > 2 * size:
        first, last = text.lstrip()[:size], text.rstrip()[-size:]
        opening, closing = paragraphs_of(text.strip()[: 3 * size]), paragraphs_of(text.strip()[-3 * size :])
        text = f"{opening[0] if opening[1:] else first} … {closing[-1] if closing[1:] else last}"
    return one_line(text)
