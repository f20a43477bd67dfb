"""Answers calculations behind one OpenAI-compatible server, by this product or by one of its peers.

The peers need `pip install 'its-hub[lm]' 'dspy[deno]==3.4.1'`: later releases of dspy lack ProgramOfThought.
Start the server with thinking off, since its-hub cannot ask for that.
"""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from threading import Timer

import click

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.harness import Task, select
from deliberate_decoding.evaluation.keys.grading import Key, answer_in, to_cents
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.word_problems import read_problems

PATIENCE_SECONDS = 3600
PROGRAM_SECONDS = 60
VOTING_TEMPERATURE = 0.7

Contender = Callable[[Task[Key]], Row]


@dataclass(frozen=True)
class Setting:
    url: str
    model: str
    max_tokens: int
    budget: int
    import_map: Path | None


def this_product(setting: Setting, plain: bool = False) -> Contender:
    decoder = DeliberateDecoder.from_server(setting.url, setting.model, timeout=PATIENCE_SECONDS)

    def answer(task: Task[Key]) -> Row:
        result = decoder.run(task.prompt, max_tokens=setting.max_tokens, plain=plain).to_dict()
        return {"response": result.pop("answer")} | result

    return answer


def self_consistency(setting: Setting) -> Contender:
    """With its-hub's own prompt for mathematics. The grader reads its votes, so dates and times count too."""
    import aiohttp
    from its_hub import OpenAICompatibleLanguageModel, SelfConsistency
    from its_hub.core.utils import QWEN_SYSTEM_PROMPT

    # its-hub has no setting for this, and five minutes are too few on a CPU.
    aiohttp.client.DEFAULT_TIMEOUT = aiohttp.ClientTimeout(PATIENCE_SECONDS)

    def vote_of(task: Task[Key], response: str) -> str:
        found = answer_in(response, task.prompt, type(task.expected))
        if found is None:
            return response  # which agrees with no other
        return str(to_cents(Decimal(found))) if isinstance(task.expected, Decimal) else found

    async def answer(task: Task[Key]) -> Row:
        async with OpenAICompatibleLanguageModel(
            setting.url,
            "none",
            setting.model,
            QWEN_SYSTEM_PROMPT,
            max_completion_tokens=setting.max_tokens,
            temperature=VOTING_TEMPERATURE,
        ) as model:
            voting = SelfConsistency(partial(vote_of, task))
            result = await voting.ainfer(model, task.prompt, setting.budget, return_response_only=False)
        return {
            "response": result.the_one["content"] or "",
            "votes": [vote_of(task, response["content"] or "")[:40] for response in result.responses],
            "usage": _usage([vars(result.usage)]),
        }

    return lambda task: asyncio.run(answer(task))


def program_of_thought(setting: Setting) -> Contender:
    """As dspy documents it, decoding greedily and with no cache of replies."""
    import dspy
    from dspy.utils.exceptions import AdapterParseError, LMError

    class Sandbox(dspy.PythonInterpreter):
        """dspy's own, with a limit on time, since an endless loop would hold up the run for good."""

        def __init__(self) -> None:
            super().__init__()
            if setting.import_map:
                self.deno_command.insert(2, f"--import-map={setting.import_map}")

        def execute(self, *arguments: object, **options: object) -> object:
            limit = Timer(PROGRAM_SECONDS, lambda: self.deno_process.kill())
            limit.start()
            try:
                return super().execute(*arguments, **options)
            finally:
                limit.cancel()

    with Sandbox() as sandbox:  # one that cannot start must not count as wrong answers
        sandbox.execute("1 + 1")

    def answer(task: Task[Key]) -> Row:
        model = dspy.LM(
            f"openai/{setting.model}",
            api_base=setting.url,
            api_key="none",
            temperature=0.0,
            max_tokens=setting.max_tokens,
            timeout=PATIENCE_SECONDS,
            cache=False,
        )
        solver = dspy.ProgramOfThought("question -> answer", interpreter_factory=Sandbox)
        try:
            with dspy.context(lm=model):
                row = {"response": str(solver(question=task.prompt).answer)}
        except LMError:
            raise  # the server's failure stops the run, to be resumed later
        except (RuntimeError, AdapterParseError) as error:
            row = {"response": "", "error": str(error)}
        calls = model.history
        return row | {
            "replies": [call["outputs"] for call in calls],
            "usage": _usage([call["usage"] for call in calls]),
        }

    return answer


CONTENDERS = {
    "deliberate": ("deliberate-decoding", this_product),
    "plain": ("deliberate-decoding", partial(this_product, plain=True)),
    "its-hub": ("its-hub", self_consistency),
    "dspy": ("dspy", program_of_thought),
}


def _usage(calls: list[Row]) -> Row:
    return {name: sum(call[name] for call in calls) for name in ("prompt_tokens", "completion_tokens")}


def answer_all(
    name: str, setting: Setting, at_once: int, tasks: list[Task[Key]]
) -> Iterator[tuple[int, Row]]:
    contender = CONTENDERS[name][1](setting)

    def timed(task: Task[Key]) -> Row:
        started = time.time()
        row = {"prompt": task.prompt, "method": name} | contender(task)
        return row | {"started": started, "seconds": time.time() - started}

    pool = ThreadPoolExecutor(at_once)
    try:
        numbers = {pool.submit(timed, task): number for number, task in enumerate(tasks)}
        yield from ((numbers[done], done.result()) for done in as_completed(numbers))
    finally:
        pool.shutdown(cancel_futures=True)


def wall_seconds(rows: list[Row]) -> float:
    """The time in which any row was under way, which leaves out the pause before a resumed run."""
    total = reached = 0.0
    for start, end in sorted((row["started"], row["started"] + row["seconds"]) for row in rows):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(CONTENDERS)))
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--url", required=True, help="Such as http://127.0.0.1:8080/v1.")
@click.option("--model", default="default", help="Its name on a server that has several.")
@click.option("--max-tokens", type=click.IntRange(min=1), default=1000, help="For each reply of the model.")
@click.option(
    "--budget", type=click.IntRange(min=1), default=4, help="The solutions that its-hub votes among."
)
@click.option("--import-map", type=click.Path(exists=True, path_type=Path), help="For Deno, when offline.")
@click.option("--at-once", type=click.IntRange(min=1), default=4, help="Rows under way together.")
@click.option("--limit", type=click.IntRange(min=1), help="Take only the first this many rows.")
def main(name: str, data: Path, output: Path, at_once: int, limit: int | None, **flags: object) -> None:
    setting, package = Setting(**flags), CONTENDERS[name][0]
    settings = {"contender": name, "version": version(package), "at_once": at_once}
    settings |= {key: flags[key] for key in ("model", "max_tokens", "budget")}
    tasks = select(read_problems(data), 0, limit)
    work = partial(answer_all, name, setting, at_once)
    rows = RowLog(output, settings).fill(name, tasks, lambda task: task.prompt, work)
    costs = {"count": len(rows), "wall_seconds": wall_seconds(rows)}
    costs |= {"seconds_per_row": fmean(row["seconds"] for row in rows)}
    print(json.dumps(settings | costs | _usage([row["usage"] for row in rows])))


if __name__ == "__main__":
    main()
