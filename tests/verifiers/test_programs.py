"""What is read off a program, and the spellings in which a text may give its values."""

from datetime import date, time, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding.verifiers.calculation.program import run
from deliberate_decoding.verifiers.calculation.values import gives, shown

GIVEN = "It is 4 March, 21:50, and there are 17 at 84.90."


@pytest.mark.parametrize(
    ("program", "found"),
    [
        ("a = 17 * 84.90\nb = a + 1", "1444.3"),
        ("a = 17 * 84.90\na + 1", "1444.3"),
        ("a = 17 * 84.90\nb = a + 1\nprint('First', a)\nprint(f'Then ${b:,.2f}')", "1444.3"),
        ("a = 17 * 2\nb = 17 * 3\nprint(a, b)", "34; 51"),
        ("print(0.1 + 0.2)", "0.3"),
        ("print(10 * 10)", "100"),
        ("print(1 / 800)", "0.00125"),
        ("print(3**40)", "12157665459056928801"),
        ("for word in sorted(['pear', 'fig']):\n    print(word)", "fig, pear"),
        ("import datetime as d\nprint(d.timedelta(hours=1.5))", "1 h 30 min"),
        ("start = date(2023, 3, 4)\nprint((start + timedelta(days=21)).strftime('%d-%m-%Y'))", "25 March"),
        ("start = datetime(2024, 6, 15, 21, 50)\nprint(start + timedelta(hours=5))", "02:50 on the next day"),
        ("print(10**500 + 1)", ""),
        ("print(float('nan') + 1)", ""),
        ("answer = 7\nprint(answer)", ""),
        ("_printed = 3 + 1", ""),
        ("", ""),
    ],
)
def test_the_results_of_a_program(program, found):
    result = run(program, GIVEN)
    assert (result.found, bool(result.error)) == (found, not found)


@given(
    st.lists(
        st.sampled_from(["a", "b", " = ", "1", " * ", "print(", ")", "\n", "'x'", "[", "]", ","]), max_size=12
    )
)
def test_no_program_raises(pieces):
    result = run("".join(pieces), GIVEN)
    assert bool(result.results) != bool(result.error)


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        (
            Decimal("2933.1741"),
            ["€2,933.17", "2 933,17 евро", r"2{,}933.17", "about 2933"],
            ["2933.18", "2937.05"],
        ),
        (Decimal("1.38235"), ["1,38 часа", "1,382", "1.4"], ["1", "1.39"]),
        (Decimal("0.0773"), ["7.73%"], ["7.73"]),
        (Decimal(-26), ["-26", "−26"], ["26"]),
        (
            date(2026, 3, 9),
            ["9 марта", "March 9th", "Mar 9", "09.03.2026", "2026-03-09"],
            ["9 мая", "3 of 9", "9 June, after 3 March", "9 March 2031", "March 9, 2025", "09.03.2027"],
        ),
        (time(17, 15), ["17:15", "5:15 p.m."], ["19:15", "5:15 am"]),
        (timedelta(minutes=90), ["1 hour 30 minutes", "1.5 hours", "90 минут"], ["1 hour 20 minutes"]),
        (timedelta(hours=5), ["5 hours", "5 ч", "300 min"], ["5 days", "5 минут"]),
        (timedelta(seconds=20), ["20 seconds"], ["a week"]),
        ("Wednesday", ["в среду", "on Wed"], ["Tuesday"]),
        ("fig, pear", ["1. Fig\n2. Pear"], ["pear, fig"]),
        ("A", ["(A)"], ["a lot"]),
    ],
)
def test_spellings(value, right, wrong):
    assert [text for text in [*right, *wrong] if gives(text, value, "ru")] == right


@pytest.mark.parametrize(
    ("value", "locale", "right", "wrong"),
    [
        (date(2026, 5, 3), "en", ["3 May", "3 may", "MAY 3"], ["3 main reasons", "made 3", "max 3"]),
        (date(2026, 5, 3), "de", ["am 3. Mai"], ["3 mal täglich"]),
        (date(2026, 5, 3), "pl", ["3 maja"], ["3 majtki"]),
        ("Saturday", "en", ["on Sat", "saturday", "Saturdays"], ["She sat down."]),
        ("Tuesday", "de", ["dienstags"], ["Die Frist"]),
        ("Wednesday", "zh", ["星期三。"], ["星期四。"]),
    ],
)
def test_a_word_that_only_begins_like_a_month_or_a_weekday_is_none(value, locale, right, wrong):
    assert [text for text in [*right, *wrong] if gives(text, value, locale)] == right


@given(
    st.decimals(-(10**12), 10**12, places=4)
    | st.dates(date(1900, 1, 1))
    | st.times().map(lambda at: at.replace(second=0, microsecond=0))
)
def test_a_value_is_found_as_it_is_shown(value):
    assert gives(f"It is {shown(value)}.", value, "en")


def test_a_program_that_prints_only_a_made_up_text_gives_the_last_value_that_it_works_out():
    source = 'nights = 2\ntotal = nights * 3 + 1\nprint("Three groschen for the bed and one for the stew.")'
    assert run(source, "").found == "7"


def test_a_passage_that_a_program_only_looks_up_is_no_result():
    source = 'notice = {"bus": "The last bus leaves at 11.40 pm."}\nanswer = notice["bus"]\nprint(answer)'
    assert run(source, "").error == "the program works out no result"
