"""For a request with one right answer: solutions are made side by side, until enough of them agree."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from deliberate_decoding.core.numbers import final_number
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.strategies import ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.choosing import BY_CODE, best_of, record
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import verify

# For each effort: how many solutions are begun, and the lead in votes at which the rest are dropped.
VOTERS = {"low": 1, "medium": 3, "high": 7}
_SAFE_LEAD = {"low": 1, "medium": 2, "high": 3}


def vote(
    task: Task, voters: Sequence[Work[T]], vote_of: Callable[[T], Hashable]
) -> Work[tuple[list[T], list[T]]]:
    """The voters that ended, and those of them that back the winner. A vote of None is not counted.

    The earliest voter decides a tie, so the model's own solution goes first.
    """

    def tally(ended: list[T]) -> list[tuple[Hashable, int]]:
        return Counter(cast for cast in map(vote_of, ended) if cast is not None).most_common()

    def is_settled(ended: list[T]) -> bool:
        first, second, *_ = [*(votes for _, votes in tally(ended)), 0, 0]
        return first - second >= min(_SAFE_LEAD[task.options.effort], len(voters) - len(ended) + 1)

    ended = yield from gather(voters, enough=is_settled)
    winners = [cast for cast, _ in tally(ended)[:1]]
    return ended, [voter for voter in ended if vote_of(voter) in winners]


def solve(task: Task, answer: Answer) -> Work[None]:
    """The solver is shown no plan: following one leads a small model into wrong methods."""
    yield from answer.announce()
    answer.may_cut = False  # its result comes last
    own, count = ways.as_asked(task), VOTERS[task.options.effort]
    if count == 1:
        yield from Draft(task, own, answer).release_all()
        return

    def result_of(draft: Draft) -> Hashable:
        return final_number(draft.text, task.request) if draft.ending == "stop" else None

    brief = ways.step_by_step(task)
    samples = [ways.sampled(task, (brief, own)[number % 2], number) for number in range(2, count)]
    voters = [Draft(task, way, answer).finish() for way in (own, brief, *samples)]
    drafts, winners = yield from vote(task, voters, result_of)
    if not winners:
        yield from (yield from best_of(task, answer, drafts)).release_all()
        return
    verdicts = yield from gather(verify(task, draft.candidate, BY_CODE) for draft in drafts)
    # A solution that keeps the rules and does its sums right is the one to show.
    best = max(winners, key=lambda draft: verdicts[drafts.index(draft)].score)
    votes = Counter(map(result_of, drafts))
    shares = [votes[result] / len(drafts) if result is not None else 0 for result in map(result_of, drafts)]
    record(answer, drafts, [replace(v, score=share) for v, share in zip(verdicts, shares, strict=True)], best)
    yield from best.release_all()
