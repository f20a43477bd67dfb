"""A secret goes to the server that it was given for, and is shown nowhere."""

import base64
import logging
import traceback

import httpx2
import pytest
from fake_server import FakeServer, sending

from deliberate_decoding import DeliberateDecoder, InvalidInputError, ServerError

SECRET = "made-up-secret"
OPENAI_SETTINGS = ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET")
connect = DeliberateDecoder.from_server


@pytest.fixture(autouse=True)
def _openai_account(monkeypatch):
    for name in OPENAI_SETTINGS:
        monkeypatch.setenv(f"OPENAI_{name}", f"openai-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Mine: openai-header")


@pytest.fixture
def headers_for(monkeypatch):
    """The headers that an address would be sent. Nothing leaves the process."""
    sent = []

    async def refuse(_transport, request):
        sent.append(request.headers)
        return httpx2.Response(401)

    def headers(url, **settings):
        with pytest.raises(ServerError, match="API key"):
            connect(url, "some-model", **settings).run("Hi")
        return {
            name: value for name, value in sent[-1].items() if "openai-" in value or name == "authorization"
        }

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", refuse)
    return headers


@pytest.mark.parametrize("host", ["api.openai.com", "eu.api.openai.com", "API.OpenAI.com:443"])
def test_openai_gets_its_key_and_ids(headers_for, host):
    assert headers_for(f"https://{host}/v1") == {
        "authorization": "Bearer openai-API_KEY",
        "openai-organization": "openai-ORG_ID",
        "openai-project": "openai-PROJECT_ID",
    }
    assert headers_for(f"https://{host}/v1", api_key="mine")["authorization"] == "Bearer mine"
    assert headers_for(f"https://{host}/v1", api_key="") == {}


@pytest.mark.parametrize(
    "url",
    [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example/v1",
        "https://notapi.openai.com/v1",
        "https://gateway.example/api.openai.com/v1",
    ],
)
def test_an_address_that_only_looks_like_openais_gets_nothing(headers_for, url):
    assert headers_for(url) == {}


@pytest.mark.parametrize(("key", "sent"), [(None, None), ("", None), ("mine\n", "Bearer mine")])
def test_another_server_gets_only_its_own_key(server, key, sent):
    connect(server.url, api_key=key).generate_basic("Hi")
    assert server.keys == [sent]
    assert "openai-" not in str(server.headers[0]).lower()


@pytest.mark.parametrize(("key", "cause"), [(None, "wants an"), (SECRET, "refused the")])
def test_a_401_says_how_to_give_a_key(server, key, cause):
    server.reply = lambda body: (401, f"Wrong key: {SECRET[:9]}")
    with pytest.raises(ServerError, match=f"{cause} API key; set DELIBERATE_SERVER_KEY.*api_key") as refused:
        connect(server.url, api_key=key).run("Hi")
    assert "made-up" not in str(refused.value)


def test_a_key_that_cannot_be_sent_is_not_quoted(server):
    with pytest.raises(InvalidInputError, match="API key") as refused:
        connect(server.url, api_key="made-up\nkey")
    assert "made-up" not in str(refused.value)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
@pytest.mark.parametrize("of_the_list", [True, False])
def test_a_redirect_to_another_origin_is_named_and_not_followed(server, status, of_the_list):
    with FakeServer() as other:
        moved = sending(status=status, location=f"{other.url}/chat/completions?token=theirs")
        server.reply, server.models = lambda body: moved, moved if of_the_list else server.models
        with pytest.raises(ServerError, match=f"redirects to {other.url}/chat/completions, "):
            connect(server.url, extra_headers={"X-Key": SECRET}).generate_basic("Hi")
    assert other.targets == []


def test_a_redirect_within_the_server_is_followed_but_not_for_ever(server):
    moved = sending(status=307, location="/v2/chat")
    server.reply = lambda body: "Fine." if server.targets[-1] == "/v2/chat" else moved
    assert connect(server.url, api_key="mine").generate_basic("Hi") == "Fine."
    assert server.keys == ["Bearer mine"] * 2
    server.reply = lambda body: moved
    with pytest.raises(ServerError, match="redirects"):
        connect(server.url).generate_basic("Hi")


@pytest.mark.parametrize("owner", ["someone", "ollama", "llamacpp"])
@pytest.mark.parametrize("slash", ["", "/"])
def test_a_query_goes_with_every_request_and_to_no_log(server, caplog, owner, slash):
    caplog.set_level(logging.DEBUG)
    server.pose_as(owner)
    query = f"key={SECRET}%2B&api-version=1"
    url = f"{server.url.replace('//', '//me:made-up-word@')}{slash}?{query}#top"
    assert connect(url).generate_basic("Hi") == "A plain answer."
    paths, _, queries = zip(*(target.partition("?") for target in server.targets), strict=True)
    assert (paths[0], set(queries)) == ("/v1/models", {query})
    assert paths[-1] == ("/api/chat" if owner == "ollama" else "/v1/chat/completions")
    assert "/v1/models" in caplog.text
    assert "made-up" not in caplog.text


@pytest.mark.parametrize(
    ("login", "secret"), [("me:made-up%2Fword", "made-up/word"), ("me:pw1", "pw1"), ("t0ken", "t0ken")]
)
@pytest.mark.parametrize("in_the_stream", [False, True])
def test_a_server_that_quotes_the_request_gives_no_secret_away(server, login, secret, in_the_stream):
    def quoting(body):
        header = server.keys[-1]
        said = (
            f"{header} is {base64.b64decode(header.split()[1]).decode()} at {server.targets[-1]} or made-up+q"
        )
        return {"error": {"detail": said}} if in_the_stream else (403, said)

    server.reply = quoting
    with pytest.raises(ServerError, match=r"Basic \*\*\* is") as refused:
        connect(server.url.replace("//", f"//{login}@") + "?key=made-up%2Bq").run("Hi")
    shown = "".join(traceback.format_exception(refused.value, limit=0))
    assert [one for one in (secret, "made-up", server.keys[-1].split()[1]) if one in shown] == []


@pytest.mark.parametrize(
    "url",
    [
        "htp://me:made-up@127.0.0.1/v1",
        "127.0.0.1/v1?key=made-up",
        "http://127.0.0.1:made-up/word@127.0.0.1/v1",
        "http://127.0.0.1:1/made-up@127.0.0.1/v1",
        "http://127.0.0.1:1#made-up@127.0.0.1/v1",
        "http://me:made-up@[::1/v1",
        "http://127.0.0.1/v1?key=made-up\tword",
    ],
)
def test_a_faulty_address_is_not_quoted(url):
    with pytest.raises(InvalidInputError, match="http://") as refused:
        connect(url)
    assert "made-up" not in "".join(traceback.format_exception(refused.value, limit=0))
