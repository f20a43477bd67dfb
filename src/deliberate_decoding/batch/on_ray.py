"""Answers rows on a Ray cluster. Only the driver touches files, so the machines need no shared disk."""

import logging
import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import pyarrow
import ray
import ray.data

from deliberate_decoding.batch.answering import Numbered, answer_rows
from deliberate_decoding.batch.outages import Patience
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError, first_line
from deliberate_decoding.core.files import Row
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions


@dataclass(frozen=True)
class _Worker:
    load: Callable[[], DeliberateDecoder]
    options: RunOptions
    patience: Patience

    @cached_property
    def _decoder(self) -> DeliberateDecoder:
        return self.load()

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        """A failure goes back as a value, so that the driver can tell it as a run on one machine would."""
        answered: list[Row | DeliberateError] = []
        try:
            for row in answer_rows(self._decoder, self.options, _unpacked(block), self.patience):
                answered.append(row)
        except DeliberateError as error:
            answered.append(error)
        return _packed(answered)


def answer_on_ray(
    address: str,
    workers: int | None,
    block_rows: int,
    load: Callable[[], DeliberateDecoder],
    options: RunOptions,
    rows: Iterable[Numbered],
    patience: Patience,
) -> Iterator[Row]:
    """In order, and each row once: Ray gives a dead worker's block to another, and drops what it had done."""
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise DeliberateError(f"cannot reach the Ray cluster at {address}: {first_line(error)}") from None
    try:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        size, resources = _share_out(workers)
        unread = iter(rows)
        # The object store spills to disk, so the driver's memory stays flat.
        blocks: list[Any] = [
            ray.put(_packed(block)) for block in iter(lambda: list(islice(unread, block_rows)), [])
        ]
        answers = ray.data.from_arrow_refs(blocks).map_batches(
            _Worker,
            fn_constructor_args=(load, options, patience),
            compute=ray.data.ActorPoolStrategy(size=min(size, len(blocks)), max_tasks_in_flight_per_actor=1),
            batch_size=block_rows,  # Ray wants it said wherever there is a GPU
            batch_format="pyarrow",
            **resources,
        )
        for block in answers.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for row in _unpacked(block):
                if isinstance(row, DeliberateError):
                    raise row
                yield row
    finally:
        ray.shutdown()


def _share_out(workers: int | None) -> tuple[int, dict[str, Any]]:
    """By default, a worker for each GPU, or else one for each machine with all of its cores."""
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    kind = "GPU" if any(machine.get("GPU") for machine in machines) else "CPU"
    counts = [machine[kind] for machine in machines if machine.get(kind)]
    if not counts:
        raise InvalidInputError("the Ray cluster has no machine with a CPU or a GPU to spare")
    size = workers or (int(sum(counts)) if kind == "GPU" else len(counts))
    each = sum(counts) / size if kind == "GPU" else min(counts) / math.ceil(size / len(counts))
    # Ray takes a fraction only below 1, and a fraction cannot lie across two devices.
    share = 1 / math.ceil(1 / each) if each < 1 else 1 if kind == "GPU" else math.floor(each)
    return size, {f"num_{kind.lower()}s": share}


def _packed(values: Iterable[object]) -> pyarrow.Table:
    """As opaque values, since Arrow would force one schema on rows that each have their own fields."""
    return pyarrow.table({"value": pyarrow.array(map(pickle.dumps, values), pyarrow.large_binary())})


def _unpacked(block: pyarrow.Table) -> Iterator[Any]:
    return map(pickle.loads, block["value"].to_pylist())
