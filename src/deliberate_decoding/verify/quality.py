"""The model's own odds that a whole answer is a good one."""

import math
from statistics import fmean

from deliberate_decoding.core.candidates import Candidate
from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.runtime.works import gather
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
    asked = (_QUOTED.format(request=task.request, answer=candidate.text, question=q) for q in _QUESTIONS)
    try:
        odds = yield from gather(task.questions.odds_of_yes((Message("user", text),)) for text in asked)
    except PromptTooLongError:
        odds = [None]
    return Verdict(1 / (1 + math.exp(-fmean(map(_log_odds, odds)) / _FLATTENING)))


def _log_odds(yes: float | None) -> float:
    bounded = 0.5 if yes is None else min(max(yes, 1 - _SUREST), _SUREST)
    return math.log(bounded / (1 - bounded))
