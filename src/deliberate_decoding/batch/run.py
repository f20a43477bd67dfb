"""Answers the rows that the output still lacks."""

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from deliberate_decoding.batch.output import resumed
from deliberate_decoding.batch.rows import InputRow, read_rows
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError, ModelError, ServerError
from deliberate_decoding.core.files import Row, to_line
from deliberate_decoding.core.messages import Prompt
from deliberate_decoding.core.results import Result
from deliberate_decoding.decoding.turn import Work
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions

_FAULTS_OF_A_ROW = (400, 413, 422)


def run_batch(
    source: Path,
    output: Path,
    field: str | None,
    load: Callable[[], DeliberateDecoder],
    options: RunOptions,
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
        decoder = load()
        answer = decoder.answerer(**options)
        works = (
            _answered(*row, answer) for row in islice(enumerate(read_rows(source, field), 1), done, None)
        )
        for row in tqdm(decoder.scheduler.finish_in_order(works), total=total, initial=done, unit="row"):
            file.write(to_line(row))
            yield row


def _answered(number: int, row: InputRow, answer: Callable[[Prompt], Work[Result]]) -> Work[Row]:
    try:
        if row.problem:
            raise InvalidInputError(row.problem)
        result = yield from answer(row.prompt)
    except DeliberateError as error:
        if (
            isinstance(error, ModelError | ServerError)
            and getattr(error, "status", None) not in _FAULTS_OF_A_ROW
        ):
            raise  # an outage stops the run, so that resuming it answers this row
        result = Result(finish_reason="error", error=f"line {row.line}: {error}")
    ours = {"row": number} | result.to_dict()
    return {_free_name(name, ours, row.fields): value for name, value in row.fields.items()} | ours


def _free_name(name: str, ours: Row, own: Row) -> str:
    """A row's own `answer` is kept, as `input_answer`."""
    free = name
    while free in ours or (free != name and free in own):
        free = f"input_{free}"
    return free
