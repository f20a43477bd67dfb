"""What the server and batches cost. Takes the names of the parts to run."""

import asyncio
import json
import socket
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

import openai
import psutil
import uvicorn

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.backends.protocol import Progress
from deliberate_decoding.batch.answering import answer_rows
from deliberate_decoding.batch.layout import Layout
from deliberate_decoding.batch.run import run_batch
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.requests import Abilities, Choose, Chunk, ModelRequest, Odds, Reply
from deliberate_decoding.core.results import Usage
from deliberate_decoding.prompts.teaching import ARROW
from deliberate_decoding.server.app import create_app

TOPICS = ("rivers", "bread", "glass", "owls", "trains", "salt", "maps", "clocks")


class InstantModel:
    """It gives the plan, the text and each verdict at once, so that all the time is our own."""

    abilities = Abilities()

    def __init__(self) -> None:
        self._open: dict[int, Reply] = {}
        self._topics = cycle(TOPICS)

    def start(self, key: int, request: ModelRequest) -> None:
        if isinstance(request, Choose):
            self._open[key] = Odds({}, Usage(1, 0, 1))
        elif request.messages[-1].content.endswith(ARROW):
            self._open[key] = Chunk("The cause; The effect; The remedy", Usage(1, 0, 12), "stop")
        else:
            text = " ".join(f"Consider {next(self._topics)}." for _ in range(3))
            self._open[key] = Chunk(text, Usage(1, 0, 36), "stop")

    def cancel(self, key: int) -> None:
        self._open.pop(key, None)

    def step(self) -> Progress:
        return list(self._open.items())


@asynccontextmanager
async def served(decoder: DeliberateDecoder) -> AsyncIterator[openai.AsyncOpenAI]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # as on a socket of uvicorn's own
        server = uvicorn.Server(uvicorn.Config(create_app(decoder, "ours", None, 128), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        async with openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0) as client:
            yield client
        server.should_exit = True
        thread.join()


def said(text: str) -> Row:
    return {"model": "ours", "messages": [{"role": "user", "content": text}]}


def megabytes() -> int:
    return round(psutil.Process().memory_info().rss / 1e6)


async def overhead() -> Row:
    """A whole round trip, the client's own work included."""
    async with served(DeliberateDecoder.from_backend(InstantModel())) as client:
        seconds = []
        for number in range(310):
            started = time.perf_counter()
            await client.chat.completions.create(**said(f"Explain fact {number}."))
            seconds.append(time.perf_counter() - started)
    timed = sorted(seconds[10:])
    return {
        "requests": len(timed),
        "median_ms": 1000 * median(timed),
        "p95_ms": 1000 * timed[len(timed) * 19 // 20],
    }


async def throughput() -> Row:
    """Plain answers, so that every token counted is one that a client receives."""
    async with served(DeliberateDecoder.from_pretrained()) as client:

        async def speed(topics: tuple[str, ...], tokens: int = 64) -> float:
            ask = partial(
                client.chat.completions.create, max_tokens=tokens, extra_body={"deliberate": {"plain": True}}
            )
            started = time.perf_counter()
            replies = await asyncio.gather(*(ask(**said(f"Write an essay on {topic}.")) for topic in topics))
            return sum(reply.usage.completion_tokens for reply in replies) / (time.perf_counter() - started)

        await speed(("warming up",), 2)
        one, many = await speed(("lamps",)), await speed(TOPICS)
    return {"one_client": one, "eight_clients": many, "ratio": many / one}


async def batches() -> Row:
    def run(rows: int) -> Row:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "in.txt")
            with source.open("w") as file:
                file.writelines(f"Explain fact {number}.\n" for number in range(rows))
            answer = partial(answer_rows, DeliberateDecoder.from_backend(InstantModel()), {})
            started = time.perf_counter()
            written = enumerate(run_batch(source, Path(folder, "out.jsonl"), Layout(), answer, {}))
            peak = max(megabytes() for number, _ in written if number % 500 == 0)
            return {"rows": rows, "seconds": time.perf_counter() - started, "peak_megabytes": peak}

    run(100)  # first calls pay one-off costs
    small, large = run(10_000), run(100_000)
    return {"runs": [small, large], "ratio": large["seconds"] / small["seconds"]}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, batches, throughput)}
    figures = {name: asyncio.run(parts[name]()) for name in sys.argv[1:] or parts}
    print(json.dumps({"benchmark": "pipelines"} | figures))
