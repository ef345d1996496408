"""Scores of the form vector . item + bias, for any items, and their sums over a catalogue too large to score whole."""

from typing import NamedTuple, Self

import numpy as np

from unbubble.compiled import compiled
from unbubble.gnn.backend import Array, Mover, to_numpy
from unbubble.graph.source import Floats, Ints

WHOLE_UP_TO = 20_000  # items
MOST_VIEWED = 2048
SAMPLED = 2048


class Census(NamedTuple):
    """Items that stand for the catalogue: all of a small one, or the most viewed and an even sample of the rest."""

    rows: Ints  # [counted]
    weight: Floats  # [counted]: how many items each stands for

    @classmethod
    def of(cls, views: Ints) -> Self:
        if len(views) <= WHOLE_UP_TO:
            return cls(np.arange(len(views)), np.ones(len(views), np.float32))
        head, tail = np.split(np.argsort(-views, kind="stable"), [MOST_VIEWED])
        sample = tail[:: max(1, len(tail) // SAMPLED)]
        weight = np.repeat([1, len(tail) / len(sample)], [len(head), len(sample)])
        return cls(np.concatenate([head, sample]), weight.astype(np.float32))


class ScoreTable:
    def __init__(self, vectors: Floats, bias: Floats, census: Census, move: Mover = np.asarray) -> None:
        self.vectors = vectors  # [items, width]
        self.bias = bias  # [items]
        self.census = census
        self._columns = move(vectors[census.rows].T.copy())  # [width, counted]
        self._column_bias = bias[census.rows]  # [counted]

    def __call__(self, queries: Array) -> list["Scores"]:
        """[users, width]"""
        on_census = to_numpy(queries @ self._columns)  # [users, counted]
        on_census += self._column_bias
        return [Scores(self, vector, counted) for vector, counted in zip(to_numpy(queries), on_census, strict=True)]


class Scores:
    """One user's. Index it with rows of the catalogue."""

    def __init__(self, table: ScoreTable, vector: Floats, on_census: Floats) -> None:
        self.table = table
        self.vector = vector  # [width]
        self.on_census = on_census  # [counted]

    def __getitem__(self, rows: Ints) -> Floats:
        if len(self.on_census) == len(self.table.bias) <= WHOLE_UP_TO:
            return self.on_census.take(rows)
        return _scores(self.table.vectors, self.table.bias, rows, self.vector)

    def log_total(self, is_counted: np.ndarray) -> float:
        """The log of the sum of exp(score) over the items that are flagged in [items]."""
        census = self.table.census
        scores = np.where(is_counted.take(census.rows), self.on_census, np.float32(-1e4))
        highest = scores.max()
        return float(highest + np.log(np.exp((scores - highest).clip(min=-60)) @ census.weight))

    def positive_total(self, is_counted: np.ndarray) -> float:
        """The sum of those of their scores that are above 0."""
        census = self.table.census
        return max(1e-30, float(self.on_census.clip(min=0) @ (census.weight * is_counted.take(census.rows))))


@compiled
def _scores(vectors: Floats, bias: Floats, rows: Ints, vector: Floats) -> Floats:
    """`vectors[rows] @ vector + bias[rows]`, without the copy."""
    scores = np.empty(len(rows), np.float32)
    for place, row in enumerate(rows):
        total = bias[row]
        for axis in range(len(vector)):
            total += vectors[row, axis] * vector[axis]
        scores[place] = total
    return scores
