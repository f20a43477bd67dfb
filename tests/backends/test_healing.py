"""A begun turn may end within what the model would write as one token."""

from dataclasses import replace

import pytest
from driving import reply_to, user, write
from hypothesis import given, settings
from hypothesis import strategies as st
from table_model import END, table_engine
from tiny_models import tiny_model, tiny_tokenizer

from deliberate_decoding.backends.local.engine import LocalBackend
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Choose, Generate, Sampling
from deliberate_decoding.runtime.unfolding import unfolded

ITALY = "What is the capital of Italy?"
# What may follow each text, the likeliest first.
NEXT = {
    "is": [" Rome", " Milan", " "],
    "is ": ["2"],
    "is R": ["x"],
    "is Rome": ["."],
    "if:": ["\n ", "\n  "],
    "if:\n ": [" go"],
    "if:\n  ": ["2"],
    "это": [" ёж"],
}
PIECES = [piece for pieces in NEXT.values() for piece in pieces if len(piece.encode()) > 1]


def go_on(backend, begun, question="Hi", max_tokens=8, **fields):
    request = Generate((Message("user", question, begun=begun),), max_tokens, **fields)
    return reply_to(backend, unfolded(request, backend.abilities))


def table(**options):
    return table_engine(lambda text: NEXT.get(text.partition("| ")[2], [END]), PIECES, **options)


@pytest.fixture(scope="module")
def real(small_model):
    return LocalBackend(*small_model)


@pytest.fixture(scope="module", params=["batched", "in turns"])
def tiny(request):
    model = tiny_model() if request.param == "batched" else tiny_model("bloom")
    return LocalBackend(model, tiny_tokenizer())


@pytest.mark.parametrize("spare_rows", [0, 8])
@pytest.mark.parametrize(
    ("begun", "rest"),
    [
        ("is ", "Rome."),
        ("is R", "ome."),
        ("is Rome", "."),
        ("is Mi", "lan"),
        ("if:\n  ", "go"),
        ("это ё", "ж"),
    ],
)
def test_the_model_writes_on_in_its_own_tokens(begun, rest, spare_rows):
    assert go_on(table(spare_rows=spare_rows), begun).text == rest


@pytest.mark.parametrize(("begun", "rest"), [("is ", "Rome"), ("is Rome", ".")])
def test_only_new_text_counts_against_the_budget(begun, rest):
    reply = go_on(table(), begun, max_tokens=1)
    assert (reply.text, reply.usage.completion_tokens) == (rest, 1)
    assert reply.usage.prompt_tokens == len(f"Hi| {begun}")


def test_sampling_reaches_every_way_to_go_on():
    texts = {go_on(table(), "is ", sampling=Sampling(1, seed=seed)).text for seed in range(40)}
    assert texts == {"Rome.", "Milan", "2"}


@pytest.mark.parametrize(("barred", "rest"), [("rome", "Milan"), ("is", "Rome.")])
def test_a_rule_on_words_holds_from_the_first_new_word(barred, rest):
    assert go_on(table(), "is ", constraint=Constraint(barred=(barred,), whole=False)).text == rest


def test_a_rule_that_refuses_the_prefixs_end_lets_the_model_go_on():
    assert go_on(table(), "is R", constraint=Constraint(("[a-z ]*",), whole=False)).text == "x"


def test_a_word_that_we_lead_with_is_not_made_longer():
    assert write(table(), "Hi", prefix="is R").text == "x"


@pytest.mark.parametrize("room", range(1, 6))
def test_no_way_passes_the_window(room):
    backend = LocalBackend(tiny_model("gpt2", max_position_embeddings=19 + room), tiny_tokenizer())
    usage = go_on(backend, "a b ", max_tokens=100).usage
    assert usage.completion_tokens and usage.prompt_tokens + usage.completion_tokens <= 19 + room


@settings(max_examples=30)
@given(begun=st.text("ab ][\nё🦜", min_size=1, max_size=6), seed=st.integers(0, 9))
def test_the_reply_joins_the_begun_turn_exactly(tiny, begun, seed):
    messages = (Message("user", "Hi", begun=begun),)
    request = unfolded(Generate(messages, 3, sampling=Sampling(1, seed=seed, top_k=40)), tiny.abilities)
    tiny.start(0, request)
    job, text, decode = tiny._jobs[0], "", tiny.model.tokenizer.decode
    while not job.done:
        text += "".join(chunk.text for _, chunk in tiny.step())
    assert decode(job.context).rstrip("\ufffd") == decode(tiny.chat.encode(user("Hi"), begun)) + text


@pytest.mark.parametrize(
    ("question", "begun", "rest"),
    [
        (ITALY, "The capital of Italy is ", "Rome."),
        (ITALY, "The capital of Italy is", " Rome."),
        (ITALY, "The capital of Ital", "y is Rome."),
        ("Who was the first US president?", "George Washingt", "on was"),
        ("Write add(a, b) in Python.", "```python\ndef add(a, b):\n    ", "return a + b"),
        ("When did the Second World War end?", "It ended in the year ", "1945"),
    ],
)
def test_a_real_model_goes_on_from_anywhere(real, question, begun, rest):
    assert go_on(real, begun, question, 4).text.startswith(rest)


def test_options_take_the_space_that_ends_the_prefix(real):
    spaced = Choose(user(ITALY), ("Rome", "Paris"), "It is ")
    own = replace(spaced, options=(" Rome", " Paris"), prefix="It is")
    odds, expected = (list(reply_to(real, request).shares.values()) for request in (spaced, own))
    assert odds == pytest.approx(expected, abs=1e-5)
    assert reply_to(real, replace(spaced, options=("Rome", "1", "2"))).best
