"""The array operations on a dataset that several packages need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    import torch
    from scipy import sparse


def genre_entropy[Array: (np.ndarray, "torch.Tensor")](weights: Array) -> Array:
    """H = -sum p(g) log2 p(g) in bits, where p is `weights` normalised along the last axis."""
    p = weights / weights.sum(-1)[..., None].clip(min=1e-9)
    return -(p * (np.log2(p + 1e-12) if isinstance(p, np.ndarray) else (p + 1e-12).log2())).sum(-1)


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """As scipy's, which takes longer to import than a list takes to make, and refuses an empty array."""
    if not len(scores):
        return scores
    shifted = scores - scores.max()
    return shifted - np.log(np.exp(shifted).sum())


def ascending(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, whose hash table is several times slower on whole numbers."""
    ordered = np.sort(values)
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest finite scores, best first. Of equal ones in it, the earlier comes first."""
    if not count:
        return np.empty(0, np.int64)
    top = (-scores).argpartition(count)[:count] if count < len(scores) else np.arange(len(scores))
    top.sort()
    falling = -scores.take(top)
    return top.take(falling.argsort(kind="stable")[: np.count_nonzero(falling < np.inf)])


def flags(rows: np.ndarray, size: int) -> np.ndarray:
    """[size]: true at `rows`."""
    is_named = np.zeros(size, bool)
    is_named[rows] = True
    return is_named


def interaction_matrix(events: pd.DataFrame, items: int, users: int | None = None) -> sparse.csr_array:
    """[users, items]: 1 where there is an event. By default its last row is that of the last user who has one."""
    from scipy import sparse  # slow to import, and serving never needs it

    user = events["user"].to_numpy()
    shape = user.max(initial=0) + 1 if users is None else users, items
    pairs = user.astype(np.int32), events["item"].to_numpy(np.int32)
    matrix = sparse.csr_array((np.ones(len(user), np.float32), pairs), shape=shape)
    matrix.data[:] = 1
    return matrix


def row_cuts(row: np.ndarray, strength: np.ndarray, keep: int) -> np.ndarray:
    """The least strength among each row's `keep` greatest. Floats that are not negative sort as their bits do."""
    ordered = np.sort(row << 32 | strength.view(np.int32))
    counts = np.bincount(row)
    return (
        ordered[(counts.cumsum() - counts.clip(max=keep)).clip(max=len(ordered) - 1)].astype(np.int32).view(np.float32)
    )


class Alignment:
    """Carries tables that were learnt for some ids over to the ids that there are now."""

    def __init__(self, then: Iterable[str], now: Iterable[str]) -> None:
        then, now = list(then), list(now)
        self.is_same = then == now
        self.rows = np.arange(len(now))  # [now]: each one's row then, or -1
        if not self.is_same:
            row_then = {id_: row for row, id_ in enumerate(then)}
            self.rows[:] = [row_then.get(id_, -1) for id_ in now]
        self.is_new = self.rows < 0  # [now]

    def take(self, table: np.ndarray) -> np.ndarray:
        """[then, ...] -> [now, ...], with zeros for a new id. Where the ids are the same, it is no copy."""
        if self.is_same:
            return table
        taken = np.zeros((len(self.rows), *table.shape[1:]), table.dtype)
        taken[~self.is_new] = table[self.rows[~self.is_new]]
        return taken

    def drift(self, views_then: np.ndarray, views_now: np.ndarray) -> float:
        """How much the items' counts of events have changed, as a share of the events that there were."""
        kept = self.take(views_then)
        on_items_gone = views_then.sum() - kept.sum()
        return float((np.abs(views_now - kept).sum() + on_items_gone) / max(1, views_then.sum()))
