"""Flags that several commands share."""

import functools
import json
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import click

from deliberate_decoding.characters.card_files import BUILT_IN
from deliberate_decoding.characters.character import Character
from deliberate_decoding.cli.rules import RULE_FLAGS, take_requirements
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.precision import PRECISIONS, check_precision
from deliberate_decoding.core.saving import digest
from deliberate_decoding.deliberate_decoder import (
    DEFAULT_BATCH_SIZE,
    DEFAULT_MODEL,
    DeliberateDecoder,
    RunOptions,
    default_model,
)
from deliberate_decoding.options import EFFORTS, Options

logger = logging.getLogger(__name__)

Command = Callable[..., Any]
Headers = tuple[tuple[str, str], ...]
SERVER_KEY, JUDGE_KEY = "DELIBERATE_SERVER_KEY", "DELIBERATE_JUDGE_KEY"
COUNT = click.IntRange(min=1)
_SECONDS = click.FloatRange(min=0, min_open=True)


@dataclass(frozen=True)
class ModelChoice:
    """The model that the flags name. It is loaded only once the rest of the input has proved good."""

    model: str | None
    base_url: str | None = field(repr=False)  # it may hold a secret, as may the headers
    precision: str
    timeout: float
    rounds: int
    max_plan_tokens: int
    step_max_tokens: int
    batch_size: int
    extra_body: str | None = None  # as JSON text
    headers: Headers = field(default=(), repr=False)
    key_variable: str = SERVER_KEY  # read where the model is loaded, which may be on another machine

    def elsewhere(self, model: str | None, base_url: str | None) -> Self:
        """Another model, such as a judge. What was meant for one server is not sent to another."""
        other = replace(self, model=model, base_url=base_url, precision="auto")
        if base_url == self.base_url:
            return other
        return replace(other, extra_body=None, headers=(), key_variable=JUDGE_KEY)

    def load(self) -> DeliberateDecoder:
        options: dict[str, Any] = {
            "num_rounds": self.rounds,
            "max_plan_tokens": self.max_plan_tokens,
            "step_max_tokens": self.step_max_tokens,
            "batch_size": self.batch_size,
        }
        if self.base_url:
            options |= {
                "api_key": os.environ.get(self.key_variable) or None,
                "extra_body": json.loads(self.extra_body or "{}"),
                "extra_headers": dict(self.headers),
            }
            return DeliberateDecoder.from_server(self.base_url, self.model, timeout=self.timeout, **options)
        name = self.model or default_model()
        # A log is told only of a download, where a person watching also gets progress bars.
        if sys.stderr.isatty():
            logger.info("Loading %s", name)
        else:
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        return DeliberateDecoder.from_pretrained(name, precision=self.precision, **options)


def _flag(*names: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, help=help, show_default=True, **settings)


