"""A rule on words refuses a word whole, and does not bend it into another."""

import pytest
from driving import write
from table_model import END, table_engine

from deliberate_decoding import MaxWordLength
from deliberate_decoding.backends.engine import word_writing
from deliberate_decoding.core.constraints import Constraint

# What may follow each text, the likeliest first.
NEXT = {
    "": ["a"],
    "a": [" cudd", " soft"],
    "a cudd": ["ly", " ly"],
    "a soft": [" kitten", " cat"],
    "go": [" in"],
    "go in": [" Paris", "Paris", " France"],
    "я": [" моз", " ум"],
    "я моз": ["г", "жечок"],
}
PIECES = [piece for pieces in NEXT.values() for piece in pieces if len(piece.encode()) > 1]


def written(constraint, prefix="", max_tokens=9, **settings):
    engine = table_engine(lambda text: NEXT.get(text.partition("|")[2].strip(), [END]), PIECES, **settings)
    return write(engine, "a cuddly kitten", max_tokens, prefix=prefix, constraint=constraint)


@pytest.mark.parametrize("spare_rows", [0, 8])
@pytest.mark.parametrize(
    ("constraint", "prefix", "bent", "whole"),
    [
        (MaxWordLength(4).constraint, "", "a cudd ly", "a soft cat"),
        (Constraint(barred=("мозг",), whole=False), "я", " мозжечок", " ум"),
    ],
)
def test_a_word_that_is_stopped_halfway_is_taken_back(
    monkeypatch, constraint, prefix, bent, whole, spare_rows
):
    assert written(constraint, prefix, spare_rows=spare_rows).text == whole
    monkeypatch.setattr(word_writing, "MOST_RESTARTS", 0)
    assert written(constraint, prefix).text == bent


def test_tokens_that_were_taken_back_cost_nothing_of_the_budget():
    reply = written(MaxWordLength(4).constraint, max_tokens=3)
    assert (reply.text, reply.usage.completion_tokens, reply.finish) == ("a soft cat", 3, "length")


def test_a_barred_word_is_not_joined_to_the_one_before():
    assert written(Constraint(barred=("paris",), whole=False), "go").text == " in France"


def test_a_word_that_only_changes_its_case_stands():
    table = {"": ["mc", "no"], "mc": ["Don", "don"]}
    engine = table_engine(lambda text: table.get(text.partition("|")[2], [END]), ["mc", "no", "Don", "don"])
    assert write(engine, "Hi", constraint=Constraint(("[a-z]*",), whole=False)).text == "mcdon"


def test_the_rule_holds_where_every_word_is_too_long():
    engine = table_engine(lambda text: "abcdefghijklmnop ")
    reply = write(engine, "Hi", 12, constraint=MaxWordLength(2).constraint)
    assert MaxWordLength(2).is_met(reply.text)
    assert reply.usage.completion_tokens == 12
