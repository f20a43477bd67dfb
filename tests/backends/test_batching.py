"""What goes into each pass, and what is held between them."""

import threading

import pytest
from driving import replies_to, reply_to, user, write
from table_model import table_engine

from deliberate_decoding import InvalidInputError
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Choose, Generate, Sampling

PROMPT = "Tell me about the tides. " * 20


def test_candidates_read_their_prompt_once():
    engine = table_engine()
    replies_to(engine, *(Generate(user(PROMPT), 1, sampling=Sampling(1, seed=seed)) for seed in range(4)))
    assert sum(map(sum, engine.runner.passes)) == len(PROMPT) + 1 + 3


def test_questions_on_an_answer_go_in_one_pass_on_its_cache():
    engine = table_engine()
    so_far = (*user(PROMPT), Message("assistant", write(engine, PROMPT, 50).text))
    engine.runner.passes.clear()
    replies_to(engine, *(Choose((*so_far, *user(f"Is {ask} there?")), ("Y", "N")) for ask in "abc"))
    assert engine.runner.passes == [[len("x|Is a there?| ")] * 3]


def test_running_and_cached_requests_stay_within_the_bound():
    engine = table_engine(room=1000)
    requests = [
        Generate(user(f"{number} " * 20 * (1 + number % 5)), 30 * (1 + number % 7)) for number in range(40)
    ]
    replies = replies_to(engine, *requests)
    assert [reply.text for reply in replies] == ["x" * request.max_tokens for request in requests]
    assert 900 < engine.runner.most_held <= 1000


def test_one_request_alone_may_pass_the_bound_and_is_still_cached():
    engine = table_engine(room=100)
    write(engine, PROMPT)
    assert reply_to(engine, Choose(user(PROMPT), ("Y", "N"))).usage.cached_tokens > len(PROMPT)


def test_a_short_request_passes_a_long_prompt_and_is_little_slowed_by_it():
    engine = table_engine()
    engine.start(9, Generate(user("a" * 1000), 1))
    engine.step()
    engine.start(1, Generate(user("Hi"), 3))
    assert [reply.text for _ in range(3) for key, reply in engine.step() if key == 1] == ["x"] * 3
    assert engine.runner.passes == [[192], [3, 24], [1, 24], [1, 24]]


def test_a_batch_of_long_prompts_is_read_in_full_passes():
    engine = table_engine()
    replies_to(engine, *(Generate(user(letter * 1000), 50) for letter in "abcdefghijklmnop"))
    assert min(map(sum, engine.runner.passes[:30])) >= 192


def test_a_slow_grammar_holds_up_no_other_request(monkeypatch):
    engine, ready = table_engine(), threading.Event()
    for_masks = engine.model.tokenizer.for_masks
    monkeypatch.setattr(
        engine.model.tokenizer, "for_masks", lambda *given: ready.wait(60) and for_masks(*given)
    )
    engine.start(9, Generate(user("Hi"), 3, constraint=Constraint(("y",))))
    assert write(engine, "Hi", 3).text == "xxx"
    ready.set()
    while not (progress := engine.step()):
        pass
    assert [(key, reply.text) for key, reply in progress] == [(9, "y")]


def test_a_grammar_that_cannot_be_compiled_fails_only_its_own_request():
    requests = (Generate(user("Hi"), 3, constraint=Constraint(("(",))), Generate(user("Hi"), 3))
    broken, sound = replies_to(table_engine(), *requests)
    assert isinstance(broken, InvalidInputError)
    assert sound.text == "xxx"


@pytest.mark.parametrize(("prefix", "expected"), [("", "xy"), ("x", "yx")])
def test_a_penalty_counts_what_earlier_requests_wrote_of_the_answer(prefix, expected):
    engine = table_engine(lambda text: "xy")
    assert (
        write(engine, "x", 2, prefix=prefix, sampling=Sampling(presence_penalty=2)).text.strip() == expected
    )
