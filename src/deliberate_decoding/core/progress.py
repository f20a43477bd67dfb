"""A progress bar, which a log is spared most of."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

_SECONDS_BETWEEN_LOGGED_UPDATES = 30

T = TypeVar("T")


def with_progress(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    pause = 0.1 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOGGED_UPDATES
    return tqdm(items, desc=label, total=total, unit="row", mininterval=pause, disable=not total)
