"""Splits a large catalogue into cells of similar items by k-means: the inverted file of an approximate index."""

import math
import warnings

import numpy as np

from unbubble.graph.source import Floats

POINTS_A_CELL = 40
ITERATIONS = 6


def cells_of(vectors: Floats, bias: Floats) -> np.ndarray:
    """[items, width], [items] -> [items]: the cell of each. An item's bias counts as one more dimension."""
    from sklearn.cluster import KMeans  # slow to import, and serving seldom needs it
    from sklearn.exceptions import ConvergenceWarning

    def points(rows: slice | np.ndarray) -> np.ndarray:
        return np.column_stack([vectors[rows], bias[rows]])

    count = math.isqrt(len(bias))
    sample = np.random.default_rng(0).permutation(len(bias))[: POINTS_A_CELL * count]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # identical items: fewer cells
        means = KMeans(count, init="random", n_init=1, max_iter=ITERATIONS, random_state=0).fit(points(sample))
    parts = (points(slice(first, first + len(sample))) for first in range(0, len(bias), len(sample)))
    return np.concatenate([means.predict(part) for part in parts])
