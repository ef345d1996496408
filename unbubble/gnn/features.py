"""An item's place in the embedding space, as far as its graph neighbours decide it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.graph.source import Catalogue, Edges, Ints

RARITY = 0.15
"""An entity's weight falls with this power of the number of items that it is on."""


class Features:
    """Sums, for each of `items`, the vectors of the entities that `facts` link it to. The weights have unit norm."""

    def __init__(self, items: Ints, facts: Edges, catalogue: Catalogue, device: str = "cpu") -> None:
        owner, entity = np.unique([np.searchsorted(items, facts.head), facts.tail - catalogue.items], axis=1)
        weight = catalogue.reach[entity] ** -RARITY
        weight /= np.sqrt(np.bincount(owner, weight**2))[owner]
        self.entity, self.start, self.weight = (
            torch.tensor(column, device=device)
            for column in (entity, np.searchsorted(owner, np.arange(len(items))), weight.astype(np.float32))
        )

    def __call__(self, entity_vectors: Tensor, power: int = 1) -> Tensor:
        return functional.embedding_bag(
            self.entity, entity_vectors, self.start, mode="sum", per_sample_weights=self.weight**power
        )
