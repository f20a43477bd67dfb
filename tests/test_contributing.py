"""The examples on the page for contributors."""

import re
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import pytest
from scripted import Author, scripted_decoder

from deliberate_decoding.deliberation import answering


@pytest.fixture(scope="module")
def examples():
    page = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text(encoding="utf-8")
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(code, names)
    return names


@pytest.fixture
def _with_the_verifier(examples, monkeypatch):
    monkeypatch.setattr(answering, "of_the_answer", lambda *_: [examples["FillsItsBlanks"]()])


@pytest.mark.usefixtures("_with_the_verifier")
def test_the_verifier_has_the_rest_written_again():
    author = Author("Air scatters. The sky is TODO.", more=["The sky is blue."])
    assert scripted_decoder(author).decode("Explain the sky.") == "Air scatters.\n\nThe sky is blue."


@pytest.mark.usefixtures("_with_the_verifier")
def test_the_policys_better_draft_is_kept(examples, monkeypatch):
    monkeypatch.setattr(answering, "Brief", partial(answering.Brief, whole=examples["TwoDrafts"]))
    said = chain(["The sky is TODO."], repeat("The sky is blue."))
    result = scripted_decoder(Author(lambda request: next(said))).run("Explain the sky.")
    assert (result.answer, result.drafts[0].findings) == ("The sky is blue.", ["it leaves a part undone"])


def test_the_backend_answers(examples):
    assert examples["decoder"].decode("Anything?") == "Hello."
