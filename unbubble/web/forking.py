"""Several workers behind one socket. They are forked from a warm process, and so share its model's memory."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from unbubble.parallel import stop_with
from unbubble.progress import log

PAUSE = 1  # seconds


def supervise(work: Callable[[int], None], count: int) -> None:
    """Runs `work` with each number in a process of its own, and again if that dies, until interrupted."""
    supervisor = os.getpid()

    def worker(number: int) -> None:
        stop_with(supervisor)
        with suppress(KeyboardInterrupt):
            work(number)

    def started(number: int) -> BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=worker, args=(number,))
        process.start()
        return process

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processes = [started(number) for number in range(count)]
    try:
        with suppress(KeyboardInterrupt):
            while wait([process.sentinel for process in processes]):
                time.sleep(PAUSE)
                for number, process in enumerate(processes):
                    if not process.is_alive():
                        log.warning("A worker stopped with the status %s, and is started again.", process.exitcode)
                        processes[number] = started(number)
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join()
