"""An OpenAI-compatible server on loopback, with the habits of real ones as switches."""

import json
import re
import select
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeServer:
    """`reply(body)` gives the text to send, or (status, message) to refuse. A token is a word.

    It may also give a dict with `content`, and any of `reasoning`, `tool_calls` and `finish_reason`,
    or an `error` with which the stream ends.
    Or it gives a function, which is passed the request's handler and writes the whole reply.
    Reasoning is paid for from the request's limit, as on every real server.
    """

    def __init__(self):
        self.reply = lambda body: "A plain answer."
        self.models = [{"id": "fake", "owned_by": "someone"}]  # or a status, or a function as for `reply`
        self.prefix = ""  # before every path, as at a gateway
        self.routes = {}  # for GET, beside the list of models
        self.template = None  # gives the prompt for a body, as llama.cpp's and vLLM's own routes do
        self.echoes = False
        self.streams = True
        self.one_chunk = False
        self.keeps_limit = True
        self.reasoning_field = "reasoning_content"  # None hides it, and only counts it
        self.logprobs = None  # of the first token's candidates
        self.stalls_after = None  # this many events
        self.last_event = None  # sent in place of the ending
        self.requests = []
        self.headers = []
        self.targets = []  # the path and query of every request, of any method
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

    @property
    def keys(self):
        return [headers["authorization"] for headers in self.headers]

    def pose_as(self, owner):
        self.models = [{"id": "fake", "owned_by": owner}]
        if owner == "ollama":
            self.models = [{"id": "fake:latest", "owned_by": "library"}]
            running = {"models": [{"name": "fake:latest", "context_length": 4096}]}
            self.routes = {"/api/version": {"version": "0.24.0"}, "/api/ps": running}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def parse_request(self):
        if parsed := super().parse_request():
            self.server.fake.targets.append(self.path)
            self.path = self.path.partition("?")[0].removeprefix(self.server.fake.prefix)
        return parsed

    def do_GET(self):
        fake = self.server.fake
        if self.path != "/v1/models":
            self._send_json(200 if self.path in fake.routes else 404, fake.routes.get(self.path))
        elif callable(fake.models):
            fake.models(self)
        elif isinstance(fake.models, int):
            self._send_json(fake.models, {"error": {"message": "no list"}})
        else:
            self._send_json(200, {"object": "list", "data": fake.models})

    def do_POST(self):
        fake = self.server.fake
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/apply-template":
            self._send_json(200 if fake.template else 404, fake.template and {"prompt": fake.template(body)})
            return
        if self.path == "/tokenize":
            tokens = fake.template and {"token_strs": list(fake.template(body))}
            self._send_json(200 if fake.template else 404, tokens)
            return
        fake.requests.append(body)
        fake.headers.append(self.headers)
        said, is_ollama = fake.reply(body), self.path == "/api/chat"
        with suppress(ConnectionError):  # the client may abandon a reply
            if callable(said):
                said(self)
            elif isinstance(said, tuple):
                self._send_json(said[0], {"error": said[1] if is_ollama else {"message": said[1]}})
            else:
                reply = _Reply(fake, body, said if isinstance(said, dict) else {"content": said})
                (self._answer_as_ollama if is_ollama else self._answer)(fake, reply)

    def _answer(self, fake, reply):
        usage = {"prompt_tokens": 7, "completion_tokens": reply.tokens}
        field, thought = fake.reasoning_field, reply.thought
        if not field:
            usage["completion_tokens_details"], thought = {"reasoning_tokens": len(thought)}, []
        if not fake.streams:
            message = {"content": "".join(reply.words), "tool_calls": reply.calls, field: "".join(thought)}
            choice = {"message": message, "finish_reason": reply.finish}
            self._send_json(200, {"choices": [choice], "usage": usage})
            return
        choices = [{"delta": {"content": word}} for word in reply.words]
        if reply.logprobs:
            choices[0]["logprobs"] = {"content": reply.logprobs}
        choices = [{"delta": {field: word}} for word in thought] + choices
        choices += [{"delta": {"tool_calls": [piece]}} for piece in _in_pieces(reply.calls)]
        ending = [
            {"choices": [{"delta": {}, "finish_reason": reply.finish}]},
            {"choices": [], "usage": usage},
        ]
        events = [{"choices": [choice]} for choice in choices]
        last = reply.failure or fake.last_event
        self._send_events(fake, events + ([last] if last else ending))

    def _answer_as_ollama(self, fake, reply):
        events = [{"message": {"content": word}} for word in reply.words]
        if reply.logprobs:
            events[0]["logprobs"] = reply.logprobs
        events = [{"message": {"thinking": word}} for word in reply.thought] + events
        for call in reply.calls:
            function = call["function"] | {"arguments": json.loads(call["function"]["arguments"])}
            events.append({"message": {"tool_calls": [{"id": call["id"], "function": function}]}})
        ending = {
            "done": True,
            "done_reason": reply.finish,
            "prompt_eval_count": 7,
            "eval_count": reply.tokens,
        }
        self._start(200, "application/x-ndjson")
        for event in [*events, fake.last_event or ending]:
            self.wfile.write(f"{json.dumps(event, ensure_ascii=False)}\n".encode())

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


class _Reply:
    def __init__(self, fake, body, said):
        thought, words = (
            re.findall(r"\s*\S+|\s+", said.get(part) or "") for part in ("reasoning", "content")
        )
        self.calls = said.get("tool_calls") or []
        self.failure = {"error": said["error"]} if "error" in said else None
        self.finish = said.get("finish_reason") or ("tool_calls" if self.calls else "stop")
        limit = limit_of(body)
        if fake.keeps_limit and limit and len(thought + words) > limit:
            thought, words, self.finish = thought[:limit], words[: max(0, limit - len(thought))], "length"
        self.thought, self.tokens, self.logprobs = thought, len(thought + words), None
        if fake.logprobs and body.get("logprobs") and words:
            top = [{"token": token, "logprob": logprob} for token, logprob in fake.logprobs.items()]
            self.logprobs = [{"token": words[0], "logprob": fake.logprobs.get(words[0]), "top_logprobs": top}]
        if fake.echoes and body["messages"][-1]["role"] == "assistant":
            words = [body["messages"][-1]["content"], *words]
        self.words = ["".join(words)] if fake.one_chunk else words


def sending(text="", content_type="text/html", status=200, **headers):
    """A whole reply, for `reply` to give or for `models`."""

    def send(handler):
        handler.send_response(status)
        for name, value in {"content-type": content_type, **headers}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(text.encode())

    return send


class Idling:
    """A reply that sends `opening`, and then only `beat`, until the client hangs up."""

    def __init__(self, beat="", content_type="text/event-stream", opening=""):
        self.beat, self.content_type, self.opening = beat, content_type, opening
        self.reached, self.hung_up = threading.Event(), threading.Event()

    def __call__(self, handler):
        self.reached.set()
        with suppress(ConnectionError):
            if self.content_type:
                sending(self.opening, self.content_type)(handler)
            while not select.select([handler.connection], [], [], 0.02)[0]:
                if handler.server.fake.stopping.is_set():
                    return
                handler.wfile.write(self.beat.encode())
        self.hung_up.set()


def limit_of(body):
    return (
        body.get("max_tokens")
        or body.get("max_completion_tokens")
        or body.get("options", {}).get("num_predict")
    )


def _in_pieces(calls):
    for index, call in enumerate(calls):
        yield call | {"index": index, "function": {"name": call["function"]["name"], "arguments": ""}}
        for piece in re.findall(r"(?s).{1,4}", call["function"]["arguments"]):
            yield {"index": index, "function": {"arguments": piece}}
