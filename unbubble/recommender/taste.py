"""The model's reading of one user: the only stage that calls the neural modules."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.diversity import genre_entropy
from unbubble.gnn.histories import BREAK, Anchors, Histories
from unbubble.graph.schema import LOWEST_LIKED_LEVEL
from unbubble.graph.source import Catalogue, Edges, Floats, History, Ints
from unbubble.recommender.placement import PlacedModel


class Past:
    """What a history says with no model. Of an item that was rated more than once, the latest rating counts."""

    def __init__(
        self,
        user: str,
        history: History,
        catalogue: Catalogue,
        excluded: Sequence[int] | Ints = (),
        now: int | None = None,
    ) -> None:
        """`now` is the time of the request, in nanoseconds. With None, it directly follows the latest event."""
        self.user, self.history, self.now = user, history, now
        self.returning = now is not None and bool((history.time[-1:] <= now - BREAK).all())
        self.levels = catalogue.schema.levels(history.rating)
        self.latest_event = np.full(catalogue.items, -1)
        np.maximum.at(self.latest_event, history.item, np.arange(len(history.item)))
        is_latest = self.latest_event[history.item] == np.arange(len(history.item))
        self.liked = is_latest & (self.levels >= LOWEST_LIKED_LEVEL)
        self.liked_items: Ints = history.item[self.liked]
        self.entropy = float(genre_entropy(catalogue.genres[history.item[is_latest]].sum(0)))
        self.barred = self.latest_event >= 0
        """The items that may not be listed: those seen, and those `excluded`."""
        self.barred[np.asarray(excluded, np.int64)] = True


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
        item, _, time = past.history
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
