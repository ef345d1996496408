"""How a list is made: filters -> candidate sources -> signals -> ranker -> rerankers -> explainers.

Serving, batches, tuning, evaluation, `explain` and the simulation all call `Pipeline`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from unbubble.graph.arrays import ascending, flags, log_softmax
from unbubble.graph.source import Bools
from unbubble.recommender.filters import eligible
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query
from unbubble.recommender.rerankers.caps import one_per_product


class Filter(Protocol):
    def keep(self, query: Query, items: ItemList) -> Bools | Sequence[bool]:
        """For each item, whether it may be listed."""


class CandidateSource(Protocol):
    def candidates(self, query: Query, items: ItemList) -> ItemList:
        """Those of the items that should be ranked."""


class Signal(Protocol):
    def signals(self, query: Query, items: ItemList) -> Mapping[str, Iterable[float]]:
        """By name, a number for each item. They become fields of the list."""


class Ranker(Protocol):
    def rank(self, query: Query, items: ItemList) -> ItemList:
        """The items that can be listed, scored with log-probabilities up to a constant."""


class Reranker(Protocol):
    def rerank(self, query: Query, items: ItemList) -> ItemList:
        """The items in a new order, or some of them. The first `query.k` that the last reranker gives are listed."""


class Explainer(Protocol):
    def explain(self, query: Query, items: ItemList) -> ItemList:
        """The same items, with the fields `reason` and `path`."""


class Outcome(NamedTuple):
    query: Query
    ranked: ItemList
    """Every candidate, with its signals and its log-probability."""
    listed: ItemList
    """Without the pinned items, which `query` names."""


@dataclass(frozen=True)
class Pipeline:
    filters: Sequence[Filter]
    sources: Sequence[CandidateSource]
    signals: Sequence[Signal]
    ranker: Ranker
    rerankers: Sequence[Reranker]
    explainers: Sequence[Explainer]

    def __call__(self, query: Query) -> Outcome:
        query, items = _pinning(query, self.allowed(query))
        items = self.candidates(query, items)
        for signal in self.signals:
            if found := signal.signals(query, items):
                items = items.with_fields(**found)
        ranked = _normalised(self.ranker.rank(query, items))

        remaining = one_per_product(ranked)
        for _ in range(query.request.page - 1):
            remaining = remaining.take(~self.page(query, remaining).mask()[remaining.rows])
            query = replace(query, pinned=())
        listed = self.page(query, remaining)
        for explainer in self.explainers:
            listed = explainer.explain(query, listed)
        return Outcome(query, ranked, listed)

    def without_reasons(self) -> Self:
        return replace(self, explainers=())

    def ranking_only(self) -> Self:
        """For those who read only `Outcome.ranked`."""
        return replace(self, rerankers=(), explainers=())

    def allowed(self, query: Query) -> ItemList:
        """The filters alone."""
        items = ItemList.where(eligible(query), query.catalogue)
        for item_filter in self.filters:
            items = items.take(item_filter.keep(query, items))
        return items

    def candidates(self, query: Query, allowed: ItemList) -> ItemList:
        """The sources alone."""
        return _union([source.candidates(query, allowed) for source in self.sources], allowed)

    def page(self, query: Query, items: ItemList) -> ItemList:
        """The rerankers alone."""
        if not query.k:
            return items.head(0)
        for reranker in self.rerankers:
            items = reranker.rerank(query, items)
        return items.head(query.k)


def _pinning(query: Query, items: ItemList) -> tuple[Query, ItemList]:
    """The pins that passed the filters take the first places, and leave the candidates with all their variants."""
    if not len(query.selection.pins):
        return query, items
    is_free = items.mask()  # [items]
    pinned: list[int] = []
    for row in query.selection.pins.tolist():
        if is_free[row] and len(pinned) < query.request.k:
            pinned.append(row)
            is_free &= ~query.catalogue.with_variants(flags(np.array([row]), len(is_free)))
    return replace(query, pinned=tuple(pinned)), ItemList.where(is_free, query.catalogue)


def _union(parts: Sequence[ItemList], allowed: ItemList) -> ItemList:
    if len(parts) == 1:
        return parts[0]
    if max(map(len, parts)) < len(allowed):
        allowed = ItemList.of(ascending(np.concatenate([part.rows for part in parts])), allowed.catalogue)
    return replace(allowed, paths=next((part.paths for part in parts if part.paths), None))


def _normalised(items: ItemList) -> ItemList:
    """The field stays as it is, whatever a reranker does to the scores."""
    log_probability = log_softmax(items.scores)
    return items.with_scores(log_probability).with_fields(log_probability=log_probability)
