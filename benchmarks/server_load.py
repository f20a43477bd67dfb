"""Whether `deliberate serve` holds up: `server_load.py stalls|memory [MODEL]`. It starts its own server."""

import asyncio
import http.client
import json
import random
import socket
import subprocess
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from statistics import median

import openai
import psutil

from deliberate_decoding.core.files import Row
from deliberate_decoding.server.guards import MAX_BODY_BYTES
from deliberate_decoding.server.requests.chat import MAX_ANSWERS, MAX_BIASES
from deliberate_decoding.server.requests.tools import MAX_TOOLS
from deliberate_decoding.server.requests.turns import MAX_MESSAGES

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLIENTS = 8
CHAT, JSON = "/v1/chat/completions", {"content-type": "application/json"}
WATCHED_SECONDS = 5
NEARLY_ALL = MAX_BODY_BYTES - 100_000


def said(text: str) -> Row:
    return {"model": "ours", "messages": [{"role": "user", "content": text}]}


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def seconds(self, path: str, body: Row | None = None) -> float:
        started = time.perf_counter()
        with self.connect() as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), JSON)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            response.read()
        return time.perf_counter() - started


@contextmanager
def started(model: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "deliberate_decoding", "serve", "-m", model, "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while not any(link.status == psutil.CONN_LISTEN for link in process.net_connections()):
                assert process.poll() is None, "the server did not start"
                time.sleep(0.2)
            yield Server(port, process)
        finally:
            process.kill()


def worst_requests() -> dict[str, Row]:
    """For each limit, the costliest request that we know of within it."""

    def under(schema: Row) -> Row:
        return said("Hi") | {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}

    def own(**settings: object) -> Row:
        return said("Hi") | {"deliberate": settings}

    def function(name: str, parameters: Row) -> Row:
        return {"type": "function", "function": {"name": name, "parameters": parameters}}

    forks = {f"d{depth}": {"anyOf": [{"$ref": f"#/$defs/d{depth + 1}"}] * 2} for depth in range(24)}
    forking = {"$defs": forks | {"d24": {"type": "string"}}, "$ref": "#/$defs/d0"}
    in_a_field = {"$defs": forking["$defs"], "properties": {"a": forks["d0"]}, "required": ["a"]}
    wide = {"properties": {f"k{key}": {"type": "string", "maxLength": 50 + key} for key in range(1900)}}
    words = ["".join(random.Random(seed).choices("abcdefghijklmnop", k=8)) for seed in range(10_000)]
    turns = [{"role": role, "content": "a"} for role in ("assistant", "user")] * (MAX_MESSAGES // 2)
    lore = {"entries": [{"keys": [word], "content": word} for word in words[:5000]]}
    return {
        "a prompt of 3.9 MB": said("word " * (NEARLY_ALL // 5)),
        "a prompt of 3.9 MB without a space": said("w" * NEARLY_ALL),
        "3.9 MB of empty lists": said("Hi") | {"metadata": [[]] * (NEARLY_ALL // 4)},
        "240,000 wrong values": own(choice=[1] * 240_000),
        "a prompt of 2,000 tokens": said("text " * 2000),
        "a prompt of 8,000 tokens": said("word " * 8000),
        "10,000 messages": {"messages": turns},
        "a schema that forks 24 times": under(forking),
        "a schema of 100,000 characters": under(wide),
        "a costly pattern": own(regex="(a|b)*a(a|b){200}" * 500),
        "10,000 choices": own(choice=words),
        "a vocabulary of 10,000 words": own(vocabulary=words),
        "a card with 5,000 entries of lore": own(character={"name": "Bo", "character_book": lore}),
        "50 criteria": own(criteria=[f"Is it {word}?" for word in words[:50]]),
        "512 tools": said("Hi") | {"tools": [function(f"t{number}", {}) for number in range(MAX_TOOLS)]},
        "a forced tool whose schema forks": said("Hi")
        | {"tools": [function("t", in_a_field)], "tool_choice": "required"},
        "8 answers, with every sampling field": said("Write a long story.")
        | {"n": MAX_ANSWERS, "temperature": 1, "top_p": 0.9, "min_p": 0.01, "frequency_penalty": 1}
        | {
            "logit_bias": dict.fromkeys(map(str, range(100, 100 + MAX_BIASES)), 1),
            "reasoning_effort": "high",
        },
        "max_tokens of 400 digits": said("Hi") | {"max_tokens": 10**400},
    }


async def stalls(server: Server) -> Row:
    """The longest wait of `/health` and of a small request, asked again and again beside a costly one."""
    small = said("Say hello.") | {"max_tokens": 4}

    def waits(path: str, body: Row | None) -> list[float]:
        seconds, end = [], time.perf_counter() + WATCHED_SECONDS
        while time.perf_counter() < end:
            seconds.append(server.seconds(path, body))
            time.sleep(0.05)
        return seconds

    def beside(bodies: list[bytes], length: int = 0) -> Row:
        with ExitStack() as open_now, ThreadPoolExecutor() as threads:
            watching = [threads.submit(waits, *probe) for probe in (("/health", None), (CHAT, small))]
            connections = [open_now.enter_context(server.connect()) for _ in bodies]
            for connection, body in zip(connections, bodies, strict=True):
                connection.request("POST", CHAT, body, JSON | {"content-length": str(length or len(body))})
            health, request = (watch.result() for watch in watching)
            status = None  # while it is still being answered
            for connection in connections[:1]:
                connection.sock.settimeout(0.01)
                with suppress(TimeoutError):
                    status = connection.getresponse().status
        pick = max if bodies else median
        row = {
            "status": status,
            "health": pick(health),
            "small_request": pick(request),
            "asked": len(request),
        }
        print(row, file=sys.stderr)
        return row

    for first in (small, small | {"deliberate": {"regex": "a+"}}):  # first calls pay one-off costs
        server.seconds(CHAT, first)
    bodies = {name: json.dumps(body).encode() for name, body in worst_requests().items()}
    rows = {"usual": beside([]), "200 stalled uploads": beside([b"{"] * 200, length=100)}
    return rows | {name: beside([body]) for name, body in bodies.items()}


async def memory(server: Server, total: int = 2000) -> Row:
    """Each request holds a mark of its own, which no other reply may show."""
    outcomes: Counter[str] = Counter()
    megabytes: list[int] = []
    waiting = deque(range(total))

    async def one(client: openai.AsyncOpenAI, number: int) -> str:
        kind = random.Random(number).choice(["whole", "streamed", "choice", "marked", "hang-up", "bad"])
        mark = f"zq{number:04}x"
        request = said(f"Say {mark}") | {"max_tokens": {"bad": "many", "marked": 20}.get(kind, 8)}
        # A small model seldom repeats a mark unless a mask makes it, and then no mix-up would show.
        own = {"choice": {"choice": [mark]}, "marked": {"regex": f"{mark} [a-z ]{{1,9}}"}}.get(kind, {})
        request["extra_body"] = {"deliberate": own | {"plain": kind != "streamed"}}
        if kind in ("streamed", "marked", "hang-up"):
            async with await client.chat.completions.create(**request, stream=True) as stream:
                if kind == "hang-up":
                    return kind
                text = "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
        else:
            text = (await client.chat.completions.create(**request)).choices[0].message.content
        strangers = [other for other in range(total) if other != number and f"zq{other:04}x" in text]
        return "another's text" if strangers or (own and not text.startswith(mark)) else kind

    async def keep_asking(client: openai.AsyncOpenAI) -> None:
        while waiting:
            try:
                outcome = await one(client, waiting.popleft())
            except openai.APIError as error:
                outcome = f"status {getattr(error, 'status_code', 'in the stream')}"
            outcomes[outcome] += 1
            if outcomes.total() % 100 == 0:
                megabytes.append(round(server.process.memory_info().rss / 1e6))
                print(outcomes.total(), megabytes[-1], file=sys.stderr)

    async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0) as client:
        await asyncio.gather(*(keep_asking(client) for _ in range(CLIENTS)))
    return {
        "outcomes": outcomes,
        "megabytes_after_each_100": megabytes,
        "growth": megabytes[-1] / megabytes[4] - 1,
    }


if __name__ == "__main__":
    part, model = {"stalls": stalls, "memory": memory}[sys.argv[1]], [*sys.argv[2:], SMALL_MODEL][0]
    with started(model) as running:
        print(
            json.dumps({"benchmark": "server_load", "model": model, sys.argv[1]: asyncio.run(part(running))})
        )
