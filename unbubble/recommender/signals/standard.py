"""The signals that come with unbubble. Most are log-probabilities, up to a constant.

Path probability and EASE give most items nothing, so each gets a uniform floor of its own total mass.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from unbubble.graph.source import Bools, GraphSource
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query

if TYPE_CHECKING:
    from unbubble.recommender.placement import PlacedModel

Signals = dict[str, np.ndarray]


class EncoderLogit:
    def signals(self, query: Query, items: ItemList) -> Signals:
        return {"encoder": query.encoding.logits[items.rows]} if query.encoding else {}


class PathProbability:
    def signals(self, query: Query, items: ItemList) -> Signals:
        if items.paths is None:
            return {}
        leaves = items.paths.leaves
        mass = items.totals(leaves.node, leaves.probability)
        return {"walk": np.log(mass + 1 / query.catalogue.items), "unreached": mass == 0}


class EaseScore:
    """EASE knows nothing of a cold item, which nobody had chosen in training, so there the encoder speaks for it."""

    def __init__(self, is_cold: Bools) -> None:
        self.is_cold = is_cold

    def signals(self, query: Query, items: ItemList) -> Signals:
        encoding = query.encoding
        if encoding is None or not encoding.ease or not query.settings.linear_weight:
            return {}
        is_unseen = query.context.unseen  # [items]
        recent = encoding.ease[0]
        share = recent[items.rows].clip(min=0) / recent.positive_total(is_unseen)  # [n]
        if self.is_cold.any():
            logits = encoding.logits
            whole = logits.log_total(is_unseen)
            by_encoder = np.exp((logits[items.rows] - whole).clip(max=0))
            total = 1 + np.exp(logits.log_total(is_unseen & self.is_cold) - whole, dtype=np.float32)
            share = np.where(self.is_cold[items.rows], by_encoder, share) / total
        return {"linear": np.log(share * is_unseen[items.rows] + 1 / query.catalogue.items)}


class DislikeSimilarity:
    def __init__(self, model: PlacedModel) -> None:
        self.model = model

    def signals(self, query: Query, items: ItemList) -> Signals:
        disliked = query.context.disliked
        return {"dislike": self.model.similarity(items.rows, disliked)} if len(disliked) else {}


class BasketSimilarity:
    """How near an item is to the page or basket being looked at: by its vector, and by co-viewing. From 0 to 2.

    The other signals then read the basket alone, and `taste` is the encoder's logit for the user's own history.
    """

    def __init__(self, model: PlacedModel, source: GraphSource) -> None:
        self.model = model
        self.source = source

    def signals(self, query: Query, items: ItemList) -> Signals:
        basket = query.selection.basket
        if not len(basket):
            return {}
        edges = self.source.expand(np.sort(basket), [query.catalogue.schema.also])
        together = np.zeros(1 + len(items), np.float32)
        np.maximum.at(together, items.places[edges.tail], edges.strength / edges.strength.max(initial=1e-30))
        nearness = {"basket": self.model.similarity(items.rows, basket) + together[1:]}
        return nearness | ({"taste": query.taste.logits[items.rows]} if query.taste else {})


class Popularity:
    """For a user of whom the network can say nothing."""

    def signals(self, query: Query, items: ItemList) -> Signals:
        if query.encoding:
            return {}
        if "learnt" in items.fields:  # it has already weighed popularity against the trends
            return {"popularity": np.zeros(len(items), np.float32)}
        return {"popularity": np.log1p(query.catalogue.views[items.rows])}
