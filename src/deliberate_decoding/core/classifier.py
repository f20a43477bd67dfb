"""A small linear classifier, which spares the model the questions whose answers are plain.

It knows English and Russian. `benchmarks/classifier.py` trains it, and says how often it errs.
"""

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("classifier.npz")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_GRAM_SIZES, _TELLING_SIZE = (3, 4, 5), 4
_FAMILIAR = 0.6  # the share of a text's four-letter runs that it must have met


def features_of(text: str) -> set[str]:
    """Runs of letters, pairs of words, the first word, and the length. All numbers look alike."""
    tokens = _TOKEN.findall(re.sub(r"\d+", "0", text.lower()))
    pairs = (f"{first}\t{second}" for first, second in zip(["^", *tokens], [*tokens, "$"], strict=True))
    grams = (gram for size in _GRAM_SIZES for gram in _grams(tokens, size))
    return {*(f" {token} " for token in tokens), *pairs, *grams, f"\t{len(tokens).bit_length()}"}


def _grams(tokens: list[str], size: int) -> list[str]:
    return [f" {token} "[at : at + size] for token in tokens for at in range(len(token) + 3 - size)]


@dataclass(frozen=True)
class Classifier:
    labels: list[str]
    rows: dict[str, int]  # of each feature's weights; the last row holds the biases
    weights: NDArray[np.float16]

    def shares(self, text: str) -> dict[str, float]:
        """Each label's probability. It is empty for a text unlike those that it knows."""
        grams = _grams(re.findall(r"[^\W\d]+", text.lower()), _TELLING_SIZE)
        if not grams or sum(gram in self.rows for gram in grams) < _FAMILIAR * len(grams):
            return {}
        rows = [self.rows[one] for one in features_of(text) if one in self.rows]
        scores = self.weights[rows].sum(0, dtype=float) / math.sqrt(len(rows)) + self.weights[-1]
        odds = np.exp(scores - scores.max())
        return dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))


@cache
def classifier(name: str) -> Classifier:
    """Of `kinds` of request, or of sentences that set `rules`."""
    with np.load(WEIGHTS) as stored:
        labels, features = (stored[f"{name}_{part}"].tobytes().decode() for part in ("labels", "features"))
        rows = {feature: row for row, feature in enumerate(features.split("\n"))}
        return Classifier(labels.split("\n"), rows, stored[f"{name}_weights"])
