"""Derives "also watched" edges from events."""

import numpy as np
import pandas as pd

NEIGHBOURS = 30
MIN_SHARED_VIEWERS = 5  # also keeps any one person's history from showing through an edge
MAX_LAG, HALF_LIFE = 20, 8  # in events
BACKWARD_WEIGHT = 0.5
SHRINKAGE = 50
BLOCK_CELLS = 2_000_000


def also_watched(events: pd.DataFrame, items: int) -> pd.DataFrame:
    """Each item's strongest neighbours: those that the same people chose at nearly the same point in their history.

    `events` are sorted by user and time. Strength is the lag-weighted count of such pairs, normalised like a cosine.
    """
    from scipy import sparse  # slow to import, and serving never needs it

    user, item = events["user"].to_numpy(), events["item"].to_numpy(np.int32)
    follows = sparse.csr_array((items, items), dtype=np.float32)
    for lag in range(1, MAX_LAG + 1):
        pair = (user[lag:] == user[:-lag]) & (item[lag:] != item[:-lag])
        weight = np.full(pair.sum(), 0.5 ** (lag / HALF_LIFE), np.float32)
        follows += sparse.csr_array((weight, (item[:-lag][pair], item[lag:][pair])), shape=follows.shape)
    near = (follows + BACKWARD_WEIGHT * follows.T).tocsr()
    norm = np.sqrt(near.sum(axis=1) + SHRINKAGE)

    watched = sparse.csr_array((np.ones(len(item), np.float32), (user, item)), shape=(user.max(initial=0) + 1, items))
    watched.data[:] = 1
    viewers_of = watched.T.tocsr()

    blocks, size, keep = [], max(1, BLOCK_CELLS // items), min(NEIGHBOURS, items)
    for first in range(0, items, size):
        block = slice(first, first + size)
        viewers = (viewers_of[block] @ watched).toarray()
        strength = near[block].toarray() * (viewers >= MIN_SHARED_VIEWERS) / (norm[block, None] * norm)
        best = np.sort(np.argpartition(-strength, keep - 1, axis=1)[:, :keep], axis=1)
        row, column = np.arange(len(best)).repeat(keep), best.ravel()
        edges = {
            "item": first + row,
            "neighbour": column,
            "strength": strength[row, column],
            "viewers": viewers[row, column],
        }
        blocks.append(pd.DataFrame(edges)[strength[row, column] > 0])
    return pd.concat(blocks)
