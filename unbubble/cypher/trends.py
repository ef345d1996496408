"""A serving process's trends: those that the last refresh stored, and every batch of events since."""

import threading
import time
from itertools import chain

import numpy as np

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.export import export
from unbubble.graph.trends import Trends

LARGE = 50_000  # items
"""Catching up touches every item, so it waits a second for each so many."""


class LiveTrends:
    def __init__(self, database: Database, dataset: Dataset, items: int) -> None:
        self._database = database
        self._dataset = dataset
        self._items = items
        self._lock = threading.Lock()
        self._trends: Trends | None = None
        self._read_at = 0.0
        self._next: int | None = None
        """The position in the log from which batches are still to be read."""

    def up_to(self, logged: int) -> Trends:
        """With at least the events before that position; or for a large catalogue, those of a few seconds ago."""
        with self._lock:
            is_due = self._items < LARGE or time.monotonic() > self._read_at + self._items / LARGE
            if self._trends is None or self._next is None or (self._next < logged and is_due):
                self._trends = self._caught_up(logged)
                self._read_at = time.monotonic()
            return self._trends

    def _caught_up(self, logged: int) -> Trends:
        found = self._dataset.read(self._database, "read_trends", logged=self._next)
        trends = Trends.from_bytes(found["trends"]).for_items(self._items) if found["trends"] else self._trends
        if trends is None:  # an earlier format, until its first refresh
            self._next = self._dataset.logged
            return export(self._database, self._dataset, relations=()).trends.for_items(self._items)
        self._next = max(logged, found["since"], (found["last"] or -1) + 1)
        item, moment, previous = (np.fromiter(chain(*found[name]), np.int64) for name in ("item", "time", "previous"))
        is_known = item < self._items
        return trends.after(item[is_known], moment[is_known], previous[is_known])
