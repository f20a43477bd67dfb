"""The command group, and the one place where errors become messages and exit codes."""

import logging
import sys

import click

from deliberate_decoding.cli.ask import ask
from deliberate_decoding.cli.batch import batch
from deliberate_decoding.cli.bench import bench
from deliberate_decoding.cli.chat import chat
from deliberate_decoding.cli.evaluate import evaluate
from deliberate_decoding.cli.judge import judge
from deliberate_decoding.cli.rate import rate
from deliberate_decoding.cli.report import report
from deliberate_decoding.cli.serve import serve
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError, PromptTooLongError

FAILURE, WRONG_USAGE, INTERRUPTED = 1, 2, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="deliberate-decoding")
def deliberate() -> None:
    """Make a chat model plan its answer, write it step by step, and review it as it goes."""


for command in (ask, chat, batch, serve, bench, judge, evaluate, rate, report):
    deliberate.add_command(command)


def main(arguments: list[str] | None = None) -> int:
    notices = logging.StreamHandler(sys.stderr)
    logger = logging.getLogger("deliberate_decoding")
    logger.addHandler(notices)
    logger.setLevel(logging.INFO)
    try:
        return int(deliberate.main(arguments, prog_name="deliberate", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except DeliberateError as error:
        misused = isinstance(error, InvalidInputError) and not isinstance(error, PromptTooLongError)
        return _fail(str(error), WRONG_USAGE if misused else FAILURE)
    except OSError as error:
        return _fail(str(error), FAILURE)
    except click.Abort:
        return INTERRUPTED
    finally:
        logger.removeHandler(notices)


def _fail(message: str, code: int) -> int:
    click.echo(f"Error: {message}", err=True)
    return code
