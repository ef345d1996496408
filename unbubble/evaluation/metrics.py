"""Accuracy and diversity of lists. `docs/evaluation.md` defines each figure."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from unbubble.evaluation.splits import Split
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.schema import LOVED_LEVEL
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import Floats, Ints

KS = tuple(range(10, 101, 10))
EMPTY = -1
"""Pads a short list. Tables indexed by item end with a row of zeros for it."""
BUBBLE_BITS = 2
ONE_GENRE = 0.7  # of a list

Figure = dict[str, float]
Figures = dict[str, Figure]


def over_users(values: np.ndarray) -> Figure | None:
    """The mean, with a 95% normal interval. NaN marks a user for whom the figure is not defined."""
    values = values[~np.isnan(values)].astype(np.float64)
    if len(values) < 2:
        return {"mean": float(values[0])} if len(values) else None
    mean, margin = values.mean(), 1.96 * values.std(ddof=1) / np.sqrt(len(values))
    return {"mean": float(mean), "low": float(mean - margin), "high": float(mean + margin)}


def summarise(per_user: dict[str, np.ndarray]) -> Figures:
    return {name: figure for name, values in per_user.items() if (figure := over_users(values))}


def padded(lists: Iterable[Iterable[int]], k: int) -> Ints:
    return np.array([([*items] + [EMPTY] * k)[:k] for items in lists], np.int64)


def top(scores: Floats, split: Split, k: int) -> Ints:
    """Each user's best `k` items that are not barred."""
    allowed = torch.tensor(scores).masked_fill_(torch.tensor(split.barred.astype(bool).toarray()), -torch.inf)
    best = allowed.topk(min(k, allowed.shape[1]))
    lists = best.indices.masked_fill(best.values == -torch.inf, EMPTY).numpy()
    return np.pad(lists, ((0, 0), (0, k - lists.shape[1])), constant_values=EMPTY)


def gini(counts: np.ndarray) -> float:
    ordered = np.sort(counts)
    weights = 2 * np.arange(1, len(ordered) + 1) - len(ordered) - 1
    return float(weights @ ordered / (len(ordered) * max(1, ordered.sum())))


def isolation_index(a: np.ndarray, b: np.ndarray) -> float:
    """From the times that each item is shown to each of two groups."""
    return float(((a / max(1, a.sum()) - b / max(1, b.sum())) * a / (a + b).clip(min=1)).sum())


