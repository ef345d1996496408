"""An item's place in the embedding space, as far as its graph neighbours decide it."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.indexing import rows, runs
from unbubble.graph.source import Catalogue, Edges, Ints

RARITY = 0.15
"""An entity's weight falls with this power of the number of items that it is on."""


class Features(NamedTuple):
    """Sums, for each of some items, the vectors of the entities that it is linked to. The weights have unit norm."""

    entity: Tensor
    weight: Tensor
    bounds: Tensor
    """Where each item's entities begin, and where the last item's end."""

    @classmethod
    def of(cls, items: Ints, facts: Edges, catalogue: Catalogue, device: str = "cpu") -> Self:
        nodes = len(catalogue.ids)
        owner, entity = np.divmod(np.unique(np.searchsorted(items, facts.head) * nodes + facts.tail), nodes)
        entity -= catalogue.items
        weight = catalogue.reach[entity] ** -RARITY
        weight /= np.sqrt(np.bincount(owner, weight**2))[owner]
        columns = entity, weight.astype(np.float32), np.searchsorted(owner, np.arange(len(items) + 1))
        return cls._make(torch.tensor(column, device=device) for column in columns)

    def take(self, some: Tensor) -> Self:
        """A row past the last item has no entities."""
        start, end = (self.bounds[edge.clamp(max=len(self.bounds) - 1)] for edge in (some, some + 1))
        link, bounds = runs(start, end - start)[0], functional.pad((end - start).cumsum(0), (1, 0))
        return type(self)(rows(self.entity, link), rows(self.weight, link), bounds)

    def __call__(self, entity_vectors: Tensor, power: int = 1) -> Tensor:
        return functional.embedding_bag(
            self.entity, entity_vectors, self.bounds[:-1], mode="sum", per_sample_weights=self.weight**power
        )
