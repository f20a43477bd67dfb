"""Writing under a constraint: tokens that would break it are never picked."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np
from llguidance import LLTokenizer

from deliberate_decoding.backends.engine.closing import closing
from deliberate_decoding.backends.engine.jobs import Writing
from deliberate_decoding.backends.engine.runner import Logits
from deliberate_decoding.backends.grammar import matcher_for, reason
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.requests import Chunk
from deliberate_decoding.core.word_forms import forms_in

_LIKELY_TOKENS, _TAIL = 16, 12


def likeliest(logits: Logits) -> list[int]:
    return [int(token) for token in np.argpartition(-logits, _LIKELY_TOKENS)[:_LIKELY_TOKENS]]


class Mask:
    """One text's way through a constraint. `written` is its start, which the model has already read."""

    def __init__(self, constraint: Constraint, vocabulary: LLTokenizer, written: str) -> None:
        self.constraint, self._vocabulary = constraint, vocabulary
        self.matcher = matcher_for(constraint, vocabulary)
        begun = vocabulary.greedy_tokenize(written)
        if self.matcher.validate_tokens(begun) == len(begun):  # a forced heading need not keep the rule
            self.matcher.consume_tokens(begun)
        self.tokens: list[int] = []

    def apply(self, logits: Logits) -> Logits:
        allowed = np.frombuffer(self.matcher.compute_logit_bias(), dtype=np.uint8)
        if self.matcher.is_error():
            raise InvalidInputError(f"the requirements cannot be kept: {reason(self.matcher)}")
        masked = np.where(allowed[: len(logits)], logits, -np.inf)
        if self.constraint.barred:
            # The grammar lets "the" by as the start of "these", which the model would then have to spell.
            # And kept from "rock", a model reaches for "rocks" or "rocky".
            for token in likeliest(masked):
                tail = self.text_of(*self.tokens[-_TAIL:], token)
                if any(forms_in(tail, phrase, at_its_end=True) for phrase in self.constraint.barred):
                    masked[token] = -np.inf
        return masked

    def allows(self, text: str) -> bool:
        tokens = self.tokens_of(text)
        return self.matcher.validate_tokens(tokens) == len(tokens)

    def add(self, token: int) -> None:
        self.matcher.consume_token(token)
        self.tokens.append(token)

    def take_back(self, count: int) -> None:
        self.matcher.rollback(count)
        del self.tokens[len(self.tokens) - count :]

    def tokens_of(self, text: str) -> list[int]:
        return self._vocabulary.greedy_tokenize(text)

    def text_of(self, *tokens: int) -> str:
        return self._vocabulary.decode_str(list(tokens))

    def closed_within(self, limit: int) -> str:
        """As much of the text as leaves room to make it whole."""
        if self.matcher.is_accepting():
            return self.text_of(*self.tokens)
        kept = len(self.tokens)
        while True:
            start = self._vocabulary.decode_bytes(self.tokens[:kept])
            ending = closing(self.constraint, start)
            if ending is not None:
                needed = len(self._vocabulary.tokenize_bytes(start + ending))
                if needed <= limit or not ending:
                    return (start + ending).decode()
                if not kept or self.constraint.choices:  # to go back would be to pick another option
                    raise InvalidInputError(
                        f"max_tokens={limit} is too small for a valid answer of {needed} tokens"
                    )
            elif not kept:
                raise InvalidInputError(
                    f"the answer reached max_tokens={limit}, and no way to close it was found"
                )
            kept = kept // 2 if ending is None else max(0, kept - (needed - limit))


class MaskedWriting(Writing):
    """The text is given out once it is whole, so no limit can cut a value."""

    def __init__(self, mask: Future[Mask], *writing: Any) -> None:
        super().__init__(*writing)
        self._mask, self._limit = mask, self._left

    @property
    def preparing(self) -> Future[Any] | None:
        return None if self._mask.done() else self._mask

    def accept(self, logits: Logits) -> Chunk:
        mask = self._mask.result()
        chunk = super().accept(self._allowed(mask, logits))
        if chunk.finish != "stop":
            mask.add(self.context[-1])
        finish = "stop" if self._is_over(mask) else chunk.finish
        self.done = finish is not None
        return replace(chunk, text=mask.closed_within(self._limit) if self.done else "", finish=finish)

    def _allowed(self, mask: Mask, logits: Logits) -> Logits:
        return mask.apply(logits)

    def _is_over(self, mask: Mask) -> bool:
        return mask.matcher.is_stopped()

    def _take_back(self, mask: Mask, count: int) -> None:
        self._sampler.take_back(self.context[-count:])
        mask.take_back(count)
        del self.context[-count:]
        if self.memory:
            self.memory.truncate(len(self.context))
        self._left += count
