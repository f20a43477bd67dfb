"""Trains the classifier of requests, and tests it on held-out folds.

The messages are model-written and model-labelled. Each line has a kind of request, a tab and a message, in
which a sentence that sets a rule stands in [[ ]].
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import normalize

from deliberate_decoding.core.classifier import WEIGHTS, Classifier, features_of
from deliberate_decoding.deliberation.routing import plain_kind
from deliberate_decoding.documents.sources import ends_of
from deliberate_decoding.evaluation.statistics import share
from deliberate_decoding.requirements.reading.instructions import sentences_of
from deliberate_decoding.requirements.reading.statements import NO_RULE, may_set_a_rule

MESSAGES = Path(__file__).with_name("labelled_messages.tsv")
_MARK = re.compile(r"\[\[|\]\]")
_FEWEST_SIGHTINGS, _FOLDS = 3, 5

Example = tuple[str, str]  # a text and its label


def requests_in(lines: list[str]) -> Iterator[Example]:
    for kind, message in (line.split("\t", 1) for line in lines):
        yield ends_of(_MARK.sub("", message)), kind


def sentences_in(lines: list[str]) -> Iterator[Example]:
    for line in lines:
        for place, stretch in enumerate(_MARK.split(line.split("\t", 1)[1])):
            yield from ((one, "rule" if place % 2 else NO_RULE) for one in sentences_of(stretch))


def trained(examples: Iterator[Example], freedom: float) -> Classifier:
    texts, labels = zip(*examples, strict=True)
    found = list(map(features_of, texts))
    sightings, columns = Counter(one for some in found for one in some), DictVectorizer()
    table = columns.fit_transform(
        {one: 1 for one in some if sightings[one] >= _FEWEST_SIGHTINGS} for some in found
    )
    model = LogisticRegression(C=freedom, max_iter=500).fit(normalize(table), labels)
    weights = np.vstack([model.coef_.T, model.intercept_])
    weights = np.pad(
        weights, ((0, 0), (len(model.classes_) - weights.shape[1], 0))
    )  # two labels get one column
    return Classifier(list(model.classes_), columns.vocabulary_, weights.astype(np.float16))


def both_from(lines: list[str]) -> dict[str, Classifier]:
    """A missed rule does more harm than a wrong kind, so the second is kept less sure of itself."""
    return {"kinds": trained(requests_in(lines), 50), "rules": trained(sentences_in(lines), 10)}


def outcomes(lines: list[str]) -> Iterator[tuple[str, bool]]:
    for parts in KFold(_FOLDS, shuffle=True, random_state=0).split(lines):
        seen, unseen = ([lines[number] for number in part] for part in parts)
        kinds, rules = both_from(seen).values()
        for text, label in requests_in(unseen):
            kind = plain_kind(kinds.shares(text))
            yield f"Requests of the kind {label} that it settles", bool(kind)
            yield from [("Settled requests that it gets right", kind.value == label)] if kind else []
        for text, label in sentences_in(unseen):
            yield f"Sentences with the label {label} that go on to the model", may_set_a_rule(text, rules)


def main() -> None:
    lines, arrays = MESSAGES.read_text(encoding="utf-8").splitlines(), {}
    for name, one in both_from(lines).items():
        texts = {"labels": one.labels, "features": sorted(one.rows, key=one.rows.__getitem__)}
        arrays |= {
            f"{name}_{part}": np.frombuffer("\n".join(said).encode(), np.uint8)
            for part, said in texts.items()
        }
        arrays[f"{name}_weights"] = one.weights
    np.savez_compressed(WEIGHTS, **arrays)
    found = list(outcomes(lines))
    for measure in sorted(dict(found)):
        values = [value for name, value in found if name == measure]
        print(f"{measure}: {share(values):.3f}, n = {len(values)}")


if __name__ == "__main__":
    main()
