"""Derives "also watched" edges from events."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from unbubble.cpus import usable_cpus
from unbubble.graph.arrays import interaction_matrix, row_cuts

NEIGHBOURS = 30
MIN_SHARED_VIEWERS = 5  # also keeps any one person's history from showing through an edge
MAX_LAG, HALF_LIFE = 20, 8  # in events
BACKWARD_WEIGHT = 0.5
SHRINKAGE = 50
BLOCK_CELLS, EVENTS_AT_ONCE = 2_000_000, 20_000
MOST_THREADS = 8


def also_watched(events: pd.DataFrame, items: int, timed: bool = True) -> pd.DataFrame:
    """Each item's strongest neighbours: those that the same people chose at nearly the same point in their history.

    `events` are sorted by user and time. Strength is the lag-weighted count of such pairs, normalised like a cosine.
    With no times, every pair of a user's items counts once.
    """
    watched = interaction_matrix(events, items)
    viewers_of = watched.T.tocsr()
    near = _Nearness(events["user"].to_numpy(), events["item"].to_numpy(np.int32), items) if timed else None
    norm = np.sqrt((near.totals if near else viewers_of.sum(axis=1)) + SHRINKAGE).astype(np.float32)

    def edges_of(block: slice) -> pd.DataFrame:
        viewers = viewers_of[block] @ watched
        enough = np.flatnonzero(viewers.data >= MIN_SHARED_VIEWERS)
        row, column = np.searchsorted(viewers.indptr, enough, "right") - 1, viewers.indices[enough]
        shared, head = viewers.data[enough], block.start + row
        strength = (near.rows(block)[row, column] if near else shared) * (head != column) / norm[column]
        best = np.flatnonzero(strength >= row_cuts(row, strength, NEIGHBOURS)[row].clip(min=1e-30))
        edges = {"item": head, "neighbour": column, "strength": strength / norm[head], "viewers": shared}
        return pd.DataFrame({name: values[best] for name, values in edges.items()})

    size = max(1, BLOCK_CELLS // items)
    with ThreadPoolExecutor(min(MOST_THREADS, usable_cpus())) as threads:
        blocks = threads.map(edges_of, (slice(first, min(items, first + size)) for first in range(0, items, size)))
        edges = pd.concat(blocks).sort_values(["item", "neighbour"], ignore_index=True)
    return edges.sort_values("strength", ascending=False, kind="stable").groupby("item").head(NEIGHBOURS).sort_index()


class _Nearness:
    """The lag-weighted count of each pair of items, a block of rows at a time."""

    def __init__(self, user: np.ndarray, item: np.ndarray, items: int) -> None:
        lags = np.arange(-MAX_LAG, MAX_LAG + 1)
        self._weight = 0.5 ** (np.abs(lags) / HALF_LIFE) * np.where(lags < 0, BACKWARD_WEIGHT, 1)
        # Histories are laid end to end, with a lag's worth of an item that does not exist between them.
        place = np.arange(len(item)) + MAX_LAG * np.cumsum(np.diff(user, prepend=-1) != 0)
        spaced = np.full(place.max(initial=MAX_LAG) + MAX_LAG + 1, items, np.int32)
        spaced[place] = item
        self._windows, order = (
            np.lib.stride_tricks.sliding_window_view(spaced, len(lags)),
            np.argsort(item, kind="stable"),
        )
        self._item, self._window, self._items = item[order], place[order] - MAX_LAG, items
        total, centre = np.zeros(len(self._windows), np.float32), self._windows[:, MAX_LAG]
        for other, weight in zip(self._windows.T, self._weight.astype(np.float32), strict=True):
            total += weight * ((other != centre) & (other != items))
        self.totals = np.bincount(centre, total, items + 1)[:items]

    def rows(self, block: slice) -> np.ndarray:
        (start, stop), width = (
            np.searchsorted(self._item, np.array([block.start, block.stop], np.int32)),
            self._items + 1,
        )
        counts = np.zeros((block.stop - block.start) * width, np.float32)
        for first in range(start, stop, EVENTS_AT_ONCE):
            some = slice(first, min(stop, first + EVENTS_AT_ONCE))
            cells = self._windows[self._window[some]] + ((self._item[some] - block.start) * width)[:, None]
            np.add.at(counts, cells.ravel(), np.tile(self._weight.astype(np.float32), len(cells)))
        return counts.reshape(-1, width)[:, :-1]
