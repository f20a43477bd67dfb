"""An OpenAI-compatible server on loopback, with the habits of real ones as switches."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeServer:
    """`reply(body)` gives the text to send, or (status, message) to refuse. A token is a word."""

    def __init__(self):
        self.reply = lambda body: "A plain answer."
        self.models = [{"id": "fake", "owned_by": "someone"}]  # or the status with which listing fails
        self.echoes = False
        self.streams = True
        self.one_chunk = False
        self.keeps_limit = True
        self.logprobs = None  # of the first token's candidates
        self.stalls_after = None  # this many events
        self.last_event = None  # sent in place of the ending
        self.requests = []
        self.keys = []
        self.stopping = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def pose_as(self, owner):
        self.models = [{"id": "fake", "owned_by": owner}]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        models = self.server.fake.models
        if isinstance(models, int):
            self._send_json(models, {"error": {"message": "no list"}})
        else:
            self._send_json(200, {"object": "list", "data": models})

    def do_POST(self):
        fake = self.server.fake
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        fake.requests.append(body)
        fake.keys.append(self.headers["authorization"])
        said = fake.reply(body)
        with suppress(ConnectionError):  # the client may abandon a reply
            if isinstance(said, tuple):
                self._send_json(said[0], {"error": {"message": said[1]}})
            else:
                self._answer(fake, body, re.findall(r"\s*\S+|\s+", said))

    def _answer(self, fake, body, words):
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or len(words)
        finish = "stop"
        if fake.keeps_limit and len(words) > limit:
            words, finish = words[:limit], "length"
        usage = {"prompt_tokens": 7, "completion_tokens": len(words)}
        if fake.echoes and body["messages"][-1]["role"] == "assistant":
            words = [body["messages"][-1]["content"], *words]
        if not fake.streams:
            choice = {"message": {"role": "assistant", "content": "".join(words)}, "finish_reason": finish}
            self._send_json(200, {"choices": [choice], "usage": usage})
            return
        choices = [{"delta": {"content": word}} for word in (["".join(words)] if fake.one_chunk else words)]
        if fake.logprobs and body.get("logprobs"):
            top = [{"token": token, "logprob": logprob} for token, logprob in fake.logprobs.items()]
            choices[0]["logprobs"] = {
                "content": [{"token": words[0], "logprob": fake.logprobs.get(words[0]), "top_logprobs": top}]
            }
        ending = [{"choices": [{"delta": {}, "finish_reason": finish}]}, {"choices": [], "usage": usage}]
        events = [{"choices": [choice]} for choice in choices]
        self._send_events(fake, events + ([fake.last_event] if fake.last_event else ending))

    def _send_events(self, fake, events):
        self._start(200, "text/event-stream")
        for number, event in enumerate(events):
            if number == fake.stalls_after:
                fake.stopping.wait()
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def _send_json(self, status, value):
        self._start(status, "application/json")
        self.wfile.write(json.dumps(value).encode())

    def _start(self, status, content_type):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
