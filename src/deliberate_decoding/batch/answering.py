"""Input rows in, output rows out, on one decoder."""

from collections.abc import Callable, Iterable, Iterator

from deliberate_decoding.batch.rows import InputRow
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError, ModelError, ServerError
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.messages import Prompt
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions

_FAULTS_OF_A_ROW = (400, 413, 422)

Numbered = tuple[int, InputRow]


def answer_rows(decoder: DeliberateDecoder, options: RunOptions, rows: Iterable[Numbered]) -> Iterator[Row]:
    answer = decoder.answerer(**options)
    return decoder.scheduler.finish_in_order(_answered(*row, answer) for row in rows)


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
