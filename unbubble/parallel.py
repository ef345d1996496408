"""Shares work that is bound by Python among the cores. Workers are forked, so they read the model without a copy."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from unbubble.cpus import usable_cpus, use_one_thread
from unbubble.errors import UnbubbleError

FEWEST_TASKS_EACH = 3
MOST_WORKERS = 16
PAUSE = 1  # seconds
_job: list[Callable[[int], Any]] = []
"""In a worker: does the task with a number."""


def blocks[T](things: Sequence[T], size: int) -> list[Sequence[T]]:
    return [things[start : start + size] for start in range(0, len(things), size)]


def on_every_core[T, R](work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    """As `map`. `work` must change nothing, use no GPU and no connection, and return what can be pickled."""
    workers = min(_cores(), len(tasks) // FEWEST_TASKS_EACH)
    if workers < 2:
        yield from map(work, tasks)
        return
    yield work(tasks[0])  # so that what is built on first use is shared too
    setup = (lambda number: work(tasks[number])), os.getpid()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, setup) as pool:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of the libraries' idle threads
            running = deque([pool.submit(_do, 1)])
        try:
            for number in range(2, len(tasks)):
                running.append(pool.submit(_do, number))
                if len(running) > 2 * workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool as error:
            raise UnbubbleError("A worker was killed, most likely for memory. OMP_NUM_THREADS=1 uses none.") from error


def stop_with(parent: int) -> None:
    """So that killing it leaves no worker behind."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(PAUSE)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _cores() -> int:
    """1 where forking is not safe: off Linux, and beside a thread that might hold a lock."""
    threads = [thread for thread in threading.enumerate() if not type(thread).__module__.startswith("tqdm")]
    if sys.platform != "linux" or len(threads) > 1 or multiprocessing.current_process().daemon:
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(usable_cpus(), int(asked) if asked.isdecimal() else MOST_WORKERS, MOST_WORKERS)


def _begin(job: Callable[[int], Any], parent: int) -> None:
    _job.append(job)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    stop_with(parent)
    use_one_thread()  # OpenMP's threads did not come along


def _do(number: int) -> Any:
    return _job[0](number)
