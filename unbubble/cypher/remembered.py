"""Keeps the answers to expansions. Edges change only with the dataset's revision, which every list checks."""

import threading
from collections.abc import Callable

import numpy as np

from unbubble.graph.source import NO_EDGES, Edges, Ints, ranges

MOST_EDGES = 2_500_000
"""90 MB. When it is full, everything is forgotten."""


class Remembered:
    """The edges that leave each node, along one set of relations."""

    def __init__(self, nodes: int, fetch: Callable[[Ints], Edges]) -> None:
        self._fetch, self._lock = fetch, threading.Lock()
        self._start, self._count = np.full(nodes, -1), np.zeros(nodes, np.int64)
        self._edges, self._used = NO_EDGES, 0

    def __call__(self, nodes: Ints) -> Edges:
        with self._lock:
            missing = nodes[self._start[nodes] < 0]
            known = self._edges.take(ranges(self._start[nodes], self._count[nodes]))
        if not len(missing):
            return known
        fetched = self._fetch(missing)
        with self._lock:
            self._keep(missing, fetched)
        both = Edges._make(np.concatenate([known[at], fetched[at]]) for at in range(len(known)))
        return both.take(np.argsort(both.head, kind="stable"))

    def _keep(self, nodes: Ints, edges: Edges) -> None:
        if self._used + len(edges.head) > MOST_EDGES:
            self._start[:], self._count[:], self._used = -1, 0, 0
        end = self._used + len(edges.head)
        if end > len(self._edges.head):
            self._edges = Edges._make(np.resize(column, max(end, min(2 * end, MOST_EDGES))) for column in self._edges)
        for name in Edges._fields:
            getattr(self._edges, name)[self._used : end] = getattr(edges, name)
        first = np.searchsorted(edges.head, nodes)
        self._start[nodes], self._count[nodes] = self._used + first, np.searchsorted(edges.head, nodes, "right") - first
        self._used = end
