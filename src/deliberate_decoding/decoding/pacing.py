"""Shares an answer's tokens out among the points of its plan."""

from dataclasses import dataclass

from deliberate_decoding.core.language import words
from deliberate_decoding.decoding.budget import OPEN_ENDED_STEPS, Budget
from deliberate_decoding.decoding.draft import Draft
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.turn import Turn

# A point aims a little under a step's limit, so that its last sentence fits.
_STEP_FILL = 0.85
# Figures, code and markup take more tokens than prose, and models overrun a stated length.
_WORD_FILL = 0.7
_TOKENS_TO_MEASURE_BY = 40
# Against one for any other point.
_CONCLUSION_WEIGHT, _ASK_WEIGHT = 0.7, 0.5


@dataclass(frozen=True)
class Pacing:
    turn: Turn
    draft: Draft
    budget: Budget
    kind: Kind

    @property
    def full_step(self) -> float:
        """Only prose can stop after any sentence. Another form runs on to the end of its part."""
        return _STEP_FILL * self.turn.options.step_max_tokens if self.kind is Kind.PROSE else float("inf")

    def limit(self, points: int) -> int:
        if self.budget.limit:
            return self.budget.limit
        steps = points if self.kind is Kind.PROSE and not self.turn.rules.stated else OPEN_ENDED_STEPS
        asked = 2 * (self.budget.words or 0) * self.turn.language.tokens_per_word
        return max(steps * self.turn.options.step_max_tokens, round(asked))

    def most_words(self) -> int | None:
        """The length to tell a model that is not led, unless the request has told it one."""
        limit, told = self.budget.limit, self.budget.words
        if limit is None or (self.kind is Kind.BRIEF and self.budget.most_points > 1):
            return None
        fitting = max(1, round(_WORD_FILL * limit / self.turn.language.tokens_per_word))
        return None if told and told <= fitting else fitting

    def share(self, remaining: int, tokens_left: float, asks: int = 0) -> float:
        """Tokens for the next point: an even part of what is left. The last has `asks` to answer too."""
        parts = 1 if remaining == 1 else remaining - 1 + _CONCLUSION_WEIGHT + _ASK_WEIGHT * asks
        left = tokens_left - self.turn.language.tokens_per_sentence / 2
        if not self.budget.words:
            return min(left / parts, self.full_step)
        return min(left, self._tokens_to_length()) / parts

    def _tokens_to_length(self) -> float:
        """At the rate of the text so far."""
        draft, language, rules = self.draft, self.turn.language, self.turn.rules
        aim, written, usual = float(self.budget.words or 0), len(words(draft.text)), language.tokens_per_word
        if (sentences := rules.count("sentences")) and not rules.count("words"):
            aim, written = sentences.bounds.aim, sentences.unit.count(draft.text)
            usual = language.tokens_per_sentence
        measured = written and draft.tokens > _TOKENS_TO_MEASURE_BY
        return (aim - written) * (draft.tokens / written if measured else usual)
