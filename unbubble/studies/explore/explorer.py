"""The nearest item in each group, with what it shares with the favourite."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from unbubble.graph.attributes import label, relation_named
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import Floats, GraphSource, History, Ints
from unbubble.progress import log
from unbubble.recommender.explain.wording import promoted
from unbubble.recommender.filters import Selection
from unbubble.recommender.rerankers.caps import Cap, Tally
from unbubble.recommender.results import Relative, Result
from unbubble.studies.explore.sharing import shared
from unbubble.studies.explore.spaces import Space
from unbubble.studies.vectors.sequences import SequenceVectors, default_factors, file_of, learn_and_save
from unbubble.studies.vectors.text import Documents


@dataclass(frozen=True)
class Exploration(Result):
    item: str
    title: str
    vectors: str
    across: str | None
    items: tuple[Relative, ...]
    note: str | None


class Explorer:
    def __init__(
        self,
        source: GraphSource,
        graph: Callable[[bool], KnowledgeGraph],
        folder: Path,
        factors: tuple[str, ...] | None,
        may_train: bool = True,
    ) -> None:
        """`graph` is told whether events are needed. Vectors are kept in `folder`, and learnt when first wanted."""
        self.source, self.catalogue, self.folder = source, source.catalogue, folder
        self.may_train = may_train
        self._export, self.graph = graph, graph(False)
        named = sorted({relation_named(self.graph.schema, name) for name in factors or ()})
        self.factors = default_factors(self.graph) if factors is None else named
        self._spaces: dict[str, Space] = {}
        self._groups: dict[int, tuple[Ints, Ints]] = {}
        self._learning = threading.Lock()

    def explore(
        self, item: int, selection: Selection, across: str | None, vectors: str, history: History | None
    ) -> Exploration:
        catalogue, schema = self.catalogue, self.catalogue.schema
        code = None if across is None else relation_named(schema, across)
        similarity = self.space(vectors).similarity(item)
        known, open_ = similarity[item] > 0, (similarity > 0) & selection.allowed
        k = selection.request.k
        pinned = [row for row in selection.pins.tolist() if selection.allowed[row] and row != item][:k]
        closed = [item, *self._twins.get(catalogue.names[item], []), *pinned]
        if history:
            closed += [*history.item, *(feedback.item for feedback in history.feedback)]
        open_ &= ~catalogue.with_variants(np.isin(np.arange(catalogue.items), closed))
        variants = [] if catalogue.products is None else [Cap(np.arange(catalogue.items), catalogue.products, 1)]
        tally = Tally([*selection.caps, *variants], catalogue.items, pinned)
        groups = None if code is None else self.groups(code)
        chosen = nearest(similarity, open_, k - len(pinned), groups, catalogue.names, tally)
        items = np.array(list(chosen), np.int64)
        entries = tuple(
            Relative(
                catalogue.ids[other],
                catalogue.names[other],
                round(float(similarity[other]), 4),
                reason,
                path,
                catalogue.genres_of(other),
                None if chosen[other] is None else catalogue.names[catalogue.items + int(chosen[other] or 0)],
            )
            for other, (reason, path) in zip(
                chosen, shared(self.source, item, items, lambda: self.documents), strict=True
            )
        )
        entries = (*(Relative(**vars(promoted(row, catalogue)), group=None) for row in pinned), *entries)
        over = None if code is None else label(schema.relations[code])
        over = schema.genre_name if over == "genre" else over
        note = None
        if not known:
            note = (
                f"The {vectors} vectors know nothing of this {schema.noun}. It has no events, text or attributes that "
                "they use."
            )
        elif len(entries) < k:
            note = (
                f"No other {over or schema.noun} has anything near it."
                if over
                else f"No other {schema.noun} is near it."
            )
        note = " ".join(filter(None, [*selection.notes, selection.why_unpinned(pinned), note])) or None
        return Exploration(catalogue.ids[item], catalogue.names[item], vectors, over, entries, note)

    def space(self, name: str) -> Space:
        if name not in self._spaces:
            with self._learning:
                self._spaces[name] = self._spaces.get(name) or Space.named(
                    name, self._sequences, lambda: self.documents
                )
        return self._spaces[name]

    def groups(self, code: int) -> tuple[Ints, Ints]:
        if code not in self._groups:
            self._groups[code] = groups_of(self.graph, code)
        return self._groups[code]

    @cached_property
    def documents(self) -> Documents:
        return Documents.of(self.graph)

    @cached_property
    def _twins(self) -> dict[str, list[int]]:
        """Items with one title: a second listing of the favourite is no discovery."""
        twice = self.graph.items[self.graph.items["name"].duplicated(keep=False)]
        return {str(name): rows.tolist() for name, rows in twice.groupby("name").groups.items()}

    def _sequences(self, with_factors: bool) -> Floats:
        factors, catalogue = self.factors * with_factors, self.catalogue
        vectors = SequenceVectors.load(file_of(self.folder, catalogue.schema, factors))
        if vectors is None or vectors.stale(catalogue.ids[: catalogue.items], catalogue.views):
            if self.may_train:
                vectors = learn_and_save(self._export(True), self.folder, factors)
            else:
                log.warning("The vectors for exploring are out of date. Run `unbubble train --vectors`.")
        if vectors is None:
            return np.zeros((catalogue.items, 1), np.float32)
        return vectors.placed(self.graph, factors)


def groups_of(graph: KnowledgeGraph, code: int) -> tuple[Ints, Ints]:
    """Items and their groups, the smallest group first."""
    facts = graph.facts[graph.facts["relation"] == code]
    order = np.argsort(graph.reach[facts["entity"]], kind="stable")
    return facts["item"].to_numpy()[order], facts["entity"].to_numpy()[order]


def nearest(
    similarity: Floats,
    open_: np.ndarray,
    k: int,
    groups: tuple[Ints, Ints] | None,
    titles: list[str],
    tally: Tally | None = None,
) -> dict[int, int | None]:
    """Items, nearest first, each with its group. No group, item or title comes twice.

    An item of several groups takes the smallest that is still free.
    """
    item, group = groups or (np.arange(len(similarity)), np.arange(len(similarity)))
    worth = np.where(open_[item], similarity[item], -np.inf)
    chosen: dict[int, int | None] = {}
    named = set()
    tally = tally or Tally([], len(similarity))
    worth[tally.is_closed[item]] = -np.inf
    while len(chosen) < k and len(worth) and worth[best := worth.argmax()] > -np.inf:
        if titles[item[best]] not in named:
            named.add(titles[item[best]])
            chosen[int(item[best])] = int(group[best]) if groups else None
            tally.take(item[best])
            worth[(group == group[best]) | tally.is_closed[item]] = -np.inf
        worth[item == item[best]] = -np.inf
    return chosen
