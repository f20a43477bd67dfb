from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, BrokenBarrierError

import openai
import pytest
import uvicorn
from click.testing import CliRunner
from starlette.testclient import TestClient

from deliberate_decoding import Character, Criterion, DeliberateDecoder
from deliberate_decoding.cli.serve import serve as serve_command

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
