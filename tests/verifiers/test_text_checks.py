"""Sentences and repeats: what code reads in a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding.core.language import Language
from deliberate_decoding.core.repetition import is_restated
from deliberate_decoding.core.sentences import next_piece, whole_sentences
from deliberate_decoding.requirements.units import UNITS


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
    ("text", "kept"),
    [("It rains. Then it", "It rains."), ("It rains.", "It rains."), ("So.\n\n**Next:**\n1.", "So.")],
)
def test_cutting_back_to_whole_sentences(text, kept):
    assert whole_sentences(text) == kept


def test_a_text_that_is_restated():
    answer = "The first train covers 80 km in each hour of the trip."
    assert is_restated("So the first train covers 80 km in each hour.", answer)
    assert not is_restated("The first train stops twice on the way there.", answer)


def test_code_does_not_decide_a_language():
    language = Language.of("Объясни, что делает этот код: `for item in items: print(item, flush=True)`")
    assert language.script == "CYRILLIC"


@pytest.mark.parametrize("first", ["Take bus No. 5 home.", "Ask Al Jr. Smith.", "See No. AB-5 now."])
def test_a_sentence_is_streamed_as_it_is_counted(first):
    text = f"{first} Then rest."
    assert (next_piece("", text), UNITS["sentences"].pieces(text)) == (first, [first, "Then rest."])