class Metrics:
    """Scores matrices of item rows, a row for each of `split.users`."""

    def __init__(self, split: Split) -> None:
        graph, self.users = split.train, split.users
        self.genres = np.pad(catalogue_of(graph).genres, ((0, 1), (0, 0)))
        self.member = self.genres > 0
        seen = graph.interactions()
        self.viewers = np.pad(seen.sum(0, dtype=float), (0, 1))
        self.surprisal = -np.log2(self.viewers.clip(min=1) / np.count_nonzero(seen.sum(1)))
        self.by_popularity = np.argsort(-self.viewers[:-1], kind="stable")
        self.head = np.isin(np.arange(len(self.viewers)), self.by_popularity[: np.count_nonzero(self.viewers) // 10])
        self.mix = _normalised(seen[self.users] @ self.genres[:-1])
        self.main_genre = (seen[self.users] @ self.member[:-1]).argmax(1)
        self.barred, self.groups = split.barred, graph.users["group"].to_numpy()[self.users]

        wanted = split.relevant
        self.relevant = split.train.interactions(wanted)[self.users]
        self.loved = split.train.interactions(wanted[graph.levels(wanted) >= LOVED_LEVEL])[self.users]
        wanted_genres = self.relevant @ self.member[:-1]
        self.wanted_genre, self.in_wanted_genre = wanted_genres.argmax(1), wanted_genres.max(1)

    def ndcg(self, lists: Ints) -> np.ndarray:
        """Each user's, at the lists' own length."""
        return _dcg(_lookup(self.relevant, lists)) / _ideal(self.relevant.sum(1), lists.shape[1])

    def score(self, lists: Ints) -> dict[int, Figures]:
        """At every k in `KS` that the lists are long enough for."""
        popular = padded((self._popular(row, lists.shape[1]) for row in range(len(lists))), lists.shape[1])
        return {
            k: summarise(self._accuracy(lists[:, :k], popular[:, :k]) | self._diversity(lists[:, :k]))
            | {name: {"mean": value} for name, value in self._spread(lists[:, :k]).items()}
            for k in KS
            if k <= lists.shape[1]
        }

    def _popular(self, row: int, k: int) -> Ints:
        barred = self.barred.indices[self.barred.indptr[row] : self.barred.indptr[row + 1]]
        top = self.by_popularity[: k + len(barred)]
        return top[~np.isin(top, barred)][:k]

    def _accuracy(self, lists: Ints, popular: Ints) -> dict[str, np.ndarray]:
        k, hits, wanted = lists.shape[1], _lookup(self.relevant, lists), self.relevant.sum(1)
        loved, bonus = self.loved.sum(1), hits * self.member[lists, self.wanted_genre[:, None]]
        obvious = (lists[:, :, None] == popular[:, None]).any(2)
        return {
            "precision": hits.sum(1) / k,
            "recall": hits.sum(1) / wanted,
            "ndcg": self.ndcg(lists),
            "ndcg_liked": _ratio(_dcg(_lookup(self.loved, lists)), _ideal(loved, k)),
            "ndcg_hits_only": _dcg(hits) / _ideal(hits.sum(1).clip(min=1), k),
            "w_ndcg": _dcg(hits + bonus) / (_ideal(wanted, k) + _ideal(self.in_wanted_genre, k)),
            "serendipity": (hits * ~obvious).sum(1) / k,
        }

    def _diversity(self, lists: Ints) -> dict[str, np.ndarray]:
        listed = lists != EMPTY
        length, mix, count = listed.sum(1), _normalised(self.genres[lists].sum(1)), self.member[lists].sum(1)
        entropy, smoothed = genre_entropy(mix), 0.99 * mix + 0.01 * self.mix
        by_list = {
            "genre_entropy": entropy,
            "bubble_share": entropy < BUBBLE_BITS - 1e-6,
            "one_genre_share": count.max(1) > ONE_GENRE * lists.shape[1],
            "genres_per_list": np.count_nonzero(count, axis=1),
            "miscalibration": (self.mix * np.log2((self.mix + 1e-12) / (smoothed + 1e-12))).sum(1),
        }
        return {name: np.where(length > 0, values, np.nan) for name, values in by_list.items()} | {
            "majority_genre_share": _ratio(count[np.arange(len(lists)), self.main_genre], length),
            "popular_share": _ratio(self.head[lists].sum(1), length),
            "novelty": _ratio((self.surprisal[lists] * listed).sum(1), length),
        }

    def _spread(self, lists: Ints) -> dict[str, float]:
        """Figures of all the lists together, which have no interval over users."""

        def shown(some: Ints) -> np.ndarray:
            return np.bincount(some[some != EMPTY], minlength=len(self.viewers))

        times = shown(lists)[self.viewers > 0]
        figures = {"coverage": float((times > 0).mean()), "coverage_5": float((times >= 5).mean()), "gini": gini(times)}
        largest = pd.Series(self.groups[self.groups != ""]).value_counts().index[:2]
        if len(largest) == 2:
            figures["isolation"] = isolation_index(*(shown(lists[self.groups == group]) for group in largest))
        return figures


def _lookup(matrix: sparse.csr_array, lists: Ints) -> np.ndarray:
    rows = np.arange(len(lists)).repeat(lists.shape[1])
    return matrix[rows, lists.clip(min=0).ravel()].reshape(lists.shape) * (lists != EMPTY)


def _discounts(k: int) -> np.ndarray:
    return 1 / np.log2(np.arange(k) + 2)


def _dcg(gains: np.ndarray) -> np.ndarray:
    return gains @ _discounts(gains.shape[1])


def _ideal(count: np.ndarray, k: int) -> np.ndarray:
    return np.append(0, _discounts(k).cumsum())[np.minimum(count, k).astype(int)]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(1, keepdims=True).clip(min=1e-9)
