import json

import pytest

from deliberate_decoding import InvalidInputError
from deliberate_decoding.evaluation.document_questions import grade, read_questions
from deliberate_decoding.evaluation.harness import Attempt

PASSAGE = {"title": "Logan", "text": "It is in Yukon . It is high ."}
ROWS = [
    {
        "input": "where",
        "passages": [PASSAGE],
        "output": [{"answer": "Yukon", "selected_sentences": ["It is in Yukon ."]}],
    },
    {"input": "who", "passages": [PASSAGE], "output": [{"answer": "", "selected_sentences": []}]},
    {"prompt": "Where? Who?", "document": "It is in Yukon."},
]


def tasks_of(tmp_path, rows):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return read_questions(tmp_path)


@pytest.mark.parametrize(
    ("response", "accuracy"),
    [
        ("It is in Yukon. The passage does not say more.", [True, False, None]),
        ("The passage doesn't explicitly mention it.", [False, True, None]),
        ("", [False, False, None]),
    ],
)
def test_an_answer_must_decline_only_where_the_passage_has_none(tmp_path, response, accuracy):
    attempts = [Attempt(task, "plain", response, {}) for task in tasks_of(tmp_path, ROWS)]
    assert [verdict.get("accuracy") for verdict in grade(attempts, None, None)] == accuracy


def test_each_quote_counts_once_and_the_key_stays_out_of_the_request(tmp_path):
    task = tasks_of(tmp_path, ROWS)[0]
    found = ["It is in Yukon .", "It is in Yukon .", "It is high ."]
    evidence = [*({"found": one, "offsets": [0, 1]} for one in found), {"found": None, "offsets": None}]
    [verdict] = grade([Attempt(task, "deliberate", "Yukon.", {"evidence": evidence})], None, None)
    assert verdict["quotes_selected"] == [True, False]
    assert task.options["material"] == "Logan\n\nIt is in Yukon . It is high ."


def test_a_damaged_row_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match="line 1: 'passages' and 'output'"):
        tasks_of(tmp_path, [{"input": "where", "passages": ["text"]}])


def test_a_run_is_graded_again_with_its_quotes_and_other_answers_without(lab):
    data = lab.write("rows.jsonl", ROWS[2:])
    row = {"prompt": "Where? Who?", "response": "In Yukon."}

    def has_a_quote(**more):
        given = lab.write("given.jsonl", [row | more])
        return lab("eval", "documents", data, "--responses", given, "--json").rows[0]["responses"][
            "has_a_quote"
        ]

    assert has_a_quote(evidence=[{"found": "It is in Yukon.", "offsets": [0, 15]}]) == 1
    assert (has_a_quote(evidence=[]), has_a_quote(), has_a_quote(evidence=["page 1"])) == (0, None, None)
