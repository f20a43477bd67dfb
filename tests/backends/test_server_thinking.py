"""Hidden reasoning never uses up the tokens of a plan or an answer, and `effort` sets it."""

import pytest
from driving import reply_to, user, write
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding import DeliberateDecoder, EmptyReplyError
from deliberate_decoding.backends.openai_server.deltas import Delta, without_echo, without_think_block
from deliberate_decoding.core.requests import Choose, Thought
from deliberate_decoding.prompts.planning import ASKS

THOUGHT = "Hmm, let me see. " * 120
ANSWER = "Air scatters short waves most strongly."
PROMPT = "Explain why the sky is blue."


def connect(server, owner="someone"):
    server.pose_as(owner)
    return DeliberateDecoder.from_server(server.url)


def text_for(body):
    if body["messages"][0]["content"].startswith(ASKS):
        return " Scattering; Colour"
    return "Yes" if body.get("logprobs") else ANSWER


def always_reasons(body):
    return {"reasoning": THOUGHT, "content": text_for(body)}


def is_switched_on(body):
    return body.get("think", body.get("chat_template_kwargs", {}).get("enable_thinking", True))


def reasons_by_default(body):
    is_handed_one = "reasoning_content" in body["messages"][-1]
    return always_reasons(body) if is_switched_on(body) and not is_handed_one else text_for(body)


def like_openai(body):
    refused = {
        "max_tokens": "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        "temperature": "'temperature' does not support 0 with this model.",
        "logprobs": "You are not allowed to request logprobs from this model",
    }
    if body.get("reasoning_effort") in ("none", "minimal"):
        return 400, "Unsupported value: 'reasoning_effort' does not support that with this model."
    return next(((400, said) for name, said in refused.items() if name in body), always_reasons(body))


@pytest.mark.parametrize("owner", ["llamacpp", "vllm", "sglang", "ollama"])
def test_thinking_is_switched_off_where_it_can_be(server, owner):
    server.reply = reasons_by_default
    result = connect(server, owner).run(PROMPT, max_tokens=60)
    assert (result.answer, result.plan) == (ANSWER, ["Scattering", "Colour"])
    assert not any(map(is_switched_on, server.requests))


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    ("owner", "habit"),
    [
        *((owner, {}) for owner in ("llamacpp", "vllm", "sglang", "ollama", "organization_owner")),
        ("someone", {"reasoning_field": "reasoning"}),
        ("someone", {"reasoning_field": None}),
        ("someone", {"streams": False}),
        ("someone", {"reply": lambda body: f"<think>\n{THOUGHT}</think>\n\n{text_for(body)}"}),
        ("system", {"reasoning_field": None, "reply": like_openai}),
    ],
)
def test_reasoning_that_cannot_be_stopped_is_counted_and_costs_no_budget(server, owner, habit, plain):
    vars(server).update({"reply": always_reasons} | habit)
    result = connect(server, owner).run(PROMPT, max_tokens=60, plain=plain)
    assert (result.answer, result.finish_reason) == (ANSWER, "stop")
    assert result.plan == ([] if plain else ["Scattering", "Colour"])
    slack = 0 if server.streams else 5  # a text that comes in one piece has its tokens estimated
    visible = result.usage.completion_tokens - result.usage.reasoning_tokens
    assert result.usage.reasoning_tokens >= len(THOUGHT.split()) - slack
    assert visible == pytest.approx(len(ANSWER.split()), abs=slack)


def test_the_limit_still_holds_for_the_text(server):
    server.reply = lambda body: {"reasoning": THOUGHT, "content": "word " * 99}
    reply = write(connect(server).scheduler.backend, "Hi", 10)
    assert (reply.text.split(), reply.finish) == (["word"] * 10, "length")


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
@pytest.mark.parametrize(("owner", "field"), [("system", "reasoning_effort"), ("ollama", "think")])
def test_effort_sets_the_answers_reasoning_and_questions_get_the_least(server, owner, field, effort):
    server.reply = like_openai if owner == "system" else always_reasons
    decoder = connect(server, owner)
    for _ in range(3):
        reply_to(decoder.scheduler.backend, Choose(user("Well?"), ("Yes", "No")))
    assert server.requests[-1][field] == "low"
    decoder.run(PROMPT, effort=effort, plain=True)
    assert server.requests[-1][field] == effort


def test_high_effort_asks_an_unknown_server_to_reason_and_takes_no_for_an_answer(server):
    refusal = (400, "Unrecognized request argument supplied: reasoning_effort")
    server.reply = lambda body: refusal if "reasoning_effort" in body else ANSWER
    assert connect(server).decode(PROMPT, effort="high", plain=True) == ANSWER
    assert [body.get("reasoning_effort") for body in server.requests] == ["high", None]


@pytest.mark.parametrize("owner", ["llamacpp", "vllm", "sglang", "ollama"])
def test_high_effort_writes_one_draft_after_a_bounded_thought(server, owner):
    server.reply = reasons_by_default
    drafts = connect(server, owner).run(PROMPT, effort="high", max_tokens=60).drafts
    [thought] = [draft.thought for draft in drafts if draft.thought]
    assert thought.startswith("Hmm, let me see.")
    assert len(thought) < len(THOUGHT)
    assert sum(thought in "".join(body["messages"][-1].values()) for body in server.requests) == 1


@pytest.mark.parametrize("said", [ANSWER, (400, '"fake" does not support thinking')])
def test_a_model_with_no_thinking_mode_has_an_empty_thought(server, said):
    server.reply = lambda body: said
    reply = write(connect(server, "ollama").scheduler.backend, "Hi", thought=Thought(open=True))
    assert (reply.text, reply.finish) == ("", "stop")


def test_one_callers_wish_for_thinking_does_not_reach_the_next(server):
    server.reply = reasons_by_default
    decoder = connect(server, "ollama")
    assert decoder.decode(PROMPT, plain=True, chat_template_kwargs={"enable_thinking": True}) == ANSWER
    assert decoder.run(PROMPT, plain=True).usage.reasoning_tokens == 0


def test_room_that_the_window_lacks_is_not_asked_for(server):
    refusal = (400, "'max_tokens' is too large: this model's maximum context length is 4096 tokens.")
    server.reply = lambda body: refusal if body.get("max_tokens", 0) > 4096 else always_reasons(body)
    assert connect(server, "vllm").decode(PROMPT, plain=True, max_tokens=60) == ANSWER


def test_reasoning_that_never_ends_is_named_as_the_cause(server):
    server.reply = lambda body: {"reasoning": THOUGHT, "finish_reason": "length"}
    with pytest.raises(EmptyReplyError, match="still reasoning"):
        connect(server).generate_basic("Hi")


@given(st.text("ab <>/\n", max_size=9), st.text("cd <>\n", max_size=9), st.booleans(), st.data())
def test_thought_and_text_come_apart_wherever_the_stream_is_cut(thought, text, echoes, data):
    whole = f"<think>{thought}</think>\n\n{'So far' * echoes}x{text}"
    cuts = sorted(data.draw(st.sets(st.integers(0, len(whole)))))
    pieces = [Delta(whole[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    deltas = list(without_echo(without_think_block(pieces), "So far"))
    assert "".join(delta.thought for delta in deltas) == thought
    assert "".join(delta.text for delta in deltas) == f"x{text}"
