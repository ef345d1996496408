"""The part of the catalogue that one training step covers: all of a small one, and a sample of a large one."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.batches import Batch
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import Moments
from unbubble.gnn.hops import NEVER
from unbubble.gnn.indexing import distinct, rows
from unbubble.graph.source import Ints

SAMPLED, TEMPER = 6144, 0.75
WANTED_SHARE = 0.6
"""The share of a sample that goes to the batch's own future items. The rest goes by popularity."""


class Scope(NamedTuple):
    moments: Moments
    """With items numbered as the rows of `read`."""
    read: Tensor
    scored: Tensor
    """The vectors of the softmax's columns."""
    bias: Tensor
    seen: Tensor  # B x M x columns
    future: Tensor
    """The column of each of the batch's future items."""
    share: Tensor | float
    """How much each of those counts."""
    nodes: Callable[[Tensor], Tensor]
    """The vectors of any items and entities."""


def whole(embeddings: GraphEmbeddings, batch: Batch) -> Scope:
    items, scored, bias, entities = embeddings()

    def nodes(index: Tensor) -> Tensor:
        return rows(torch.cat([items, entities]), index)

    return Scope(batch.moments, items, scored, bias, batch.moments.seen(len(items)), batch.future, 1.0, nodes)


class Sampler:
    """An item in the sample stands for 1 / its chance of being drawn, both in the softmax's sum and as a target."""

    def __init__(self, views: Ints, device: str) -> None:
        self.popularity = _shares(torch.tensor(views + 1.0, dtype=torch.float32, device=device) ** TEMPER)

    def __call__(self, embeddings: GraphEmbeddings, batch: Batch) -> Scope:
        moments, chance = batch.moments, self._chances(batch)
        # Systematic sampling: a sample whose size hardly varies lets the kernels and their buffers be used again.
        drawn = (
            functional.pad(chance.double().cumsum(0), (1, 0)) + torch.rand((), device=chance.device)
        ).floor().diff() > 0
        sample, column = drawn.nonzero()[:, 0], drawn.cumsum(0) * drawn  # column 0 takes all the others
        near, place = distinct(torch.cat([sample, moments.item.flatten()]), len(chance))
        items, scored, bias, _ = embeddings(near)
        windows = torch.arange(len(moments.item), device=near.device)
        in_sample, in_window = place[: len(sample)], place[len(sample) :]
        return Scope(
            moments._replace(item=in_window.view_as(moments.item), earlier=len(near) + windows, owner=windows),
            torch.cat([items, _earlier(embeddings, moments)]),
            functional.pad(rows(scored, in_sample), (0, 0, 1, 0)),
            functional.pad(rows(bias, in_sample) - chance[sample].log(), (1, 0), value=NEVER),
            moments.seen(len(sample) + 1, column),
            column[batch.future],
            (drawn / chance)[batch.future],
            embeddings.nodes,
        )

    def _chances(self, batch: Batch) -> Tensor:
        """They add up to about `SAMPLED`."""
        wanted = torch.zeros_like(self.popularity).index_add_(0, batch.future.flatten(), batch.weight.flatten())
        chance = WANTED_SHARE * _shares(wanted) + (1 - WANTED_SHARE) * self.popularity
        for _ in range(10):
            chance = (SAMPLED * _shares(chance)).clamp(max=1)
        return chance


@torch.no_grad()
def _earlier(embeddings: GraphEmbeddings, moments: Moments) -> Tensor:
    """One row a window, in place of all the items before it. A gradient to those would cost much, and gains nothing."""
    items, place = distinct(moments.earlier, embeddings.sizes[0])
    return moments._replace(earlier=place).total_before(embeddings.nodes(items))


def _shares(weights: Tensor) -> Tensor:
    return functional.normalize(weights, p=1, dim=0)
