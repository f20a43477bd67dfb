"""Answers the rows that the output still lacks."""

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from deliberate_decoding.batch.answering import Numbered
from deliberate_decoding.batch.output import append_rows, reads_text_by_line, replace_rows, resumed
from deliberate_decoding.batch.rows import read_rows
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row


def run_batch(
    source: Path,
    output: Path,
    field: str | None,
    answer: Callable[[Iterator[Numbered]], Iterator[Row]],
    settings: Row,
    *,
    encoding: str = "utf-8",
    retry_failed: bool = False,
) -> Iterator[Row]:
    """Each new row, once it is written. `settings` is all that a resumed run must share with the first."""
    if not source.is_file():
        raise InvalidInputError(
            f"{source} is a pipe, which cannot be read again to resume; save it to a file"
        )
    by_line = reads_text_by_line(output)
    total = sum(1 for _ in read_rows(source, field, encoding, by_line))
    if not total:
        raise InvalidInputError(f"{source} has no rows")
    with source.open("rb") as data:
        identity = {"input": hashlib.file_digest(data, "sha256").hexdigest()[:16], "field": field}
    if encoding != "utf-8":
        identity["encoding"] = encoding
    with resumed(output, settings | identity) as (done, failed):
        again = failed if retry_failed else set()
        if done >= total and not again:
            return
        numbered = enumerate(read_rows(source, field, encoding, by_line), 1)
        wanted = ((number, row) for number, row in numbered if number > done or number in again)
        answers = iter(tqdm(answer(wanted), total=total, initial=done - len(again), unit="row"))
        if again:
            yield from replace_rows(output, islice(answers, len(again)))
        yield from append_rows(output, answers)
