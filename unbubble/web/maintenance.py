"""Keeps a service's derived data current, so that no request waits for it."""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import psutil

from unbubble.api import Unbubble
from unbubble.cypher.database import SOURCE
from unbubble.errors import DatabaseError, UnbubbleError
from unbubble.progress import log

LOOK_EVERY = 1.0  # seconds
REST = 10
"""After each job, it rests at least this many times as long as the job took."""


class Maintenance:
    """Runs commands on timers, and switches to whatever any process has refreshed."""

    def __init__(self, app: Unbubble, timers: Mapping[str, float]) -> None:
        """`timers` have the least seconds between two runs of refresh, sync and train. With 0, there are none."""
        self.app = app
        jobs = {"refresh": self._refresh, "sync": self._sync, "train": self._train}
        self._jobs = [(self._renew, LOOK_EVERY), *((jobs[name], every) for name, every in timers.items() if every)]
        self._stopping = threading.Event()
        self._processes: dict[str, subprocess.Popen[str]] = {}

    def __enter__(self) -> None:
        for job, every in self._jobs:
            threading.Thread(target=self._repeat, args=(job, every), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for process in list(self._processes.values()):
            process.kill()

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
        if self.app.dataset().is_stale:
            self._run("refresh")

    def _sync(self) -> None:
        self._run("sync")

    def _train(self) -> None:
        models = self.app.models()
        if not models or models[0].events != self.app.dataset().events:
            log.info("%s", self._run("train", "--warm").rpartition("\n")[2])

    def _run(self, command: str, *options: str) -> str:
        """In a process of its own, which leaves this one to the requests. Returns what it said."""
        app = self.app
        environment = os.environ | {"UNBUBBLE_HOME": str(app.home)}
        environment.pop("UNBUBBLE_CONFIG", None)
        if not app.database.local:
            environment |= app.database.address.environment("NEO4J")
        if app.source is not app.database:
            environment |= app.source.address.environment(SOURCE)
        arguments = [sys.executable, "-m", "unbubble", command, *options, f"--dataset={app.dataset().name}"]
        with subprocess.Popen(
            arguments, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            self._processes[command] = process
            with suppress(psutil.Error):
                psutil.Process(process.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
            _, said = process.communicate()
        if process.returncode and not self._stopping.is_set():
            log.warning("`%s` failed, and will be tried again. %s", command, said.strip()[-500:])
        return said.strip()
