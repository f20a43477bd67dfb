import time
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import openai
import pytest
from scripted import Author, generations, in_character, scripted_decoder
from scripted_novelist import LONG_REQUEST, Novelist
from scripted_reader import Reader

from deliberate_decoding import Character, DeliberateDecoder, PromptTooLongError
from deliberate_decoding.core.requests import Sampling
from deliberate_decoding.server.guards import MAX_BODY_BYTES

TEXTS = {"Light": "Sunlight holds every colour.", "Conclusion": "So the sky is blue."}
ANSWER = "\n\n".join(TEXTS.values())
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]
PLAIN = {"deliberate": {"plain": True}}


def ask(client, content="Explain why the sky is blue.", **settings):
    settings.setdefault("messages", [{"role": "user", "content": content}])
    return client.chat.completions.create(model="any", **settings)


def status_of(client, **settings):
    try:
        ask(client, **settings)
    except openai.APIStatusError as error:
        assert error.body["message"]
        return error.status_code
    return 200


def test_a_stream_joins_to_the_whole_answer_and_keeps_the_plan_apart(serve):
    client = serve(scripted_decoder(Author(ANSWER, list(TEXTS))))
    whole = ask(client)
    client = serve(scripted_decoder(Author(ANSWER, list(TEXTS))))  # one that has not yet read the rules
    *chunks, last = ask(client, stream=True, stream_options={"include_usage": True})
    deltas, message = [chunk.choices[0].delta.model_dump() for chunk in chunks], whole.choices[0].message
    assert "".join(delta["content"] or "" for delta in deltas) == message.content == ANSWER
    assert "".join(delta.get("reasoning_content", "") for delta in deltas) == message.reasoning_content
    assert message.reasoning_content.startswith("Plan:\n1. Light")
    assert (chunks[-1].choices[0].finish_reason, last.usage) == ("stop", whole.usage)
    assert whole.usage.completion_tokens_details.reasoning_tokens > 0
    assert [model.id for model in client.models.list()] == ["ours"]


def test_history_and_settings_reach_the_model(serve):
    decoder = scripted_decoder(lambda request: f"Seed {request.sampling.seed}. STOP no")
    parts = [{"type": "text", "text": "Hi"}]
    messages = [{"role": "developer", "content": "Be kind."}, {"role": "user", "content": parts}]
    settings = {"n": 2, "seed": 0, "stop": [" STOP"], "max_completion_tokens": 9, "frequency_penalty": 0}
    reply = ask(serve(decoder), messages=messages, extra_body=PLAIN, user="u", **settings)
    assert [choice.message.content for choice in reply.choices] == ["Seed 0.", "Seed 1."]
    request = decoder.scheduler.backend.requests[0]
    assert ([said.content for said in request.messages], request.max_tokens) == (["Be kind.", "Hi"], 9)


def test_every_reasoning_effort_is_an_effort(serve):
    client, levels = (
        serve(scripted_decoder(Author(ANSWER))),
        get_args(get_args(openai.types.ReasoningEffort)[0]),
    )
    drafted = [
        level for level in levels if ask(client, reasoning_effort=level).choices[0].deliberate["drafts"]
    ]
    assert drafted == list(levels[levels.index("high") :])


def test_sampling_fields_reach_the_model(serve):
    decoder = scripted_decoder(lambda request: "Fine.")
    fields = {
        "top_k": 5,
        "min_p": 0.1,
        "frequency_penalty": 1,
        "presence_penalty": -1,
        "repetition_penalty": 1.2,
    }
    ask(
        serve(decoder), logit_bias={"7": -100}, extra_body=PLAIN | fields | {"chat_template_kwargs": {"a": 1}}
    )
    [request] = decoder.scheduler.backend.requests
    assert (request.sampling, request.template_variables) == (
        Sampling(logit_bias={7: -100}, **fields),
        {"a": 1},
    )


