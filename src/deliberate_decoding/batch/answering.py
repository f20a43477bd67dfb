"""Input rows in, output rows out, on one decoder."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from deliberate_decoding.batch.fields import InputRow
from deliberate_decoding.batch.outages import OutageError, Patience, may_be_outage
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.requirements.breaches import failed_if_broken
from deliberate_decoding.requirements.formats import JsonSchema
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.runtime.scheduler import BATCHES_AHEAD, Ticket

Numbered = tuple[int, InputRow]


def answer_rows(
    decoder: DeliberateDecoder,
    options: RunOptions,
    rows: Iterable[Numbered],
    patience: Patience | None = None,
) -> Iterator[Row]:
    """In order. An outage that outlasts the patience stops the run, so that resuming it answers the rest."""
    return _Answering(decoder, options, patience or Patience()).in_order(iter(rows))


class _Answering:
    def __init__(self, decoder: DeliberateDecoder, options: RunOptions, patience: Patience) -> None:
        self._decoder, self._scheduler, self._options = decoder, decoder.scheduler, options
        self._answer = decoder.answerer(**options)
        self._patience, self._sleep = replace(patience, sleep=self._pause), patience.sleep
        self._ahead: deque[tuple[int, InputRow, Ticket[Result]]] = deque()

    def in_order(self, rows: Iterator[Numbered]) -> Iterator[Row]:
        most = BATCHES_AHEAD * self._scheduler.batch_size
        try:
            while True:
                drawn = islice(rows, most - len(self._ahead))
                self._ahead.extend((number, row, self._submit(row)) for number, row in drawn)
                if not self._ahead:
                    return
                number, row, ticket = self._ahead.popleft()
                yield _output_row(number, row, self._result(row, ticket))
        finally:
            for *_, ticket in self._ahead:
                self._scheduler.cancel(ticket)

    def _result(self, row: InputRow, ticket: Ticket[Result]) -> Result:
        try:
            try:
                return self._scheduler.finish(ticket)
            except DeliberateError as error:
                if not may_be_outage(error):
                    raise
            return self._insist(row)
        except OutageError:
            raise
        except DeliberateError as error:
            return Result(finish_reason="error", error=f"line {row.line}: {error}")

    def _insist(self, row: InputRow) -> Result:
        try:
            result = self._patience.insist(
                lambda: self._scheduler.finish(self._submit(row)),
                probe=lambda: self._decoder.run("Hello.", plain=True, max_tokens=1),
            )
        finally:
            self._restart(lambda ticket: ticket.cancelled)
        # The rows that the same outage hit start again together, or each would go alone.
        self._restart(lambda ticket: may_be_outage(ticket.error))
        return result

    def _restart(self, was_lost: Callable[[Ticket[Result]], bool]) -> None:
        self._ahead = deque(
            (number, row, self._submit(row) if was_lost(ticket) else ticket)
            for number, row, ticket in self._ahead
        )

    def _pause(self, seconds: float) -> None:
        if seconds and self._options.get("deadline"):  # the wait would use up the other rows' time
            for *_, ticket in self._ahead:
                if not ticket.done:
                    self._scheduler.cancel(ticket)
        self._sleep(seconds)

    def _submit(self, row: InputRow) -> Ticket[Result]:
        return self._scheduler.submit(self._work(row))

    def _work(self, row: InputRow) -> Work[Result]:
        if row.problem:
            raise InvalidInputError(row.problem)
        options = _merged(self._options, row) if row.options else self._options
        answer = self._decoder.answerer(**options) if row.options else self._answer
        result = failed_if_broken((yield from answer(row.prompt)), options.get("requirements"))
        return replace(result, error=f"line {row.line}: {result.error}") if result.error else result


def _merged(shared: RunOptions, row: InputRow) -> RunOptions:
    """A row's texts and schema are added to the command's. Its other settings replace them."""
    merged: Row = {**shared, **row.options}
    for name in ("system", "context"):
        merged[name] = (
            "\n\n".join(str(one[name]) for one in (dict(shared), row.options) if one.get(name)) or None
        )
    if (schema := merged.pop("schema", None)) is not None:
        rules = Rules.of(shared.get("requirements"))
        merged["requirements"] = [*rules.requirements, JsonSchema(schema)]
    return cast(RunOptions, merged)


def _output_row(number: int, row: InputRow, result: Result) -> Row:
    ours = {"row": number} | result.to_dict()
    return {_free_name(name, ours, row.fields): value for name, value in row.fields.items()} | ours


def _free_name(name: str, ours: Row, own: Row) -> str:
    """A row's own `answer` is kept, as `input_answer`."""
    free = name
    while free in ours or (free != name and free in own):
        free = f"input_{free}"
    return free
