import json

import pytest
from filelock import FileLock

from deliberate_decoding import ServerError


@pytest.fixture
def batch(deliberate, use_script, tmp_path):
    """Runs a batch on a model that echoes. Gives the run, with its `rows` and the prompts `asked`."""

    def run(name, text, *flags, script=lambda request: f"{request.messages[-1].content}!"):
        backend, out = use_script(script), tmp_path / "out.jsonl"
        (tmp_path / name).write_bytes(text.encode())
        done = deliberate("batch", str(tmp_path / name), "-o", str(out), "--plain", *flags)
        done.rows = [json.loads(line) for line in out.read_bytes().splitlines()] if out.exists() else []
        done.asked = [request.messages[-1].content for request in backend.requests]
        return done

    return run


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
    assert (run.code, run.rows[0]["input_answer"], run.rows[1]["text"]) == (0, 4, "{oops")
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
