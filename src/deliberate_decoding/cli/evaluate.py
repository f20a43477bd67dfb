"""`deliberate eval`: public benchmarks, answered plainly and deliberately at the same budget."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deliberate_decoding.cli.measuring import (
    INPUT_FILE,
    OUTPUT_FILE,
    Models,
    eval_extra,
    json_option,
    judge_options,
    limit_option,
    log_option,
    refuse_overwriting,
    resumable,
    show_summary,
)
from deliberate_decoding.cli.options import COUNT, Command, ModelChoice, model_options
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.evaluation.files import Row, write_rows

if TYPE_CHECKING:
    from deliberate_decoding.evaluation.harness import Benchmark

_METHODS = ("plain", "deliberate")
_verdicts_option = click.option("--verdicts", type=OUTPUT_FILE, help="Write a JSON line for each answer.")


@click.group("eval")
def evaluate() -> None:
    """Measure plain and deliberate decoding on a public benchmark, or test a judge."""


@dataclass(frozen=True)
class _Run:
    data: Path
    choice: ModelChoice
    judge_model: str | None
    judge_base_url: str | None
    methods: tuple[str, ...]
    max_tokens: int | None
    responses: Path | None
    verdicts: Path | None
    limit: int | None
    log: Path | None
    as_json: bool

    def measure(self, benchmark: "Benchmark[Any]") -> None:
        from deliberate_decoding.evaluation import harness

        refuse_overwriting(self.verdicts, self.data, self.responses, self.log)
        tasks = benchmark.read(self.data)
        models = Models(self.choice)
        model, judge = models.main, models.judge(self.judge_model, self.judge_base_url)
        settings = model.settings | {"max_tokens": self.max_tokens}
        overrides = RunOptions(max_tokens=self.max_tokens) if self.max_tokens else RunOptions()
        summary: Row = {"benchmark": benchmark.name, "data": "/".join(self.data.parts[-2:])}
        with resumable(self.log, benchmark.name, settings, self.data) as log:
            if self.responses:
                attempts, pairing = harness.read_responses(self.responses, tasks, self.limit)
                summary |= pairing
            else:
                summary["settings"] = settings
                attempts = [
                    attempt
                    for method in dict.fromkeys(self.methods)
                    for attempt in harness.generate(tasks[: self.limit], method, model, log, overrides)
                ]
            verdicts = harness.grade(benchmark, attempts, judge, log)
            if self.verdicts:
                write_rows(self.verdicts, verdicts)
        show_summary(summary | harness.summarise(verdicts, benchmark.figures), self.as_json)


def benchmark_command(build: "Callable[..., Benchmark[Any]]") -> Command:
    """Makes a subcommand of a function that takes its own flags, if any, and returns a Benchmark."""

    @evaluate.command()
    @click.argument("data", type=INPUT_FILE)
    @click.option("--responses", type=INPUT_FILE, help="Score these answers instead of generating any.")
    @click.option("--method", "methods", type=click.Choice(_METHODS), multiple=True, default=_METHODS)
    @click.option("--max-tokens", type=COUNT, help="For each answer.  [default: the benchmark's own]")
    @_verdicts_option
    @limit_option
    @log_option
    @json_option
    @judge_options
    @model_options
    @functools.wraps(build)
    def command(**flags: Any) -> None:
        run = _Run(**{name: flags.pop(name) for name in _Run.__annotations__})
        with eval_extra():
            benchmark = build(**flags)
        run.measure(benchmark)

    return command


@benchmark_command
def math() -> "Benchmark[Any]":
    """Word problems, as in GSM8K (JSON Lines) or MGSM (tab-separated)."""
    from deliberate_decoding.evaluation.word_problems import BENCHMARK

    return BENCHMARK
