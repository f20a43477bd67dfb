"""Files that the first release wrote, in `stored/`, still open whole."""

import json
import shutil
from pathlib import Path

import pytest
from scripted import in_character, scripted_decoder

from deliberate_decoding import Conversation, DeliberateDecoder
from deliberate_decoding.cli.main import main


@pytest.fixture
def decoder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("stored"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DELIBERATE_MODEL", "scripted")
    decoder = scripted_decoder(in_character(lambda request: "Later."))
    monkeypatch.setattr(DeliberateDecoder, "from_pretrained", lambda *_, **__: decoder)
    return decoder


def test_a_conversation_is_saved_again_as_it_was(decoder):
    conversation = Conversation.load("conversation.json", decoder)
    conversation.save("again.json")
    assert Path("again.json").read_bytes() == Path("conversation.json").read_bytes()
    assert conversation.say("And now?").answer == "Later."


def test_a_half_finished_batch_resumes(decoder):
    flags = ["--plain", "--max-tokens", "9", "--character", "hodda"]
    assert main(["batch", "prompts.txt", "-o", "answers.jsonl", *flags]) == 0
    rows = map(json.loads, Path("answers.jsonl").read_text(encoding="utf-8").splitlines())
    assert [(row["row"], row["answer"]) for row in rows] == [(1, "Aye."), (2, "Later."), (3, "Later.")]


def test_results_are_reported_on(decoder):
    [row] = json.loads(Path("results.json").read_text(encoding="utf-8"))
    assert main(["report"]) == 0
    score = next(iter(row["scores"].values()))["deliberate_r3"]["coherence"]
    assert f"| deliberate_r3 | {score:.2f}" in Path("REPORT.md").read_text(encoding="utf-8")


def test_run_logs_are_reused(decoder, capsys):
    assert main(["eval", "math", "problems.jsonl", "--log", "eval_log.jsonl", "--json"]) == 0
    assert main(["judge", "judged.jsonl", "--log", "judge_log.jsonl", "--json"]) == 0
    summary, judged = map(json.loads, capsys.readouterr().out.splitlines())
    assert [summary[method]["completion_tokens"] for method in ("plain", "deliberate")] == [4, 18]
    assert judged["readings"]["grade"] == 1
    assert judged["version"] == "b1c165cfda6f4637"  # as the first release gave it
    assert not decoder.scheduler.backend.requests
