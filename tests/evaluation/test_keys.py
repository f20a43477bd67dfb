"""How `eval math` reads problems, and finds the answer that a response gives."""

import json
import re
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.evaluation.keys.amounts import final_number
from deliberate_decoding.evaluation.keys.grading import answer_in, key_of, meets
from deliberate_decoding.evaluation.word_problems import read_problems

BILL = "We buy 17 chairs at 84.90 each, with 21% VAT. What is the total to pay?"
BIRDS = "Two birds sit here.\nOptions:\n(A) The quail is the rightmost\n(B) The owl is the rightmost"
HOURS = "When could she have gone?\nOptions:\n(A) 6pm to 9pm\n(B) 7am to 11am\n(C) 1pm to 6pm"
COUNTS = "How many are more than 3 years old?\nOptions:\n(A) 1\n(B) 2\n(C) 3"
DAYS = "What is the date tomorrow?\nOptions:\n(A) 12/11/1937\n(B) 12/25/1937"
SORTING = "Sort the following words alphabetically: List: pear o'neil apple"


def is_right(response, question, written):
    key = key_of(written, question)
    return meets(answer_in(response, question, type(key)), key)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("1/4, 3/4 and -1/2", "0.25 0.75 -0.5"),
        (r"\frac{1}{4} \dfrac34, 2\frac{1}{2}, -\frac{1.5}{3}, \frac{1{,}200}{12}", "0.25 0.75 2.5 -0.5 100"),
        ("1 1/2 cups, 1½ cups, 1 ¾ cups or ¼", "1.5 1.5 1.75 0.25"),
        ("03/04/2024, 3/4/24 and 12/2024", "3 4 2024 3 4 24 12 2024"),
        ("60 km/h, 8.7/100, 1/2.5 and 5/0", "60 8.7 100 1 2.5 5 0"),
        (r"\$1{,}250.50, 1\,000, 18.00, 2,5 and 1.234,50", "1250.50 1000 18.00 2.5 1234.50"),
        (r"2.5e-03 or 2.5 \times 10^{-3}", "0.0025 0.0025"),
    ],
)
def test_every_number_is_read_with_its_places(text, numbers):
    assert list(map(str, numbers_in(text))) == numbers.split()


@settings(derandomize=True)
@given(st.integers(1, 999), st.integers(1, 999), st.sampled_from(["{}/{}", r"\boxed{{\frac{{{}}}{{{}}}}}"]))
def test_a_fraction_is_its_value(above, below, spelling):
    assert final_number(f"The answer is {spelling.format(above, below)}.") == Decimal(above) / below


@settings(derandomize=True)
@given(
    st.lists(st.sampled_from([*"0129/ ,.:-=()A\n½{}e", "**", r"\frac", r"\boxed{", "May", "pm", "answer:"]))
)
def test_any_text_can_be_graded(pieces):
    for question, key in ((BILL, "7"), (BILL, "2024-03-04"), (BILL, "17:15"), (SORTING, "apple o'neil pear")):
        assert not is_right("".join(pieces), question, key)


@pytest.mark.parametrize(
    "response",
    [
        "1746.39",
        "The total is 1,746.39.\n\nThe chairs cost 17 × 84.90 = 1443.30, and VAT adds 303.09.",
        "**1746.39**\n\n1. Chairs: 1443.30\n2. VAT: 303.09",
        "It comes to 1746.39. Here is how: the chairs are 1443.30. VAT is 303.09.",
        "It comes to 1746.39.\nChairs: 17 × 84.90 = 1443.30\n1443.30 × 1.21 = 1746.39\nVAT alone is 303.09.",
        "The chairs come to 1443.30.\n\nVAT is 303.09.\n\nTogether that makes 1746.39.",
        "The total is 1500. Here is how:\n17 × 84.90 × 1.21 = 1746.39\nSo you owe 1746.39.",
        "You pay 1746.39, which includes 303.09 of VAT.",
        "You pay 1746.39 (1443.30 plus 303.09) on 03/04/2024.",
        "17 × 84.90 = 1443.30. So the total is 1746.39. That holds 303.09 of VAT.\n\nNote: pay in 30 days.",
        "The total to pay is 1746.393. Rounded, 1746.39.",
        "Итого 1 746 руб. 39 коп.",
        "### Final Answer\n\\[ \\boxed{\\text{EUR } 1{,}746.393} \\]",
    ],
)
def test_an_answer_is_found_first_or_last_and_short_or_long(response):
    assert is_right(response, BILL, "1746.39")
    assert not any(is_right(response, BILL, other) for other in ("1443.30", "303.09", "1746.40", "1746"))