def test_neutral_values_change_nothing(serve):
    decoder = scripted_decoder(lambda request: "Fine.")
    neutral = {
        "top_a": 0, "typical_p": 1.0, "logit_bias": [],
        "stop": [], "user": "u", "store": False, "verbosity": "low", "seed": None, "n": 1,
        "tools": [], "tool_choice": "auto", "functions": [], "logprobs": False, "audio": None, "best_of": 1,
        "chat_template_kwargs": {}, "stream_options": {"include_usage": None}, "reasoning_effort": "auto",
    }  # fmt: skip
    others = {"max_tokens": -1, "stop": [""], "reasoning_effort": ""}
    for fields in (neutral, neutral | others, {}):
        ask(serve(decoder), extra_body=PLAIN | fields)
    *with_them, without = decoder.scheduler.backend.requests
    assert with_them == [without, without]


def test_the_repetition_penalty_under_both_of_its_names(serve):
    decoder = scripted_decoder(lambda request: "Fine.")
    client = serve(decoder, defaults={"repetition_penalty": 1.5})
    for ours, theirs in [(None, None), (1, None), (None, 1.2), (1, 1.2), (1.2, 1.2)]:
        ask(client, extra_body=PLAIN | {"repetition_penalty": ours, "repeat_penalty": theirs})
    used = [request.sampling.repetition_penalty for request in decoder.scheduler.backend.requests]
    assert used == [1.5, 1, 1.2, 1.2, 1.2]
    with pytest.raises(openai.BadRequestError, match="differ"):
        ask(client, extra_body={"repetition_penalty": 1.1, "repeat_penalty": 1.2})


def test_the_plan_and_the_reviews_as_data(serve):
    chunks = ask(
        serve(scripted_decoder(Author(ANSWER))), stream=True, extra_body={"deliberate": {"events": True}}
    )
    planned, reviewed = filter(
        None, (getattr(chunk.choices[0], "deliberate_event", None) for chunk in chunks)
    )
    assert planned == {"type": "planned", "plan": ["Light", "Colour"], "source": "model", "notes": ""}
    assert (reviewed["type"], reviewed["verdict"]) == ("reviewed", "ok")


def test_the_plan_of_a_long_text_streams_as_data(serve):
    client = serve(scripted_decoder(Novelist()))
    chunks = ask(client, LONG_REQUEST, stream=True, extra_body={"deliberate": {"events": True}})
    first, *_ = filter(None, (getattr(chunk.choices[0], "deliberate_event", None) for chunk in chunks))
    assert first == {"type": "planning", "line": "1. H1: p1oint"}


def test_the_operators_defaults_yield_to_a_requests_own(serve):
    decoder = scripted_decoder(in_character(lambda request: "Fine."))
    defaults = {"max_tokens": 30, "system": "Be brief.", "character": Character.load("hodda"), "plain": True}
    client = serve(decoder, defaults=defaults)
    ask(client)
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
    ask(client, messages=messages, max_tokens=50, extra_body={"deliberate": {"character": False}})
    first, second = generations(decoder.scheduler.backend)
    assert (first.max_tokens, "Hodda" in first.messages[0].content) == (30, True)
    assert (second.max_tokens, second.messages[0].content) == (50, "Be brief.\n\nBe kind.")


@pytest.mark.parametrize(("reading", "count"), [(True, 2), ("system", 1), (False, 0)])
def test_rules_are_previewed_and_reported_with_their_sources(serve, reading, count):
    decoder = scripted_decoder(Reader({"commas": 'no ","', "capitals": "uppercase"}, "BLUE LIGHT."))
    client, own = serve(decoder), {"deliberate": {"read_rules": reading}}
    sources = ["Use no commas.", "Write in capitals."]
    messages = [
        {"role": "system", "content": sources[0]},
        {"role": "user", "content": f"Explain the sky. {sources[1]}"},
    ]
    rules = client.post("/rules", cast_to=object, body={"messages": messages} | own)["rules"]
    assert sorted(rule["source"] for rule in rules) == sources[:count]
    [choice] = ask(client, messages=messages, extra_body=own).choices
    assert choice.deliberate["requirements"] == [rule | {"met": True} for rule in rules]


