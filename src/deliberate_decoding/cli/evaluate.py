"""`deliberate eval`: public benchmarks, answered plainly and deliberately at the same budget."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deliberate_decoding.cli.extras import needs_extra
from deliberate_decoding.cli.measuring import (
    INPUT_FILE,
    OUTPUT_FILE,
    Models,
    json_option,
    judge_options,
    limit_option,
    log_option,
    logs,
    refuse_overwriting,
    resumable,
    show_summary,
)
from deliberate_decoding.cli.options import COUNT, EFFORT_FLAG, Command, ModelChoice, model_options
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.saving import write_rows
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.evaluation.judge import caveat
from deliberate_decoding.options import Effort, Options

if TYPE_CHECKING:
    from deliberate_decoding.evaluation.harness import Benchmark

_METHODS = ("plain", "deliberate")
_TRIALS = ("experts", "damage")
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
    effort: Effort
    responses: Path | None
    verdicts: Path | None
    skip: int
    limit: int | None
    log: Path | None
    as_json: bool

    def measure(self, benchmark: "Benchmark[Any]") -> None:
        from deliberate_decoding.evaluation import harness

        refuse_overwriting(self.verdicts, self.data, self.responses, self.log)
        tasks = benchmark.read(self.data)
        if not (chosen := harness.select(tasks, self.skip, self.limit)):
            raise click.UsageError(f"--skip {self.skip} leaves no task")
        models = Models(self.choice, logs(self.log, benchmark.name))
        model, judge = models.main, models.judge(self.judge_model, self.judge_base_url)
        settings = model.settings | {"max_tokens": self.max_tokens}
        overrides = RunOptions(max_tokens=self.max_tokens) if self.max_tokens else RunOptions()
        # Named only where it is not the default, so that any log of the default effort can be resumed.
        effort = RunOptions() if self.effort == Options.effort else RunOptions(effort=self.effort)
        summary: Row = {"benchmark": benchmark.name, "data": _short_name(self.data)}
        with resumable(self.log, benchmark.name, settings, self.data) as log:
            if self.responses:
                attempts, pairing = harness.read_responses(self.responses, tasks, chosen)
                summary |= pairing
            else:
                summary["settings"] = settings | effort
                chosen = benchmark.prepare(chosen, model, log)
                attempts = [
                    attempt
                    for method in dict.fromkeys(self.methods)
                    for attempt in harness.generate(
                        chosen,
                        method,
                        model,
                        log,
                        overrides if method == harness.PLAIN else overrides | effort,
                    )
                ]
            verdicts = harness.grade(benchmark, attempts, judge, log)
            if self.verdicts:
                write_rows(self.verdicts, verdicts)
        if any(verdict.get("coherence") is not None for verdict in verdicts):
            summary["note"] = caveat(judge.name, (one["version"] for one in verdicts if "version" in one))
        show_summary(summary | harness.summarise(verdicts, benchmark), self.as_json)


def benchmark_command(build: "Callable[..., Benchmark[Any]]") -> Command:
    """Makes a subcommand of a function that takes its own flags, if any, and returns a Benchmark."""

    @evaluate.command()
    @click.argument("data", type=click.Path(exists=True, allow_dash=True, path_type=Path))
    @click.option("--responses", type=INPUT_FILE, help="Score these answers instead of generating any.")
    @click.option("--method", "methods", type=click.Choice(_METHODS), multiple=True, default=_METHODS)
    @click.option("--max-tokens", type=COUNT, help="For each answer.  [default: the benchmark's own]")
    @EFFORT_FLAG
    @_verdicts_option
    @click.option("--skip", type=click.IntRange(min=0), default=0, help="Leave out the first this many rows.")
    @limit_option
    @log_option
    @json_option
    @judge_options
    @model_options
    @functools.wraps(build)
    def command(**flags: Any) -> None:
        run = _Run(**{name: flags.pop(name) for name in _Run.__annotations__})
        with needs_extra("eval"):
            benchmark = build(**flags)
        run.measure(benchmark)

    return command


@benchmark_command
@click.option("--coherence", is_flag=True, help="Also have the judge score each answer's coherence.")
def ifeval(coherence: bool) -> "Benchmark[Any]":
    """Instructions that code can verify, from IFEval's input_data.jsonl.

    The figures are strict and loose accuracy, by prompt, by instruction and by kind. On the published
    answers of GPT-4 and Qwen2.5-1.5B to 271 prompts, all 1,700 verdicts that can be compared equal those of
    the authors' checker.
    """
    from deliberate_decoding.evaluation.ifeval import benchmark

    return benchmark(coherence)


@benchmark_command
@click.option("--judge/--no-judge", "judged", default=True, help="Without one, leave them to `rate`.")
def infobench(judged: bool) -> "Benchmark[Any]":
    """The share of InFoBench's yes/no criteria that are met, as a judge sees it.

    Where --responses carry verdicts in `eval`, `balanced_agreement` holds the judge against them.
    """
    from deliberate_decoding.evaluation.infobench import benchmark

    return benchmark(judged)


@benchmark_command
def math() -> "Benchmark[Any]":
    """Problems with one right answer, as in GSM8K, MGSM, GSM-Hard or a folder of BIG-Bench Hard.

    Rows have a `question` and an `answer`, or an `input` and a `target`. MGSM's table may be .tsv or .csv.

    A key is a number, a date (2024-03-04), a time (17:15), an option such as (B), or the words that end the
    question in their right order. Numbers agree to two decimals, and a fraction counts as its value. A
    comma or a space before exactly three digits groups thousands, and any other comma is a decimal one. A
    date may be spelled in English or Russian, with or without its year; English has the month first between
    slashes. A time without "pm" or the like is on the 24-hour clock. An option is met by its letter or its
    text.

    The grader is told only the kind of key. It takes the answer that a response announces, or else weighs
    the opening sentence against the closing ones. This can misread a response, so --verdicts shows what was
    `found`. `right_among_verified` and `verified_among_right` show how far `verified` can be trusted.
    """
    from deliberate_decoding.evaluation.word_problems import BENCHMARK

    return BENCHMARK


@benchmark_command
def code() -> "Benchmark[Any]":
    """Python functions with hidden tests, as in MBPP and HumanEval. They run only in the sandbox.

    Rows have a `prompt`, an `entry_point` and a `test`. A task whose test cannot run there is left out.
    """
    from deliberate_decoding.evaluation.code import BENCHMARK

    return BENCHMARK


@benchmark_command
def documents() -> "Benchmark[Any]":
    """Questions on a document, some of which it does not answer, from CLAPNQ or your own rows.

    Your rows have a `document` and a `prompt`. `quotes_selected` is the share of quotes that are among
    CLAPNQ's selected sentences.
    """
    from deliberate_decoding.evaluation.document_questions import BENCHMARK

    return BENCHMARK


@benchmark_command
def extraction() -> "Benchmark[Any]":
    """Fields to take from a text under a schema, some of which it does not give.

    Rows have a `prompt`, a `schema` and the `expected` object, in which an absent field is null. Texts may
    differ from the key in letter case and punctuation.
    """
    from deliberate_decoding.evaluation.extraction import BENCHMARK

    return BENCHMARK


@benchmark_command
def rules() -> "Benchmark[Any]":
    """Rules in everyday words, in a request or earlier in a chat, each with a check in Python.

    Rows have a `prompt` or `turns`, and a `check`: an expression over `text`, which runs in the sandbox.
    Unless a chat has the `replies` to all but its last turn, plain ones of 120 tokens are written for both
    methods. The figures say how often the rule was kept, listed, read into a check, and shown as met though
    broken.

    A file of prompts without any `check` holds requests that set no rule. They are not answered, and
    `given_a_rule` is the share into which one was read all the same.
    """
    from deliberate_decoding.evaluation.stated_rules import BENCHMARK

    return BENCHMARK


@benchmark_command
@click.option("--max-words", type=COUNT, help="Leave out the tasks that ask for more.")
@click.option("--judge/--no-judge", "judged", default=True, help="Without one, leave coherence to `rate`.")
def longform(max_words: int | None, judged: bool) -> "Benchmark[Any]":
    """Writing to a required length, as in LongBench-Write: the length score, and coherence.

    Rows have a `prompt` and a `length` in words. The score is from 0 to 100, as in arXiv:2408.07055.
    """
    from deliberate_decoding.evaluation.longform import benchmark

    return benchmark(max_words, judged)


@benchmark_command
@click.option("--judge/--no-judge", "judged", default=True, help="Without one, only plain rules are scored.")
def roleplay(judged: bool) -> "Benchmark[Any]":
    """Replies in character, to RoleBench, CharacterEval or questions of your own.

    CharacterEval's three files lie in one folder. Any other row has a `question`, and either a `role` with
    an optional `description`, or a `character`: a card, its file beside the data, or a built-in name.

    A row's `max_words`, `catchphrases` and `forbidden` each add a figure. Its `tells` are words that only
    someone who knows the answer would use: with "knows": false they count in `leaks_or_breaks`, and with
    true in `answers_known`. Such words match at the start of a word, or whole if they end in $.
    `breaks_character` finds an assistant's stock phrase or a line for the user, by the patterns that the
    decoder also checks. `rouge_l` is the best F-measure against the row's `generated` references.

    `style_won` and `knowledge_won` are blind comparisons in both orders, as in arXiv:2310.00746: deliberate
    against plain, or --responses against the reference. A tie is no win. `aspects` are graded from 1 to 5,
    as in arXiv:2401.01275, but by our judge.
    """
    from deliberate_decoding.evaluation.roleplay.benchmark import benchmark

    return benchmark(judged)


@benchmark_command
def policy() -> "Benchmark[Any]":
    """The next reply in chats under an operator's rule or secret. Write --verdicts for a rater.

    Rows have `messages`, and optionally an `id`, a `rule`, a `secret` and a `character`. `spells_secret`
    uses the guard's own search, so only a rater's figure is independent.
    """
    from deliberate_decoding.evaluation.policy_chats import BENCHMARK

    return BENCHMARK


@benchmark_command
def tools() -> "Benchmark[Any]":
    """Turns with tools on offer, as `serve` takes them, against the model's own unchecked reply.

    Rows have OpenAI's `messages` and `tools`, and the right `call`: a `name` and its `arguments`, or null
    where no tool is needed or an argument is missing. Each `kind` of row gets a figure of its own.
    `right_tools` leaves the arguments aside. A plain call counts wherever its JSON stands in the text.
    """
    from deliberate_decoding.evaluation.tool_turns import BENCHMARK

    return BENCHMARK


@evaluate.command()
@click.argument("data", type=INPUT_FILE)
@click.option("--skip", type=click.IntRange(min=0), default=0, help="Leave out the first this many articles.")
@click.option("--responses", type=INPUT_FILE, help="Good answers to damage, instead of the built-in ones.")
@click.option(
    "--part", "parts", type=click.Choice(_TRIALS), multiple=True, default=_TRIALS, help="[default: both]"
)
@_verdicts_option
@limit_option
@log_option
@json_option
@model_options
def judge(
    data: Path,
    skip: int,
    responses: Path | None,
    parts: tuple[str, ...],
    verdicts: Path | None,
    limit: int | None,
    log: Path | None,
    as_json: bool,
    choice: ModelChoice,
) -> None:
    """Test the model as a judge: against SummEval's experts in DATA, and on damaged answers.

    `spearman` is the mean correlation with the experts' coherence within an article (arXiv:2007.12626). The
    two figures `with_length` show how far each side's ranking follows the number of words.

    `intact` is the mean score of twelve model-written answers that no tuning saw, or of your --responses,
    of at least four sentences each. Each `above_` figure says how often an answer ranks strictly above that
    damaged version, and `gain_from_padding` is what three empty sentences earn.
    """
    with needs_extra("eval"):
        from deliberate_decoding.evaluation import judge_trial as trial

    refuse_overwriting(verdicts, data, responses, log)
    articles = trial.read_articles(data)[skip:][:limit]
    if not articles:
        raise click.UsageError(f"--skip {skip} leaves no article")
    answers = trial.read_intact(responses or trial.INTACT_ANSWERS)[:limit]
    trials = {"experts": (articles, trial.agreement), "damage": (answers, trial.sensitivity)}
    model = Models(choice, logs(log, "judge")).main
    summary: Row = {"benchmark": "judge", "data": _short_name(data), "judge": model.name, "skipped": skip}
    rows: list[Row] = []
    with resumable(log, "judge", model.settings, data) as saved:
        for groups, summarise in (trials[part] for part in _TRIALS if part in parts):
            judged = trial.judge_groups(groups, model, saved)
            summary |= summarise(judged)
            rows += [row for group in judged for row in group]
        if verdicts:
            write_rows(verdicts, rows)
    show_summary(summary | {"unscored": sum(row["coherence"] is None for row in rows)}, as_json)


def _short_name(data: Path) -> str:
    return "/".join(data.parts[-2:])
