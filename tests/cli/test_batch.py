import hashlib
import json

import pytest
from filelock import FileLock

from deliberate_decoding import ServerError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffOne, two\r\n\r\nЁж\r\n"),
        ("a.jsonl", '{"Prompt": "One, two"}\n\n"Ёж"'),
        ("a.JSON", '[{"messages": [{"role": "user", "content": "One, two"}]},\n"Ёж"]'),
        ("a.csv", 'id,prompt\n1,"One, two"\n,\n2,Ёж\n'),
        ("a.csv", "My prompts;\r\n\r\nid; PROMPT \r\n1;One, two\r\n2;Ёж;\r\n"),
        ("a.csv", "prompt\nOne, two\nЁж\n"),
        ("a.csv", 'Prompts, draft; June\nprompt\n"One, two"\nЁж\n'),
        ("a.txt", 'id\tprompt\r\n1\tOne, two\r\n2\t"Ёж"\r\n'),
        ("a.txt", "My prompts\t\n\t\nid\tQuestion\n1\tOne, two\n2\tЁж"),
        ("a.txt", 'Prompt\n"One, two"\nЁж'),
        ("a.csv.txt", 'id,prompt\n1,"One, two"\n2,Ёж'),
        ("a.jsonl.txt", '{"prompt": "One, two"}\n{"prompt": "Ёж"}'),
        ("a.jsonl", '[\n {"prompt": "One, two"},\n "Ёж"\n]'),
        ("a.tsv", "question\tid\rOne, two\t1\rЁж\t2"),
    ],
)
def test_files_as_people_save_them(batch, name, text):
    assert [row["answer"] for row in batch(name, text).rows] == ["One, two!", "Ёж!"]


def test_a_bad_row_gets_its_error_and_no_field_is_lost(batch):
    run = batch("a.jsonl", '{"prompt": "A", "answer": 4}\n{oops\n{"id": 3}\n{"prompt": "\\ud800"}\n"B"\n')
    assert [row["error"] and row["error"][:6] for row in run.rows] == [
        None,
        "line 2",
        "line 3",
        "line 4",
        None,
    ]
    assert (run.code, run.rows[0]["input_answer"], run.rows[1]["text"]) == (1, 4, "{oops")
    assert "Rows with an error: 3" in run.err


def test_a_run_resumes_from_a_half_written_line(batch, tmp_path):
    batch("a.txt", "A\nB\nC")
    first, second, _ = (tmp_path / "out.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "out.jsonl").write_bytes(first + second[:20])
    run = batch("a.txt", "A\nB\nC")
    assert (run.asked, [row["answer"] for row in run.rows]) == (["B", "C"], ["A!", "B!", "C!"])
    assert batch("a.txt", "A\nB\nC").asked == []


def test_an_outage_stops_the_run_instead_of_filling_it_with_errors(batch):
    down = batch("a.txt", "A", script=lambda request: ServerError("down", 503))
    assert (down.code, down.rows, batch("a.txt", "A").rows[0]["answer"]) == (1, [], "A!")


@pytest.mark.parametrize(
    ("text", "flags", "named"),
    [("B", (), "input"), ("A", ("--seed", "0"), "seed"), ("A", ("--choice", "x"), "requirements")],
)
def test_another_input_or_other_settings_are_refused(batch, text, flags, named):
    batch("a.txt", "A")
    run = batch("a.txt", text, *flags)
    assert (run.code, len(run.rows), f"{named} was" in run.err) == (2, 1, True)


def test_a_file_that_is_not_ours_or_is_in_use_is_left_alone(batch, tmp_path):
    with FileLock(tmp_path / "out.jsonl.lock"):
        assert "another run" in batch("a.txt", "A").err
    (tmp_path / "out.jsonl").write_text('{"mine": 1}')
    assert batch("a.txt", "A").rows == [{"mine": 1}]


def test_a_table_without_a_prompt_column_says_so(batch):
    assert "--field" in batch("a.csv", "id,body\n1,A").err
    assert batch("a.csv", "id,body\n1,A", "--field", "Body").asked == ["A"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text,type\nA,question\nB,praise", "no column"),
        ("id;text\n1;A,question\n2;B", "no column"),
        ('prompt\n"A\nB\nC', "quotes"),
    ],
)
def test_a_table_that_would_lose_rows_is_refused(batch, text, cause):
    assert cause in batch("a.csv", text).err