@pytest.mark.parametrize(
    ("question", "response", "key"),
    [
        ("How many do I have?", "1. Flute\n2. Drum\n\nYou have eight instruments.", "8"),
        ("How large is it?", r"It is 24 \text{ m}^2.", "24"),
        (BILL, "It is due on Monday, March 4th, 2024, after 30 days.", "2024-03-04"),
        (
            "It is 3 February 2024. When is it due?",
            "On the 4th of March, a month from 3 February 2024.",
            "2024-03-04",
        ),
        (BILL, "Due: 03/04/2024", "2024-03-04"),
        (BILL, "Срок — 04.03.2024.", "4 марта 2024"),
        (BILL, "You land at **5:15 p.m.** local time (09:15 UTC).", "17:15"),
        (BILL, r"\boxed{12:05 \text{ AM}}", "00:05"),
        (BILL, "At 5 pm.", "17:00"),
        (BILL, "At noon.", "12:00"),
        (BILL, "Вы прилетите в 17 часов 15 минут.", "17:15"),
        (BILL, "В 5:15 вечера.", "17:15"),
        (BILL, "В 1:15 ночи, через 2 дня.", "01:15"),
        (BIRDS, "A", "(A)"),
        (BIRDS, "The answer is A.", "(A)"),
        (BIRDS, "The quail.", "(A)"),
        (BIRDS, "The owl is on the left. So the rightmost bird is the quail.", "(A)"),
        (BIRDS, "(A) The quail is the rightmost: true.\n(B) The owl is the rightmost: false.", "(A)"),
        (BIRDS, "**(B)**\n\nA quail cannot be the rightmost.", "(B)"),
        (HOURS, "She was busy from 1pm to 6pm. So she went between 6:00 PM and 9:00 PM.", "(A)"),
        (COUNTS, "There are 2 that are more than 3 years old.", "(B)"),
        (COUNTS, r"Louis is 1. \boxed{C}", "(C)"),
        (DAYS, "Tomorrow is December 25, 1937.", "(B)"),
        (SORTING, "1. **Apple**\n2. O’Neil\n3. Pear\n\nYou gave: pear, o'neil, apple.", "apple o'neil pear"),
        (SORTING, "Sorted: apple, o'neil and pear. Apple is first.", "apple o'neil pear"),
    ],
)
def test_each_kind_of_key_is_met_in_its_usual_spellings(question, response, key):
    assert is_right(response, question, key)


@pytest.mark.parametrize(
    ("question", "response", "key"),
    [
        (BILL, "March 4, 2025", "2024-03-04"),
        (BILL, "It leaves at 17:15. So you land at 5:15 am.", "17:15"),
        (DAYS, "It is not 12/25/1937. So tomorrow is 12/26/1937.", "(B)"),
        (BIRDS, "So the quail is the leftmost.", "(A)"),
        (SORTING, "First try: apple, o'neil, pear. Final: apple, pear", "apple o'neil pear"),
    ],
)
def test_the_key_earns_nothing_for_being_mentioned(question, response, key):
    assert not is_right(response, question, key)


@settings(derandomize=True)
@given(st.dates(date(2000, 1, 1), date(2099, 1, 1)), st.sampled_from(["short", "medium", "long", "full"]))
def test_a_date_is_read_as_its_language_writes_it(day, length):
    for opening, locale in (("It is", "en_US"), ("Это", "ru")):
        assert answer_in(f"{opening} {format_date(day, length, locale)}.", "", date) == str(day)


@settings(derandomize=True)
@given(st.times(), st.sampled_from(["%H:%M", "%I:%M %p", "%I.%M%p", "%H:%M:%S"]))
def test_a_time_is_read_on_either_clock(clock, spelling):
    assert answer_in(f"At {clock:{spelling}}.", "", time) == f"{clock:%H:%M}"


def test_the_answers_of_public_solutions_are_found_without_their_last_line(shared_data):
    rows = map(json.loads, (shared_data / "gsm8k" / "test.jsonl").read_text(encoding="utf-8").splitlines())
    solved = [(row["question"], *re.sub("<<.*?>>", "", row["answer"]).split("#### ")) for row in rows]
    assert sum(is_right(solution, question, key) for question, solution, key in solved) == 300


def test_the_harder_public_problems_are_read(shared_data):
    assert len(read_problems(shared_data / "gsm_hard" / "gsmhardv2.jsonl")) == 200
    assert len(read_problems(shared_data / "bbh")) == 320


def test_a_folder_of_task_files_gives_so_many_rows_of_each(lab):
    Path("tasks").mkdir()
    for name in ("sums", "more"):
        examples = [{"input": f"{name} {number}?", "target": str(number)} for number in range(4)]
        Path("tasks", f"{name}.json").write_text(json.dumps({"examples": examples}, indent=1))
    lab.author = lambda request: "1"
    (summary,) = lab("eval", "math", "tasks", "--method", "plain", "--skip", 1, "--limit", 2, "--json").rows
    assert (summary["plain"]["count"], summary["plain"]["by_kind"]["sums"]) == (4, 0.5)
    assert "leaves no task" in lab("eval", "math", "tasks", "--skip", 4).err


def test_a_key_of_no_known_kind_is_refused(lab):
    data = lab.write("math.jsonl", [{"input": "Which?", "target": 2.5}, {"input": "Who?", "target": "Ann"}])
    assert "line 2: 'answer' must be a number, a date" in lab("eval", "math", data).err


def test_the_summary_says_how_well_verified_tells_the_right_answers(lab):
    data = lab.write("math.jsonl", [{"question": f"Problem {name}?", "answer": 2} for name in "abcde"])
    said = [("2", True), ("3", True), ("2", False), ("2", None), ("3", None)]
    rows = lab.write("given.jsonl", [{"response": text, "verified": verified} for text, verified in said])
    (summary,) = lab("eval", "math", data, "--responses", rows, "--json").rows
    figures = summary["responses"]
    assert (figures["right_among_verified"], figures["right_among_verified_count"]) == (0.5, 2)
    assert (figures["verified_among_right"], figures["verified_among_right_count"]) == (1 / 3, 3)
    assert figures["right_among_verified_interval"] == pytest.approx([0.095, 0.905], abs=0.001)


def test_the_answers_in_a_log_are_graded_again_without_a_model(lab):
    lab.author.text = "It is 2."
    data = lab.write("math.jsonl", [{"question": "One and two?", "answer": 2}])
    assert lab("eval", "math", data, "--log", "log.jsonl", "--json").rows[0]["plain"]["accuracy"] == 1
    lab.write(data, [{"question": "One and two?", "answer": 3}])
    (again,) = lab("eval", "math", data, "--responses", "log.jsonl", "-m", "other", "--json").rows
    assert (again["plain"]["accuracy"], again["deliberate"]["count"], lab.loaded) == (0, 1, [])
