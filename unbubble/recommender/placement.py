"""Lays a model over the graph as it is now, which may have changed since training."""

from functools import cached_property

import numpy as np

from unbubble.gnn.backend import bag_sums
from unbubble.gnn.bags import EntityBags
from unbubble.gnn.cells import cells_of
from unbubble.gnn.hops import ModuleIndex
from unbubble.gnn.model import Model
from unbubble.graph.arrays import Alignment
from unbubble.graph.source import Catalogue, Floats, GraphSource, Ints
from unbubble.recommender.candidates.hops import HopTables
from unbubble.recommender.census import Census

RETRAIN_AT_DRIFT = 0.1
RETRAIN_AT_NEW_ITEMS = 0.05
FEWEST_KNOWN = 0.5  # of the items


class PlacedModel:
    """The model's tables in the catalogue's order. What has gone is skipped; a new item is placed by its neighbours."""

    def __init__(self, model: Model, source: GraphSource) -> None:
        catalogue = source.catalogue
        described = model.description
        items = Alignment(described.items, catalogue.ids[: catalogue.items])
        entities = Alignment(described.entities, catalogue.ids[catalogue.items :])
        self.description = described
        self.network = model.network
        self.hops = model.network.hops
        self.knows_breaks = described.knows_breaks
        self.modules = ModuleIndex(described.relations, catalogue)

        self.is_new = items.is_new  # [items]
        self.items = items.take(model.item_vectors)  # [items, width]
        self.bias = items.take(model.item_bias)  # [items]
        self.factors = items.take(model.factors)  # [items, rank]
        self.exposure = items.take(model.exposure)  # [items]
        entity_vectors = entities.take(model.entity_vectors)  # [entities, width]
        if len(new := np.flatnonzero(self.is_new)):
            self.items[new] = _from_neighbours(new, source, self.items, entity_vectors)
        self.nodes = np.concatenate([*map(self.hops.to_hop_space, (self.items, entity_vectors))])  # [nodes, H]
        self.relations = self.hops.to_hop_space(model.relation_vectors)  # [modules, H]
        self._cells = items.take(model.cells) if len(model.cells) else None

        self.tables = model.tables and model.tables.placed(items, source)
        self.ranker = model.ranker
        self.trained_views = model.views  # [the model's items]
        self._views = items.take(self.trained_views)  # [items]
        self.is_cold = self._views == 0  # [items]: nobody had chosen these in training
        self.drift = items.drift(self.trained_views, catalogue.views)
        self.new_relations = [name for name in catalogue.schema.walked[:-1] if name not in described.relations]

    @cached_property
    def census(self) -> Census:
        return Census.of(self._views)

    @cached_property
    def hop_tables(self) -> HopTables:
        return HopTables(self.hops, self.modules, self.nodes, self.relations)

    @cached_property
    def cells(self) -> Ints:
        """[items]: each one's cell in the approximate index. The new items have cells of their own."""
        if self._cells is None:
            return cells_of(self.items, self.bias).astype(np.int64)
        cells = self._cells.astype(np.int64)
        if len(new := np.flatnonzero(self.is_new)):
            cells[self.is_new] = cells.max() + 1 + cells_of(self.items[new], self.bias[new])
        return cells

    def similarity(self, items: Ints, others: Ints) -> Floats:
        """[items], from 0 to 1: the squared cosine to the nearest of `others`."""
        return np.square(self.cosines(items, others).max(1))

    def cosines(self, items: Ints, others: Ints) -> Floats:
        """[items, others], from 0 to 1."""
        cosines = self._directions.take(items, 0) @ self._directions.take(others, 0).T
        return np.maximum(cosines, 0, out=cosines)

    @cached_property
    def _directions(self) -> Floats:
        centred = self.items - self.items.mean(0, np.float64).astype(np.float32)
        centred /= np.sqrt(np.vecdot(centred, centred)[:, None]).clip(min=1e-12)
        return centred

    @property
    def staleness(self) -> str | None:
        """Why retraining is due, if it is."""
        if self.is_new.mean() > RETRAIN_AT_NEW_ITEMS:
            return f"{self.is_new.mean():.0%} of the items are new to the model"
        if self.new_relations:
            return f"the relation {self.new_relations[0]} is new to the model"
        if self.drift > RETRAIN_AT_DRIFT:
            return f"the events have changed by {self.drift:.0%} since training"
        return None


def is_useless(model: Model, catalogue: Catalogue) -> bool:
    """Whether it was trained on other data."""
    return _known(model, catalogue) < FEWEST_KNOWN * min(catalogue.items, len(model.description.items))


def is_outgrown(model: Model, catalogue: Catalogue) -> bool:
    """Whether most items are new to it. It can still serve, but is not worth keeping where training is possible."""
    return _known(model, catalogue) < FEWEST_KNOWN * catalogue.items


def _known(model: Model, catalogue: Catalogue) -> int:
    return len(catalogue.rows.keys() & set(model.description.items))


def _from_neighbours(new: Ints, source: GraphSource, items: Floats, entities: Floats) -> Floats:
    """[new, width]: the sum of an item's entities, as in training, averaged with any known co-viewed items."""
    catalogue = source.catalogue
    from_entities = EntityBags.of(new, source.expand(new, catalogue.schema.link_types[:-1]), catalogue)(entities)
    coviews = source.expand(new, [catalogue.schema.also])
    coviews = coviews.take(~np.isin(coviews.tail, new))
    count = np.bincount(np.searchsorted(new, coviews.head), minlength=len(new))  # [new]
    share = np.float32(1) / count.repeat(count).astype(np.float32)  # [coviews]
    from_coviews = bag_sums(items, coviews.tail[np.argsort(coviews.head, kind="stable")], count.cumsum() - count, share)
    return np.where(count[:, None] > 0, (from_entities + from_coviews) / 2, from_entities)