def test_an_instruction_comes_with_its_input(batch):
    assert batch("a.jsonl", '{"instruction": "Translate", "input": "Hi"}').asked == ["Translate\n\nHi"]


def test_an_output_with_a_row_removed_is_not_resumed(batch, tmp_path):
    batch("a.txt", "A\nB")
    (tmp_path / "out.jsonl").write_bytes((tmp_path / "out.jsonl").read_bytes().splitlines(keepends=True)[1])
    assert "lacks row 1" in batch("a.txt", "A\nB").err


def test_a_cell_of_several_lines_keeps_its_indent(batch):
    run = batch("a.csv", 'id,prompt\r\n1,"    if x:\r\n        y()\r\nFix it."\r\n2,  Padded \r\n')
    assert run.asked == ["    if x:\n        y()\nFix it.", "Padded"]


def test_prompts_that_only_look_like_a_header_stay_prompts(batch):
    assert len(batch("a.txt", "Rhyme with: answer, question\n\tIndented\tone\nB").rows) == 3


HI = {"role": "user", "content": "Hi"}
HELLO = {"role": "assistant", "content": "Hello"}


@pytest.mark.parametrize(
    ("name", "text", "heard"),
    [
        ("a.csv", 'prompt,messages\n,"[{""role"": ""user"", ""content"": ""Hi""}]"', ["S", "Hi"]),
        ("a.csv", f'id,messages\n1,"{[HI, HELLO, HI]}"', ["S", "Hi", "Hello", "Hi"]),
        ("a.csv", "System,prompt,context\nIn French.,Hi,", ["S\n\nIn French.", "Hi"]),
        ("a.jsonl", json.dumps({"messages": [HI, HELLO], "prompt": "More"}), ["S", "Hi", "Hello", "More"]),
        ("a.jsonl", json.dumps({"messages": [HI, HELLO], "prompt": "Hi"}), ["S", "Hi"]),
    ],
)
def test_a_row_brings_its_own_system_and_messages(batch, name, text, heard):
    assert batch(name, text, "-s", "S").heard == [heard]


def test_a_context_holds_for_its_row_alone(batch):
    run = batch("a.jsonl", '{"instruction": "When?", "context": ["In 2000.", "In May."]}\n"Why?"')
    assert ("In 2000.\n\nIn May." in run.asked[0], run.asked[1]) == (True, "Why?")


def test_rows_in_openais_batch_format(batch):
    bodies = [
        {"model": "any", "max_tokens": 7, "n": 1},
        {"tools": [{"type": "function"}]},
        {"response_format": {"type": "json_object"}},
    ]
    rows = [{"custom_id": "a", "url": "/v1/chat/completions", "body": {"messages": [HI]} | b} for b in bodies]
    run = batch("a.jsonl", "\n".join(map(json.dumps, rows)), script=lambda request: "{}")
    assert (run.rows[0]["custom_id"], run.asked[0], run.requests[0].max_tokens) == ("a", "Hi", 7)
    assert ("tools" in run.rows[1]["error"], run.rows[2]["requirements"][0]["met"]) == (True, True)


