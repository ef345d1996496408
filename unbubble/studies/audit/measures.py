"""APD and PPI of many sets of items at once, in memory that grows only with their size."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbubble.graph.source import Floats, Ints

CELLS = 2_000_000


def most_consumed(views: np.ndarray, percent: float) -> NDArray[np.bool_]:
    """The top `percent` of the items that have any event, rounded up."""
    top = np.zeros(len(views), bool)
    top[np.argsort(-views, kind="stable")[: math.ceil(round(np.count_nonzero(views) * percent / 100, 9))]] = True
    return top


def measure(
    events: pd.DataFrame, keys: list[str], vectors: Floats, popular: Mapping[str, NDArray[np.bool_]]
) -> pd.DataFrame:
    """For each value of `keys`: its events, distinct items, APD, and a PPI for each of `popular`.

    APD is the mean Euclidean distance between distinct items. It is missing without two items that have vectors.
    """
    grouped = events.groupby(keys)
    table = grouped.size().rename("events").reset_index()
    pairs = np.sort(grouped.ngroup().to_numpy() * len(vectors) + events["item"].to_numpy())
    group, item = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(vectors))  # far faster than np.unique
    table["items"] = np.bincount(group, minlength=len(table))
    placed = np.any(vectors, axis=1)[item]
    table["apd"] = _mean_distances(np.bincount(group[placed], minlength=len(table)), item[placed], vectors)
    return table.assign(
        **{name: np.bincount(group, top[item], len(table)) / table["items"] for name, top in popular.items()}
    )


def _mean_distances(sizes: Ints, item: Ints, vectors: Floats) -> np.ndarray:
    """Sets of one size are stacked, and a large one is taken a few rows at a time."""
    starts, totals = sizes.cumsum() - sizes, np.zeros(len(sizes))
    for size in np.unique(sizes[sizes > 1]).tolist():
        sets, stride = np.flatnonzero(sizes == size), max(1, CELLS // size)
        for some in np.array_split(
            sets, min(len(sets), math.ceil(len(sets) * size * max(size, vectors.shape[1]) / CELLS))
        ):
            points = vectors[item[starts[some, None] + np.arange(size)]].astype(np.float64)
            squares = np.einsum("sid,sid->si", points, points)
            for first in range(0, size, stride):
                rows = slice(first, first + stride)
                gaps = points[:, rows] @ points.transpose(0, 2, 1)
                gaps *= -2
                gaps += squares[:, rows, None]
                gaps += squares[:, None]
                totals[some] += np.sqrt(np.abs(gaps, out=gaps), out=gaps).sum((1, 2))
    return totals / np.where(sizes > 1, sizes * (sizes - 1), np.nan)
