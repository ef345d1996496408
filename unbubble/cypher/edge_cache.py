"""Keeps the answers to expansions. Edges change only with the dataset's revision, which every list checks."""

import threading
from collections.abc import Callable

import numpy as np

from unbubble.graph.source import NO_EDGES, Edges, Ints, ranges

MOST_EDGES = 2_500_000
"""90 MB. When it is full, everything is forgotten."""
MOST_AHEAD, FETCHES_A_NODE_AHEAD = 200, 4


class EdgeCache:
    """The edges that leave each node, along one set of relations.

    The longer a process serves, the more of the `likely` nodes it adds to a query that it has to send anyway. A large
    graph is so known after hundreds of lists, not tens of thousands, and a single list reads nothing more.
    """

    def __init__(self, nodes: int, fetch: Callable[[Ints], Edges], likely: Ints) -> None:
        self._likely, self._fetches = likely, 0
        self._fetch, self._lock = fetch, threading.Lock()
        self._start, self._count = np.full(nodes, -1), np.zeros(nodes, np.int64)
        self._edges, self._used = NO_EDGES, 0

    def __call__(self, nodes: Ints) -> Edges:
        with self._lock:
            missing = nodes[self._start[nodes] < 0]
            known = self._edges.take(ranges(self._start[nodes], self._count[nodes]))
            if not len(missing):
                return known
            asked = np.union1d(missing, self._ahead())
        fetched = self._fetch(asked)
        with self._lock:
            self._keep(asked, fetched)
        fetched = fetched.take(np.isin(fetched.head, missing))
        both = Edges._make(np.concatenate([known[at], fetched[at]]) for at in range(len(known)))
        return both.take(np.argsort(both.head, kind="stable"))

    def _ahead(self) -> Ints:
        """Nothing once memory is nearly full, as that would push out what is in use."""
        self._fetches += 1
        count = min(MOST_AHEAD, self._fetches // FETCHES_A_NODE_AHEAD)
        if self._used > 0.9 * MOST_EDGES:
            self._likely = self._likely[:0]
        ahead, self._likely = self._likely[:count], self._likely[count:]
        return ahead[self._start[ahead] < 0]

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
