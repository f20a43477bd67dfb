"""`eval rules` runs each row's check in the sandbox, and holds the listed rules against it."""

import json
from pathlib import Path

import pytest
from scripted_reader import Reader

from deliberate_decoding import InvalidInputError
from deliberate_decoding.core.files import read_records
from deliberate_decoding.evaluation.harness import Attempt
from deliberate_decoding.evaluation.stated_rules import grade, read_tasks


def task_of(tmp_path, **row):
    (path := tmp_path / "rules.jsonl").write_text(json.dumps(row))
    return read_tasks(path)[0]


@pytest.mark.parametrize(
    ("response", "met", "verdict"),
    [
        ('He said "no"\nDone', [True], (True, True, True, False)),
        ("One\nTwo, three", [True], (False, True, True, True)),
        ("Only one line", [None], (False, True, False, None)),
        ("One\nTwo", [], (True, False, False, None)),
    ],
)
def test_an_answer_is_held_to_the_check(tmp_path, response, met, verdict):
    task = task_of(tmp_path, prompt="Write.", check="not re.search(',', text.splitlines()[1])")
    attempt = Attempt(task, "deliberate", response, {"requirements": [{"met": one} for one in met]})
    assert tuple(grade([attempt], None, None)[0].values()) == verdict


def test_the_last_turn_of_a_chat_is_the_prompt(tmp_path):
    task = task_of(tmp_path, turns=["No lists.", "Why?"], replies=["Fine."], check="True")
    assert (task.prompt, [said["content"] for said in task.earlier]) == ("Why?", ["No lists.", "Fine."])


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"turns": ["A", "B", "C"], "replies": ["D"], "check": "True"}, "replies"),
        ({"turns": "AB", "replies": ["C"], "check": "True"}, "turns"),
        ({"prompt": "A", "check": "text ="}, "check"),
        ({"turns": ["A", "B"]}, "check"),
    ],
)
def test_a_bad_row_is_refused_by_its_field(tmp_path, row, field):
    with pytest.raises(InvalidInputError, match=field):
        task_of(tmp_path, **row)


def test_a_log_that_is_graded_again_keeps_every_figure(lab):
    data = lab.write("rules.jsonl", [{"prompt": "Say why, with no commas.", "check": "',' not in text"}])
    (first,) = lab("eval", "rules", data, "--log", "log.jsonl", "--json").rows
    (again,) = lab("eval", "rules", data, "--responses", "log.jsonl", "--json").rows
    assert "listed" in again["deliberate"] and again["deliberate"].items() <= first["deliberate"].items()


def test_earlier_turns_get_one_plain_reply_for_both_methods(lab):
    lab.author = lambda request: f"Reply {len(request.messages) // 2 + 1}."
    chats = [{"turns": list("ABC"), "check": "True"}, {"turns": list("DE"), "check": "True"}]
    command = ("eval", "rules", lab.write("chats.jsonl", chats), "--log", "log.jsonl", "--method", "plain")
    assert lab(*command).code == 0
    asked = {tuple(said.content for said in one.messages): one.max_tokens for one in lab.generations}
    assert (asked["A", "Reply 1.", "B"], asked["A", "Reply 1.", "B", "Reply 2.", "C"]) == (120, 200)
    assert (len(lab.generations), lab(*command).code, lab.loaded) == (5, 0, [])


def test_requests_that_set_no_rule_are_only_previewed(lab):
    lab.backend.script = Reader({"commas": 'no ","'})
    rows = [{"prompt": "Why is the sky blue?"}, {"prompt": "Explain trees. Use no commas."}]
    (summary,) = lab("eval", "rules", lab.write("none.jsonl", rows), "--json", "--verdicts", "v.jsonl").rows
    assert (summary["plain"]["given_a_rule"], summary["deliberate"]["given_a_rule"]) == (0, 0.5)
    assert {verdict.get("response") for verdict in read_records(Path("v.jsonl"))} == {""}


def test_a_forgotten_check_is_no_request_without_a_rule(lab):
    data = lab.write("rules.jsonl", [{"prompt": "A", "check": "True"}, {"prompt": "B"}])
    assert "line 2: there is no 'check'" in lab("eval", "rules", data).err
