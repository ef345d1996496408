"""One user as the relation modules see them: where paths start, and how likely each hop is."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from unbubble.gnn.histories import Anchors
from unbubble.graph.source import Edges, Floats, Ints
from unbubble.recommender.past import Past
from unbubble.recommender.placement import PlacedModel


class Taste(NamedTuple):
    model: PlacedModel
    user: Tensor
    profile: Floats
    """How well each metapath suits the user, by the module of the relation that leaves the anchor."""
    anchors: Ints
    first_hop: Floats

    @classmethod
    def of_each(cls, pasts: Sequence[Past], states: Tensor, anchors: Anchors, model: PlacedModel) -> list[Self]:
        """`states` has each user's vector."""
        users = model.hops.user(states, states.new_tensor([past.entropy for past in pasts]))
        profile = model.hops.profile(users).softmax(1).numpy()
        first_hop = model.hops.first_hop(users, anchors, model.nodes, model.relations).numpy()
        item, usable = anchors.item[:, 0].numpy(), anchors.level[:, 0].numpy() > 0
        return [cls(model, users[n, None], profile[n], item[n, own], first_hop[n, own]) for n, own in enumerate(usable)]

    def only_from(self, anchors: Ints) -> Self:
        allowed = np.isin(self.anchors, anchors)
        return self._replace(anchors=self.anchors[allowed], first_hop=self.first_hop[allowed])

    def hop(self, edges: Edges) -> Floats:
        """Each edge's probability among those that leave its head."""
        model = self.model
        if not len(edges.head):
            return edges.strength
        links = model.numbering.batch(edges)
        logits = model.hops.edge_logits(links, model.nodes, model.relations)
        if edges.head[0] < len(model.items):
            logits += model.hops.user_logits(self.user, links.tails, model.nodes)[0, links.tails.of_edge]
        _, first, head = np.unique(edges.head, return_index=True, return_inverse=True)
        weight = np.exp(logits.numpy() - np.maximum.reduceat(logits.numpy(), first)[head])
        return weight / np.add.reduceat(weight, first)[head]
