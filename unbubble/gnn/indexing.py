"""Fast ways of picking and summing the rows of tensors."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.graph.arrays import ascending
from unbubble.graph.source import Catalogue, Edges, Ints

RARITY_POWER = 0.15
"""An entity's weight falls with this power of the number of items that it is on."""


def rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a backward pass that is faster and, on a CPU, deterministic."""
    return table.index_select(0, index.flatten()).view(*index.shape, *table.shape[1:])


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. For one row and a wide table, summing the table's rows is faster than a BLAS call."""
    if len(left) > 1:
        return left @ right
    every_row = torch.arange(len(right), device=right.device)[None]  # [1, rows]
    return functional.embedding_bag(every_row, right, mode="sum", per_sample_weights=left)


def runs(starts: Tensor, counts: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """The runs `start .. start + count` end to end, and the run of each. Given their `total`, no GPU is waited for."""
    run = torch.repeat_interleave(counts, output_size=total)  # [total]
    offset = starts - (counts.cumsum(0) - counts)  # [runs]
    return torch.arange(len(run), device=run.device) + offset[run], run


def distinct(index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """`unique` and its inverse, with no sorting, for values under `size`."""
    values = index.new_zeros(size, dtype=torch.bool).index_fill_(0, index, True).nonzero()[:, 0]
    place = index.new_empty(size).index_copy_(0, values, torch.arange(len(values), device=index.device))  # [size]
    return values, rows(place, index)


def sparse_rows(table: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """The rows of a large parameter that `index` names, each once, and the index into those.

    Their gradient is sparse. It is added to any dense one that the table already has.
    """
    used, inverse = distinct(index.flatten(), len(table))
    return functional.embedding(used, table, sparse=True), inverse.view_as(index)


class EntityBags(NamedTuple):
    """Sums, for each of some items, the vectors of the entities that it is linked to. The weights have unit norm."""

    entity: Tensor  # [links]
    weight: Tensor  # [links]
    bounds: Tensor  # [items + 1]: where each item's links begin, and where the last item's end

    @classmethod
    def of(cls, items: Ints, facts: Edges, catalogue: Catalogue, device: str = "cpu") -> Self:
        nodes = len(catalogue.ids)
        links = ascending(np.searchsorted(items, facts.head) * nodes + facts.tail)
        bag, node = np.divmod(links, nodes)
        entity = node - catalogue.items
        weight = catalogue.reach[entity] ** -RARITY_POWER
        weight /= np.sqrt(np.bincount(bag, weight**2))[bag]
        bounds = np.searchsorted(bag, np.arange(len(items) + 1))
        return cls._make(torch.tensor(column, device=device) for column in (entity, weight.astype(np.float32), bounds))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        entity, weight, bounds = zip(*parts, strict=True)
        counts = torch.cat([own.diff() for own in bounds])  # [items]
        return cls(torch.cat(entity), torch.cat(weight), functional.pad(counts.cumsum(0), (1, 0)))

    def take(self, items: Tensor) -> Self:
        """A row past the last item has no entities."""
        last = len(self.bounds) - 1
        starts = self.bounds[items.clamp(max=last)]
        counts = self.bounds[(items + 1).clamp(max=last)] - starts
        link, _ = runs(starts, counts)
        return type(self)(rows(self.entity, link), rows(self.weight, link), functional.pad(counts.cumsum(0), (1, 0)))

    def __call__(self, entity_vectors: Tensor, power: int = 1) -> Tensor:
        """[entities, width] -> [items, width]"""
        return functional.embedding_bag(
            self.entity, entity_vectors, self.bounds[:-1], mode="sum", per_sample_weights=self.weight**power
        )
