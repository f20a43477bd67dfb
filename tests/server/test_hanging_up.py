"""What a client began upstream ends when the client leaves."""

import http.client
import json
from contextlib import closing

import pytest
from fake_server import Idling

from deliberate_decoding import DeliberateDecoder

AT_MOST = 20  # seconds, which only a failing test waits
IMAGE = [{"type": "image_url", "image_url": {"url": "data:,"}}]
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("asked", [{"content": "Hi"}, {"content": IMAGE, "tools": TOOLS}])
def test_the_upstream_is_hung_up_on(serve, server, asked, stream):
    idling = Idling(": keep-alive\n\n")
    server.reply = lambda body: idling
    port = serve(DeliberateDecoder.from_server(server.url)).base_url.port
    messages = [{"role": "user", "content": asked["content"]}]
    body = {"model": "ours", "messages": messages, "tools": asked.get("tools"), "stream": stream}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
        client.request("POST", "/v1/chat/completions", json.dumps(body), {"content-type": "application/json"})
        assert idling.reached.wait(AT_MOST)
    assert idling.hung_up.wait(AT_MOST)
