"""One reply of the model, read as it comes and handed out a sentence at a time."""

import re
from dataclasses import replace

from deliberate_decoding.core import sentences
from deliberate_decoding.core.repetition import repetition
from deliberate_decoding.core.requests import Chunk, More, Work
from deliberate_decoding.core.span import Span
from deliberate_decoding.draft import Draft, Ending, Way

LONGEST_WAIT = 500  # characters with no sure end among them
_PLAIN_WORDS = re.compile(r"\s*[¿¡«“\"]?[^\W_](?:[\w'’, -]*[^\W_])?(?=,? \S)")
_EAGER_CHARACTERS = 80  # a loop that is longer has shown itself
_TOKENS_BETWEEN_LOOKS = 32  # for a loop that has no sentence ends


class Reply:
    """It is one request from start to end, so its text is the model's own on every backend."""

    def __init__(self, draft: Draft, way: Way) -> None:
        self.ending: Ending | None = None
        self.ran_on = self.ran_out = False
        self.pending = Span.of(way.lead)  # written, and not yet handed out
        self._task, self._way = draft.task, way
        self._gap = Span.of(way.gap * bool(draft.prose.text))
        self._limit = draft.room - way.kept_back - round(self._gap.tokens + self.pending.tokens)
        self._written = way.lead
        self._opened = False
        self._tokens = self._owed = 0  # those owed have not made a whole character yet

    def read(self, seam: str) -> Work[None]:
        """One more chunk. `seam` stands for the answer so far."""
        task, way, clock = self._task, self._way, self._task.clock
        if self._limit < 1 or (clock.used >= 1 and not self._opened):
            self.ending, self.ran_out = "length", True
            return
        asked = clock.seconds
        if self._opened:
            chunk: Chunk = yield More()
        else:
            request = task.writing(way.messages, self._limit, way.sampling, way.prefix + way.lead)
            chunk, self._opened = (yield replace(request, thought=way.thought or request.thought)), True
        if self._written and chunk.text:  # the first text also waits for the prompt to be read
            clock.note_writing(chunk.usage.completion_tokens, clock.seconds - asked)
        self._take_in(chunk)
        has_share = self._tokens >= way.share and not sentences.in_code(
            seam + self._gap.text + self.pending.text
        )
        self.ending = chunk.finish or ("length" if has_share or clock.used >= 1 else None)
        self.ran_out = self.ending == "length"
        if (end := way.ends_at(self._written)) is not None:
            self.pending = self.pending[: max(0, len(self.pending.text) - len(self._written) + end)]
            self.ending, self.ran_on, self.ran_out = "stop", True, False
        elif self.has_stop(
            seam + self.pending.text if seam and not self._gap.text else self.pending.text.lstrip()
        ):
            self.ending, self.ran_out = "stop", False
        elif self.ending or (chunk.text and self._tokens % _TOKENS_BETWEEN_LOOKS == 0):
            self._end_a_loop(seam)

    def has_stop(self, text: str) -> bool:
        return any(stop in text for stop in self._task.options.stops)

    def next_piece(self, seam: str) -> Span | None:
        """What repeats itself waits, until the model moves on or proves to be in a loop."""
        text = self.pending.text
        piece = sentences.next_piece(seam + self._gap.text, text)
        if not piece and len(text) < LONGEST_WAIT:
            return None
        repeated = None if self.ending else repetition(self._written, self._task.request)
        if repeated and (not piece or repeated.length >= len(text)):
            return None
        piece = piece or sentences.loose_piece(text, at_any_word=True)
        return self.pending[: len(piece)] if piece else None

    def next_words(self, seam: str) -> Span | None:
        """Whole words of plain prose, from within a sentence."""
        found = _PLAIN_WORDS.match(self.pending.text)
        if not found or self.ending or len(seam) > _EAGER_CHARACTERS:
            return None
        return self.pending[: found.end()]

    def take(self, length: int, seam: str) -> Span | None:
        """The gap stands for whatever the model sets before its text, which may be the same separator."""
        piece, self.pending = self.pending[:length], self.pending[length:]
        gap, text = self._gap.text, piece.text.lstrip("\n ")
        if piece.text.strip() in ("", gap.strip()) and not self.has_stop(seam + piece.text):
            return None
        line, _, rest = text.partition("\n")
        text = rest.lstrip("\n ") if line.strip() == gap.strip() else text
        joined, self._gap = self._gap + piece[len(piece.text) - len(text) :], Span()
        return joined if gap else piece

    def _take_in(self, chunk: Chunk) -> None:
        self._tokens += chunk.usage.completion_tokens
        self._owed += chunk.usage.completion_tokens
        if chunk.text:
            self.pending += Span.of(chunk.text, self._owed)
            self._written += chunk.text
            self._owed = 0

    def _end_a_loop(self, seam: str) -> None:
        repeated = repetition(self._written, self._task.request)
        if repeated and repeated.is_loop(out_of_tokens=self.ending == "length"):
            text, kept = self.pending.text, ""
            first_turn = len(text) - repeated.length
            while len(kept) < first_turn and (piece := sentences.next_piece(seam + kept, text[len(kept) :])):
                kept += piece
            # The line break marks the last piece as whole.
            self.pending = self.pending[: len(kept) or max(0, first_turn)] + Span.of("\n" * bool(kept), 0)
            self.ending = "loop"
