"""Answers the rows that the output still lacks."""

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from deliberate_decoding.batch.answering import Numbered
from deliberate_decoding.batch.output import resumed
from deliberate_decoding.batch.rows import read_rows
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, to_line


def run_batch(
    source: Path,
    output: Path,
    field: str | None,
    answer: Callable[[Iterator[Numbered]], Iterator[Row]],
    settings: Row,
) -> Iterator[Row]:
    """Each new row, once it is written. `settings` is all that a resumed run must share with the first."""
    if not source.is_file():
        raise InvalidInputError(
            f"{source} is a pipe, which cannot be read again to resume; save it to a file"
        )
    total = sum(1 for _ in read_rows(source, field))
    if not total:
        raise InvalidInputError(f"{source} has no rows")
    with source.open("rb") as data:
        identity = {"input": hashlib.file_digest(data, "sha256").hexdigest()[:16], "field": field}
    with resumed(output, settings | identity) as (file, done):
        if done >= total:
            return
        unanswered = islice(enumerate(read_rows(source, field), 1), done, None)
        for row in tqdm(answer(unanswered), total=total, initial=done, unit="row"):
            file.write(to_line(row))
            yield row
