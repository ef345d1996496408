"""Runs the API's calls off the event loop, and answers at once while Neo4j is down."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from unbubble.cypher.database import Database
from unbubble.errors import UnbubbleError, UnreachableError
from unbubble.progress import log

QUICK_THREADS = 2
"""One computes while the other waits for Neo4j. More would only take turns at the interpreter's lock."""
Lane = Literal["quick", "write", "slow"]
THREADS: dict[Lane, int] = {"quick": QUICK_THREADS, "write": 4, "slow": 4}
"""Neither writes nor slow work, which may first have every history to measure, ever hold up a list."""
PING_EVERY, SILENT_AFTER = 0.5, 3  # seconds


class Workers:
    """A watcher pings Neo4j all the time, and starts the local server again if it has gone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pools = {lane: ThreadPoolExecutor(threads) for lane, threads in THREADS.items()}
        self._failed, self._stopping = False, threading.Event()
        self._asked: float | None = None

    def start(self) -> None:
        self._database.starts_server = False
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._database.starts_server = True
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def check(self) -> None:
        asked = self._asked
        if self._failed or (asked is not None and time.monotonic() - asked > SILENT_AFTER):
            raise UnreachableError("Neo4j is not answering. The service will recover by itself; try again shortly.")

    async def run[T](self, work: Callable[[], T], lane: Lane = "quick") -> T:
        self.check()
        future = asyncio.get_running_loop().run_in_executor(self._pools[lane], work)
        try:
            while not (await asyncio.wait([future], timeout=PING_EVERY))[0]:
                self.check()
            return future.result()
        except UnreachableError:
            future.cancel()
            self._failed = self._failed or not future.cancelled()
            self.check()
            raise

    def _watch(self) -> None:
        while not self._stopping.wait(PING_EVERY):
            self._asked = time.monotonic()
            try:
                self._database.ping()
                if self._failed:
                    log.info("Neo4j is answering again")
                self._failed = False
            except UnbubbleError as error:
                if not self._failed:
                    log.warning("%s", error)
                self._failed = True
                with suppress(UnbubbleError, OSError):
                    if self._database.local and not self._stopping.is_set():
                        self._database.local.start()
            self._asked = None
