"""One reply of the model as it is generated, and its release into the answer."""

import math
from dataclasses import replace

from deliberate_decoding.core import sentences
from deliberate_decoding.core.candidates import Candidate, Ending
from deliberate_decoding.core.requests import Chunk, Generate, More, Work
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.span import Span
from deliberate_decoding.strategies.ways import Way
from deliberate_decoding.task import Task
from deliberate_decoding.verify.ending import REASONS
from deliberate_decoding.verify.loops import repetition

CLOSING_FENCE = Span.of("\n```", 3)
_TOKENS_BETWEEN_LOOKS = 32  # for a loop that has no sentence ends
_LONGEST_WAIT = 500  # characters with no sure end among them
_LANDING_SHARE = 1 / 3


class Draft:
    """It is one request from start to end, so its text is the model's own on every backend.

    It is left once it has its `share` of tokens, unless a block of code is open.
    """

    def __init__(self, task: Task, way: Way, answer: Answer, share: float = math.inf) -> None:
        self.way = way
        self.ending: Ending | None = None
        self.logprob = 0.0
        self._task, self._answer = task, answer
        self._gap = Span.of((way.gap or "") * bool(answer.text))
        self._pending = Span.of(way.lead)  # written, and not yet released
        self._limit = answer.room - round(self._gap.tokens + self._pending.tokens)
        self._share = share
        self._written = way.lead
        self._began = len(answer.text)
        self._opened = self._ran_on = self._ran_out = False
        self._tokens = 0
        self._owed = 0  # for tokens that have not made a whole character yet

    @property
    def text(self) -> str:
        """What has not been released yet."""
        return self._joined(self._pending).text

    @property
    def candidate(self) -> Candidate:
        return Candidate((self._answer.text + self.text).strip(), self.ending, self.logprob, self._tokens)

    @property
    def fits(self) -> bool:
        """Whether the model has ended it, within the budget and within a length that is steered to."""
        passed = self.ending == "stop" and self._task.rules.passed_by(self._answer.text, self.text)
        return self.ending == "stop" and not (passed and passed.steered)

    def finish(self) -> Work["Draft"]:
        """Write on to the end, releasing nothing."""
        while not self.ending:
            yield from self._read()
        return self

    def end_with_first_paragraph(self) -> None:
        """For a reply that was asked for one, and ran on."""
        kept = ""
        while piece := self._piece_after(kept):
            kept += piece
            if self._pending.text[len(kept) :].startswith("\n\n") and not sentences.in_code(kept):
                self._pending, self.ending = self._pending[: len(kept)], "stop"
                self._ran_on = True
                return

    def release(self, room: float = 0) -> Work[bool]:
        """Stream into the answer, a sentence at a time. True once the model's whole reply is there.

        With `room`, it pauses where that many tokens are left, or a third of a small budget, or at a
        paragraph's end shortly before.
        """
        answer = self._answer
        while not answer.closed:
            piece = self._next_piece()
            if piece is None and not self.ending:
                yield from self._read()
            elif piece is None:
                break
            elif room and not self.fits and self._is_pause(piece, room):
                return False
            else:
                yield from self._give(len(piece.text))
        if self.ending == "stop":
            yield from self._give(len(self._pending.text))
        return answer.closed or self.ending == "stop"

    def release_all(self, *, ends_answer: bool = True) -> Work[None]:
        """A reply with no end of its own is left at its last whole sentence, if it has one."""
        answer = self._answer
        if (yield from self.release()):
            if self._ran_on:
                answer.note("ended at a boundary, since the model ran on past what was wanted")
            return
        if self.ending == "length":
            whole = sentences.looks_finished(self.candidate.text)
            piece = (
                self._pending.text if whole else sentences.loose_piece(self._pending.text, at_any_word=False)
            )
            yield from self._give(len(piece))
        answer.has_looped |= self.ending == "loop"
        given = len(answer.text) - self._began
        if not given or len(self._pending.text) > max(given, _LONGEST_WAIT / 2):  # too much to lose
            yield from self._give(len(self._pending.text))
        is_last = ends_answer or self._task.clock.used >= 1
        if is_last and not answer.stopped and (self._ran_out or self.ending == "length"):
            answer.finish = "length"
        cause = (
            REASONS[self.ending] if self.ending and (is_last or self.ending == "loop") else "a part is full"
        )
        answer.note(f"ended at a boundary, since {cause}")
        if sentences.in_code(answer.text) and answer.room >= CLOSING_FENCE.tokens:
            yield from answer.add(CLOSING_FENCE)
            answer.note("closed the block of code")

    def _read(self) -> Work[None]:
        task, way = self._task, self.way
        if self._limit < 1 or (task.clock.used >= 1 and not self._opened):
            self.ending = "length"
            return
        asked = task.clock.seconds
        chunk: Chunk = yield More() if self._opened else self._request()
        if self._written and chunk.text:  # the first text also waits for the prompt to be read
            task.clock.note_writing(chunk.usage.completion_tokens, task.clock.seconds - asked)
        self._opened = True
        self._take_in(chunk)
        has_share = self._tokens >= self._share and not sentences.in_code(self.candidate.text)
        self.ending = chunk.finish or ("length" if has_share or task.clock.used >= 1 else None)
        self._ran_out = self.ending == "length"
        if (end := way.ends_at(self._written)) is not None:
            self._drop_last(len(self._written) - end)
            self.ending, self._ran_on = "stop", True
        elif self._has_stop(self._pending.text if self._answer.text else self._pending.text.lstrip()):
            self.ending = "stop"
        elif self.ending or (chunk.text and self._tokens % _TOKENS_BETWEEN_LOOKS == 0):
            self._end_a_loop()

    def _has_stop(self, text: str) -> bool:
        return any(stop in text for stop in self._task.options.stops)

    def _request(self) -> Generate:
        way = self.way
        request = self._task.writing(way.messages, self._limit, way.sampling, way.prefix + way.lead)
        return replace(request, thought=way.thought or request.thought)

    def _take_in(self, chunk: Chunk) -> None:
        self.logprob += chunk.logprob
        self._tokens += chunk.usage.completion_tokens
        self._owed += chunk.usage.completion_tokens
        if chunk.text:
            self._pending += Span.of(chunk.text, self._owed)
            self._written += chunk.text
            self._owed = 0

    def _end_a_loop(self) -> None:
        repeated = repetition(self._written, self._task.request)
        if repeated and repeated.is_loop(out_of_tokens=self.ending == "length"):
            first_turn = len(self._pending.text) - repeated.length
            kept = ""
            while len(kept) < first_turn and (piece := self._piece_after(kept)):
                kept += piece
            # The line break marks the last piece as whole.
            self._pending = self._pending[: len(kept) or max(0, first_turn)] + Span.of("\n" * bool(kept), 0)
            self.ending = "loop"

    def _drop_last(self, characters: int) -> None:
        self._pending = self._pending[: max(0, len(self._pending.text) - characters)]

    def _piece_after(self, start: str) -> str | None:
        before = self._answer.text + self._gap.text + start
        return sentences.next_piece(before, self._pending.text[len(start) :])

    def _next_piece(self) -> Span | None:
        """What repeats itself waits, until the model moves on or proves to be in a loop."""
        piece = self._piece_after("")
        if not piece and len(self._pending.text) < _LONGEST_WAIT:
            return None
        repeated = None if self.ending else repetition(self._written, self._task.request)
        if repeated and (not piece or repeated.length >= len(self._pending.text)):
            return None
        if not (piece := piece or sentences.loose_piece(self._pending.text, at_any_word=True)):
            return None
        span = self._pending[: len(piece)]
        no_room_to_close = self._answer.room - span.tokens < CLOSING_FENCE.tokens
        if self.ending != "stop" and no_room_to_close and sentences.in_code(self._answer.text + piece):
            return None
        return span

    def _is_pause(self, piece: Span, room: float) -> bool:
        left = self._answer.tokens_left
        if not self._answer.text or sentences.in_code(self._answer.text):  # no one else could take it up
            return False
        room = min(room, _LANDING_SHARE * (self._answer.tokens + left))
        near = left < room + self._task.language.tokens_per_sentence
        return left - piece.tokens < room or (near and piece.text.startswith("\n\n"))

    def _joined(self, span: Span) -> Span:
        """The gap stands for whatever the model sets before its text, which may be the same separator."""
        if not self._gap.text:
            return span
        text = span.text.lstrip("\n ")
        line, _, rest = text.partition("\n")
        if line.strip() == self._gap.text.strip():
            text = rest.lstrip("\n ")
        return self._gap + span[len(span.text) - len(text) :]

    def _give(self, length: int) -> Work[None]:
        piece, self._pending = self._pending[:length], self._pending[length:]
        adds_text = piece.text.strip() not in ("", self._gap.text.strip())
        if self._answer.closed or not (adds_text or self._has_stop(self._answer.text + piece.text)):
            return
        piece, self._gap = self._joined(piece), Span()
        if not self._meets_ceiling(piece.text):
            yield from self._answer.add(piece)

    def _meets_ceiling(self, piece: str) -> bool:
        answer = self._answer
        rule = self._task.rules.passed_by(answer.text, piece)
        if rule and answer.text and (rule.steered or answer.may_cut):
            answer.note(f"ended at a boundary, to keep the rule: {rule.text}")
            answer.closed = True
        return answer.closed
