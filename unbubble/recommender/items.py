"""The one type that passes between the stages of a list."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unbubble.graph.arrays import flags
from unbubble.graph.source import Bools, Catalogue, Floats, Ints

if TYPE_CHECKING:
    from unbubble.recommender.candidates.eucpg import PathSearch


@dataclass(frozen=True, eq=False)
class ItemList:
    """Some items in an order, each with a score and named fields. Every method returns a new list."""

    catalogue: Catalogue = field(repr=False)
    rows: Ints  # [n]: the items' rows in the catalogue
    scores: Floats  # [n]: 0 until the ranker has run, and then log-probabilities
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)  # [n] each
    paths: PathSearch | None = field(default=None, repr=False)
    """What E-UCPG found on its way to the candidates."""

    _mask: Bools | None = field(default=None, repr=False)

    @classmethod
    def where(cls, is_here: Bools, catalogue: Catalogue) -> Self:
        """From [items], which it keeps."""
        rows = is_here.nonzero()[0]
        return cls(catalogue, rows, np.zeros(len(rows), np.float32), _mask=is_here)

    @classmethod
    def of(cls, rows: Ints, catalogue: Catalogue) -> Self:
        return cls(catalogue, rows, np.zeros(len(rows), np.float32))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.fields[name]

    @property
    def ids(self) -> list[str]:
        return [self.catalogue.ids[row] for row in self.rows.tolist()]

    @property
    def titles(self) -> list[str]:
        return [self.catalogue.names[row] for row in self.rows.tolist()]

    @property
    def genres(self) -> list[tuple[str, ...]]:
        return [self.catalogue.genres_of(row) for row in self.rows.tolist()]

    def take(self, which: Ints | Bools | Sequence[int] | Sequence[bool]) -> Self:
        """The items at some positions, in that order; or, given a flag for each item, those where it is true."""
        index = np.asarray(which) if len(which) else np.empty(0, np.int64)
        if index.dtype == bool:
            index = np.flatnonzero(self._column(index, "flags"))
        fields = {name: values.take(index) for name, values in self.fields.items()}
        return type(self)(self.catalogue, self.rows.take(index), self.scores.take(index), fields, self.paths)

    def head(self, count: int) -> Self:
        return self.take(np.arange(min(count, len(self))))

    def sorted(self) -> Self:
        """The best score first. Equal ones keep their order."""
        return self.take(np.argsort(-self.scores, kind="stable"))

    def with_scores(self, scores: ArrayLike) -> Self:
        scores = self._column(np.asarray(scores, np.float32), "scores")
        return type(self)(self.catalogue, self.rows, scores, self.fields, self.paths)

    def with_fields(self, **fields: Iterable[object]) -> Self:
        added = {name: self._column(values, name) for name, values in fields.items()}
        return type(self)(self.catalogue, self.rows, self.scores, {**self.fields, **added}, self.paths)

    def mask(self) -> Bools:
        """[items]: true for the catalogue's items that are in this list."""
        return flags(self.rows, self.catalogue.items) if self._mask is None else self._mask.copy()

    @cached_property
    def places(self) -> NDArray[np.uint32]:
        """[items]: the place of each of the catalogue's items in this list, from 1; 0 for one that is not in it."""
        places = np.zeros(self.catalogue.items, np.uint32)
        places[self.rows] = np.arange(1, len(self.rows) + 1, dtype=np.uint32)
        return places

    def totals(self, rows: Ints, values: np.ndarray) -> Floats:
        """[n]: for each item, the sum of the `values` that stand beside its row in `rows`."""
        return np.bincount(self.places.take(rows), values, len(self.rows) + 1)[1:].astype(np.float32)

    def score_of(self, row: int) -> float:
        """-inf for an item that is not in this list."""
        return float(self.scores[self.rows == row].max(initial=-np.inf))

    def dense_scores(self) -> Floats:
        """[items]: -inf for the catalogue's items that are not in this list."""
        scores = np.full(self.catalogue.items, -np.inf, np.float32)
        scores[self.rows] = self.scores
        return scores

    def _column(self, values: Iterable[object], name: str) -> np.ndarray:
        if not isinstance(values, np.ndarray):
            cells = list(values)
            values = np.array(cells) if all(isinstance(cell, Real) for cell in cells) else np.fromiter(cells, object)
        if values.shape != self.rows.shape:
            raise ValueError(f"{name} has the shape {values.shape}, and needs one value for each of {len(self)} items")
        return values
