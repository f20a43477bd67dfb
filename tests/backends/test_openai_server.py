"""The server backend, against a fake server with the habits of real ones."""

import math

import pytest
from driving import reply_to, user, write

from deliberate_decoding import (
    DeliberateDecoder,
    EmptyReplyError,
    InvalidInputError,
    JsonSchema,
    PromptTooLongError,
    ServerError,
)
from deliberate_decoding.backends.openai_server import concessions
from deliberate_decoding.core.requests import Choose, Sampling
from deliberate_decoding.core.results import Usage
from deliberate_decoding.prompts.planning import ASKS

SENTENCES = [
    "Sunlight holds every colour at once.",
    "Air scatters short waves most strongly.",
    "At dusk the path grows long and only red remains.",
]
LONG = " ".join(f"word{number}" for number in range(200))


def connect(server, **settings):
    return DeliberateDecoder.from_server(server.url, **settings)


def backend_of(server, **settings):
    return connect(server, **settings).scheduler.backend


def in_turn(*replies):
    coming = iter(replies)
    return lambda body: next(coming)


def essayist(body):
    """Leaves the third ask out, until it is asked to go on."""
    last, asks = body["messages"][-1], ["Light", "Scattering", "Evening"]
    if body["messages"][0]["content"].startswith(ASKS):
        return " " + "; ".join(asks)
    if body.get("logprobs"):
        is_covered = any(SENTENCES[2] in said["content"] for said in body["messages"])
        return "No" if asks[2] in last["content"] and not is_covered else "Yes"
    has_begun = any(SENTENCES[0] in said["content"] for said in body["messages"])
    return SENTENCES[2] if has_begun else "\n\n".join(SENTENCES[:2])


@pytest.mark.parametrize("owner", ["someone", "vllm", "sglang", "llamacpp"])
@pytest.mark.parametrize(
    "habit", [{}, {"echoes": True}, {"streams": False}, {"one_chunk": True, "echoes": True}]
)
def test_every_kind_of_server_gives_the_same_clean_answer(server, owner, habit):
    server.pose_as(owner)
    vars(server).update(habit, reply=essayist)
    result = connect(server).run("Explain the colours of the sky, by day and in the evening.")
    assert result.answer == "\n\n".join(SENTENCES)
    assert (result.plan, result.plan_source) == (["Light", "Scattering", "Evening"], "model")
    continued = [body for body in server.requests if body["messages"][-1]["role"] == "assistant"]
    assert bool(continued) == (owner != "someone")
    assert all(
        body.get("continue_final_message", False) == (owner in ("vllm", "sglang")) for body in continued
    )


@pytest.mark.parametrize("models", [404, [{"id": "fake"}], []])
def test_an_unknown_server_is_sent_only_openais_fields(server, models):
    server.models = models
    assert write(backend_of(server, model_name="fake"), "Hi").text == "A plain answer."
    assert set(server.requests[0]) == {
        "model",
        "messages",
        "stream",
        "stream_options",
        "temperature",
        "max_tokens",
    }


def test_a_model_must_be_named_when_there_are_several(server):
    server.models = [{"id": "one"}, {"id": "two"}]
    with pytest.raises(InvalidInputError, match="name a model"):
        connect(server).run("Hi")


def test_a_server_that_was_still_loading_is_asked_again(server):
    server.models, decoder = 503, connect(server)
    with pytest.raises(ServerError, match="503"):
        decoder.generate_basic("Hi")
    server.pose_as("llamacpp")
    assert decoder.generate_basic("Hi") == "A plain answer."


@pytest.mark.parametrize(
    ("prefix", "said", "text"),
    [
        ("", "<think>\nHmm, well.\n</think>\n\nYes, it is.", "Yes, it is."),
        ("", "<think> never closed", ""),
        ("", "<", "<"),
        ("The sky is", "The sky is blue.", " blue."),
        ("The sky is ", "The sky is blue.", "blue."),
        ("The sky is", "The sky is", ""),
        ("The sky is", "<think> </think> The sky is blue.", " blue."),
        ("The sky is blue.", " The sea is too.", " The sea is too."),
        ("The sky is blue.", " The sky", " The sky"),
    ],
)
def test_thinking_and_echoes_are_taken_off_and_nothing_else(server, prefix, said, text):
    server.reply = lambda body: said
    assert write(backend_of(server), "Hi", prefix=prefix).text == text


@pytest.mark.parametrize("habit", [{}, {"one_chunk": True}, {"streams": False}])
def test_a_limit_that_the_server_ignores_is_kept(server, habit):
    vars(server).update(habit, keeps_limit=False, reply=lambda body: LONG)
    reply = write(backend_of(server), "Hi", 20)
    assert LONG.startswith(reply.text)
    assert 10 <= len(reply.text.split()) <= 20
    assert (reply.finish, reply.usage.completion_tokens) == ("length", 20)


