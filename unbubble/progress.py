"""Progress goes to the `unbubble` logger, which the command line prints on stderr; or in a terminal, to a bar."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("unbubble")

SECONDS_BETWEEN_REPORTS = 10
SECONDS_BEFORE_A_BAR = 1
BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"


class _Terminal(logging.Handler):
    """Writes above any bars."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), sys.stderr)


def show_on_stderr() -> None:
    log.handlers = [_Terminal() if sys.stderr.isatty() else logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)


def track(steps: Iterable[T], total: float, task: str, cost: Callable[[T], float] = lambda _: 1) -> Iterator[T]:
    """Yield `steps`, showing how far the task has come and the time left. A quick task shows nothing.

    `total` is the sum of the steps' `cost`.
    """
    in_terminal = log.isEnabledFor(logging.INFO) and any(isinstance(handler, _Terminal) for handler in log.handlers)
    return (_with_bar if in_terminal else _with_lines)(steps, total, task, cost)


def _with_bar(steps: Iterable[T], total: float, task: str, cost: Callable[[T], float]) -> Iterator[T]:
    from tqdm import tqdm

    with tqdm(
        desc=task,
        total=total,
        bar_format=BAR,
        delay=SECONDS_BEFORE_A_BAR,
        leave=False,
        dynamic_ncols=True,
        smoothing=0.02,
    ) as bar:
        for step in steps:
            yield step
            bar.update(cost(step))


def _with_lines(steps: Iterable[T], total: float, task: str, cost: Callable[[T], float]) -> Iterator[T]:
    began = reported = time.monotonic()
    done = 0.0
    for step in steps:
        yield step
        done += cost(step)
        now = time.monotonic()
        if now - reported >= SECONDS_BETWEEN_REPORTS and done < total:
            minutes, seconds = divmod(round((now - began) * (total - done) / done), 60)
            log.info("%s: %d%%, about %d:%02d left", task, 100 * done / total, minutes, seconds)
            reported = now
