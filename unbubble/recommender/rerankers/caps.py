"""Limits on how many listed items may have something in common: one product, or a value that a request caps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unbubble.graph.source import Ints
from unbubble.recommender.items import ItemList

if TYPE_CHECKING:
    from unbubble.recommender.query import Query


class Cap(NamedTuple):
    item: Ints  # [pairs]
    group: Ints  # [pairs]
    most: int


class Tally:
    """Counts the items of one list as they are taken."""

    def __init__(self, caps: Sequence[Cap], items: int, taken: Iterable[int] = ()) -> None:
        self.caps = caps
        self.counts: Counter[tuple[int, int]] = Counter()  # by cap and group
        self.is_closed = np.zeros(items, bool)  # [items]: one more would break a cap
        for cap in caps:
            self.is_closed[cap.item] |= not cap.most
        for item in taken:
            self.take(item)

    def take(self, item: int) -> None:
        for number, cap in enumerate(self.caps):
            for group in cap.group[cap.item == item].tolist():
                self.counts[number, group] += 1
                if self.counts[number, group] == cap.most:
                    self.is_closed[cap.item[cap.group == group]] = True


class AtMost:
    """Keeps the best items that can all stand in one list, so that whatever is chosen from them keeps to the caps."""

    def rerank(self, query: Query, items: ItemList) -> ItemList:
        selection = query.selection
        if not selection.caps:
            return items
        tally = Tally(selection.caps, query.catalogue.items, query.pinned)
        merit = items.scores + items.fields.get("steering", 0) + items.fields.get("long_tail", 0)
        order = np.argsort(-merit, kind="stable")
        kept: list[int] = []
        for position, row in zip(order.tolist(), items.rows[order].tolist(), strict=True):
            if not tally.is_closed[row]:
                tally.take(row)
                kept.append(position)
                if len(kept) == query.k + query.settings.pool:
                    break
        return items.take(kept)


def one_per_product(items: ItemList) -> ItemList:
    """The best variant of each, with the probability of them all."""
    if items.catalogue.products is None:
        return items
    order = np.argsort(-items.scores, kind="stable")
    _, first, product = np.unique(items.catalogue.products[items.rows[order]], return_index=True, return_inverse=True)
    best = order[first]  # [products]
    share = np.bincount(product, np.exp(items.scores[order] - items.scores[best][product]))  # [products]
    return items.take(best).with_scores(items.scores[best] + np.log(share))
