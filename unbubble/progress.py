"""Progress goes to the `unbubble` logger, which the command line prints on stderr."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("unbubble")

SECONDS_BETWEEN_REPORTS = 10


def track(steps: Iterable[T], total: int, task: str) -> Iterator[T]:
    """Yield `steps`, now and then logging how far the task has come. A quick task logs nothing."""
    began = reported = time.monotonic()
    for done, step in enumerate(steps, 1):
        yield step
        now = time.monotonic()
        if now - reported >= SECONDS_BETWEEN_REPORTS and done < total:
            log.info("%s: %d%% after %d s", task, 100 * done // total, now - began)
            reported = now
