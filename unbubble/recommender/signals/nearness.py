"""How near some items are to a history: through the tables of neighbours, and through their content."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from unbubble.compiled import compiled
from unbubble.gnn.neighbours import KINDS
from unbubble.gnn.tables import CONTENT, ItemTables
from unbubble.graph.arrays import best
from unbubble.graph.schema import LOWEST_LIKED_LEVEL
from unbubble.graph.source import Bools, Floats, Ints
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import UserContext

HORIZONS = {"last": 0.5, "recent": 4, "long": 40, "all": np.inf}
"""Half-lives in events, over which the history is read."""
VIEWS = (*HORIZONS, "low")
"""The last is of what the user disliked or rated low."""
SENSES = (*KINDS, *CONTENT, "vectors", "genres")
LEVEL_WEIGHTS = np.array([0, 0.15, 0.25, 0.6, 1, 1.2], np.float32)
LATEST_EVENTS = 250
NEGLIGIBLE = 1e-6
"""As an event's weight in a view."""
NOTICEABLE = {"follows": 1e-3, "precedes": 1e-3, "shared": 1e-4, "fans": 5e-3}
"""A neighbour signal is log(1 + strength / this)."""
CONTENT_SCALE = 4
CONTENT_LIKENESS = 0.1
DISLIKE_SHARE = 0.35
Places = NDArray[np.uint32]
"""For each column of a matrix, its place among those of interest, from 1; and 0 for the others."""


class Rows(NamedTuple):
    """A CSR matrix, as compiled code reads it."""

    bounds: Ints
    column: NDArray[np.uint32]
    value: Floats
    columns: int

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        column = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.indptr.astype(np.int64), column, matrix.data.astype(np.float32, copy=False), matrix.shape[1])


