"""The entities of each item, whose vectors add up to the part of its vector that the graph gives."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from unbubble.gnn.backend import Array, Mover, bag_sums, library, rows, runs
from unbubble.graph.arrays import ascending
from unbubble.graph.source import Catalogue, Edges, Ints

RARITY_POWER = 0.15
"""An entity's weight falls with this power of the number of items that it is on."""


class EntityBags(NamedTuple):
    """Sums, for each of some items, the vectors of the entities that it is linked to. The weights have unit norm."""

    entity: Array  # [links]
    weight: Array  # [links]
    bounds: Array  # [items + 1]: where each item's links begin, and where the last item's end

    @classmethod
    def of(cls, items: Ints, facts: Edges, catalogue: Catalogue) -> Self:
        nodes = len(catalogue.ids)
        links = ascending(np.searchsorted(items, facts.head) * nodes + facts.tail)
        bag, node = np.divmod(links, nodes)
        entity = node - catalogue.items
        weight = catalogue.reach[entity] ** -RARITY_POWER
        weight /= np.sqrt(np.bincount(bag, weight**2))[bag]
        bounds = np.searchsorted(bag, np.arange(len(items) + 1))
        return cls(entity, weight.astype(np.float32), bounds)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        entity, weight, bounds = zip(*parts, strict=True)
        counts = np.concatenate([np.diff(own) for own in bounds])  # [items]
        return cls(np.concatenate(entity), np.concatenate(weight), np.append(0, counts.cumsum()))

    def moved(self, move: Mover) -> Self:
        return type(self)._make(map(move, self))

    def take(self, items: Array) -> Self:
        """A row past the last item has no entities."""
        last = len(self.bounds) - 1
        starts = self.bounds[items.clip(max=last)]
        counts = self.bounds[(items + 1).clip(max=last)] - starts
        link, _ = runs(starts, counts)
        bounds = library(counts).concat([self.bounds[:1], counts.cumsum(0)])
        return type(self)(rows(self.entity, link), rows(self.weight, link), bounds)

    def __call__(self, entity_vectors: Array, power: int = 1) -> Array:
        """[entities, width] -> [items, width]"""
        return bag_sums(entity_vectors, self.entity, self.bounds[:-1], self.weight**power)
