import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deliberate_decoding.documents.dividing import LONGEST_SENTENCE, passages, sentences_in
from deliberate_decoding.documents.searching import search

WRAPPED = "The tenant must report all repairs that the flat may need to\nMr Okafor, who is\nthe caretaker."
PIECES = ["One", "two", ". ", "? ", "\n", "\r\n", " ", "1.", "Mr.", "。", "字", '"', "x" * 500, "\f"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["J. K. Rowling met Dr. Who, e.g. at 5.30 pm.", " He said “Go.”", " It was 100 °C.", " Why?"],
        ["# Rules", "\n7.1 Hotels", "\r\n1. Meals.", "\n| a | b |"],
        ["Библиотека им. Чехова закрыта.", " Работы идут."],
        ["No.", " Al Jr. Smith signed order No. AB-12 and took bus No. 5 home."],
        ["北京是首都。", "上海很大！"],
        [WRAPPED, "\nHe lives here."],
    ],
)
def test_a_text_is_divided_into_its_sentences(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentences_in(text)] == [one.strip() for one in sentences]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_letter_is_lost_or_repeated(text):
    spans = list(sentences_in(text))
    assert all(0 < end - start <= LONGEST_SENTENCE for start, end in spans)
    for stretches in (spans, passages(spans, 100)):
        assert re.findall(r"\w", "".join(text[start:end] for start, end in stretches)) == re.findall(
            r"\w", text
        )


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Which hotel is reimbursed?", "Hotels are paid for."),
        ("Какова цена билетов?", "С ценой билета всё ясно."),
        ("首都在哪里？", "北京是首都。"),
        ("किराया कितना", "किराया कम है।"),
        ('hotels" NEAR(* -', "Hotels are paid for."),
        ("?!", None),
    ],
)
def test_search_finds_other_forms_of_a_word_in_any_script(query, found):
    text = "Hotels are paid for.\nС ценой билета всё ясно.\n都市的首饰。北京是首都。किराया कम है।"
    [best] = search(text, sentences_in(text), [query], 1)
    assert [text[start:end] for start, end in best] == [found] * bool(found)