def _json_object(_context: click.Context, _flag: click.Parameter, text: str | None) -> str | None:
    """In one spelling, so that another order of fields still resumes a run."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON: {first_line(error)}") from None
    if not isinstance(value, dict):
        raise click.BadParameter("it must be a JSON object")
    return json.dumps(value, sort_keys=True) if value else None


def _precision(_context: click.Context, _flag: click.Parameter, precision: str) -> str:
    try:
        check_precision(precision)
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from None
    return precision


class _Lines(click.types.StringParamType):
    """An environment variable gives one value on each line."""

    envvar_list_splitter = "\n"


def _headers(_context: click.Context, _flag: click.Parameter, lines: tuple[str, ...]) -> Headers:
    parts = [line.partition(":") for line in lines if line.strip()]
    if not all(colon for _, colon, _ in parts):  # it is not quoted, since it may be a secret
        raise click.BadParameter("write a header as 'Name: value'")
    return tuple((name.strip(), value.strip()) for name, _, value in parts)


_MODEL_FLAGS = (
    _flag(
        "-m",
        "--model",
        envvar="DELIBERATE_MODEL",
        help=f"A name on the Hub, a folder or a GGUF file.  [default: {DEFAULT_MODEL}]",
    ),
    _flag(
        "--base-url",
        help=f"An OpenAI-compatible server, with the key in {SERVER_KEY}. OpenAI gets OPENAI_API_KEY.",
    ),
    _flag(
        "--extra-body", metavar="JSON", callback=_json_object, help="Fields for every request to the server."
    ),
    _flag(
        "--header",
        "headers",
        metavar="'NAME: VALUE'",
        type=_Lines(),
        callback=_headers,
        multiple=True,
        envvar="DELIBERATE_HEADERS",
        show_envvar=True,
        help="For every request to the server. May be repeated.",
    ),
    _flag(
        "--precision",
        metavar=f"[{'|'.join(PRECISIONS)}]",
        callback=_precision,
        default="auto",
        help="Of a local model that is no GGUF file.",
    ),
    _flag("--timeout", type=_SECONDS, default=120, help="Seconds to wait for a server."),
    _flag("--rounds", type=COUNT, default=Options.num_rounds, help="The first plan plus the reviews."),
    _flag("--max-plan-tokens", type=COUNT, default=Options.max_plan_tokens, help="For a plan or a revision."),
    _flag("--step-max-tokens", type=COUNT, default=Options.step_max_tokens, help="For one step."),
    _flag("--batch-size", type=COUNT, default=DEFAULT_BATCH_SIZE, help="Answers written at once."),
)
EFFORT_FLAG = _flag(
    "--effort", type=click.Choice(EFFORTS), default=Options.effort, help="How much may be spent on an answer."
)
_RUN_FLAGS = (
    _flag("-s", "--system", help="A system prompt."),
    EFFORT_FLAG,
    _flag("--max-tokens", type=COUNT, help="The most that the answer may take."),
    _flag("--temperature", type=float, help="Without one, only a long text is sampled."),
    _flag("--top-p", type=float, help="Sample from this share of the probability."),
    _flag("--seed", type=int, help="Makes sampling repeatable."),
    _flag("--stop", multiple=True, help="End the answer before this text. May be repeated."),
    _flag("--deadline", type=float, help="Bring the answer to a close within this many seconds."),
    _flag("--plain", is_flag=True, help="Decode in the ordinary way, without a plan."),
    _flag(
        "--read-rules/--no-read-rules", default=True, help="Find and keep the rules that the prompt states."
    ),
    _flag("--only-system-rules", is_flag=True, help="Read rules from the system prompt alone."),
    _flag("--character", metavar="CARD", help=f"A card's file, or one of {', '.join(BUILT_IN)}."),
    *RULE_FLAGS,
)


def _with_flags(flags: tuple[Callable[[Command], Command], ...], command: Command) -> Command:
    return functools.reduce(lambda decorated, flag: flag(decorated), reversed(flags), command)


def model_options(command: Command) -> Command:
    """Adds the model's flags, and passes them as `choice: ModelChoice`."""

    @functools.wraps(command)
    def gathered(**flags: Any) -> Any:
        choice = ModelChoice(
            **{name: flags.pop(name) for name in ModelChoice.__annotations__ if name in flags}
        )
        if choice.extra_body and not choice.base_url:
            raise click.UsageError("--extra-body needs --base-url")
        return command(choice=choice, **flags)

    return _with_flags(_MODEL_FLAGS, gathered)


def run_options(command: Command) -> Command:
    """Adds the flags of one answer, and passes them, checked, as `options: RunOptions`."""

    @functools.wraps(command)
    def gathered(**flags: Any) -> Any:
        given = {name: flags.pop(name) for name in RunOptions.__annotations__ if name in flags}
        given["requirements"] = take_requirements(flags)
        if flags.pop("only_system_rules"):
            if not given["read_rules"]:
                raise click.UsageError("--only-system-rules cannot be combined with --no-read-rules")
            given["read_rules"] = "system"
        card = given.pop("character")
        Options(**given)
        given["character"] = Character.load(card) if card else None
        return command(options=cast(RunOptions, given), **flags)

    return _with_flags(_RUN_FLAGS, gathered)


def comparable(options: RunOptions) -> Row:
    """Only what was set, so that a run can be resumed by a version that has more options."""
    character, rules = options.get("character"), Options(requirements=options.get("requirements")).rules
    described = {
        "stop": list(options.get("stop") or ()),
        "character": character and digest(character.model_dump(exclude_defaults=True)),
        "requirements": [digest(rule.identity) for rule in rules.requirements],
    }
    given = {**options, **described}
    return {
        name: value
        for name, value in given.items()
        if value not in (None, []) and not _is_default(name, value)
    }


def _is_default(name: str, value: object) -> bool:
    default = getattr(Options, name, None)
    return type(value) is type(default) and value == default
