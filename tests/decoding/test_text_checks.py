"""Seams, sums, repeats and stated lengths: what code reads in a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding.core.language import Language
from deliberate_decoding.decoding import checks
from deliberate_decoding.decoding.arithmetic import find_slip
from deliberate_decoding.decoding.budget import requested_words
from deliberate_decoding.decoding.seams import next_piece


@pytest.mark.parametrize(
    ("written", "pending", "piece"),
    [
        ("", "It rains. Then", "It rains."),
        ("", "It rains.", None),
        ("", "It is 2.5 hours", None),
        ("", "Ask Dr. Lee", None),
        ("", "Это т. е. пример", None),
        ("", "1. First item", None),
        ("", "## Title\nIt rains. Then", "## Title\nIt rains."),
        ("", 'He said "Go. Now', None),
        ("", "$$\nx = 1\n", None),
        ("```python\n", "a = b. C\nnext", "a = b. C"),
        ("", "下雨了。然后", "下雨了。"),
        ("", "वह सोती है। फिर", "वह सोती है।"),
    ],
)
def test_text_is_cut_only_at_a_seam(written, pending, piece):
    assert next_piece(written, pending) == piece


@given(st.text('aB .!?\n`$*"1:'))
def test_a_piece_is_the_start_of_the_pending_text(pending):
    assert pending.startswith(next_piece("", pending) or "")


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("So 500 / 200 = 12.5 hours.", "2.5"),
        ("Итого 1,5 * 3 = 5,5 часа.", "4,5"),
        (r"$12 \times 12 = 124$", "144"),
        ("So 10 / 3 = 3.33 hours.", None),
        ("So 1,500 + 500 = 2,000.", None),
        ("So 2x + 10 = 30.", None),
        ("So 20% of 50 + 10 = 20.", None),
        ("So 17 / 5 = 2 with a remainder of 7.", None),
        ("So 10 / 0 = 12.", None),
    ],
)
def test_wrong_sums(text, right):
    slip = find_slip(text)
    assert (slip and slip.right_value) == right


@given(st.integers(10, 999), st.integers(1, 999), st.sampled_from("+*"), st.integers(0, 9))
def test_a_sum_is_a_slip_exactly_when_it_is_wrong(a, b, sign, error):
    value = a + b if sign == "+" else a * b
    slip = find_slip(f"Then {a} {sign} {b} = {value + error}.")
    assert (slip and slip.right_value) == (str(value) if error else None)


def test_repeats():
    answer = "The first train covers 80 km in each hour of the trip."
    assert checks.repeats("So the first train covers 80 km in each hour of the trip.", answer)
    assert not checks.repeats("The first train covers 160 km in each hour of the trip.", answer)


@pytest.mark.parametrize(
    ("piece", "request_", "shown"),
    [
        ("Step 2: Air scatters light.", "Why is the sky blue?", "Air scatters light."),
        ("Step 2: Whisk.", "Give the steps.", "Step 2: Whisk."),
        ("Done. <END>", "Hi", "Done."),
        ("It means <END>.", "What is <END>?", "It means <END>."),
    ],
)
def test_scaffolding_is_removed_unless_it_was_asked_about(piece, request_, shown):
    assert checks.without_markers(piece, request_) == shown


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("Write a 1,200-word story.", 1200),
        ("Напиши эссе на 300 слов.", 300),
        ("Use at least 200 words.", 230),
        ("In under 100 words.", 80),
        ("Write a post about dogs (300 words).", 300),
        ("Make ten cards. Keep each to 50 words.", None),
        ("Improve this 500-word essay.", None),
    ],
)
def test_a_stated_length(request_, words):
    assert requested_words(request_) == words


def test_code_does_not_decide_a_language():
    language = Language.of("Объясни, что делает этот код: `for item in items: print(item, flush=True)`")
    assert language.script == "CYRILLIC"