@pytest.mark.parametrize("habit", [{}, {"one_chunk": True}, {"streams": False}])
def test_a_reply_within_its_limit_is_whole_and_counted_as_the_server_counts(server, habit):
    said = "Достопримечательности,  расположенные\n\nнеподалёку.\n"
    vars(server).update(habit, reply=lambda body: said)
    reply = write(backend_of(server), "Hi", 4)
    assert (reply.text, reply.finish, reply.usage) == (said, "stop", Usage(7, 0, 4))


@pytest.mark.parametrize(
    ("said", "logprobs", "shares"),
    [
        (
            "Yes.",
            {"Yes": math.log(0.4), " yes": math.log(0.2), "No": math.log(0.2)},
            {"Yes": 0.75, "No": 0.25},
        ),
        ("**No**, not at all.", None, {"Yes": 0, "No": 1}),
        ("Perhaps.", None, {}),
    ],
)
def test_odds_come_from_logprobs_or_else_from_the_word(server, said, logprobs, shares):
    server.reply, server.logprobs = lambda body: said, logprobs
    assert reply_to(backend_of(server), Choose(user("Well?"), ("Yes", "No"))).shares == pytest.approx(shares)


@pytest.mark.parametrize(
    ("options", "said", "logprobs", "first"),
    [
        ((' "', " none"), ' " No commas"', {' "': 0.3, ' "[': 0.1, " none": 0.1, " -": 0.4}, 0.8),
        ((' "', " none"), '"none of it"', {}, 1),
        ((' "', " none"), "none", {}, 0),
        (("order", "talk"), "ord er", {"ord": 0.6, "talk": 0.2, "t": 0.2}, 0.75),
    ],
)
def test_an_option_may_be_a_mark_or_take_several_tokens(server, options, said, logprobs, first):
    server.reply = lambda body: said
    server.logprobs = {token: math.log(share) for token, share in logprobs.items()}
    odds = reply_to(backend_of(server), Choose(user("Well?"), options))
    assert odds.shares[options[0]] == pytest.approx(first)


@pytest.mark.parametrize("field", ["max_tokens", "temperature", "top_p", "seed", "stream_options"])
def test_a_refused_field_is_left_out_from_then_on(server, field):
    hint = " Use max_completion_tokens." * (field == "max_tokens")
    server.reply = lambda body: (400, f"{field} is not supported.{hint}") if field in body else "Fine."
    backend = backend_of(server)
    assert [write(backend, "Hi", sampling=Sampling(1, 0.5, 1)).text for _ in range(2)] == ["Fine."] * 2
    assert len(server.requests) == 3


def test_one_faulty_schema_does_not_turn_structured_output_off(server):
    decoder, rule = connect(server), JsonSchema({"type": "object"})
    server.reply = lambda body: (400, "Invalid schema for response_format: no properties")
    with pytest.raises(ServerError, match="Invalid schema"):
        decoder.run("Hi", requirements=[rule], plain=True)
    server.reply = lambda body: "{}"
    decoder.run("Hi", requirements=[rule], plain=True)
    assert "response_format" in server.requests[-1]


def test_refused_logprobs_and_roles_are_worked_around(server):
    server.reply = lambda body: (400, "no logprobs here") if "logprobs" in str(body) else "No"
    assert reply_to(backend_of(server), Choose(user("Well?"), ("Yes", "No"))).best == "No"
    server.reply = lambda body: (400, "Roles must alternate") if len(body["messages"]) > 1 else "Fine."
    assert connect(server).decode("Hi", system="Be kind.", plain=True) == "Fine."
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be kind.\n\nHi"}]


@pytest.mark.parametrize("status", [429, 500])
def test_a_passing_failure_is_retried_and_a_lasting_one_reported(server, status):
    server.reply = in_turn(
        (status, "busy"), (status, "busy"), "Fine.", (status, "busy"), (status, "too\nbusy")
    )
    assert connect(server).generate_basic("Hi") == "Fine."
    with pytest.raises(ServerError, match=f"{status}: too busy") as raised:
        connect(server, max_retries=1).generate_basic("Hi")
    assert raised.value.status == status


@pytest.mark.parametrize("events", [0, 2])
def test_a_stalled_server_times_out(server, events):
    server.stalls_after = events
    with pytest.raises(ServerError, match="did not answer"):
        connect(server, timeout=0.3, max_retries=0).generate_basic("Hi")


@pytest.mark.parametrize("plain", [True, False])
def test_a_deadline_does_not_wait_for_a_stalled_server(server, plain):
    server.stalls_after = 0
    with pytest.raises(EmptyReplyError, match="deadline"):
        connect(server).run("Hi", deadline=0.2, plain=plain)


def test_a_question_is_given_up_when_its_patience_ends(server):
    server.stalls_after = 0
    assert reply_to(backend_of(server), Choose(user("Well?"), ("Yes", "No"), patience=0.01)).shares == {}


