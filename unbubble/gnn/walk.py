"""The probability of all paths to every item, which training maximises and E-UCPG then searches with a beam."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.devices import is_large
from unbubble.gnn.histories import Anchors, rows
from unbubble.gnn.hops import NEVER, Hops, Numbering
from unbubble.gnn.pyg import softmax
from unbubble.graph.source import GraphSource, passable_edges

SLOTS = 56
"""Edges that leave an item in training. An item with more keeps its co-viewing and its most specific entities."""


class Flow(NamedTuple):
    to_items: Tensor  # users x items
    by_relation: Tensor  # users x forward relations


class Walk:
    """user -WATCHED-> anchor, then -ALSO_WATCHED-> item or -relation-> entity -any relation back-> item."""

    def __init__(
        self, source: GraphSource, numbering: Numbering, device: str, slots: int = SLOTS, anchors: Anchors | None = None
    ) -> None:
        """Over the whole graph, or over the subgraph that paths from these `anchors` can reach."""
        catalogue = source.catalogue
        self.items = catalogue.items
        heads = np.arange(self.items) if anchors is None else anchors.item.unique().cpu().numpy()
        out = passable_edges(source, heads, numbering.walked)
        reach = np.concatenate([np.zeros(self.items), catalogue.reach])
        out = out.take(np.lexsort((reach[out.tail], out.head)))
        slot = np.arange(len(out.head)) - np.searchsorted(out.head, out.head)
        out, slot = out.take(slot < slots), slot[slot < slots]
        table = np.full((len(heads), slot.max(initial=0) + 1), len(slot))
        table[np.searchsorted(heads, out.head), slot] = np.arange(len(slot))

        entities = np.unique(out.tail[out.tail >= self.items])
        back = passable_edges(source, entities, numbering.reversible)
        back = back.take(np.argsort(back.tail, kind="stable"))
        stops = np.concatenate([np.arange(self.items), entities])

        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(array, device=device)

        self.out, self.back = numbering.links(out, device), numbering.links(back, device)
        self.heads, self.slot_edge = tensor(heads), tensor(table)
        self.slot_pair, self.slot_module, self.slot_stop = (
            functional.pad(column, (0, 1))[self.slot_edge]
            for column in (self.out.tails.of_edge, self.out.module, tensor(np.searchsorted(stops, out.tail)))
        )
        self.stops = len(stops)
        self.back_stop = tensor(np.searchsorted(stops, back.head))
        self.back_start = tensor(np.searchsorted(back.tail, np.arange(self.items)))

    @property
    def empty(self) -> bool:
        return not len(self.out.tail)

    def __call__(self, hops: Hops, user: Tensor, anchors: Anchors, nodes: Tensor, relations: Tensor) -> Flow:
        anchor = torch.searchsorted(self.heads, anchors.item.flatten(0, 1).contiguous())
        shared = rows(functional.pad(hops.edge_logits(self.out, nodes, relations), (0, 1), value=NEVER), self.slot_edge)
        personal = hops.user_logits(user, self.out.tails, nodes).gather(1, rows(self.slot_pair, anchor).flatten(1))
        second = (rows(shared, anchor) + personal.view(*anchor.shape, -1)).softmax(2)
        first = hops.first_hop(user, anchors, nodes, relations) * (self.slot_edge[anchor, 0] < len(self.out.tail))
        moving = (second * first[..., None]).flatten(1)
        at_stops = moving.new_zeros(len(user), self.stops).scatter_add_(
            1, rows(self.slot_stop, anchor).flatten(1), moving
        )
        at_stops = _Transpose.apply(at_stops)

        third = softmax(hops.edge_logits(self.back, nodes, relations), self.back_stop, num_nodes=self.stops)
        through = functional.embedding_bag(
            self.back_stop, at_stops, self.back_start, mode="sum", per_sample_weights=third
        )
        by_relation = moving.new_zeros(len(user), hops.gate.out_features)
        by_relation.scatter_add_(1, rows(self.slot_module, anchor).flatten(1), moving.detach())
        return Flow(_Transpose.apply(through + at_stops[: self.items]), by_relation)


class Walks:
    """The walk for any batch: one over the whole graph where that is small, and otherwise each batch's own."""

    def __init__(self, source: GraphSource, numbering: Numbering, device: str) -> None:
        self._around = partial(Walk, source, numbering, device)
        self._whole = None if is_large(source.catalogue.items, device) else self._around()

    def __call__(self, anchors: Anchors) -> Walk:
        return self._whole or self._around(anchors=anchors)


class _Transpose(torch.autograd.Function):
    """Keeps both the result and its gradient contiguous: `embedding_bag` is several times slower on strided ones."""

    @staticmethod
    def forward(_: object, matrix: Tensor) -> Tensor:
        return matrix.T.contiguous()

    @staticmethod
    def backward(_: object, *gradients: Tensor) -> Tensor:
        return gradients[0].T.contiguous()
