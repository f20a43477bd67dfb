"""The real engine on a model that is a function from text to ranked tokens."""

from dataclasses import dataclass, field

import numpy as np
from llguidance import LLTokenizer, TokenizerWrapper

from deliberate_decoding.backends.engine.engine import Engine
from deliberate_decoding.backends.engine.model import Model
from deliberate_decoding.backends.engine.space import ByteBudget

END = "<end>"


@dataclass(eq=False)
class Tokens:
    """A memory of a byte for each token."""

    tokens: list[int] = field(default_factory=list)

    @property
    def nbytes(self):
        return len(self.tokens)

    def truncate(self, length):
        del self.tokens[length:]

    def fork(self, length):
        return Tokens(self.tokens[:length])


class Pieces:
    """Reads text a byte at a time, and has `pieces` besides for the model to write."""

    bos_token_id, eos_token_id = None, 256

    def __init__(self, pieces):
        self.tokens = [bytes([byte]) for byte in range(256)] + [text.encode() for text in (END, *pieces)]
        self.spellings, self.named, self.special_token_ids = {}, {}, [256]
        self.templates = {"default": "{% for message in messages %}{{ message.content }}|{% endfor %}"}

    def __call__(self, data):
        return list(data)

    def encode(self, text):
        return list(text.encode())

    def decode(self, tokens):
        return b"".join(self.tokens[token] for token in tokens).decode(errors="replace")

    def for_masks(self, size, endings):
        return LLTokenizer(TokenizerWrapper(self))


class TableRunner:
    rewinds = True

    def __init__(self, tokenizer, rank):
        self._tokenizer, self._rank = tokenizer, rank
        self.passes = []  # how many tokens each feed of each pass had
        self.memories = set()
        self.most_held = 0

    def new_memory(self):
        return Tokens()

    def forward(self, feeds):
        self.passes.append([len(feed.tokens) for feed in feeds])
        for feed in feeds:
            feed.memory.tokens += feed.tokens
            self.memories.add(feed.memory)
        self.most_held = max(self.most_held, sum(memory.nbytes for memory in self.memories))
        read = ((feed.memory.tokens, feed.keep) for feed in feeds)
        return [
            np.array([self._logits(tokens[: len(tokens) - back]) for back in reversed(range(keep))])
            for tokens, keep in read
        ]

    def _logits(self, tokens):
        logits = np.full(len(self._tokenizer.tokens), -50, np.float32)
        for place, piece in enumerate(self._rank(self._tokenizer.decode(tokens))):
            logits[self._tokenizer.tokens.index(piece.encode())] = -place
        return logits


def table_engine(rank=lambda text: "x", pieces=(), room=10**9, spare_rows=0):
    """`rank` is given the text so far, in which `|` ends each turn, and names the likeliest token first."""
    tokenizer = Pieces(pieces)
    runner, size = TableRunner(tokenizer, rank), len(tokenizer.tokens)
    return Engine(Model(runner, tokenizer, ByteBudget(room), 100_000, size, {256}, 192, spare_rows))
