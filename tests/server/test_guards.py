import http.client
import json
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import uvicorn
from scripted import LOCAL, scripted_decoder

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.cli.main import main
from deliberate_decoding.server import app, guards

BODY = json.dumps({"messages": [{"role": "user", "content": "Hi"}], "deliberate": {"plain": True}})
CHAT, JSON = "/v1/chat/completions", {"Content-Type": "application/json"}
ORIGIN = "https://app.example"


def fine():
    return scripted_decoder(lambda request: "Fine.")


def connect(client):
    return closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=30))


def send(client, method="POST", path=CHAT, body=BODY, **headers):
    with connect(client) as connection:
        connection.request(
            method, path, body, JSON | {name.replace("_", "-"): value for name, value in headers.items()}
        )
        response = connection.getresponse()
        response.read()
        return response


def test_a_keyless_server_answers_only_to_its_own_names(serve):
    client = serve(fine(), hosts=["Chat.example"])
    own = [
        "localhost",
        "LOCALHOST:80",
        "127.0.0.1:1",
        "[::1]:8000",
        "[::1]",
        "a.localhost",
        "chat.example:443",
    ]
    foreign = ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "10.0.0.1", ""]
    assert {host: send(client, Host=host).status for host in own + foreign} == dict.fromkeys(
        own, 200
    ) | dict.fromkeys(foreign, 403)
    assert send(serve(fine(), api_key="k"), Host="other.example", Authorization="Bearer k").status == 200


def test_only_listed_origins_may_read_replies_and_errors(serve):
    def allowed(client, origin, method="POST", **headers):
        return send(client, method, Origin=origin, **headers).getheader("access-control-allow-origin")

    client, asking = serve(fine(), api_key="k", origins=[ORIGIN]), {"Access_Control_Request_Method": "POST"}
    assert allowed(client, ORIGIN, "OPTIONS", **asking) == allowed(client, ORIGIN) == ORIGIN
    assert allowed(client, "https://other.example", "OPTIONS", **asking) is None
    assert allowed(serve(fine()), ORIGIN) is None


def begin_upload(connection):
    connection.request("POST", CHAT, "{", JSON | {"Content-Length": "100"})


def test_stalled_uploads_hold_no_place(serve):
    client = serve(fine(), max_requests=1)
    with ExitStack() as stalled:
        for _ in range(3):
            begin_upload(stalled.enter_context(connect(client)))
        assert send(client).status == 200


def test_a_stalled_upload_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(guards, "UPLOAD_SECONDS", 0.05)
    with connect(serve(fine())) as connection:
        begin_upload(connection)
        assert connection.getresponse().status == 408


@pytest.mark.parametrize(
    "body", ["", "[]", "{", '{"messages": NaN}', "[" * 100_000, '{"messages": [[]]}', b"\xff"]
)
@pytest.mark.parametrize("path", [CHAT, "/v1/responses", "/v1/completions"])
def test_a_body_that_is_no_request(serve, path, body):
    assert send(serve(fine()), path=path, body=body).status == 400


def test_a_body_of_too_many_values_or_levels(serve):
    client = serve(fine())

    def status(metadata):
        return send(client, body=BODY.replace("{", f'{{"metadata": {metadata}, ', 1)).status

    assert [status("[" * depth + "]" * depth) for depth in (50, 200)] == [200, 400]
    assert [status([0] * count) for count in (200_000, 300_000)] == [200, 413]


def test_a_huge_prompt_is_refused_before_it_is_all_counted(serve):
    counted = []
    abilities = replace(
        LOCAL, window=1000, count_tokens=lambda text: counted.append(len(text)) or len(text) // 4
    )
    decoder = scripted_decoder(lambda request: "Fine.", abilities)
    assert send(serve(decoder), body=BODY.replace("Hi", "word " * 700_000)).status == 400
    assert (sum(counted) < 100_000, decoder.scheduler.backend.requests) == (True, [])


def test_health_tells_of_an_engine_that_is_stuck(serve, monkeypatch):
    monkeypatch.setattr(app, "STUCK_SECONDS", 0)
    entered, released = threading.Event(), threading.Event()
    client = serve(scripted_decoder(lambda request: entered.set() or (released.wait(30) and "Fine.")))
    assert send(client, "GET", "/health", None).status == 200
    with connect(client) as connection:
        connection.request("POST", CHAT, BODY, JSON)
        assert entered.wait(30)
        assert send(client, "GET", "/health", None).status == 503
        released.set()


def test_the_commands_flags_reach_the_server(monkeypatch):
    given = []
    monkeypatch.setattr(DeliberateDecoder, "from_pretrained", lambda *_, **__: fine())
    monkeypatch.setattr(app, "create_app", lambda *_, **settings: given.append(settings))
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: None)
    flags = "--effort low --max-tokens 9 --only-system-rules -s Kind --character hodda --cors https://app.example/"
    assert main(["serve", *flags.split()]) == main(["serve", "--host", "0.0.0.0"]) == 0
    defaults = given[0]["defaults"]
    assert [defaults[name] for name in ("effort", "max_tokens", "read_rules", "system")] == [
        "low",
        9,
        "system",
        "Kind",
    ]
    assert (defaults["character"].name.startswith("Hodda"), given[0]["origins"]) == (True, [ORIGIN])
    assert [settings["hosts"] for settings in given] == [(), None]
