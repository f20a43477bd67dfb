"""What of a row reaches the model, and what reaches the output."""

import json
from decimal import Decimal

import pytest

SUM = {"role": "user", "content": "What is 2+2?"}
GOLD = {"role": "assistant", "content": "GOLD 4"}


@pytest.mark.parametrize(
    ("row", "asked"),
    [
        ({"prompt": "In German:", "input": "It is shut."}, "In German:\n\nIt is shut."),
        ({"Question": "Why?", "instruction": "In French."}, "In French.\n\nWhy?"),
        ({"input": "C", "question": "B", "prompt": "A"}, "A\n\nB\n\nC"),
        ({"prompt": "A", "Prompt ": "B"}, "A\n\nB"),
        ({"prompt": "Translate to German:", "input": "to"}, "Translate to German:\n\nto"),
        ({"prompt": "Double it.", "input": 0}, "Double it.\n\n0"),
        ({"prompt": "Sum up.", "input": {"town": "Köln"}}, 'Sum up.\n\n{"town": "Köln"}'),
        ({"prompt": "Q: Why so?\nA:", "question": "Why so?"}, "Q: Why so?\nA:"),
        ({"prompt": "Why?", "question": "Why? "}, "Why?"),
        (
            {"instruction": "Very good or very bad?", "input": "very bad"},
            "Very good or very bad?\n\nvery bad",
        ),
        ({"instruction": "Add, as in: 12 + 34", "input": "2 + 3"}, "Add, as in: 12 + 34\n\n2 + 3"),
        ({"question": "Who won?", "input": "Who won? asked Bo."}, "Who won?\n\nWho won? asked Bo."),
        (
            {"instruction": "Add up.", "prompt": "Add up.\n\nIn: 2 + 3", "input": "2 + 3"},
            "Add up.\n\nIn: 2 + 3",
        ),
    ],
)
def test_every_part_of_a_prompt_reaches_the_model_once(batch, row, asked):
    run = batch("a.jsonl", json.dumps(row))
    assert (run.asked, "not sent" in run.err) == ([asked], False)


def test_columns_are_parts_of_a_prompt_too(batch):
    run = batch(
        "a.csv", "instruction,question,System-Prompt\nAnswer in French.,Why is the sky blue?,Be brief."
    )
    assert run.heard == [["Be brief.", "Answer in French.\n\nWhy is the sky blue?"]]


def test_fields_that_are_not_sent_are_named(batch):
    rows = [
        {"prompt": "A", "note": ""},
        {"prompt": "B", "passage": "P", "question": 2, "body": {"input": "C"}},
    ]
    run = batch("a.jsonl", "\n".join(map(json.dumps, rows)))
    assert run.asked == ["A", "B"]
    assert "not sent to the model: 'passage', 'question', 'body'." in run.err


def test_the_caller_may_make_a_prompt_of_any_fields(batch):
    row = {"question": "Which?", "choices": ["Red", "Blue"], "My Text": "Sky", "instruction": "Old"}
    run = batch("a.jsonl", json.dumps(row), "--field", "my_text", "--field", "question", "--field", "choices")
    assert (run.asked, "'instruction'" in run.err) == (["Sky\n\nWhich?\n\nRed\n\nBlue"], True)


@pytest.mark.parametrize(
    "content",
    [
        "What is 2+2? ",
        "\nWhat  is\u00a02+2?\r\n",
        "what is 2 + 2?",
        [{"type": "text", "text": "What is 2+2?"}],
    ],
)
def test_a_reference_answer_never_reaches_the_model(batch, content):
    messages = json.dumps([SUM | {"content": content}, GOLD]).replace('"', '""')
    assert batch("a.csv", f'prompt,messages\n"What is 2+2? ","{messages}"').heard == [["What is 2+2?"]]


