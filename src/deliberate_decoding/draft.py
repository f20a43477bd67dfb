"""The answer as it would stand. It is frozen, so to go back to an earlier point is to keep that point."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.prose import Prose
from deliberate_decoding.core.requests import Sampling, Thought, Work
from deliberate_decoding.core.results import PlanSource, Revision
from deliberate_decoding.core.sentences import in_code
from deliberate_decoding.core.span import ROUNDING, Span
from deliberate_decoding.task import Task

# The model ended it, its tokens or time ran out, it went round in a loop, or it passed a length that was set.
Ending = Literal["stop", "length", "loop", "ceiling"]


@dataclass(frozen=True)
class Plan:
    steps: tuple[str, ...] = ()
    source: PlanSource | None = None  # None while it is still to come out of the writing
    done: int = 0  # how many of the steps are written
    leads: bool = False  # each step of the answer is written for one of these
    notes: str = ""  # what all parts of a long text share
    ahead: Mapping[int, Span] = field(default_factory=dict)  # later parts that were written in this round

    @property
    def asks(self) -> tuple[str, ...]:
        """The steps, if the model drew them from the request."""
        return self.steps if self.source == "model" else ()

    def ending_with(self, last: Sequence[str]) -> tuple[str, ...]:
        return (*(step for step in self.steps if step not in last), *last)

    @property
    def is_done(self) -> bool:
        return self.done >= max(1, len(self.steps))


@dataclass(frozen=True)
class Way:
    """How a stretch of text is made. It follows the answer so far after `gap`, and begins with `lead`."""

    name: str
    messages: Messages
    sampling: Sampling
    prefix: str = ""  # the assistant's turn so far, before the lead
    thought: Thought | None = None
    gap: str = ""
    lead: str = ""
    ends_at: Callable[[str], int | None] = lambda text: None  # where a reply leaves what it was asked for
    share: float = math.inf  # tokens after which it is left, unless a block of code is open
    kept_back: int = 0  # tokens for what is to follow it
    is_paragraph: bool = False  # only one was asked for, so a reply that never ends is ended there
    pauses: bool = False  # the answer goes on after it, if it is kept
    opening: str = ""  # fixed text before it, which the model is not shown
    act: str = ""  # of code, that goes on record with it


class Watcher(Protocol):
    """What the writing needs of a verifier."""

    @property
    def kind(self) -> str: ...

    @property
    def pauses(self) -> bool: ...

    def holds(self, draft: "Draft", piece: Span) -> bool: ...

    def needs_whole_sentences(self, draft: "Draft") -> bool: ...

    def halts(self, draft: "Draft") -> Work[bool]: ...


@dataclass(frozen=True)
class Draft:
    task: Task
    prose: Prose
    plan: Plan = field(default_factory=Plan)
    way: Way | None = None  # of its newest stretch
    began: int = 0  # where that starts
    ending: Ending | None = None
    ran_out: bool = False  # of tokens or time
    ran_on: bool = False  # past what it was asked for
    is_paused: bool = False  # for a check; the model goes on from here if it stands
    notes: tuple[Revision, ...] = ()  # the acts of code
    support: float | None = None  # after a vote, the share of the drafts that say the same
    watchers: tuple[Watcher, ...] = ()
    # For each kind of verifier that may still take text back, the draft as it stood before that text.
    holds: Mapping[str, "Draft"] = field(default_factory=dict)
    muted: bool = False  # it has rivals, so the reader is given none of it yet

    @classmethod
    def empty(cls, task: Task, plan: Plan) -> "Draft":
        options, goes_on = task.options, bool(task.messages[-1].begun)
        step_tokens = math.inf if plan.leads else options.step_max_tokens
        return cls(task, Prose(step_tokens, options.stops, goes_on, task.rules.shape_the_whole), plan)

    @property
    def text(self) -> str:
        return self.prose.whole

    @property
    def is_closed(self) -> bool:
        """Whether it takes no more of the model's text."""
        return self.prose.stopped or self.ending == "ceiling"

    @property
    def can_go_on(self) -> bool:
        """Whether a further paragraph could follow."""
        return bool(self.prose.text) and not (self.is_closed or in_code(self.prose.seam))

    @property
    def room(self) -> int:
        """The tokens that the budget still allows."""
        return math.floor(self.task.budget.limit - self.prose.tokens + ROUNDING)

    @property
    def tokens_left(self) -> float:
        """The tokens that the budget, the deadline and a length that is steered to still allow."""
        length = self.task.rules.steered_length
        words_left = length.bounds.most - self.prose.words if length else math.inf
        return min(self.room, self.task.clock.tokens_in_time, words_left * self.task.language.tokens_per_word)

    def noting(self, act: str) -> "Draft":
        return replace(self, notes=(*self.notes, Revision(len(self.prose.steps), act, list(self.plan.steps))))

    def with_steps_done(self, count: int | None = None) -> "Draft":
        """Without a count, all of them."""
        done = max(1, len(self.plan.steps)) if count is None else count
        return replace(self, plan=replace(self.plan, done=done))

    def with_plan_ahead(self, ahead: Mapping[int, Span]) -> "Draft":
        """Also at each point that a repair may go back to."""
        holds = {kind: held.with_plan_ahead(ahead) for kind, held in self.holds.items()}
        return replace(self, plan=replace(self.plan, ahead=ahead), holds=holds)

    def before(self, kind: str) -> "Draft":
        """As it stood when that kind of verifier began to hold it back, to be written on unseen."""
        earlier = self.holds.get(kind, self)
        return replace(earlier, prose=replace(earlier.prose, shown=self.prose.shown), muted=True)

    def in_place_of(self, first: "Draft", name: str) -> "Draft":
        """For a whole answer that was written apart, so that a verifier may still take all of it back."""
        start = replace(Draft.empty(first.task, first.plan), watchers=first.watchers).held_for(
            Span.of(self.text)
        )
        way = self.way and replace(self.way, name=name)
        return replace(
            self,
            task=start.task,
            plan=self.plan if self.plan.leads else start.plan,
            watchers=start.watchers,
            holds=start.holds,
            way=way,
            began=0,
        ).with_steps_done()

    def held_for(self, piece: Span) -> "Draft":
        waiting = (watcher for watcher in self.watchers if watcher.kind not in self.holds)
        new = {watcher.kind: self for watcher in waiting if watcher.holds(self, piece)}
        done = {one.kind for one in self.watchers if one.pauses and not one.holds(self, piece)}
        return replace(
            self, holds={kind: at for kind, at in {**self.holds, **new}.items() if kind not in done}
        )

    def add(self, piece: Span) -> Work["Draft"]:
        """The reader is given the piece at once, unless a verifier holds it back."""
        return replace(self.held_for(piece), prose=self.prose.with_sentence(piece)).show()

    def show(self, *, is_last: bool = False) -> Work["Draft"]:
        if self.muted:
            return self
        prose, pieces = self.prose.release(
            min(len(draft.prose.text) for draft in (self, *self.holds.values())), is_last=is_last
        )
        yield from pieces
        return replace(self, prose=prose)
