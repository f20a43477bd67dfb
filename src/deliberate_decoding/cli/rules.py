"""The flags that state requirements."""

import csv
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import read_text
from deliberate_decoding.requirements.base import Criterion, Requirement
from deliberate_decoding.requirements.formats import Choice, JsonSchema, Regex
from deliberate_decoding.requirements.own import Check, Score
from deliberate_decoding.requirements.runner import Runner
from deliberate_decoding.requirements.word_list import read_word_list
from deliberate_decoding.requirements.word_rules import MaxWordLength, Vocabulary

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_PATH = "MODULE:FUNCTION"
RULE_FLAGS = (
    click.option("--choice", "choices", metavar="A,B,C", help="Answer with one of these."),
    click.option("--schema", type=FILE, help="Answer with JSON under this schema."),
    click.option("--regex", help="The whole answer matches this."),
    click.option("--vocabulary", type=FILE, help="Use only the words in this file."),
    click.option("--max-word-length", type=int, help="Use no word with more letters."),
    click.option("--criterion", multiple=True, help="A yes/no question to pass. May be repeated."),
    click.option("--check", multiple=True, metavar=_PATH, help="A function to pass. May be repeated."),
    click.option(
        "--score", multiple=True, metavar=_PATH, help="A function that ranks drafts. May be repeated."
    ),
    click.option("--runner", metavar=_PATH, help="A function that runs Python in the sandbox's place."),
)


def _imported(path: str, kind: type[Check | Score | Runner]) -> Requirement:
    """A function, or a requirement that is made already. Its module may lie in the working folder."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    module, colon, name = path.partition(":")
    try:
        found = pkgutil.resolve_name(module.removesuffix(".py") + colon + name)
    except Exception as error:  # the module's own code runs
        raise InvalidInputError(f"{path} cannot be imported as {_PATH}: {first_line(error)}") from None
    return found if isinstance(found, kind) else kind(found)


_READERS: dict[str, Callable[[Any], Requirement]] = {
    "choices": lambda text: Choice(next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])),
    "schema": lambda path: JsonSchema(read_text(path)),
    "regex": Regex,
    "vocabulary": lambda path: Vocabulary(read_word_list(path)),
    "max_word_length": MaxWordLength,
    "runner": lambda path: _imported(path, Runner),
}


def take_requirements(flags: dict[str, Any]) -> list[Requirement]:
    """Removes its own flags from `flags`."""
    masked = [read(value) for name, read in _READERS.items() if (value := flags.pop(name)) is not None]
    own = [
        _imported(path, kind)
        for name, kind in (("check", Check), ("score", Score))
        for path in flags.pop(name)
    ]
    return [*masked, *map(Criterion, flags.pop("criterion")), *own]
