"""What stated rules put around an answer: quotes, the request, a title, a postscript and a last phrase."""

from dataclasses import replace

from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.draft import Draft, tokens_at_most
from deliberate_decoding.decoding.layout import Layout, Start
from deliberate_decoding.decoding.planning import read_reply
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.decoding.writer import Writer
from deliberate_decoding.requirements.stated import shapes

_TITLE_TOKENS = 24
_POSTSCRIPT_TOKENS = 40


class Frame:
    def __init__(self, turn: Turn, draft: Draft, writer: Writer, layout: Layout) -> None:
        self._turn, self._draft, self._writer, self._layout = turn, draft, writer, layout
        self._find = turn.rules.find
        self._quote = '"' if self._find(shapes.Quoted) else ""
        closing = self._find(shapes.Closing)
        self._last_phrase = layout.spelled(closing.phrase) if closing else ""

    @property
    def tokens_to_close(self) -> int:
        postscript = _POSTSCRIPT_TOKENS if self._find(shapes.Postscript) else 0
        phrase = self._last_phrase and self._layout.aside + self._last_phrase
        return postscript + tokens_at_most(phrase) + tokens_at_most(self._quote)

    def open(self) -> Work[Start]:
        """Write what stands before the first part, and say how that part starts."""
        if repeated := self._find(shapes.RepeatsRequest):
            yield from self._put_first(repeated.request)
        opening = self._find(shapes.Opening)
        if (title := self._find(shapes.Title)) and not (opening and opening.paragraph == 1):
            yield from self._write_title(*title.marks)
        if self._layout.name == "bullets" and self._quote and not self._draft.text:
            yield from self._writer.put(self._quote)  # a bullet is one only at the start of its line
        start = self._layout.start_of(0)
        return start if self._draft.text else replace(start, lead=self._quote + start.lead)

    def _put_first(self, text: str) -> Work[None]:
        before = self._layout.aside if self._draft.text else self._quote
        yield from self._writer.put(before + self._layout.spelled(text))

    def _write_title(self, opening: str, closing: str) -> Work[None]:
        prefix = f"{self._draft.context}\n\n{wording.cue([wording.A_TITLE])}{opening}".lstrip()
        ends = (closing[0], "\n")
        text, _ = yield from read_reply(
            self._turn,
            self._writer.messages,
            lambda text: any(end in text for end in ends),
            prefix,
            _TITLE_TOKENS,
            self._turn.rules.constraint,
        )
        if title := text.partition(ends[0])[0].partition(ends[1])[0].strip():
            yield from self._put_first(opening + title + closing)

    def close(self) -> Work[None]:
        draft, writer, layout = self._draft, self._writer, self._layout
        if not draft.text:
            return
        postscript = self._find(shapes.Postscript)
        if postscript and not postscript.is_met(draft.text):
            writer.begin_part(last=True)
            writer.direct([wording.A_POSTSCRIPT], Start(layout.aside, layout.spelled(postscript.marker)))
            yield from writer.write_step(draft.tokens + 1, reserve=float("inf"))
        closing = self._find(shapes.Closing)
        if closing and not closing.is_met(draft.text):
            yield from writer.put(layout.aside + self._last_phrase)
        if not draft.text.endswith(self._quote):
            yield from writer.put(self._quote)