def test_a_body_means_in_a_batch_what_it_means_to_the_server(batch):
    body = {
        "top_p": 0,
        "temperature": 1,
        "max_tokens": -1,
        "stop": "",
        "verbosity": "low",
        "presence_penalty": 0.5,
    }
    run = batch("a.jsonl", json.dumps({"body": {"messages": [HI]} | body}))
    sampling = run.requests[0].sampling
    assert (run.rows[0]["error"], sampling.temperature, sampling.presence_penalty) == (None, 0, 0.5)


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        ("id;prompt\r\n1;Ёж\r\n".encode("cp1251"), "windows-1251"),
        ("prompt\tid\r\nЁж\t1\r\n".encode("utf-16"), "utf-16"),
        ("\ufeffprompt\tid\r\nЁж\t1\r\n".encode("utf-16-le"), "utf-16-le"),
        ("prompt\tid\r\nЁж\t1\r\n".encode("utf-16-be"), "utf-16-be"),
    ],
)
def test_another_encoding_is_read_only_when_named(batch, data, encoding):
    assert "--encoding" in batch("a.csv", data).err
    assert batch("a.csv", data, "--encoding", encoding).asked == ["Ёж"]


def test_what_cannot_be_read_is_refused_by_its_cause(batch, tmp_path):
    assert "Excel workbook" in batch("a.xlsx", b"PK\x03\x04\x14\x00", "--encoding", "cp1251").err
    assert "not a text encoding" in batch("a.txt", "A", "--encoding", "hex").err
    assert "--field" in batch("a.txt", "id\tbody\n1\tA").err
    assert "not valid JSON" in batch("a.csv", 'messages\n"[{""role"": }]"').rows[0]["error"]


def test_a_sample_in_place_of_a_schema_is_refused(batch, tmp_path):
    (tmp_path / "example.json").write_text('{"title": "Emma", "year": 1815}')
    run = batch("a.txt", "A", "--schema", str(tmp_path / "example.json"), script=lambda _: "{}")
    assert (run.code, "In place of a sample" in run.err) == (2, True)


def test_a_run_of_the_first_release_resumes_with_its_rows_numbered_as_they_were(batch, tmp_path):
    text = "id\tprompt\n1\tA\n2\tB\n"
    settings = {
        "model": "m",
        "engine": "local, auto precision",
        "rounds": 3,
        "max_plan_tokens": 200,
        "step_max_tokens": 100,
        "plain": True,
        "input": hashlib.sha256(text.encode()).hexdigest()[:16],
        "field": None,
    }
    (tmp_path / "out.jsonl.settings.json").write_text(json.dumps({"format": 1, "settings": settings}))
    (tmp_path / "out.jsonl").write_text('{"prompt": "id\\tprompt", "row": 1, "answer": "?", "error": null}\n')
    assert batch("a.txt", text, "-m", "m").asked == ["1\tA", "2\tB"]


def refusing(*prompts):
    return lambda request: ServerError("no", 400) if request.messages[-1].content in prompts else "Old."


def test_failed_rows_are_reported_until_they_are_answered_again(batch, tmp_path):
    out, text = tmp_path / "out.jsonl", "A\nB\nC\nD\nE"
    batch("a.txt", text, script=refusing("B", "D"))
    assert "Rows with an error: 2 of 5" in batch("a.txt", text).err
    out.write_bytes(out.read_bytes()[:-9])
    out.chmod(0o640)
    run = batch("a.txt", text, "--retry-failed")
    assert [row["answer"] for row in run.rows] == ["Old.", "B!", "Old.", "D!", "E!"]
    assert (run.asked, "error" in run.err, out.stat().st_mode & 0o777) == (["B", "D", "E"], False, 0o640)


def test_a_retry_that_is_stopped_or_killed_keeps_what_it_had_answered(batch, tmp_path):
    def only_a(request):
        return "New." if request.messages[-1].content == "A" else ServerError("down", 503)

    batch("a.txt", "A\nB\nC", script=refusing("A", "B", "C"))
    stopped = batch("a.txt", "A\nB\nC", "--retry-failed", script=only_a)
    assert (stopped.code, [row["answer"] for row in stopped.rows]) == (1, ["New.", "", ""])
    (tmp_path / "out.jsonl.retried").write_text('{"row": 2, "answer": "Kept."}\n{"row": 3, "ans')
    assert [row["answer"] for row in batch("a.txt", "A\nB\nC", "--retry-failed").rows] == [
        "New.",
        "Kept.",
        "C!",
    ]
