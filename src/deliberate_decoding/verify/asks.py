"""Which of the request's asks a text has not answered."""

from statistics import fmean

from deliberate_decoding.core.candidates import Candidate, Finding
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.runtime.works import gather, if_possible
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import Verdict

_QUESTION = 'Does your answer above cover "{}"? Yes or No.'


def answers_asks(task: Task, candidate: Candidate) -> Work[Verdict]:
    doubts, end = (yield from open_asks(task, candidate.text)), len(candidate.text)
    findings = (
        Finding(end, end, f'"{ask}" seems unanswered', doubt) for ask, doubt in doubts.items() if doubt > 0.5
    )
    return Verdict(1 - fmean(doubts.values() or [0]), tuple(findings))


def open_asks(task: Task, text: str) -> Work[dict[str, float]]:
    """The odds that each ask is still open, where the model can tell.

    The questions follow the text in the same conversation, so they are read on its own cache.
    """
    if not (task.may_ask and text):
        return {}
    so_far = (*task.messages, Message("assistant", text))
    asked = (
        task.questions.odds_of_yes((*so_far, Message("user", _QUESTION.format(ask)))) for ask in task.asks
    )
    if (odds := (yield from if_possible(gather(asked)))) is None:
        return {}
    return {ask: 1 - yes for ask, yes in zip(task.asks, odds, strict=True) if yes is not None}
