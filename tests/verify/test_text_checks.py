"""Sentences, sums and repeats: what code reads in a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding.core.language import Language
from deliberate_decoding.core.sentences import next_piece, whole_sentences
from deliberate_decoding.verify.loops import is_restated, is_stuck
from deliberate_decoding.verify.sums import slips_in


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
        pytest.param(f"So 1{',000' * 110} × 2 = 20.", "2" + "0" * 330, id="past a float"),
    ],
)
def test_wrong_sums(text, right):
    slip = next(slips_in(text), None)
    assert (slip and slip.right_value) == right


@given(st.integers(10, 999), st.integers(1, 999), st.sampled_from("+*"), st.integers(0, 9))
def test_a_sum_is_a_slip_exactly_when_it_is_wrong(a, b, sign, error):
    value = a + b if sign == "+" else a * b
    slip = next(slips_in(f"Then {a} {sign} {b} = {value + error}."), None)
    assert (slip and slip.right_value) == (str(value) if error else None)


@pytest.mark.parametrize(
    ("text", "kept"),
    [("It rains. Then it", "It rains."), ("It rains.", "It rains."), ("So.\n\n**Next:**\n1.", "So.")],
)
def test_cutting_back_to_whole_sentences(text, kept):
    assert whole_sentences(text) == kept


def test_a_text_that_is_restated():
    answer = "The first train covers 80 km in each hour of the trip."
    assert is_restated("So the first train covers 80 km in each hour.", answer)
    assert not is_restated("The first train stops twice on the way there.", answer)


def test_a_line_that_is_stuck_on_a_phrase():
    assert is_stuck("Well, " + "I do not know, " * 8 + "but ask the miller.")
    assert not is_stuck("Ha ha ha ha!")


def test_code_does_not_decide_a_language():
    language = Language.of("Объясни, что делает этот код: `for item in items: print(item, flush=True)`")
    assert language.script == "CYRILLIC"
