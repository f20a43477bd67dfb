"""One request's progress through the engine: logits in, replies out."""

from collections.abc import Set
from typing import Any, Literal

import torch
from torch import Tensor

from deliberate_decoding.backends.local.runner import END_OF_SOURCE, Memory
from deliberate_decoding.core.errors import ModelError
from deliberate_decoding.core.requests import Chunk, Odds, Reply, Sampling
from deliberate_decoding.core.results import Usage

_ONE_TOKEN = Usage(completion_tokens=1)
_UNFINISHED = "\ufffd"  # what a tokenizer makes of a part of a character


class Job:
    def __init__(self, context: list[int]) -> None:
        self.context = context
        self.memory: Memory | None = None
        self.unreported = Usage()
        self.mostly_cached = False  # when it was started
        self.done = False

    @property
    def unread(self) -> list[int]:
        return self.context[len(self.memory.tokens) :] if self.memory else self.context

    def guess(self) -> list[int]:
        """Tokens that may follow the context, to be checked in the same pass."""
        return []

    def accept(self, logits: Tensor) -> Reply:
        raise NotImplementedError

    def _report(self, usage: Usage) -> Usage:
        usage, self.unreported = usage + self.unreported, Usage()
        return usage

    def heartbeat(self) -> Reply | None:
        """What to say while the prompt is still being read."""
        return None


class Choosing(Job):
    def __init__(self, context: list[int], first_tokens: dict[str, int]) -> None:
        super().__init__(context)
        if len(set(first_tokens.values())) < len(first_tokens):
            raise ModelError(f"the model's tokens do not tell these apart: {', '.join(first_tokens)}")
        self._first_tokens = first_tokens

    def accept(self, logits: Tensor) -> Odds:
        self.done = True
        shares = logits[list(self._first_tokens.values())].float().softmax(-1).tolist()
        return Odds(dict(zip(self._first_tokens, shares, strict=True)), self._report(_ONE_TOKEN))


class Writing(Job):
    def __init__(
        self, context: list[int], max_tokens: int, sampling: Sampling, tokenizer: Any, endings: Set[int]
    ) -> None:
        super().__init__(context)
        self._left = max_tokens
        self._sampler = Sampler(sampling)
        self._text = Detokeniser(tokenizer, context)
        self._endings = endings

    def guess(self) -> list[int]:
        return look_up(self.context)[: self._left - 1]

    def heartbeat(self) -> Chunk:
        return Chunk(usage=self._report(Usage()))

    def accept(self, logits: Tensor) -> Chunk:
        token = self._sampler.pick(logits)
        logprob = float(logits[token] - logits.float().logsumexp(-1))
        if token in self._endings:
            self.done = True
            return Chunk(usage=self._report(Usage()), finish="stop", logprob=logprob)
        self.context.append(token)
        self._left -= 1
        self.done = self._left == 0
        finish: Literal["length"] | None = "length" if self.done else None
        return Chunk(self._text.add(token), self._report(_ONE_TOKEN), finish, logprob)


def look_up(context: list[int]) -> list[int]:
    """What followed the context's last tokens when they last came up. A longer match earns a longer guess."""
    last = len(context) - 1
    best_match, best_place = 0, 0
    for place in range(last - 1, -1, -1):
        if context[place] == context[last]:
            match = 1
            while match < min(4, place + 1) and context[place - match] == context[last - match]:
                match += 1
            if match > best_match:
                best_match, best_place = match, place
    return context[best_place + 1 :][: min(best_match, 3)]


class Sampler:
    """Each job draws from its own generator, so its neighbours in a batch cannot change its answer."""

    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._generator = torch.Generator()
        if sampling.seed is None:
            self._generator.seed()
        else:
            self._generator.manual_seed(sampling.seed % 2**63)

    def pick(self, logits: Tensor) -> int:
        if not self._sampling.temperature:
            return int(logits.argmax())
        logits = logits.cpu().double()
        odds = ((logits - logits.max()) / self._sampling.temperature).softmax(-1)
        if self._sampling.top_p < 1:
            ranked, order = odds.sort(descending=True)
            odds[order[ranked.cumsum(0) - ranked >= self._sampling.top_p]] = 0
        return int(torch.multinomial(odds, 1, generator=self._generator))


class Detokeniser:
    """Decodes each token beside those before it, which settle its leading space, in whole characters."""

    def __init__(self, tokenizer: Any, context: list[int]) -> None:
        self._tokenizer = tokenizer
        tails = [context[-length:] for length in range(1, 5) if END_OF_SOURCE not in context[-length:]]
        self._restart(next((tail for tail in tails if _UNFINISHED not in self._decode(tail)), []))

    def add(self, token: int) -> str:
        self._recent.append(token)
        text = self._decode(self._before + self._recent)
        fresh = text.rstrip(_UNFINISHED)[self._given :]
        self._given += len(fresh)
        if fresh and not text.endswith(_UNFINISHED):
            self._restart(self._recent)
        return fresh

    def _restart(self, before: list[int]) -> None:
        self._before = before
        self._recent: list[int] = []
        self._given = len(self._decode(before))

    def _decode(self, tokens: list[int]) -> str:
        return str(
            self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )
