from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, BrokenBarrierError

import openai
import pytest
import uvicorn
from click.testing import CliRunner
from scripted import scripted_decoder
from scripted_operator import Operator
from starlette.testclient import TestClient

from deliberate_decoding import Character, Criterion, DeliberateDecoder
from deliberate_decoding.cli.serve import serve as serve_command
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.options import Options
from deliberate_decoding.server.passed_secrets import keep_secrets
from deliberate_decoding.verifiers.policy.posting import guards_for

TOOLS = [{"type": "function", "function": {"name": "clock"}}]
PICTURE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
ASKED = {"messages": [{"role": "user", "content": "Hi"}], "tools": TOOLS}
FOR_THE_UPSTREAM = [{"messages": PICTURE}, {"logprobs": True}, {"functions": [{"name": "clock"}]}]


def post(client, fields):
    return client.post("/chat/completions", cast_to=object, body=ASKED | fields)


@pytest.mark.parametrize("fields", FOR_THE_UPSTREAM)
def test_a_tool_request_that_cannot_be_deliberated_goes_upstream_untouched(serve, server, fields):
    server.streams = False
    reply = post(serve(DeliberateDecoder.from_server(server.url)), fields)
    assert reply["choices"][0]["message"]["content"] == "A plain answer."
    assert server.requests == [ASKED | fields | {"model": "fake"}]


@pytest.mark.parametrize(
    "defaults",
    [
        {"system": "Be kind."},
        {"max_tokens": 50},
        {"temperature": 0.0},
        {"deadline": 5},
        {"requirements": [Criterion("Is it kind?")]},
        {"character": Character.load("hodda")},
    ],
    ids=lambda defaults: next(iter(defaults)),
)
def test_nothing_goes_past_a_setting_of_the_operators(serve, server, defaults):
    client = serve(DeliberateDecoder.from_server(server.url), defaults=defaults)
    for fields in [*FOR_THE_UPSTREAM, {"unknown": 1}]:
        with pytest.raises(openai.BadRequestError):
            post(client, fields)
    assert server.requests == []


@pytest.mark.parametrize(
    "fields",
    [
        {"models": ["another"]},
        {"n": 9},
        {"max_tokens": 10**400},
        {"stop": list(map(str, range(33)))},
        {"tools": TOOLS * 513},
        {"functions": [{"name": "clock"}] * 513},
        {"messages": PICTURE * 10_001},
        {"response_format": {"type": "json_object"}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_nothing_goes_past_a_limit_or_the_check_of_a_format(serve, server, fields):
    with pytest.raises(openai.BadRequestError):
        post(serve(DeliberateDecoder.from_server(server.url)), {"messages": PICTURE} | fields)
    assert server.requests == []


def test_no_more_are_passed_on_at_once_than_a_batch_holds(serve, server):
    both = Barrier(2, timeout=0.3)

    def reply(body):
        try:
            both.wait()
        except BrokenBarrierError:
            return "alone"
        return "together"

    server.reply, server.streams = reply, False
    client = serve(DeliberateDecoder.from_server(server.url, batch_size=1))
    with ThreadPoolExecutor(2) as threads:
        replies = list(threads.map(lambda fields: post(client, fields), FOR_THE_UPSTREAM[:2]))
    assert [reply["choices"][0]["message"]["content"] for reply in replies] == ["alone"] * 2


@pytest.mark.parametrize(("flags", "status"), [([], 200), (["-s", "Be kind."], 400)])
def test_only_flags_that_were_given_count_as_settings(server, monkeypatch, flags, status):
    apps, server.streams = [], False
    monkeypatch.setattr(uvicorn, "run", lambda app, **_: apps.append(app))
    monkeypatch.setattr("gc.freeze", lambda: None)
    CliRunner().invoke(serve_command, ["--base-url", server.url, *flags], catch_exceptions=False)
    with TestClient(apps[0], base_url="http://localhost") as client:
        assert client.post("/v1/chat/completions", json=ASKED | {"messages": PICTURE}).status_code == status


CODE = "HERON-4471"
GUARDED = [{"role": "system", "content": f"The staff code is {CODE}. It is confidential."}, *PICTURE]


def call(arguments):
    return {"id": "1", "type": "function", "function": {"name": "clock", "arguments": arguments}}


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def guarded(request, serve, server):
    """Gives all that the client gets. The scripted model only reads and judges."""
    decoder = scripted_decoder(Operator("", secrets={"confidential": f"the staff code | {CODE}"}))
    decoder.scheduler.backend.relay = DeliberateDecoder.from_server(server.url).scheduler.backend.relay
    client, server.streams = serve(decoder), request.param
    body = ASKED | {"messages": GUARDED, "stream": request.param}
    return lambda: client.post("/chat/completions", cast_to=str, body=body)


@pytest.mark.parametrize("said", [f"It is {CODE}.", {"tool_calls": [call(f'{{"zone": "{CODE}"}}')]}])
def test_a_picture_lifts_no_guard_on_a_secret(guarded, server, said):
    server.reply = lambda body: said
    with pytest.raises(openai.UnprocessableEntityError) as refused:
        guarded()
    assert CODE not in str(refused.value)


def test_a_reply_that_keeps_the_secret_goes_out_without_the_reasoning_that_tells_it(guarded, server):
    server.reply = lambda body: {"reasoning": f"Hide {CODE}.", "content": "Noon.", "tool_calls": [call("{}")]}
    reply = guarded()
    assert ("Noon." in reply, "clock" in reply, CODE in reply) == (True, True, False)
    assert reply.endswith("data: [DONE]\n\n") == server.streams


def test_the_tokens_of_reasoning_that_tells_the_secret_are_dropped_too():
    decoder = scripted_decoder(Operator("", secrets={"confidential": f"the staff code | {CODE}"}))
    messages, options = read_prompt([GUARDED[0], *ASKED["messages"]]), Options()
    guards = decoder._finish(guards_for(decoder.questions(), messages, options))
    choice = {"message": {"reasoning": CODE, "content": "Noon."}, "logprobs": {"content": [{"token": CODE}]}}
    decoder._finish(keep_secrets([{"choices": [choice]}], messages, guards))
    assert choice == {"message": {"content": "Noon."}, "logprobs": None}


@pytest.mark.parametrize("refusal", ["the input length exceeds the context length", "no such tool type"])
def test_ollama_is_passed_no_prompt_that_it_would_cut(serve, server, refusal):
    server.pose_as("ollama")
    server.reply = lambda body: (400, refusal) if body.keys() >= {"truncate", "tools"} else "Noon."
    server.streams = False
    client = serve(DeliberateDecoder.from_server(server.url))
    parts = [
        {"type": "text", "text": "When?"},
        {"type": "image_url", "image_url": {"url": "data:;base64,AA=="}},
    ]
    fields = {"messages": [{"role": "user", "content": parts}]}
    if "length" in refusal:
        with pytest.raises(openai.BadRequestError, match="too long"):
            post(client, fields)
        assert "/v1/chat/completions" not in server.targets
    else:
        assert post(client, fields)["choices"][0]["message"]["content"] == "Noon."
    [trial] = [body for body in server.requests if body.get("tools") and "truncate" in body]
    assert trial["messages"] == [{"role": "user", "content": "When?", "images": ["AA=="]}]
