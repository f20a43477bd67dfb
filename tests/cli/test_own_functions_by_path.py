"""`--check` and `--score` name a caller's functions by their import paths."""

import json
import sys

import pytest
from scripted import Author


@pytest.fixture(autouse=True)
def _own_module(tmp_path, monkeypatch, use_script):
    (tmp_path / "mine.py").write_text("def whole(answer):\n    return int(answer) > 0\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    use_script(Author(lambda request: "7" if "ValueError" in request.messages[-1].content else "Seven."))


@pytest.mark.parametrize("path", ["mine:whole", "mine.py:whole"])
def test_they_shape_the_answer(deliberate, path):
    result = json.loads(
        deliberate("ask", "How many?", "--json", "--check", path, "--score", "builtins:len").out
    )
    assert (result["answer"], result["verified"]) == ("7", True)
    assert [one["kind"] for one in result["evidence"]] == ["check", "score"]


def test_a_failure_is_shown_even_when_quiet(deliberate):
    assert "not verified" in deliberate("ask", "How many?", "--quiet", "--check", "builtins:str.isspace").err


@pytest.mark.parametrize(
    ("path", "cause"), [("mine:absent", "cannot be imported"), ("mine", "needs a function")]
)
def test_a_wrong_path_is_named(deliberate, path, cause):
    done = deliberate("ask", "How many?", "--check", path)
    assert (bool(done.code), cause in done.err) == (True, True)
