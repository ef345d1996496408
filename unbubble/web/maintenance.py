"""Keeps a service's derived data current, so that no request waits for it."""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from unbubble.api import Unbubble
from unbubble.errors import DatabaseError, UnbubbleError
from unbubble.progress import log

LOOK_EVERY = 1  # seconds
REST = 10
"""After each job, it rests at least this many times as long as the job took."""


class Maintenance:
    """Two jobs: a refresh of what is stored, and the switch to whatever any process has refreshed."""

    def __init__(self, app: Unbubble, refresh_every: float) -> None:
        """`refresh_every` is the least number of seconds between two refreshes. With 0, there are none."""
        self.app = app
        self.refresh_every = refresh_every
        self._stopping = threading.Event()
        self._process: subprocess.Popen[str] | None = None

    def start(self) -> None:
        threading.Thread(target=self._repeat, args=(self._renew, LOOK_EVERY), daemon=True).start()
        if self.refresh_every:
            threading.Thread(target=self._repeat, args=(self._refresh, self.refresh_every), daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._process:
            self._process.kill()

    def _repeat(self, job: Callable[[], None], least_pause: float) -> None:
        pause = least_pause
        while not self._stopping.wait(pause):
            began = time.monotonic()
            try:
                job()
            except DatabaseError:  # the watcher of Neo4j has said so
                pause = least_pause
                continue
            except (UnbubbleError, OSError) as error:
                log.warning("%s", error)
            pause = max(least_pause, REST * (time.monotonic() - began))

    def _renew(self) -> None:
        if self.app.renew():
            gc.collect()  # the old catalogue

    def _refresh(self) -> None:
        """In a process of its own, which leaves this one's memory and interpreter to the requests."""
        dataset = self.app.dataset()
        if not dataset.is_stale:
            return
        environment = os.environ | {"UNBUBBLE_HOME": str(self.app.home)}
        environment.pop("UNBUBBLE_CONFIG", None)
        if not self.app.database.local:
            address = self.app.database.address
            login = {"URI": address.uri, "USERNAME": address.username, "PASSWORD": address.password}
            environment |= {f"NEO4J_{name}": value for name, value in login.items()}
            environment["NEO4J_DATABASE"] = address.database or ""
        command = [sys.executable, "-m", "unbubble", "refresh", f"--dataset={dataset.name}"]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            self._process = process
            with suppress(psutil.Error):
                psutil.Process(process.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
            _, said = process.communicate()
        if process.returncode and not self._stopping.is_set():
            log.warning("Derived data was not refreshed, and will be tried again. %s", said.strip()[-500:])
