"""The probability of all paths to every item, which training maximises and E-UCPG then searches with a beam.

A path goes from the user to an *anchor*, which is an item that they liked. Its second hop leads to a *stop*: either a
co-viewed item, where it ends, or an entity, from which a third hop leads back to an item. So

    P(stop | user) = sum over anchors of  P(anchor | user) P(stop | anchor, user)
    P(item | user) = P(stop = item | user) + sum over entities of  P(stop = entity | user) P(item | entity)

The edges that leave each item are laid in a row of *slots*, so that the second hop is one dense softmax.
The third is the same for every user, so it is one sparse product.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.backend import rows
from unbubble.gnn.devices import is_large
from unbubble.gnn.edge_batches import EdgeBatch
from unbubble.gnn.histories import Anchors
from unbubble.gnn.hops import NEVER, HopScorer, ModuleIndex
from unbubble.gnn.pyg import softmax
from unbubble.graph.source import Edges, GraphSource, Ints, passable_edges

SLOTS = 56
"""An item with more edges keeps its co-viewing and its most specific entities."""


class PathMass(NamedTuple):
    items: Tensor  # [items]: those that the walk covers, ascending
    to_items: Tensor  # [users, items]: P(item | user)
    by_metapath: Tensor  # [users, forward modules]: the probability that the second hop takes each relation

    def to(self, items: Tensor) -> Tensor:
        """[users, n] -> [users, n]: P(item | user) for rows of the catalogue, 0 where the walk does not cover one."""
        column = torch.searchsorted(self.items, items.contiguous()).clamp(max=len(self.items) - 1)
        return self.to_items.gather(1, column) * (self.items[column] == items)


class Walk:
    def __init__(
        self, source: GraphSource, modules: ModuleIndex, device: str, slots: int = SLOTS, anchors: Anchors | None = None
    ) -> None:
        """Over the whole graph, or over the subgraph that paths from these `anchors` can reach."""
        catalogue = source.catalogue
        tensor = partial(torch.tensor, device=device)
        starts = np.arange(catalogue.items) if anchors is None else anchors.item.unique().cpu().numpy()
        second, slot_edge = _second_hops(source, starts, modules, slots)
        entities = np.unique(second.tail[second.tail >= catalogue.items])
        third = passable_edges(source, entities, modules.reversible)
        third = third.take(np.argsort(third.tail, kind="stable"))

        # The covered nodes get rows of their own, items first. The stops are those items, and then `entities`.
        is_covered = np.full(len(catalogue.ids), anchors is None)  # [all nodes]
        is_covered[np.concatenate([starts, second.tail, third.tail])] = True
        row_of = is_covered.cumsum() - 1  # [all nodes]
        self.items = int(is_covered[: catalogue.items].sum())
        self.stops = self.items + len(entities)
        stop_of = row_of.copy()  # [all nodes]
        stop_of[entities] = np.arange(self.items, self.stops)

        self.nodes = tensor(np.flatnonzero(is_covered))  # [nodes]: those whose vectors a call needs
        self.starts = tensor(starts)  # [starts]: the items that can be anchors
        self.second = EdgeBatch.of(second, modules, row_of, device)
        self.third = EdgeBatch.of(third, modules, row_of, device)
        self.slot_edge = tensor(slot_edge)  # [starts, slots]
        self.slot_input = self._by_slot(self.second.tails.of_edge)  # [starts, slots]: its (module, tail) pair
        self.slot_module = self._by_slot(self.second.module)  # [starts, slots]
        self.slot_stop = self._by_slot(tensor(stop_of[second.tail]))  # [starts, slots]
        self.third_stop = tensor(stop_of[third.head])  # [third hops]: the entity that each leaves
        self.first_arrival = tensor(np.searchsorted(row_of[third.tail], np.arange(self.items)))  # [items]

    @property
    def empty(self) -> bool:
        return not len(self.second.tail)

    def __call__(self, hops: HopScorer, user: Tensor, anchors: Anchors, nodes: Tensor, relations: Tensor) -> PathMass:
        """`user` is [users, H]. `nodes` is [nodes, H], with a row for each of `self.nodes`."""
        start = torch.searchsorted(self.starts, anchors.item.flatten(0, 1).contiguous())  # [users, anchors]
        anchors = anchors._replace(item=torch.searchsorted(self.nodes, anchors.item.contiguous()))

        def of_anchors(table: Tensor) -> Tensor:
            """[starts, slots] -> [users, anchors x slots]"""
            return rows(table, start).flatten(1)

        # P(stop | anchor, user)
        shared_logits = self._by_slot(self.second.shared_logits(hops, nodes, relations), NEVER)  # [starts, slots]
        user_logits = self.second.user_logits(hops, user, nodes).gather(1, of_anchors(self.slot_input))
        second = (of_anchors(shared_logits) + user_logits).view(*start.shape, -1).softmax(2)  # [users, anchors, slots]

        # P(stop | user)
        has_edges = self.slot_edge[start, 0] < len(self.second.tail)  # [users, anchors]
        first = hops.first_hop(user, anchors, nodes, relations) * has_edges  # [users, anchors]
        flow = (second * first[..., None]).flatten(1)  # [users, anchors x slots]
        at_stops = flow.new_zeros(len(user), self.stops).scatter_add_(1, of_anchors(self.slot_stop), flow)
        at_stops = _Transpose.apply(at_stops)  # [stops, users]

        # P(item | user)
        third_logits = self.third.shared_logits(hops, nodes, relations)  # [third hops]
        third = softmax(third_logits, self.third_stop, num_nodes=self.stops)  # [third hops]: P(item | entity)
        via_entities = functional.embedding_bag(  # [items, users]
            self.third_stop, at_stops, self.first_arrival, mode="sum", per_sample_weights=third
        )
        to_items = _Transpose.apply(via_entities + at_stops[: self.items])  # [users, items]

        by_metapath = flow.new_zeros(len(user), len(hops.personal) - 1)
        by_metapath.scatter_add_(1, of_anchors(self.slot_module), flow.detach())
        return PathMass(self.nodes[: self.items], to_items, by_metapath)

    def _by_slot(self, of_edges: Tensor, empty: float = 0) -> Tensor:
        """[second hops] -> [starts, slots]"""
        return rows(functional.pad(of_edges, (0, 1), value=empty), self.slot_edge)


def _second_hops(source: GraphSource, starts: Ints, modules: ModuleIndex, slots: int) -> tuple[Edges, Ints]:
    """The edges that fit in the slots, and [starts, slots]: the edge in each. An empty slot has one past the last."""
    catalogue = source.catalogue
    edges = passable_edges(source, starts, modules.walked)
    breadth = np.concatenate([np.zeros(catalogue.items, np.int64), catalogue.reach])[edges.tail]  # [edges]
    edges = edges.take(np.argsort(edges.head * (catalogue.items + 1) + breadth, kind="stable"))
    slot = np.arange(len(edges.head)) - np.searchsorted(edges.head, edges.head)  # [edges]
    edges = edges.take(slot < slots)
    slot = slot[slot < slots]
    slot_edge = np.full((len(starts), slot.max(initial=0) + 1), len(slot))
    slot_edge[np.searchsorted(starts, edges.head), slot] = np.arange(len(slot))
    return edges, slot_edge


class Walks:
    """The walk for any batch: one over the whole graph where that is small, and otherwise each batch's own."""

    def __init__(self, source: GraphSource, modules: ModuleIndex, device: str) -> None:
        self._around = partial(Walk, source, modules, device)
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