def test_a_deadline_counts_the_time_in_the_queue(serve, server):
    server.stalls_after = 2
    client = serve(DeliberateDecoder.from_server(server.url, batch_size=1))
    with (
        ask(client, stream=True, extra_body=PLAIN),
        pytest.raises(openai.UnprocessableEntityError, match="queue"),
    ):
        ask(client, extra_body={"deliberate": {"deadline": 0.05}})


def test_a_small_cap_still_gives_an_answer_and_an_empty_one_is_no_success(serve):
    assert (
        ask(serve(scripted_decoder(Author(ANSWER, list(TEXTS)))), max_tokens=2).choices[0].message.content
        == "Sunlight holds"
    )
    assert status_of(serve(scripted_decoder(lambda request: "")), n=2) == 422


def test_a_format_and_a_character_for_one_request(serve):
    decoder = scripted_decoder(in_character(lambda request: "{}"))
    [choice] = ask(
        serve(decoder),
        response_format={"type": "json_object"},
        extra_body={"deliberate": {"character": "hodda"}},
    ).choices
    request = generations(decoder.scheduler.backend)[-1]
    assert ("Hodda" in request.messages[0].content, request.constraint.schema) == (True, '{"type": "object"}')
    assert choice.deliberate["requirements"][0]["met"] is True


def test_what_cannot_be_honoured_is_a_400(serve, tmp_path):
    (tmp_path / "card.txt").write_text("Bo\nA baker.")
    client = serve(scripted_decoder(lambda request: PromptTooLongError("too long")))
    fine = serve(scripted_decoder(lambda request: "Fine."))
    assert (status_of(client), status_of(client, stream=True), status_of(fine)) == (400, 400, 200)
    for settings in [
        {"functions": [TOOLS[0]["function"]]},
        {"max_tokens": 10**400},
        {"logit_bias": {"cat": 1}},
        {"extra_body": {"top_a": 0.5}},
        {"logprobs": True},
        {"n": 0},
        {"max_tokens": 0},
        {"temperature": "hot"},
        {"content": ""},
        {"content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"extra_body": {"base_url": "elsewhere"}},
        {"extra_body": {"deliberate": {"character": str(tmp_path / "card.txt")}}},
        {"extra_body": {"deliberate": {"regex": "(a"}}},
        {"response_format": {"type": "json_schema"}},
    ]:
        assert status_of(fine, **settings) == 400, settings


def test_the_key_and_the_size_limit(serve):
    client = serve(scripted_decoder(lambda request: "Fine."), api_key="secret")
    assert (status_of(client), status_of(client.with_options(api_key="wrong"))) == (200, 401)
    assert status_of(client, content="x" * MAX_BODY_BYTES) == 413


@pytest.mark.parametrize(("upstream", "ours"), [(400, 400), (429, 429), (401, 502), (500, 502)])
def test_an_upstream_status(serve, server, upstream, ours):
    server.reply = lambda body: (upstream, "no")
    client = serve(DeliberateDecoder.from_server(server.url, max_retries=0))
    assert status_of(client) == status_of(client, tools=TOOLS) == ours


@pytest.mark.parametrize("streamed", [True, False])
def test_a_full_queue_is_a_429_until_a_client_hangs_up(serve, server, streamed):
    server.stalls_after = 2
    client = serve(DeliberateDecoder.from_server(server.url), max_requests=1)
    if streamed:
        with ask(client, stream=True, extra_body=PLAIN) as stream:
            assert next(stream).choices[0].delta.content == "A"  # while the rest is not yet written
            assert status_of(client) == 429
    else:
        with pytest.raises(openai.APITimeoutError):
            ask(client, extra_body=PLAIN, timeout=0.3)
    for _ in range(500):
        if status_of(client, content="") != 429:
            break
        time.sleep(0.01)
    assert status_of(client, content="") == 400


def test_clients_at_once_get_their_own_text(serve):
    decoder = scripted_decoder(lambda request: f"{request.messages[0].content} " * 1000)
    client, names = serve(decoder), [f"n{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda name: ask(client, name, extra_body=PLAIN), names))
    assert [set(reply.choices[0].message.content.split()) for reply in replies] == [{name} for name in names]
