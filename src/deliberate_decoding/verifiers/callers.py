"""Runs a caller's own `Check` or `Score`, plain or async, within the deadline."""

import math
from dataclasses import replace
from functools import partial

from deliberate_decoding.core.errors import first_line
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.draft import Draft
from deliberate_decoding.requirements.own import Check, Score
from deliberate_decoding.runtime.aside import TooSlowError, aside
from deliberate_decoding.verifiers.base import Outcome, Weight
from deliberate_decoding.verifiers.rules import Keeps

MOST_SECONDS = 300.0


class Callers(Keeps):
    weight = Weight.CONTENT
    rule: Check | Score

    def check(self, draft: Draft) -> Work[Outcome]:
        rule, task = self.rule, draft.task
        seconds = min(task.clock.seconds_left, MOST_SECONDS)
        try:
            value = yield from aside(partial(rule.function, draft.text), seconds, task.options.event_loop)
        except TooSlowError:
            return replace(self._outcome(None, "it did not finish in time"), reward=-math.inf)
        except Exception as error:  # a bad draft is the usual cause, and the model can mend that
            return self._outcome(False, f"{type(error).__name__}: {first_line(error)}")
        if isinstance(rule, Score):
            reward = rule.read(value)
            return replace(self._outcome(None, f"{reward:g}"), reward=reward)
        verdict = rule.read(value)
        return self._outcome(verdict.passed, verdict.reason)

    def _outcome(self, passed: bool | None, found: str | None) -> Outcome:
        evidence = Evidence(type(self.rule).__name__.lower(), self.rule.text, found, passed)
        reason = ": ".join(filter(None, (self.rule.instruction, found))) or self.rule.text
        return Outcome(passed, reason * (passed is False), evidence=(evidence,))
