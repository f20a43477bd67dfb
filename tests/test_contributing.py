"""The examples on the page for contributors."""

import re
from itertools import chain, repeat
from pathlib import Path

import pytest
from scripted import Author, scripted_decoder

from deliberate_decoding.strategies import answering, choosing


@pytest.fixture(scope="module")
def examples():
    page = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text(encoding="utf-8")
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(code, names)
    return names


def test_the_strategy_keeps_the_draft_that_the_verifier_prefers(examples, monkeypatch):
    monkeypatch.setattr(choosing, "BY_CODE", (*choosing.BY_CODE, examples["fills_its_blanks"]))
    monkeypatch.setattr(answering, "_strategy_for", lambda task, kind: examples["better_of_two"])
    said = chain(["The sky is TODO."], repeat("The sky is blue."))
    result = scripted_decoder(Author(lambda request: next(said))).run("Explain the sky.")
    assert (result.answer, result.drafts[0].findings) == ("The sky is blue.", ["it leaves a part undone"])


def test_the_backend_answers(examples):
    assert examples["decoder"].decode("Anything?") == "Hello."
