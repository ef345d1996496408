"""Progress goes to the `unbubble` logger, which the command line prints on stderr; or in a terminal, to a bar."""

import io
import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import repeat
from typing import Any

log = logging.getLogger("unbubble")

SECONDS_BETWEEN_LINES = 10
SECONDS_BEFORE_A_BAR = 1
BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
LINE = "{desc}: {percentage:.0f}%, about {remaining} left"


@cache
def _bars() -> Any:
    """With a lock between threads. tqdm's own is a semaphore, which a service that is stopped reports as leaked."""
    from tqdm import tqdm

    return type("Bar", (tqdm,), {"_lock": threading.RLock()})


class _Terminal(logging.Handler):
    """Writes above any bars."""

    def emit(self, record: logging.LogRecord) -> None:
        _bars().write(self.format(record), sys.stderr)


def show_on_stderr() -> None:
    log.handlers = [_Terminal() if sys.stderr.isatty() else logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)


class _Lines(io.StringIO):
    """Stands in for a terminal, and logs each state of a bar."""

    def write(self, text: str) -> int:
        if text.strip():
            log.info("%s", text.strip())
        return len(text)


def track[T](steps: Iterable[T], total: float, task: str, costs: Iterable[float] | None = None) -> Iterator[T]:
    """Yield `steps`, showing how far the task has come and the time left. A quick task shows nothing.

    `total` is the sum of the steps' `costs`, which are 1 each by default.
    """
    look: dict[str, Any] = {"bar_format": BAR, "delay": SECONDS_BEFORE_A_BAR, "dynamic_ncols": True}
    if not (log.isEnabledFor(logging.INFO) and any(isinstance(handler, _Terminal) for handler in log.handlers)):
        look = {"bar_format": LINE, "delay": SECONDS_BETWEEN_LINES, "mininterval": SECONDS_BETWEEN_LINES}
        look |= {"file": _Lines(), "position": 0, "miniters": 0}
    with _bars()(desc=task, total=total, leave=False, smoothing=0.02, **look) as bar:
        for step, cost in zip(steps, repeat(1) if costs is None else costs, strict=False):
            yield step
            bar.update(cost)