class Nearness:
    def __init__(self, tables: ItemTables) -> None:
        self.vectors = tables.vectors  # [items, size]
        self.neighbours = {kind: Rows.of(tables.neighbours[kind]) for kind in KINDS}
        self.content = [Rows.of(tables.content[name]) for name in CONTENT]

    def fill(self, signals: Floats, context: UserContext, items: ItemList, ordered: bool) -> None:
        """`signals` is [SENSES, VIEWS, n], and 0."""
        rows, weights = _views(context, ordered)  # [events], [VIEWS, events]
        if not len(rows):
            return
        by_neighbours, by_content, (by_vectors, by_genres) = (
            signals[: len(KINDS)],
            signals[len(KINDS) : -2],
            signals[-2:],
        )
        for kind, signal in zip(KINDS, by_neighbours, strict=True):
            strength = _summed(self.neighbours[kind], rows, weights / NOTICEABLE[kind], items.places, len(items))
            np.log(np.add(strength[:, 1:], 1, out=signal), out=signal)
        weights = CONTENT_SCALE * weights
        for matrix, signal in zip(self.content, by_content, strict=True):
            _add_cosines(matrix, rows, weights, items.rows, signal)
        for table, signal in ((self.vectors, by_vectors), (context.catalogue.genres, by_genres)):
            if table.size:
                np.matmul(weights @ table.take(rows, 0), table.take(items.rows, 0).T, out=signal)

    def likeness(self, context: UserContext, items: ItemList) -> Floats:
        """[n]: the mean cosine to the items of the history, by who liked both and, far less, by content.

        What was disliked counts against.
        """
        rows, weights = _views(context, ordered=False)
        weight = weights[0] - DISLIKE_SHARE * weights[-1]  # [events]
        by_content = np.zeros((len(VIEWS), len(items)), np.float32)
        for matrix in self.content:
            _add_cosines(matrix, rows, weights, items.rows, by_content)
        by_vectors = (self.vectors[items.rows] @ (weight @ self.vectors[rows])).clip(min=0)
        by_fans = _summed(self.neighbours["fans"], rows, weights, items.places, len(items))[:, 1:]
        by_view = by_fans + CONTENT_LIKENESS * by_content  # [VIEWS, n]
        return (by_view[0] - DISLIKE_SHARE * by_view[-1] + CONTENT_LIKENESS * by_vectors).clip(min=0)

    def nearest(self, context: UserContext, is_open: Bools, count: int) -> list[Ints]:
        """About `count` open neighbours of the history, from each table."""
        rows, weights = _views(context, ordered=context.catalogue.schema.timed)
        parts = []
        for matrix in self.neighbours.values():
            places, found = _numbered(matrix, rows)
            strength = _summed(matrix, rows, weights, places, len(found))[: len(HORIZONS), 1:].sum(0)  # [found]
            parts.append(found[best(np.where(is_open[found], strength, -np.inf), count // 2)])
        return parts


def _views(context: UserContext, ordered: bool) -> tuple[Ints, Floats]:
    """The history's latest items, and each one's weight in each view. A view's weights sum to 1 at most."""
    item = context.history.item[-LATEST_EVENTS:]
    levels = context.levels[-LATEST_EVENTS:]
    is_low = levels < LOWEST_LIKED_LEVEL
    weights = np.zeros((len(VIEWS), len(item) + len(context.disliked)), np.float32)
    weights[:-1, : len(item)] = LEVEL_WEIGHTS[levels] * (_DECAY[:, LATEST_EVENTS - len(item) :] if ordered else ~is_low)
    weights[-1, : len(item)] = is_low
    weights[-1, len(item) :] = 1
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-9)
    weights[weights < NEGLIGIBLE] = 0
    return np.concatenate([item, context.disliked]), weights


_DECAY = np.exp2(-(np.arange(LATEST_EVENTS)[::-1] / np.array([*HORIZONS.values()])[:, None]).clip(max=40))
"""[HORIZONS, LATEST_EVENTS]"""


@compiled
def _numbered(matrix: Rows, rows: Ints) -> tuple[Places, Ints]:
    """The columns that these rows have: their places, and the columns in that order."""
    places = np.zeros(matrix.columns, np.uint32)
    most = 0
    for row in rows:
        most += matrix.bounds[row + 1] - matrix.bounds[row]
    found = np.empty(most, np.int64)
    count = 0
    for row in rows:
        for column in matrix.column[matrix.bounds[row] : matrix.bounds[row + 1]]:
            if not places[column]:
                found[count] = column
                count += 1
                places[column] = count
    return places, found[:count]


@compiled
def _summed(matrix: Rows, rows: Ints, weights: Floats, places: Places, count: int) -> Floats:
    """[views, 1 + count]: `weights @ matrix[rows]`, with each column in its place."""
    sums = np.zeros((len(weights), 1 + count), np.float32)
    for event, row in enumerate(rows):
        columns = matrix.column[matrix.bounds[row] : matrix.bounds[row + 1]]
        values = matrix.value[matrix.bounds[row] : matrix.bounds[row + 1]]
        for view in range(len(weights)):
            weight = weights[view, event]
            if weight:
                total = sums[view]
                for entry in range(len(columns)):
                    total[places[columns[entry]]] += weight * values[entry]
    return sums


@compiled
def _add_cosines(matrix: Rows, rows: Ints, weights: Floats, items: Ints, cosines: Floats) -> None:
    """Adds `weights @ matrix[rows] @ matrix[items].T` to `cosines`, which is [VIEWS, n]."""
    places, found = _numbered(matrix, rows)
    profile = _summed(matrix, rows, weights, places, len(found))  # [VIEWS, 1 + terms]
    for number, item in enumerate(items):
        last = recent = long = whole = low = np.float32(0)  # named, so that they stay in registers
        for entry in range(np.uint64(matrix.bounds[item]), np.uint64(matrix.bounds[item + 1])):
            place, value = places[matrix.column[entry]], matrix.value[entry]
            last += value * profile[0, place]
            recent += value * profile[1, place]
            long += value * profile[2, place]
            whole += value * profile[3, place]
            low += value * profile[4, place]
        for view, cosine in enumerate((last, recent, long, whole, low)):
            cosines[view, number] += cosine
