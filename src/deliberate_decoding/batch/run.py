"""Answers the rows that the output still lacks."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from deliberate_decoding.batch.answering import Numbered
from deliberate_decoding.batch.layout import Layout
from deliberate_decoding.batch.output import Written, append_rows, reads_text_by_line, replace_rows, resumed
from deliberate_decoding.batch.rows import read_rows
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row

logger = logging.getLogger(__name__)

_MOST_FIELDS_NAMED = 100


def run_batch(
    source: Path,
    output: Path,
    layout: Layout,
    answer: Callable[[Iterator[Numbered]], Iterator[Row]],
    settings: Row,
    *,
    retry_failed: bool = False,
) -> Iterator[Row]:
    """Each new row, once it is written. `settings` is all that a resumed run must share with the first."""
    if not source.is_file():
        raise InvalidInputError(
            f"{source} is a pipe, which cannot be read again to resume; save it to a file"
        )
    layout = replace(layout, by_line=reads_text_by_line(output))
    total = _look_through(source, layout)
    with resumed(output, settings | _identity(source, layout)) as written:
        done, again = written.rows, written.failed if retry_failed else set()
        if done and not _is_in_step(source, layout, written):
            raise InvalidInputError(
                f"cannot resume {output}: its last row is not row {done} of {source}; use another file"
            )
        if done == total and not again:
            return
        numbered = enumerate(read_rows(source, layout), 1)
        wanted = ((number, row) for number, row in numbered if number > done or number in again)
        answers = iter(tqdm(answer(wanted), total=total, initial=done - len(again), unit="row"))
        if again:
            yield from replace_rows(output, islice(answers, len(again)))
        yield from append_rows(output, answers)


def _look_through(source: Path, layout: Layout) -> int:
    """Counts the rows, and says what the model will not get while no work has been spent yet."""
    total, unsent = 0, dict[str, None]()
    for row in read_rows(source, replace(layout, remark=logger.warning)):
        total += 1
        if len(unsent) < _MOST_FIELDS_NAMED:
            unsent |= dict.fromkeys(row.unsent)
    if not total:
        raise InvalidInputError(f"{source} has no rows")
    if unsent:
        logger.warning(
            "Copied to the output, and not sent to the model: %s. --field chooses the prompt's fields.",
            ", ".join(repr(name[:80]) for name in islice(unsent, _MOST_FIELDS_NAMED)),
        )
    return total


def _identity(source: Path, layout: Layout) -> Row:
    with source.open("rb") as data:
        digest = hashlib.file_digest(data, "sha256").hexdigest()[:16]
    identity = {"input": digest, "field": ", ".join(layout.fields) or None}
    if layout.encoding != "utf-8":
        identity["encoding"] = layout.encoding
    if layout.quotes == "literal":
        identity["quotes"] = layout.quotes
    return identity


def _is_in_step(source: Path, layout: Layout, written: Written) -> bool:
    """The same bytes give other rows under another ending or version, and resuming would then skip some."""
    row = next(islice(read_rows(source, layout), written.rows - 1, None), None)
    kept = {cell.strip() for cell in written.last.values() if isinstance(cell, str)}
    return row is not None and all(
        cell.strip() in kept for cell in row.fields.values() if isinstance(cell, str)
    )
