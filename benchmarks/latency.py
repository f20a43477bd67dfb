"""Times every kind of request through every interface, against plain decoding. See docs/speed.md."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import click
import openai

from deliberate_decoding import Character, DeliberateDecoder, Finished, JsonSchema, Text
from deliberate_decoding.core.files import Row, read_records
from deliberate_decoding.evaluation.row_log import RowLog

REQUESTS = Path(__file__).with_name("speed_requests.jsonl")
COMMAND = (sys.executable, "-m", "deliberate_decoding")
# These have the fixed examples read, as they are in a program that has run for a while.
WARM_UPS = REQUESTS.with_name("speed_warm_ups.jsonl")
TOKENS = ("prompt_tokens", "completion_tokens")

Asker = Callable[[Row, bool], Iterator[Row | None]]  # None for each piece of text, and last the result


def in_python(decoders: dict[bool, DeliberateDecoder], request: Row, plain: bool) -> Iterator[Row | None]:
    options = {"max_tokens": request.get("max_tokens"), "plain": plain}
    options |= {"requirements": JsonSchema(request["schema"])} if "schema" in request else {}
    options |= {"character": Character.from_card(request["character"])} if "character" in request else {}
    for event in decoders[plain].stream(request["messages"], **options):
        if isinstance(event, Text | Finished):
            yield event.result.to_dict() if isinstance(event, Finished) else None


def by_command(model: list[str], request: Row, plain: bool) -> Iterator[Row | None]:
    """From a cold start. The command takes no earlier turns, and shows no tokens beside its text."""
    flags = [*model, "--quiet", *["--plain"] * plain]
    flags += ["--max-tokens", str(request["max_tokens"])] if "max_tokens" in request else []
    flags += [f"--system={said['content']}" for said in request["messages"] if said["role"] == "system"]
    with tempfile.TemporaryDirectory() as folder:
        for name in request.keys() & {"schema", "character"}:
            (path := Path(folder, f"{name}.json")).write_text(json.dumps(request[name]))
            flags += [f"--{name}", str(path)]
        command = [*COMMAND, "ask", *flags, "--", request["messages"][-1]["content"]]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as asked:
            assert asked.stdout
            first = asked.stdout.read(1)
            yield None
            answer = first + asked.stdout.read()
    if asked.returncode:
        raise subprocess.CalledProcessError(asked.returncode, command)
    yield {"answer": answer}


def by_http(clients: dict[bool, openai.OpenAI], request: Row, plain: bool) -> Iterator[Row | None]:
    own = {"plain": plain} | {name: request[name] for name in request.keys() & {"character"}}
    body = {name: request[name] for name in request.keys() & {"messages", "max_tokens", "tools"}}
    if schema := request.get("schema"):
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "it", "schema": schema}}
    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    text = ""
    for chunk in clients[plain].chat.completions.create(
        model="ours", extra_body={"deliberate": own}, **body, **streaming
    ):
        if chunk.choices and ((delta := chunk.choices[0].delta).content or delta.tool_calls):
            text += delta.content or ""
            yield None
        if chunk.usage:
            yield {"answer": text, "usage": chunk.usage.to_dict()}


@contextmanager
def served(model: list[str]) -> Iterator[openai.OpenAI]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", timeout=3600)
    with subprocess.Popen([*COMMAND, "serve", *model, "--port", str(port)], stdout=sys.stderr) as server:
        try:
            while server.poll() is None:
                with suppress(openai.APIError):
                    client.models.list()
                    break
            yield client
        finally:
            server.terminate()


@contextmanager
def opened(interface: str, model: str | None, urls: tuple[str, ...]) -> Iterator[Asker]:
    """Each method has an engine of its own where it can, so that neither finds its prompt read already."""
    flags = ["--model", model] if model else []
    if interface == "command":
        yield partial(by_command, flags)
    elif interface == "serve":
        with served(flags) as ours, served(flags) as theirs:
            yield partial(by_http, {False: ours, True: theirs})
    elif urls:
        decoders = [DeliberateDecoder.from_server(url, model) for url in urls]
        yield partial(in_python, {False: decoders[0], True: decoders[-1]})
    else:
        yield partial(in_python, {plain: DeliberateDecoder.from_pretrained(model) for plain in (False, True)})


def timed(ask: Asker, request: Row, plain: bool) -> Row:
    started = time.perf_counter()
    came = [(time.perf_counter() - started, one) for one in ask(request, plain)]
    first, (seconds, result) = came[0][0], came[-1]
    tokens = {name: result["usage"][name] for name in TOKENS if "usage" in result}
    return {"first": first, "seconds": seconds, "characters": len(result["answer"])} | tokens


def compared(interface: str, model: str | None, urls: tuple[str, ...], requests: list[Row]) -> Iterator[Row]:
    """Ours goes first, so a cache that both share favours plain decoding."""
    with opened(interface, model, urls) as ask:
        for record in read_records(WARM_UPS) * (interface != "command"):
            for plain in (False, True):
                timed(ask, record.fields, plain)
        for request in requests:
            times = {"ours": timed(ask, request, False), "plain": timed(ask, request, True)}
            yield {"interface": interface, "kind": request["kind"], "size": request["size"]} | times


def table_row(row: Row) -> str:
    ours, plain = row["ours"], row["plain"]
    cells = [f"{own:.4g}, {ours[name] / own:.2f}×" if own else "0" for name, own in plain.items()]
    return " | ".join(("", row["interface"], row["kind"], row["size"], *cells, "")).strip()


@click.command(help=__doc__)
@click.argument("interface", type=click.Choice(["python", "command", "serve", "upstream"]))
@click.argument("log", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--requests", type=click.Path(exists=True, path_type=Path), default=REQUESTS)
@click.option("--kind", "kinds", multiple=True, help="Only these kinds of request.")
@click.option("--size", type=click.Choice(["small", "large"]))
@click.option("-m", "--model")
@click.option("--url", "urls", multiple=True, help="Of the upstream. A second one serves plain decoding.")
def main(
    interface: str,
    log: Path,
    requests: Path,
    kinds: tuple[str, ...],
    size: str | None,
    model: str | None,
    urls: tuple[str, ...],
) -> None:
    if (interface == "upstream") != bool(urls):
        raise click.UsageError("--url goes with the interface upstream, which needs it")
    chosen = [
        row
        for row in (dict(record.fields) for record in read_records(requests))
        if row["kind"] in (kinds or [row["kind"]]) and size in (None, row["size"])
        if interface == "serve" or "tools" not in row  # only the server takes tools
    ]
    rows = RowLog(log, {}).fill(
        f"{interface} {model}", chosen, repr, lambda left: enumerate(compared(interface, model, urls, left))
    )
    click.echo("Each cell has plain decoding's figure, and then ours over that.")
    click.echo(" | ".join(("", "interface", "kind", "size", *rows[0]["plain"], "")).strip())
    click.echo("\n".join(map(table_row, rows)))


if __name__ == "__main__":
    main()
