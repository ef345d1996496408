"""The probability of all paths to every item, which training maximises and E-UCPG then searches with a beam."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.devices import is_large
from unbubble.gnn.histories import Anchors
from unbubble.gnn.hops import NEVER, Hops, Numbering
from unbubble.gnn.indexing import rows
from unbubble.gnn.pyg import softmax
from unbubble.graph.source import GraphSource, passable_edges

SLOTS = 56
"""Edges that leave an item in training. An item with more keeps its co-viewing and its most specific entities."""


class Flow(NamedTuple):
    items: Tensor  # those that the walk covers, ascending
    to_items: Tensor  # users x those items
    by_relation: Tensor  # users x forward relations

    def to(self, items: Tensor) -> Tensor:
        """The probability of reaching each of some items, a row for each user."""
        column = torch.searchsorted(self.items, items.contiguous()).clamp(max=len(self.items) - 1)
        return self.to_items.gather(1, column) * (self.items[column] == items)


class Walk:
    """user -WATCHED-> anchor, then -ALSO_WATCHED-> item or -relation-> entity -any relation back-> item."""

    def __init__(
        self, source: GraphSource, numbering: Numbering, device: str, slots: int = SLOTS, anchors: Anchors | None = None
    ) -> None:
        """Over the whole graph, or over the subgraph that paths from these `anchors` can reach."""
        catalogue = source.catalogue
        items, size = catalogue.items, len(catalogue.ids)
        heads = np.arange(items) if anchors is None else anchors.item.unique().cpu().numpy()
        out = passable_edges(source, heads, numbering.walked)
        reach = np.concatenate([np.zeros(items, np.int64), catalogue.reach])
        out = out.take(np.argsort(out.head * (items + 1) + reach[out.tail], kind="stable"))
        slot = np.arange(len(out.head)) - np.searchsorted(out.head, out.head)
        out, slot = out.take(slot < slots), slot[slot < slots]
        table = np.full((len(heads), slot.max(initial=0) + 1), len(slot))
        table[np.searchsorted(heads, out.head), slot] = np.arange(len(slot))

        entities = np.unique(out.tail[out.tail >= items])
        back = passable_edges(source, entities, numbering.reversible)
        back = back.take(np.argsort(back.tail, kind="stable"))
        covered = np.full(size, anchors is None)
        covered[np.concatenate([heads, out.tail, back.tail])] = True
        place = covered.cumsum() - 1
        self.items = int(covered[:items].sum())
        stop = np.concatenate([place[:items], np.zeros(size - items, np.int64)])
        stop[entities], self.stops = self.items + np.arange(len(entities)), self.items + len(entities)

        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(array, device=device)

        self.nodes = tensor(np.flatnonzero(covered))
        """The items and entities whose points a call needs."""
        self.out, self.back = (numbering.links(edges, device).renumbered(tensor(place)) for edges in (out, back))
        self.heads, self.slot_edge = tensor(heads), tensor(table)
        self.slot_pair, self.slot_module, self.slot_stop = (
            functional.pad(column, (0, 1))[self.slot_edge]
            for column in (self.out.tails.of_edge, self.out.module, tensor(stop[out.tail]))
        )
        self.back_stop = tensor(stop[back.head])
        self.back_start = tensor(np.searchsorted(place[back.tail], np.arange(self.items)))

    @property
    def empty(self) -> bool:
        return not len(self.out.tail)

    def __call__(self, hops: Hops, user: Tensor, anchors: Anchors, nodes: Tensor, relations: Tensor) -> Flow:
        anchor = torch.searchsorted(self.heads, anchors.item.flatten(0, 1).contiguous())
        anchors = anchors._replace(item=torch.searchsorted(self.nodes, anchors.item.contiguous()))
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
        return Flow(self.nodes[: self.items], _Transpose.apply(through + at_stops[: self.items]), by_relation)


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
