"""The model's own odds that a whole answer is a good one."""

import math
from collections.abc import Sequence
from statistics import fmean

from deliberate_decoding.core.candidates import Candidate
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.runtime.works import gather, if_it_fits
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import Verdict

# Asked about a turn of its own, a small model gives every draft the same odds. So the answer is quoted.
_QUOTED = "Request:\n{request}\n\nAnswer:\n{answer}\n\n---\n{question} Yes or No."
_QUESTIONS = (
    "Does the answer above do every thing that the request asks for?",
    "Would an expert call the answer above excellent?",
)
# Nearly every draft gets a likely yes. Flattened by this much, 0.99 stays well apart from 0.98.
_FLATTENING = 4
_SUREST = 1 - 1e-6


def is_good(task: Task, candidate: Candidate) -> Work[Verdict]:
    if not task.may_ask:
        return Verdict()
    return Verdict(as_score((yield from gather(odds_about(task, candidate.text, q) for q in _QUESTIONS))))


def odds_about(task: Task, answer: str, question: str) -> Work[float | None]:
    """The odds of a yes, or None where the model cannot tell. Questions on one answer share its cache."""
    if not task.may_ask:
        return None
    asked = _QUOTED.format(request=task.request, answer=answer, question=question)
    return (yield from if_it_fits(task.questions.odds_of_yes((Message("user", asked),))))


def as_score(odds: Sequence[float | None]) -> float:
    return 1 / (1 + math.exp(-fmean(map(_log_odds, odds)) / _FLATTENING))


def _log_odds(yes: float | None) -> float:
    bounded = 0.5 if yes is None else min(max(yes, 1 - _SUREST), _SUREST)
    return math.log(bounded / (1 - bounded))
