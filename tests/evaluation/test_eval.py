import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.evaluation.keys.amounts import final_number
from deliberate_decoding.evaluation.longform import count_words, length_score
from deliberate_decoding.evaluation.word_problems import read_problems

PROBLEMS = [
    {"question": "One and one?", "answer": "1 + 1\n#### 2"},
    {"question": "Two and one?", "answer": 3},
]
MATH = ("eval", "math", "math.jsonl", "--json")


@pytest.fixture(autouse=True)
def problems(lab):
    lab.write("math.jsonl", PROBLEMS)


@pytest.mark.parametrize(
    ("response", "number"),
    [
        ("So she earns $300 in 4 weeks.", "300"),
        ("Ответ: 2,5 часа. Проверка: 200 + 300 = 500.", "2.5"),
        ("Прибыль составила 70 000 $.", "70000"),
        (r"**Final answer:** \[ \boxed{1{,}250} \] after 7 days", "1250"),
        ("#### Step 1\nThe total is **18 eggs**, or 3 boxes.", "18"),
        ("The answer is 20 - 2 = 18.", "18"),
        ("It falls to -5 degrees.", "-5"),
        ("What is left is 10-3", "3"),
        ("It costs $18.00.", "18"),
    ],
)
def test_the_final_number_is_found(response, number):
    assert final_number(response, "She works for 4 weeks.") == Decimal(number)


@settings(derandomize=True)
@given(st.integers(-(10**9), 10**9), st.sampled_from(["", ",", " ", "\u00a0", "{,}"]))
def test_any_grouping_of_digits_is_read(number, separator):
    assert final_number(f"The answer is {f'{number:,}'.replace(',', separator)}.") == number


@settings(derandomize=True)
@given(st.text("0123456789,.-=*# \nanswer:\\boxed{}"))
def test_a_number_is_found_exactly_where_there_is_a_digit(text):
    assert (final_number(text) is not None) == any(map(str.isdigit, text))


@pytest.mark.parametrize(
    "text", ['"A, b?"\t2,125\n', '\ufeff"A, b?";2125\r\n\r\n', 'Problems\n\nAnswer,Question\n2125,"A, b?"\n']
)
def test_a_table_of_problems_is_read_however_it_is_saved(text):
    Path("problems.csv").write_bytes(text.encode())
    assert [(task.prompt, task.expected) for task in read_problems(Path("problems.csv"))] == [("A, b?", 2125)]


def test_the_public_problems_are_read(shared_data):
    assert len(read_problems(shared_data / "gsm8k" / "test.jsonl")) == 300
    assert len(read_problems(shared_data / "mgsm" / "mgsm_ru.tsv")) == 125


def test_both_methods_answer_and_their_verdicts_can_be_scored_again(lab):
    lab.author.text = "It is 2."
    (summary,) = lab(*MATH, "--verdicts", "verdicts.jsonl").rows
    assert (summary["plain"]["accuracy"], summary["deliberate"]["count"]) == (0.5, 2)
    assert summary["gain"]["accuracy"] == summary["deliberate"]["accuracy"] - 0.5
    assert summary["gain"]["accuracy_interval"][0] < summary["gain"]["accuracy"]
    (again,) = lab(*MATH, "--responses", "verdicts.jsonl").rows
    assert (again["gain"], lab.loaded) == (summary["gain"], [])


def test_a_response_to_no_task_is_reported(lab):
    rows = [{"prompt": "Two and  one?", "response": "3"}, {"prompt": "Else?", "response": "2"}]
    (summary,) = lab(*MATH, "--responses", lab.write("given.jsonl", rows)).rows
    assert (summary["responses"]["accuracy"], summary["unanswered"]) == (1, 1)
    assert summary["unmatched"] == ["given.jsonl, line 2"]


def test_a_stopped_run_resumes_even_from_a_torn_line(lab):
    lab.author = lambda request: ServerError("down") if "Two" in request.messages[-1].content else "2"
    assert lab(*MATH, "--method", "plain").code == 1
    (log,) = Path().glob("*.partial.jsonl")
    log.write_bytes(log.read_bytes() + b'{"key": "ab')
    lab.author = lambda request: "3"
    assert lab(*MATH, "--method", "plain").rows[0]["plain"]["accuracy"] == 1
    assert (len(lab.generations), log.exists()) == (1, False)


def test_a_kept_log_grows_with_the_limit_and_refuses_other_settings(lab):
    logged = (*MATH, "--method", "plain", "--log", "log.jsonl")
    lab(*logged, "--limit", 1)
    lab(*logged)
    assert len(lab.generations) == 1
    assert "model was 'scripted' and is 'other'" in lab(*logged, "-m", "other").err


@pytest.mark.parametrize("flag", ["--log", "--verdicts"])
def test_the_data_is_never_written_over(lab, flag):
    assert lab(*MATH, flag, "math.jsonl").code == 2
    assert [json.loads(line) for line in Path("math.jsonl").read_text().splitlines()] == PROBLEMS


@pytest.mark.parametrize(("written", "score"), [(100, 100), (50, 50), (250, 50), (400, 0), (20, 0), (0, 0)])
def test_the_length_score(written, score):
    assert length_score(written, 100) == pytest.approx(score)


def test_words_are_counted_in_any_alphabet_without_numbers():
    assert count_words("It's 12 — два слова 你好") == 6


def test_longform_scores_length_and_coherence(lab):
    tasks = lab.write("long.jsonl", [{"prompt": "Write.", "length": 4}, {"prompt": "More.", "length": 9000}])
    given = lab.write("given.jsonl", [{"prompt": "Write.", "response": "Two words."}])
    (summary,) = lab("eval", "longform", tasks, "--responses", given, "--max-words", 10, "--json").rows
    assert (summary["responses"]["length_score"], summary["unanswered"]) == (50, 0)
    assert summary["responses"]["coherence"] > 0.9
