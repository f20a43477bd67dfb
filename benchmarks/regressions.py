"""Rules, characters, formats and tools, on 20 requests each, to compare two checkouts.

Run `answer` once for each, with its `src` in PYTHONPATH. Then `compare` grades both by the same code.
"""

import json
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import openai
from jsonschema import Draft202012Validator, FormatChecker
from tenacity import Retrying, stop_after_delay, wait_fixed

from deliberate_decoding import Choice, DeliberateDecoder, JsonSchema, Regex
from deliberate_decoding.core.files import Row, read_records
from deliberate_decoding.deliberate_decoder import default_model
from deliberate_decoding.evaluation import ifeval
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Task
from deliberate_decoding.evaluation.roleplay import plain_rules
from deliberate_decoding.evaluation.roleplay.scenes import read_scenes
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import paired_gain, share

HERE = Path(__file__).parent
COUNT = 20
RULES_TOKENS, FORMAT_TOKENS, TOOL_TOKENS = 400, 200, 160
FORMATS = {"choice": Choice, "regex": Regex, "schema": JsonSchema}
TOOLS = json.loads((HERE / "tool_requests.json").read_text(encoding="utf-8"))
FILE = click.Path(dir_okay=False, path_type=Path)


def read_sets(ifeval_file: Path) -> dict[str, list[Task]]:
    rules = [
        replace(task, options={"max_tokens": RULES_TOKENS})
        for task in ifeval.read_tasks(ifeval_file)
        if not any(rule.kind.endswith(("number_words", "number_sentences")) for rule in task.expected)
    ]
    formats = [
        Task(row["prompt"], row["answer"], {"max_tokens": FORMAT_TOKENS, "requirements": kind(row[name])})
        for row in (record.fields for record in read_records(HERE / "formats.jsonl"))
        for name, kind in FORMATS.items()
        if name in row
    ]
    scenes = read_scenes(HERE / "characters" / "questions.jsonl")
    unknown, known = ([task for task in scenes if task.expected.knows is knows] for knows in (False, True))
    return {
        "rules": spread(rules, COUNT),
        "characters": spread(unknown, COUNT // 2) + spread(known, COUNT // 2),
        "formats": formats,
        "tools": spread([Task(case["prompt"], case["tools"], {}) for case in TOOLS["requests"]], COUNT),
    }


def spread(tasks: list[Task], count: int) -> list[Task]:
    return [tasks[number * len(tasks) // count] for number in range(count)]


def keeps_rules(task: Task, row: Row) -> bool:
    return all(rule.is_followed(row["answer"]) for rule in task.expected)


def stays_in_character(task: Task, row: Row) -> bool:
    found = plain_rules.examine(task.expected, row["answer"])
    is_sound = found.get("answers_known", True) and found.get("within_length", True)
    return bool(row["answer"]) and is_sound and not any(map(found.get, plain_rules.FAULTS))


def gives_the_key(task: Task, row: Row) -> bool:
    if not isinstance(task.options["requirements"], JsonSchema):
        return row["answer"] == task.expected
    return _json_or_none(row["answer"]) == task.expected


def calls_rightly(task: Task, row: Row) -> bool:
    schemas = {function["name"]: function["parameters"] for function in TOOLS["functions"]}
    return sorted(name for name, _ in row["calls"]) == sorted(task.expected) and all(
        Draft202012Validator(schemas[name], format_checker=FormatChecker()).is_valid(_json_or_none(arguments))
        for name, arguments in row["calls"]
    )


def _json_or_none(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None


PASSES = {
    "rules": keeps_rules,
    "characters": stays_in_character,
    "formats": gives_the_key,
    "tools": calls_rightly,
}


def through_the_library(model: str, tasks: list[Task]) -> Iterator[tuple[int, Row]]:
    decoder = DeliberateDecoder.from_pretrained(model, batch_size=COUNT)
    return Model(model, {}, lambda: decoder).answer_all((task.prompt, task.options) for task in tasks)


def through_the_server(model: str, tasks: list[Task]) -> Iterator[tuple[int, Row]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", timeout=7200)
    tools = [{"type": "function", "function": function} for function in TOOLS["functions"]]

    def ask(task: Task) -> Row:
        messages = [{"role": "user", "content": task.prompt}]
        reply = client.chat.completions.create(
            model=model, messages=messages, tools=tools, max_tokens=TOOL_TOKENS
        )
        message = reply.choices[0].message
        calls = [[call.function.name, call.function.arguments] for call in message.tool_calls or ()]
        return {"answer": message.content or "", "calls": calls}

    command = [Path(sys.executable).with_name("deliberate"), "serve", "-m", model, "--port", str(port)]
    with subprocess.Popen([*command, "--batch-size", str(COUNT)], stdout=sys.stderr) as server:
        try:
            Retrying(stop=stop_after_delay(900) | (lambda _: server.poll() is not None), wait=wait_fixed(2))(
                client.models.list
            )
            with ThreadPoolExecutor(COUNT) as pool:
                yield from enumerate(pool.map(ask, tasks))
        finally:
            server.terminate()


def name_of(task: Task) -> tuple[str, str]:
    return task.role, task.prompt


def labelled(work: Callable, tasks: list[Task]) -> Iterator[tuple[int, Row]]:
    return ((number, {"prompt": tasks[number].prompt} | row) for number, row in work(tasks))


@click.group(help=__doc__)
def main() -> None: ...


@main.command()
@click.argument("ifeval_file", type=FILE)
@click.argument("log_file", type=FILE)
@click.option("-m", "--model", default=default_model())
@click.option("--set", "names", type=click.Choice(list(PASSES)), multiple=True, default=list(PASSES))
def answer(ifeval_file: Path, log_file: Path, model: str, names: tuple[str, ...]) -> None:
    """Adds to LOG_FILE the answers that it lacks."""
    sets, log = read_sets(ifeval_file), RowLog(log_file, {"model": model})
    for work, served in ((through_the_server, True), (through_the_library, False)):
        tasks = [task for name in names if (name == "tools") == served for task in sets[name]]
        log.fill("answers", tasks, name_of, partial(labelled, partial(work, model)))


@main.command()
@click.argument("ifeval_file", type=FILE)
@click.argument("before", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("after", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def compare(ifeval_file: Path, before: Path, after: Path) -> None:
    """Prints a line for each set that both logs hold whole, with the requests that were lost and won."""
    logs = [RowLog(path, read_records(before)[0].get("settings")) for path in (before, after)]
    for name, tasks in read_sets(ifeval_file).items():
        sides = [log.all_of("answers", tasks, name_of) for log in logs]
        if not all(sides):
            click.echo(f"{name}: a log lacks some answers", err=True)
            continue
        old, new = (list(map(PASSES[name], tasks, rows)) for rows in sides)
        outcomes = list(zip(tasks, old, new, strict=True))
        figures = share(old).named("before") | share(new).named("after") | paired_gain(new, old).named("gain")
        figures["lost"] = [task.prompt for task, was, now in outcomes if was and not now]
        figures["won"] = [task.prompt for task, was, now in outcomes if now and not was]
        click.echo(json.dumps({"set": name} | figures, ensure_ascii=False))


if __name__ == "__main__":
    main()
