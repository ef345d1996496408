"""The model's reading of one user: the only stage that calls the neural modules."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.histories import Anchors, Histories
from unbubble.graph.source import Edges, Floats, Ints
from unbubble.recommender.past import Past
from unbubble.recommender.placement import PlacedModel


class Taste:
    def __init__(self, state: Tensor, entropy: float, anchors: Anchors, model: PlacedModel) -> None:
        """`state` is the user's vector, 1 x width."""
        self._model = model
        self._user = model.hops.user(state, torch.tensor([entropy]))
        usable = anchors.level.flatten().numpy() > 0
        first_hop = model.hops.first_hop(self._user, anchors, model.nodes, model.relations)

        self.logits: Floats = torch.addmv(model.bias, model.items, state[0]).numpy()
        """The encoder's score for every item."""
        self.profile: Floats = model.hops.profile(self._user)[0].softmax(0).numpy()
        """How well each metapath suits the user, by the module of the relation that leaves the anchor."""
        self.anchors: Ints = anchors.item.flatten().numpy()[usable]
        self.first_hop: Floats = first_hop[0].numpy()[usable]

    @classmethod
    def from_history(cls, past: Past, model: PlacedModel) -> Self:
        """For a user who has liked something."""
        item, time = past.history.item, past.history.time
        histories = Histories(np.array([len(item)]), item, past.levels, time, past.liked, len(model.items))
        moments, anchors = histories.latest(
            torch.zeros(1, dtype=torch.long), returning=past.returning and model.knows_breaks
        )
        return cls(model.encoder(moments, model.items)[0], past.entropy, anchors, model)

    def hop(self, edges: Edges) -> Floats:
        """Each edge's probability among those that leave its head."""
        model = self._model
        if not len(edges.head):
            return edges.strength
        links = model.numbering.links(edges)
        logits = model.hops.edge_logits(links, model.nodes, model.relations)
        if edges.head[0] < len(model.items):
            logits += model.hops.user_logits(self._user, links.tails, model.nodes)[0, links.tails.of_edge]
        _, first, head = np.unique(edges.head, return_index=True, return_inverse=True)
        weight = np.exp(logits.numpy() - np.maximum.reduceat(logits.numpy(), first)[head])
        return weight / np.add.reduceat(weight, first)[head]
