"""One user as the relation modules see them: where paths start, and how likely each hop is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.histories import Anchors
from unbubble.gnn.hops import apply_module
from unbubble.gnn.indexing import rows
from unbubble.graph.source import Edges, Floats, Ints
from unbubble.recommender.placement import PlacedModel


@contextmanager
def small_inference() -> Iterator[None]:
    """One user's tensors are too small to share out, and torch's idle threads would take the cores Neo4j needs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


class PathPolicy(NamedTuple):
    model: PlacedModel
    user: Tensor  # [1, H]
    profile: Floats  # [metapaths]: how well each suits the user
    anchors: Ints  # [anchors]
    first_hop: Floats  # [anchors]: the probability of starting from each

    @classmethod
    def of_each(cls, model: PlacedModel, states: Tensor, entropies: list[float], anchors: Anchors) -> list[Self]:
        """`states` is [users, width], and `anchors` have one moment."""
        users = model.hops.user(states, states.new_tensor(entropies))  # [users, H]
        profiles = model.hops.profile(users).softmax(1).numpy()  # [users, metapaths]
        first_hops = model.hops.first_hop(users, anchors, model.nodes, model.relations).numpy()  # [users, anchors]
        items = anchors.item[:, 0].numpy()  # [users, anchors]
        are_real = anchors.level[:, 0].numpy() > 0  # [users, anchors]
        return [
            cls(model, users[row, None], profiles[row], items[row, is_real], first_hops[row, is_real])
            for row, is_real in enumerate(are_real)
        ]

    def only_from(self, anchors: Ints) -> Self:
        is_allowed = np.isin(self.anchors, anchors)
        return self._replace(anchors=self.anchors[is_allowed], first_hop=self.first_hop[is_allowed])

    @small_inference()
    def hop(self, edges: Edges) -> Floats:
        """[edges]: each one's probability among those that leave its head."""
        if not len(edges.head):
            return np.empty(0, np.float32)
        model, hops = self.model, self.model.hops
        is_first = np.diff(edges.head, prepend=-1) != 0  # [edges]
        first, head = np.flatnonzero(is_first), is_first.cumsum() - 1  # [heads], [edges]
        module, priors = map(torch.from_numpy, model.modules.modules_and_priors(edges))
        leaves_items = edges.head[0] < len(model.items)
        own = slice(0, model.modules.forward) if leaves_items else slice(model.modules.forward, None)

        # A list has so few heads that applying every module to all of them is faster than sorting them by module.
        heads = rows(model.nodes, torch.from_numpy(edges.head[first]))  # [heads, H]
        outputs = apply_module(heads, model.relations[own, None], model.inner[own], model.outer[own])
        gate: Tensor | float = 0
        if leaves_items:  # the user has no say in a hop back from an entity
            queries, gates = hops.personal_terms(self.user)
            outputs += queries  # [forward, heads, H]
            gate = rows(gates[:, 0], module)  # [edges]
        outputs = rows(outputs.flatten(0, 1), (module - own.start) * len(first) + torch.from_numpy(head))  # [edges, H]
        logits = (hops.logits(outputs, rows(model.nodes, torch.from_numpy(edges.tail)), module, priors) + gate).numpy()
        weight = np.exp(logits - np.maximum.reduceat(logits, first)[head])
        return weight / np.add.reduceat(weight, first)[head]