def test_a_failure_in_mid_reply_is_not_taken_for_its_end(server):
    server.last_event = {"error": {"message": "out of memory"}}
    with pytest.raises(ServerError, match="failed during its reply: out of memory"):
        connect(server).generate_basic("Hi")


@pytest.mark.parametrize("streams", [True, False])
def test_an_empty_reply_is_an_error(server, streams):
    server.reply, server.streams = lambda body: "", streams
    with pytest.raises(EmptyReplyError):
        connect(server).run("Hi")


def test_a_prompt_that_is_too_long_keeps_the_servers_sizes(server):
    server.reply = lambda body: (400, "The maximum context length is 512 tokens, and you sent 900.")
    with pytest.raises(PromptTooLongError, match=r"512.*900"):
        connect(server).run("Hi")


@pytest.mark.parametrize("url", ["", "127.0.0.1:8000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port"])
def test_an_address_that_is_no_web_address_is_refused(url):
    with pytest.raises(InvalidInputError, match="http://"):
        DeliberateDecoder.from_server(url)


def test_a_reply_that_breaks_off_is_an_error(server):
    server.last_event = {"choices": []}
    with pytest.raises(ServerError, match="broke off"):
        DeliberateDecoder.from_server(server.url).generate_basic("Hi")


def test_a_server_that_refuses_to_continue_a_turn_still_answers(server):
    server.pose_as("llamacpp")
    server.reply = lambda body: (400, "no") if body["messages"][-1]["role"] == "assistant" else "Hello."
    assert DeliberateDecoder.from_server(server.url).generate_with_plan("Hi", ["Greet"]) == "Hello."


@pytest.mark.parametrize("listed", [429, 500, 502, [], None])  # an empty Ollama lists null
def test_a_list_of_models_that_failed_or_was_empty_is_asked_for_again(server, listed):
    server.models, decoder = listed, connect(server, model_name="fake")
    assert decoder.generate_basic("Hi") == "A plain answer."
    server.pose_as("vllm")
    assert decoder.scheduler.backend.abilities.continues


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("reason", ["content_filter", "abort", "error"])
def test_a_reply_that_the_server_stopped_is_no_finished_answer(server, reason, streams):
    server.reply, server.streams = lambda body: {"content": "Half an", "finish_reason": reason}, streams
    [result] = connect(server).run_many(["Hi"])
    assert result.finish_reason == "error"
    assert reason in result.error


def test_one_refusal_does_not_turn_logprobs_off_and_several_only_for_a_while(server, monkeypatch, caplog):
    def asks_for_them(*, refused):
        server.reply = lambda body: (400, "no logprobs here") if refused and "logprobs" in body else "No"
        server.requests.clear()
        assert reply_to(backend, Choose(user("Well?"), ("Yes", "No"))).best == "No"
        return "logprobs" in server.requests[0]

    backend = backend_of(server)
    assert all(asks_for_them(refused=refused) for refused in [True, False] * 3 + [True] * 2)
    with monkeypatch.context() as lapsing:
        lapsing.setattr(concessions, "REMEMBERED_SECONDS", 0)
        assert asks_for_them(refused=True)
    assert [asks_for_them(refused=True) for _ in range(2)] == [True, False]
    assert caplog.text.count("Going without log-probabilities") == 1


@pytest.mark.parametrize("in_the_stream", [False, True])
def test_a_server_that_gives_only_a_few_logprobs_is_asked_for_those(server, in_the_stream):
    said = "Requested sample logprobs of 20, which is greater than max allowed: 5"
    refusal = {"error": {"message": said, "code": 400}} if in_the_stream else (400, said)
    server.reply = lambda body: refusal if body["top_logprobs"] > 5 else "Yes"
    server.logprobs = {"Yes": math.log(0.6), "No": math.log(0.4)}
    odds = reply_to(backend_of(server), Choose(user("Well?"), ("Yes", "No")))
    assert odds.shares["Yes"] == pytest.approx(0.6)


def test_a_refusal_is_not_believed_if_giving_way_does_not_help(server):
    backend, sampling = backend_of(server), Sampling(seed=1)
    server.reply = lambda body: (400, "this seed of an idea is not supported")
    with pytest.raises(ServerError, match="seed of an idea"):
        write(backend, "Hi", sampling=sampling)
    server.reply = lambda body: "Fine."
    write(backend, "Hi", sampling=sampling)
    assert server.requests[-1]["seed"] == 1


@pytest.mark.parametrize(
    "headers", [{"X-Key": "made-up\nkey"}, {"X-Key: made-up": ""}, {"X-Key": 7}, "made-up"]
)
def test_a_header_that_cannot_be_sent_is_refused_and_not_quoted(server, headers):
    with pytest.raises(InvalidInputError, match="header") as refused:
        connect(server, extra_headers=headers)
    assert "made-up" not in str(refused.value)
