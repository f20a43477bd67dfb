"""The answer as it grows: the text that the reader has been given, and how it came about."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from deliberate_decoding.core.events import Planned, Reviewed, ReviewVerdict, Text
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import DraftResult, FinishReason, PlanSource, Revision
from deliberate_decoding.strategies.planning import one_step
from deliberate_decoding.strategies.span import ROUNDING, Span
from deliberate_decoding.task import Task


class Answer:
    """Text is only ever added to it. A `held` one gives out none, since it may yet be rejected."""

    def __init__(self, task: Task, *, held: bool = False, last_try: bool = True) -> None:
        self.text = ""
        self.tokens = 0.0  # a fraction where a token lies across two sentences
        self.plan = list(task.asks)
        self.source: PlanSource | None = None  # until the plan is announced
        self.revisions: list[Revision] = []
        self.drafts: list[DraftResult] = []
        self.answered: dict[str, float] = {}  # the odds for each ask, as the model last gave them
        self.finish: FinishReason = "stop"
        self.stopped = False  # by a stop text, which may leave nothing
        self.has_looped = False
        self.closed = False  # it takes no more of the model's text
        # A short answer often has its point last, so it is written again before a rule on its size cuts it.
        self.may_cut = last_try or task.options.speaker is not None
        self.kept_back = 0  # tokens for what a rule puts at the end
        self.reviews_left = task.options.num_rounds - 1
        self._task, self._held = task, held
        self._step_starts, self._step_tokens = [0], 0.0
        self._exact = task.rules.shape_the_whole  # a pattern may ask for space at either end
        self._goes_on = bool(task.messages[-1].begun)  # so its first space counts
        self._released = 0

    def take_over(self, first: "Answer") -> None:
        """Stand in for an answer that was rejected, with its plan and its record."""
        self.plan, self.source = first.plan, first.source
        self.revisions[:0], self.drafts = first.revisions, first.drafts

    def announce(self, plan: list[str] | None = None, source: PlanSource = "template") -> Work[None]:
        """Settle the plan, once. Without one, it is the task's own, or else a single step."""
        if self.source is None:
            self.plan = (self.plan or one_step(self._task.language)) if plan is None else plan
            self.source = source if self.plan else "none"
            yield Planned(list(self.plan), self.source)

    @property
    def room(self) -> int:
        """The tokens that the budget still allows."""
        return math.floor(self._task.budget.limit - self.kept_back - self.tokens + ROUNDING)

    @property
    def tokens_left(self) -> float:
        """The tokens that the budget, the deadline and a length that is steered to still allow."""
        task = self._task
        length = task.rules.steered_length
        words_left = length.bounds.most - length.unit.count(self.text) if length else math.inf
        return min(self.room, task.clock.tokens_in_time, words_left * task.language.tokens_per_word)

    @property
    def steps(self) -> list[str]:
        parts = (self.text[start:end].strip() for start, end in pairwise([*self._step_starts, None]))
        return list(filter(None, parts))

    def in_steps(self) -> Iterator[Text]:
        """All of a held answer, as it would have been given out."""
        for step, (start, end) in enumerate(pairwise([*self._step_starts, None]), 1):
            if piece := self.text[start:end]:
                yield Text(piece, step)

    def add(self, span: Span) -> Work[None]:
        """Add a sentence to the current step, or to new ones if that has no room for it."""
        most = self._task.options.step_max_tokens
        while span.text:
            part = span.within(most)
            if self._step_tokens + part.tokens > most + ROUNDING:
                self.end_step()
            self._step_tokens += part.tokens
            yield from self.append(part.text, part.tokens)
            span = span[len(part.text) :]

    def append(self, text: str, tokens: float) -> Work[None]:
        """Only trailing space, and what may be the start of a stop text, is held back."""
        if self.stopped:
            return
        self.text += text if self.text or self._exact or self._goes_on else text.lstrip()
        self.tokens += tokens
        stops = self._task.options.stops
        if hits := [at for stop in stops if (at := self.text.find(stop, self._released)) >= 0]:
            self.text, self.stopped, self.closed = self.text[: min(hits)], True, True
        unsure = max((self._partly_seen(stop) for stop in stops if not self.stopped), default=0)
        yield from self._release(len(self.text) - unsure)

    def _partly_seen(self, stop: str) -> int:
        return next((size for size in range(len(stop) - 1, 0, -1) if self.text.endswith(stop[:size])), 0)

    def _release(self, end: int) -> Work[None]:
        piece = self._trimmed(self.text[self._released : end])
        if piece and not self._held:
            self._released += len(piece)
            yield Text(piece, len(self._step_starts))

    def _trimmed(self, text: str) -> str:
        return text if self._exact else text.rstrip()

    def end_step(self) -> None:
        if self.text[self._step_starts[-1] :].strip():
            self._step_starts.append(len(self.text))
        self._step_tokens = 0.0

    def note(self, reason: str) -> None:
        """Put an act of code on record, such as ending the text or adding what a rule demands."""
        self.revisions.append(Revision(len(self.steps), reason, list(self.plan)))

    def review(
        self, verdict: ReviewVerdict, reason: str = "", plan: Sequence[str] | None = None
    ) -> Work[None]:
        """Give a review's verdict, and take up its plan."""
        self.reviews_left -= 1
        self.plan = self.plan if plan is None else list(plan)
        self.end_step()
        yield Reviewed(len(self.steps), verdict, reason, list(self.plan), dict(self.answered))
        if verdict != "ok":
            self.note(reason)

    def close(self) -> Work[None]:
        self.text = self._trimmed(self.text)
        yield from self._release(len(self.text))
        self.end_step()