@pytest.mark.parametrize("saved", [list, str, json.dumps])
def test_nor_does_it_when_the_prompt_is_a_conversation(batch, saved):
    row = {"prompt": saved([SUM]), "messages": saved([SUM, GOLD])}
    assert batch("a.jsonl", json.dumps(row)).heard == [["What is 2+2?"]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"prompt": "is 2+2?", "messages": [SUM, GOLD]}, "a part of the user's last message"),
        ({"prompt": [SUM], "messages": [SUM | {"content": "Other"}]}, "two conversations"),
        ({"body": {"messages": [SUM], "input": "Other"}}, "and has 2"),
        ({"id": 1, "text": "Hi"}, "the row has id, text"),
    ],
)
def test_a_row_that_is_in_doubt_says_why(batch, row, cause):
    run = batch("a.jsonl", json.dumps(row))
    assert (run.code, run.asked, cause in run.rows[0]["error"], cause in run.err) == (1, [], True, True)


def chat(*requests):
    return [turn for text in requests for turn in (SUM | {"content": text}, GOLD)]


@pytest.mark.parametrize("requests", [("A tale", "Go on", "Darker"), ("A tale", "Go on", "Go on")])
def test_a_request_that_is_made_again_drops_no_history(batch, tmp_path, requests):
    row = json.dumps({"messages": chat(*requests), "prompt": "go on"})
    run = batch("a.jsonl", row)
    assert (run.asked, "one of the user's earlier messages" in run.rows[0]["error"]) == ([], True)
    (tmp_path / "out.jsonl").unlink()
    run = batch("a.jsonl", row, "--field", "messages", "--field", "prompt")
    assert run.heard[0][::2] == [*requests, "go on"]


@pytest.mark.parametrize(("prompt", "heard"), [("One", ["One"]), ("Three", ["One", "Two", "Three"])])
def test_a_data_sets_prompt_is_its_first_request_or_its_last(batch, prompt, heard):
    row = {"messages": chat("One", "Two", "Three"), "prompt": prompt}
    assert batch("a.jsonl", json.dumps(row)).heard[0][::2] == heard


def test_a_request_to_the_responses_api(batch):
    schema = {"type": "object", "required": ["sum"]}
    body = {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "reasoning", "summary": []},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]},
            {"role": "user", "content": [{"type": "input_text", "text": "Add."}]},
        ],
        "text": {"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}},
        "reasoning": {"effort": "minimal"},
        "temperature": 0.5,
    }
    row = {"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": body}
    run = batch("a.jsonl", json.dumps(row), script=lambda request: '{"sum": 4}')
    assert [said.split("\n")[0] for said in run.heard[0]] == ["Be brief.", "Hi", "Hello", "Add."]
    assert (run.code, run.rows[0]["requirements"][0]["met"], "not sent" in run.err) == (0, True, False)
    assert run.requests[0].sampling.temperature == 0.5


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_the_output_is_valid_json_and_numbers_keep_their_digits(batch, tmp_path, name):
    batch(name, '{"prompt":"Hi","score":NaN,"big":12345678901234567890.10,"e":1e999,"low":[-Infinity]}')
    row = json.loads((tmp_path / "out.jsonl").read_text(), parse_float=Decimal, parse_constant=pytest.fail)
    assert (row["score"], row["low"], row["e"]) == (None, [None], Decimal("1e999"))
    assert str(row["big"]) == "12345678901234567890.10"


@pytest.mark.parametrize(
    ("flags", "good"),
    [
        (("--choice", "yes,no"), "yes"),
        (("--regex", "[0-9]+"), "12"),
        (("--max-word-length", "3"), "So it is."),
    ],
)
def test_a_row_that_breaks_its_format_fails_and_keeps_its_text(batch, flags, good):
    replies = iter([good, "Perhaps"])
    run = batch("a.txt", "A\nB", *flags, script=lambda request: next(replies, "Perhaps"))
    assert (run.code, [row["answer"] for row in run.rows]) == (1, [good, "Perhaps"])
    assert (run.rows[0]["error"], run.rows[1]["error"][:36]) == (None, "line 2: the answer breaks its format")
    again = batch("a.txt", "A\nB", *flags, "--retry-failed", script=lambda request: good)
    assert (again.code, [row["answer"] for row in again.rows]) == (0, [good, good])


def test_so_does_a_row_that_breaks_its_own_schema(batch):
    run = batch(
        "a.jsonl", json.dumps({"body": {"messages": [SUM], "response_format": {"type": "json_object"}}})
    )
    assert (run.code, "breaks its format" in run.rows[0]["error"], bool(run.rows[0]["answer"])) == (
        1,
        True,
        True,
    )
