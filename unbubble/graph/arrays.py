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


def interaction_matrix(events: pd.DataFrame, items: int, users: int | None = None) -> sparse.csr_array:
    """[users, items]: 1 where there is an event. By default its last row is that of the last user who has one."""
    from scipy import sparse  # slow to import, and serving never needs it

    user = events["user"].to_numpy()
    shape = user.max(initial=0) + 1 if users is None else users, items
    matrix = sparse.csr_array((np.ones(len(user), np.float32), (user, events["item"].to_numpy())), shape=shape)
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
        row_then = {id_: row for row, id_ in enumerate(then)}
        self.rows = np.array([row_then.get(id_, -1) for id_ in now], np.int64)  # [now]
        self.is_new = self.rows < 0  # [now]

    def take(self, table: np.ndarray) -> np.ndarray:
        """[then, ...] -> [now, ...], with zeros for a new id."""
        return np.concatenate([table, np.zeros((1, *table.shape[1:]), table.dtype)])[self.rows]

    def drift(self, views_then: np.ndarray, views_now: np.ndarray) -> float:
        """How much the items' counts of events have changed, as a share of the events that there were."""
        kept = self.take(views_then)
        on_items_gone = views_then.sum() - kept.sum()
        return float((np.abs(views_now - kept).sum() + on_items_gone) / max(1, views_then.sum()))
