"""Lays a model over the graph as it is now, which may have changed since training."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.hops import ModuleIndex
from unbubble.gnn.indexing import EntityBags
from unbubble.gnn.model import Model
from unbubble.graph.source import Catalogue, Floats, GraphSource, Ints

RETRAIN_AT_DRIFT = 0.1
RETRAIN_AT_NEW_ITEMS = 0.05
USELESS_AT_NEW_ITEMS = 0.5
USUAL_FAME = 2 / 3


class PlacedModel:
    """The model's tables in the catalogue's order. What has gone is skipped; a new item is placed by its neighbours."""

    def __init__(self, model: Model, source: GraphSource) -> None:
        catalogue, described = source.catalogue, model.description
        self.encoder, self.hops = model.network.encoder, model.network.hops
        self.knows_breaks = described.knows_breaks
        self.numbering = ModuleIndex(described.relations, catalogue)
        item_rows = _rows(catalogue.ids[: catalogue.items], described.items)
        entities = _take(model.entity_vectors, _rows(catalogue.ids[catalogue.items :], described.entities))
        self.items, self.bias = _take(model.item_vectors, item_rows), _take(model.item_bias, item_rows)
        self.exposure = _take(model.exposure, item_rows).numpy()
        self.factors = _take(model.factors, item_rows)
        if len(new := np.flatnonzero(item_rows < 0)):
            self.items[new] = _place(new, source, self.items, entities)
        self.nodes = self.hops.to_hop_space(torch.cat([self.items, entities]))
        self.relations = self.hops.to_hop_space(model.relation_vectors)

        then, trained_on = _take(model.views, item_rows).numpy(), int(model.views.sum())
        self.fame = np.where(
            item_rows < 0, np.maximum(catalogue.views, np.quantile(model.views, USUAL_FAME)), catalogue.views
        )
        """Views, with a usual number for a new item: with no discount, new items would fill every list."""
        self.untried = then == 0
        """The items that nobody had chosen when the model was trained."""
        walked = catalogue.schema.names("person", "topic")
        self.new_relations = [name for name in walked if name not in described.relations]
        self.new_share = len(new) / catalogue.items
        self.drift = (np.abs(catalogue.views - then).sum() + trained_on - then.sum()) / trained_on

    def likeness(self, some: Ints) -> Floats:
        """From 0 to 1: how like each item is to the nearest of `some`."""
        return (self._directions @ self._directions[some].T).amax(1).clamp(min=0).square().numpy()

    @cached_property
    def _directions(self) -> Tensor:
        return torch.nn.functional.normalize(self.items - self.items.mean(0))

    @property
    def staleness(self) -> str | None:
        """Why retraining is due, if it is."""
        if self.new_share > RETRAIN_AT_NEW_ITEMS:
            return f"{self.new_share:.0%} of the items are new to the model"
        if self.new_relations:
            return f"the relation {self.new_relations[0]} is new to the model"
        if self.drift > RETRAIN_AT_DRIFT:
            return f"the events have changed by {self.drift:.0%} since training"
        return None


def is_useless(model: Model, catalogue: Catalogue) -> bool:
    """Whether it was trained on other data."""
    known = len(catalogue.rows.keys() & set(model.description.items))
    return known < (1 - USELESS_AT_NEW_ITEMS) * catalogue.items


def _rows(ids: Sequence[str], known: Sequence[str]) -> Ints:
    row = {id_: row for row, id_ in enumerate(known)}
    return np.array([row.get(id_, -1) for id_ in ids], np.int64)


def _take(table: Tensor, rows: Ints) -> Tensor:
    """Zeros for row -1."""
    return torch.cat([table, table.new_zeros(1, *table.shape[1:])])[rows]


def _place(new: Ints, source: GraphSource, items: Tensor, entities: Tensor) -> Tensor:
    """The sum of an item's entities, as in training, averaged with its known co-viewed items where it has any."""
    catalogue = source.catalogue
    placed = EntityBags.of(new, source.expand(new, catalogue.schema.link_types[:-1]), catalogue)(entities)
    near = source.expand(new, [catalogue.schema.also])
    near = near.take(~np.isin(near.tail, new))
    owner = torch.tensor(np.searchsorted(new, near.head))
    count = owner.bincount(minlength=len(new))[:, None]
    neighbours = torch.zeros_like(placed).index_add_(0, owner, items[near.tail]) / count.clamp(min=1)
    return torch.where(count > 0, (placed + neighbours) / 2, placed)
