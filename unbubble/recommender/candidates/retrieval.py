"""The candidates beside E-UCPG's: every item where few may be listed, and otherwise the best by each cheap signal."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from unbubble.graph.arrays import ascending, best
from unbubble.graph.source import Bools, Floats, Ints, ranges
from unbubble.graph.trends import Trends
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query

if TYPE_CHECKING:
    from unbubble.recommender.census import Scores
    from unbubble.recommender.placement import PlacedModel
    from unbubble.recommender.signals.evidence import EvidenceReader

SCANNED_PER_KEPT = 12
"""For each item that the index returns, so many of the nearest cells' items are scored."""
ALL_WITHIN = 4
"""Where no more than so many times the retrieved may be listed, retrieval would save nothing."""
LEADERS = 4096
"""Of each order by popularity, the head that is kept sorted. Only a narrow filter looks past it."""


class AllItems:
    def candidates(self, query: Query, items: ItemList) -> ItemList:
        return items


class TheseItems:
    def __init__(self, rows: Ints) -> None:
        self.rows = rows

    def candidates(self, query: Query, items: ItemList) -> ItemList:
        return ItemList.of(self.rows[items.mask()[self.rows]], query.catalogue)


class Retrieval:
    """Proposes the user's own items, and the best by the encoder, by nearness, by popularity and by trend.

    Each looks only among the items that may be listed, so a narrow filter still fills the list.
    """

    def __init__(self, model: PlacedModel, reader: EvidenceReader | None) -> None:
        self.model = model
        self.reader = reader
        self._leaders: tuple[Trends, list[Ints]] | None = None

    def candidates(self, query: Query, items: ItemList) -> ItemList:
        settings = query.settings
        count = max(settings.retrieved, 2 * query.request.k * query.request.page)
        if query.catalogue.items <= settings.exact_up_to or len(items) <= ALL_WITHIN * count:
            return items
        is_open = items.mask()  # [items]
        parts = [query.context.distinct_items, *self._proposed(query, is_open, count)]
        if more := query.selection.more:
            parts += self._proposed(query, is_open & query.catalogue.in_genres(more), count // 2)
        rows = ascending(np.concatenate(parts))
        return ItemList.of(rows[is_open[rows]], query.catalogue)

    def _proposed(self, query: Query, is_open: Bools, count: int) -> list[Ints]:
        places = query.request.k * query.request.page
        parts = self._popular(query.catalogue.trends(), is_open, max(count // 4, 2 * places))
        if query.encoding:
            parts.append(self._index.search(query.encoding.logits, is_open, count))
        if self.reader:
            parts += self.reader.nearness.nearest(query.context, is_open, count)
        return parts

    def _popular(self, trends: Trends, is_open: Bools, count: int) -> list[Ints]:
        """The most chosen over each half-life."""
        if not ((known := self._leaders) and known[0] is trends):
            known = self._leaders = trends, [best(counts, LEADERS) for counts in trends.counts]
        parts = [leaders[is_open[leaders]][:count] for leaders in known[1]]
        if len(parts[-1]) < count:
            rows = np.flatnonzero(is_open)
            parts.append(rows[best(trends.counts[-1].take(rows), count)])
        return parts

    @cached_property
    def _index(self) -> CellIndex:
        return CellIndex(self.model.cells, self.model.items, self.model.bias)


class CellIndex:
    """An inverted file: it scores the items of those cells whose means score best."""

    def __init__(self, cell: Ints, vectors: Floats, bias: Floats) -> None:
        from scipy import sparse  # slow to import, and outside scores never need it

        cells = sparse.coo_array((np.ones(len(cell), np.float32), (cell, np.arange(len(cell))))).tocsr()
        self.members = cells.indices.astype(np.int64)  # [items]: cell by cell
        self.first = cells.indptr[:-1].astype(np.int64)  # [cells]
        self.size = np.diff(cells.indptr).astype(np.int64)  # [cells]
        share = 1 / self.size.clip(min=1).astype(np.float32)
        self.mean = cells @ vectors * share[:, None]  # [cells, width]
        self.bias = cells @ bias * share  # [cells]

    def search(self, scores: Scores, is_open: Bools, count: int) -> Ints:
        """About the best `count` of the open items. The fewer are open, the more cells are read."""
        wanted = SCANNED_PER_KEPT * count
        if (open_items := int(np.count_nonzero(is_open))) <= 2 * wanted:
            rows = np.flatnonzero(is_open)
        else:
            order = np.argsort(-(np.einsum("cw,w->c", self.mean, scores.vector) + self.bias))  # [cells]
            nearest = order[: np.searchsorted(self.size[order].cumsum(), wanted * len(is_open) / open_items) + 1]
            rows = self.members[ranges(self.first[nearest], self.size[nearest])]
            if np.count_nonzero(is_open[rows]) < count:  # the filter goes against the user's taste
                rows = self.members[ranges(self.first[order], self.size[order])]
            rows = rows[is_open[rows]][: 2 * wanted]
        return rows[best(scores[rows], count)]
