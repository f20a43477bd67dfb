"""The real command line, in an empty folder, on a scripted model that both answers and judges."""

import json
import re
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import pytest
from scripted import Author, ScriptedBackend

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.cli.main import main
from deliberate_decoding.cli.options import ModelChoice
from deliberate_decoding.core.requests import Choose, Odds
from deliberate_decoding.evaluation.judge import QUESTIONS, ROLE

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
ENDING = "short waves bounce around most."
UNFINISHED = "The sky is blue because of the way that"


def is_judging(request):
    asked = request.messages[-1].content
    return request.messages[0] == ROLE or any(asked.endswith(one.wording) for one in QUESTIONS.values())


def fussy_judge(request):
    """It likes any text that ends with a full stop."""
    asked = request.messages[-1].content
    texts = re.findall(r"(?s)<text>\n(.*?)\n</text>", asked)
    finished = texts[0].endswith(".")
    if len(texts) == 2:
        return "A" if finished or not texts[1].endswith(".") else "B"
    if "5" in request.options:
        return "5" if finished else "3"
    if asked.endswith(QUESTIONS["clear"].wording):
        return "No" if finished else "Yes"
    return request.options[0 if finished else 1]


class Backend(ScriptedBackend):
    """A script's None is a reply that cannot be read."""

    def _replies(self, request, said):
        return iter([Odds({})]) if said is None else super()._replies(request, said)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Lab:
    """Call it with a command's arguments. Tests swap `author` and `judge`."""

    def __init__(self, capsys):
        self.author = Author(
            UNFINISHED, ["Light", "Blue"], more=repeat(ENDING), missed=["Blue"], covers=ENDING
        )
        self.judge = fussy_judge
        self.backend = Backend(lambda request: (self.judge if is_judging(request) else self.author)(request))
        self.loaded = []
        self._capsys = capsys

    def __call__(self, *arguments):
        self.backend.requests.clear()
        self.loaded.clear()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *self._capsys.readouterr())

    def load(self, choice):
        self.loaded.append(choice.model)
        return DeliberateDecoder.from_backend(self.backend, batch_size=choice.batch_size)

    @property
    def generations(self):
        return [request for request in self.backend.requests if not isinstance(request, Choose)]

    @staticmethod
    def write(name, rows):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return name

    @staticmethod
    def results():
        return json.loads(Path("results.json").read_text(encoding="utf-8"))


@pytest.fixture
def lab(capsys, monkeypatch, tmp_path):
    lab = Lab(capsys)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DELIBERATE_MODEL", "scripted")
    monkeypatch.setattr(ModelChoice, "load", lambda choice: lab.load(choice))
    lab.write("prompts.jsonl", ["Why is the sky blue?", "Why is the sea blue?", "Why are far hills blue?"])
    return lab


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public benchmarks are not in ../shared/data")
    return SHARED_DATA
