"""Writes one step: sentences are generated, checked and released until the step has done its share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import script_of
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.decoding import checks, seams, wording
from deliberate_decoding.decoding.arithmetic import Slip, find_slip
from deliberate_decoding.decoding.draft import Draft, Pending, tokens_at_most
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.layout import Layout, Start
from deliberate_decoding.decoding.plan_text import END
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.stated.counts import Mentions

_CLOSING_FENCE = "\n```"
_FENCE_TOKENS = 2
_MOST_CORRECTIONS = 4
_LINES_TO_REOPEN = 5


class Ending(Enum):
    SHARE = auto()  # the step has written its share, and stands at a seam
    MODEL = auto()  # the model ended its turn, or had nothing new to say
    PAUSED = auto()  # the step is over but the thought is not: the next step takes it up
    REJECTED = auto()  # a sentence was refused, and must be written again
    FULL = auto()  # no tokens, time or window are left
    CEILING = auto()  # one more sentence would make the answer longer than a rule allows


def _is_quoted(slip: Slip, request: str) -> bool:
    return slip.equation.replace(" ", "") in request.replace(" ", "")


class Writer:
    def __init__(
        self, turn: Turn, draft: Draft, kind: Kind, layout: Layout, messages: Messages, limit: int
    ) -> None:
        self.findings: list[str] = []
        self.limit = limit
        self.kept_back = 0  # for what a rule puts at the end
        self._turn, self._draft, self._kind, self.messages = turn, draft, kind, messages
        self._layout, self._constraint = layout, turn.rules.constraint
        self._pending = Pending()
        self._start = Start()
        self._part_start, self._in_last_part = 0, True
        self._directions: Sequence[str] = ()
        self._cue = ""  # not yet part of the context, so that a rewrite can replace it
        self._new_paragraph = False
        self._script = turn.language.script
        self._script_rewritten = False
        self._corrections = self._ceiling_rewrites = 0
        self._kept = self._skipped = 0  # pieces of the current reply

    @property
    def tokens_left(self) -> float:
        return min(self.limit - self.kept_back - self._draft.tokens, self._turn.tokens_in_time)

    @property
    def _gap_tokens(self) -> int:
        return tokens_at_most(self._start.gap) if self._new_paragraph else 0

    @property
    def so_far(self) -> Messages:
        return (*self.messages, Message("assistant", self._draft.context))

    def begin_part(self, *, last: bool) -> None:
        self._part_start, self._in_last_part = len(self._draft.text), last

    def direct(self, directions: Sequence[str], start: Start | None = None) -> None:
        """Start a new paragraph, and tell the model what it is for. A rewrite keeps its `start`."""
        unused = len(self._draft.text) == self._part_start
        self._start = start or (self._start if unused else self._layout.within)
        self._pending.truncate()
        self._directions, self._new_paragraph = directions, bool(self._draft.text)
        if self._turn.abilities.continues:
            gap = self._start.gap if "\n" in self._start.gap else "\n\n"
            self._cue = gap * bool(self._draft.context) + (wording.cue(directions) if directions else "")
            if self._may_dictate(self._start.lead):
                self._pending.add(self._start.lead, tokens_at_most(self._start.lead))

    def _may_dictate(self, text: str) -> bool:
        return tokens_at_most(text) <= self.tokens_left - self._gap_tokens and self._turn.rules.allow(text)

    def put(self, text: str) -> Work[None]:
        """Add text that a rule dictates."""
        self._new_paragraph = False
        if self._may_dictate(text):
            self._draft.context += text
            yield from self._draft.add(text, tokens_at_most(text))

    def write_step(self, goal: float, reserve: float = 0) -> Work[Ending]:
        """Write until the answer has about `goal` tokens, or has only `reserve` left."""
        try:
            return (yield from self._write(goal, reserve))
        except PromptTooLongError:
            return Ending.FULL

    def _write(self, goal: float, reserve: float) -> Work[Ending]:
        pending, start = self._pending, self._draft.tokens
        in_code = seams.in_code(self._draft.text + pending.text) or self._kind is Kind.CODE
        free = (
            self.limit - self.kept_back - start - pending.tokens - self._gap_tokens - _FENCE_TOKENS * in_code
        )
        room = math.floor(free + 1e-6)
        allowed = min(room, max(1, self._turn.options.step_max_tokens - math.ceil(pending.tokens)))
        if allowed < 1:
            return Ending.FULL
        self._kept = self._skipped = 0
        messages, prefix = self._request()
        chunk = yield from self._turn.generate(messages, allowed, prefix, self._constraint)
        generated = 0
        while True:
            generated += chunk.usage.completion_tokens
            pending.add(chunk.text, chunk.usage.completion_tokens)
            ended = self._cut_at_marker() or chunk.finish == "stop"
            while not self._leaves_part(ended) and (
                piece := self._next_piece(ended, chunk.finish == "length")
            ):
                if ending := (yield from self._judge(piece)):
                    return ending
                if not ended and self._draft.tokens > start and self._has_done_share(start, goal, reserve):
                    return Ending.SHARE
            if ended or self._leaves_part(ended):
                pending.truncate()
                return Ending.MODEL
            if self._turn.time_used >= 1 or (chunk.finish and max(generated, allowed) >= room):
                return Ending.FULL
            if chunk.finish:
                return (yield from self._pause(wrote=self._draft.tokens > start))
            chunk = yield from self._turn.more()

    def _request(self) -> tuple[Messages, str]:
        draft = self._draft
        if self._turn.abilities.continues:
            return self.messages, draft.context + self._cue + self._pending.text
        if not draft.text:
            note = wording.as_request(self._directions, first=True) if self._directions else ""
            return with_note(self.messages, note), ""
        directions = self._directions if self._new_paragraph else [wording.FINISH_SENTENCE]
        return (*self.so_far, Message("user", wording.as_request(directions, first=False))), ""

    def _cut_at_marker(self) -> bool:
        """A model that writes a cue of its own, or an end marker, has finished the step."""
        for marker in (wording.CUE_OPEN, END) if self._directions else (END,):
            before, found, _ = self._pending.text.partition(marker)
            if found and marker not in self._turn.request and not seams.in_code(self._draft.text + before):
                self._pending.truncate(len(before))
                return True
        return False

    def _leaves_part(self, ended: bool) -> bool:
        if not (self._turn.rules.stated and self._turn.abilities.continues) or seams.in_code(
            self._draft.text
        ):
            return False
        part, coming = self._draft.text[self._part_start :], self._pending.text + "\n" * ended
        return self._layout.leaves_part(part, coming, last=self._in_last_part)

    def _next_piece(self, ended: bool, at_limit: bool) -> str | None:
        if not (self._turn.abilities.continues or self._kept) and seams.in_code(self._draft.text):
            if self._pending.text.count("\n") < _LINES_TO_REOPEN and not (ended or at_limit):
                return None
            self._pending.take(seams.reopening(self._pending.text))
        written, pending = self._draft.text + "\n\n" * self._new_paragraph, self._pending.text
        if piece := seams.next_piece(written, pending):
            return piece
        whole = ended or (
            at_limit and seams.looks_finished(written + pending) and not pending[-2:-1].isdigit()
        )
        return pending.rstrip() if whole else None

    def _judge(self, piece: str) -> Work[Ending | None]:
        """Release a piece, skip it, or end the step over it."""
        draft, request = self._draft, self._turn.request
        if seams.in_code(draft.text) or "```" in piece:
            before, *code = ("", piece) if seams.in_code(draft.text) else piece.partition("```")
            shown = checks.without_markers(before, request) + "".join(code)
            return self._skip(piece) if self._restates(piece) else (yield from self._release(piece, shown))
        slip = self._slip_in(piece)
        if slip and self._turn.abilities.continues:  # the model goes on from the right value
            self._pending.truncate(slip.position)
            self._pending.add(slip.right_value, len(slip.right_value))
            return Ending.REJECTED
        shown = checks.without_markers(slip.corrected(piece) if slip else piece, request)
        shown = checks.without_fresh_start(shown) if self._new_paragraph else shown
        if speaker := self._turn.options.speaker:
            shown = checks.without_labels(shown, speaker, request)
        shown = self._layout.fitted(shown)
        if ending := self._check_script(shown) or self._check_ceilings(shown):
            return ending
        exactly = self._kind is not Kind.PROSE
        may_have_a_refrain = self._kind is Kind.FORM and self._layout.name != "bullets"
        if self._restates(shown) or (
            not may_have_a_refrain and checks.repeats(shown, draft.text, exactly=exactly)
        ):
            self.findings += [wording.REPEATED] * (wording.REPEATED not in self.findings)
            return self._skip(piece)
        if not shown.strip():
            return self._skip(piece)
        ending = yield from self._release(piece, shown)
        return ending or (self._drop_rest_of_reply() if slip else None)  # which built on the wrong value

    def _restates(self, piece: str) -> bool:
        """A model that is asked to go on in a new turn often begins with what it has already said."""
        said, draft = piece.strip(), self._draft
        if self._turn.abilities.continues or self._kept:
            return False
        return said in draft.steps or (len(said.split()) > 1 and said in draft.text)

    def _skip(self, piece: str) -> Ending | None:
        self._pending.take(len(piece))
        self._skipped += 1
        if self._turn.abilities.continues and self._skipped > 1:
            self._pending.truncate()
            return Ending.MODEL
        return None

    def _slip_in(self, piece: str) -> Slip | None:
        slip = None if self._turn.rules.constraint else find_slip(piece)  # a mask may bar the value
        if not slip or self._corrections >= _MOST_CORRECTIONS or _is_quoted(slip, self._turn.request):
            return None
        self._corrections += 1
        self.findings.append(wording.wrong_sum(slip))
        return slip

    def _check_script(self, piece: str) -> Ending | None:
        """One rewrite only: a model that insists was probably asked for that language."""
        if (
            self._script_rewritten
            or self._kind is Kind.FORM
            or not checks.changes_script(piece, self._script)
        ):
            return None
        self._script_rewritten = True
        if script_of(self._draft.text + piece) != self._script and self._draft.text:
            return None
        self.findings.append(wording.CHANGED_LANGUAGE)
        self.direct([*self._directions, wording.stay_in_language(self._turn.language)])
        return Ending.REJECTED

    def _check_ceilings(self, piece: str) -> Ending | None:
        """A piece too many ends the answer. One that uses something too often is written again."""
        text = self._draft.text
        if not (rule := self._turn.rules.passed_by(text + "\n" * self._new_paragraph, piece)):
            return None
        if rule.unit.size:
            # A short answer often has its point last, so it is written again before it is ever cut.
            may_cut = rule.steered or self._turn.is_last_try or self._turn.options.speaker
            return Ending.CEILING if text and may_cut and self._kind is not Kind.PROBLEM else None
        if self._ceiling_rewrites >= _MOST_CORRECTIONS or not self._turn.abilities.continues:
            return None
        self._ceiling_rewrites += 1
        if isinstance(rule, Mentions) and not rule.anywhere:
            mask = self._constraint or Constraint(whole=False)
            self._constraint = replace(mask, barred=(*mask.barred, rule.what))
        self.findings.append(rule.complaint(text + piece))
        same_line = None if self._new_paragraph or not text else Start("\n" if piece[0] == "\n" else " ")
        self.direct([wording.at_ceiling(rule.unit.noun)], same_line)
        return Ending.REJECTED

    def _release(self, piece: str, shown: str) -> Work[Ending | None]:
        draft = self._draft
        _, tokens = self._pending.take(len(piece))
        if self._new_paragraph:
            shown, tokens = self._start.gap + shown.lstrip(), tokens + self._gap_tokens
        self._kept += 1
        if self._kind is Kind.PROBLEM:  # a solution may list its steps and then name each again
            self._skipped = 0
        draft.context += self._cue + (piece if self._turn.abilities.continues else shown)
        self._cue, self._new_paragraph = "", False
        yield from draft.add(shown, tokens)
        return Ending.FULL if draft.stopped else None

    def _has_done_share(self, start: float, goal: float, reserve: float) -> bool:
        draft, sentence = self._draft, self._turn.language.tokens_per_sentence
        if seams.in_code(draft.text):
            return False
        if self.tokens_left < reserve:
            return True
        if self._kind is not Kind.PROSE:
            at_paragraph = self._pending.text.startswith("\n\n")
            return draft.tokens >= goal + (0 if at_paragraph else sentence)
        if seams.in_list(draft.text):  # a list is left only where it ends, if the budget allows
            return draft.tokens >= goal + (goal - start)
        return draft.tokens + sentence / 2 >= goal and seams.looks_finished(draft.text)

    def _pause(self, wrote: bool) -> Work[Ending]:
        """The step's tokens ran out in mid-sentence."""
        if self._kind not in (Kind.FORM, Kind.CODE) and checks.goes_in_circles(self._pending.text):
            self._pending.truncate()
            self.findings.append(wording.REPEATED)
            return Ending.MODEL
        if not self._turn.abilities.continues and self._skipped and not wrote:  # it only restated itself
            self._pending.truncate()
            return Ending.MODEL
        if not wrote:  # a sentence longer than a step is released as far as its last whole word
            yield from self.release_fragment(whole=False)
        return Ending.PAUSED if self._turn.abilities.continues else self._drop_rest_of_reply()

    def _drop_rest_of_reply(self) -> Ending:
        """Its leading space is kept, to join the next reply on."""
        rest = self._pending.text
        gap = rest.removesuffix(rest.lstrip())
        self._pending.truncate()
        self._pending.add("\n" if seams.in_code(self._draft.text) else gap.rstrip(" ") or " ", 0)
        return Ending.PAUSED

    def release_fragment(self, *, whole: bool) -> Work[None]:
        text = self._pending.text
        piece = text if whole else text.rpartition(" ")[0].rstrip() or text
        if piece.strip():
            yield from self._release(piece, checks.without_markers(piece, self._turn.request))

    def close_code(self) -> Work[None]:
        if seams.in_code(self._draft.text) and self.limit - self._draft.tokens >= _FENCE_TOKENS:
            yield from self._draft.add(_CLOSING_FENCE, _FENCE_TOKENS)
