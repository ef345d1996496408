"""One user as the relation modules see them: where paths start, and how likely each hop is."""

from typing import NamedTuple, Self

import numpy as np

from unbubble.gnn.backend import softmax
from unbubble.gnn.histories import Anchors
from unbubble.graph.source import Edges, Floats, Ints
from unbubble.recommender.placement import PlacedModel


class PathPolicy(NamedTuple):
    model: PlacedModel
    queries: Floats  # [metapaths, H]: U_r user
    gates: Floats  # [metapaths]: gate_r(user)
    profile: Floats  # [metapaths]: how well each suits the user
    anchors: Ints  # [anchors]
    first_hop: Floats  # [anchors]: the probability of starting from each

    @classmethod
    def of_each(cls, model: PlacedModel, states: Floats, entropies: list[float], anchors: Anchors) -> list[Self]:
        """`states` is [users, width], and `anchors` have one moment."""
        users = model.hops.user(states, np.array(entropies, np.float32))  # [users, H]
        profiles = softmax(model.hops.profile(users))  # [users, metapaths]
        first_hops = model.hops.first_hop(users, anchors, model.nodes, model.relations)  # [users, anchors]
        queries, gates = (term.swapaxes(0, 1).copy() for term in model.hops.personal_terms(users))
        items = anchors.item[:, 0]  # [users, anchors]
        are_real = anchors.level[:, 0] > 0  # [users, anchors]
        return [
            cls(model, queries[row], gates[row], profiles[row], items[row, is_real], first_hops[row, is_real])
            for row, is_real in enumerate(are_real)
        ]

    def only_from(self, anchors: Ints) -> Self:
        is_allowed = np.isin(self.anchors, anchors)
        return self._replace(anchors=self.anchors[is_allowed], first_hop=self.first_hop[is_allowed])

    def hop(self, edges: Edges) -> Floats:
        """[edges]: each one's probability among those that leave its head."""
        return self.model.hop_tables.probabilities(edges, self.queries, self.gates)
