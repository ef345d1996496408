"""Bonuses and penalties, which these rerankers leave as fields for `GenreDiversity` to choose by."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from unbubble.graph.source import Catalogue, Floats
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query
from unbubble.recommender.settings import ListSettings

if TYPE_CHECKING:
    from unbubble.recommender.placement import PlacedModel
    from unbubble.recommender.signals.evidence import EvidenceReader

TIE_BREAK = 0.01  # nats


def popularity_discount(views: np.ndarray, settings: ListSettings) -> Floats:
    return (settings.popularity_discount * np.log1p(views)).astype(np.float32)


class LongTail:
    """The field `long_tail`: an item's exposure bonus less its popularity discount.

    It has a say in which items are listed, and none in their order.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        model: PlacedModel | None,
        settings: ListSettings,
        reader: EvidenceReader | None = None,
    ) -> None:
        self.reader = reader if model and model.ranker else None
        self.has_model = model is not None
        self.knows_breaks = model is not None and model.knows_breaks
        if model is None:
            self.bonus = -settings.outside_long_tail * popularity_discount(catalogue.views, settings)  # [items]
        else:
            usual_views = np.quantile(model.trained_views, settings.new_item_popularity)
            views = np.where(model.is_new, np.maximum(catalogue.views, usual_views), catalogue.views)
            exposure = model.exposure.copy()
            exposure[model.is_new] = min(settings.new_item_bonus, settings.largest_bonus)
            self.bonus = exposure - popularity_discount(views, settings)

    def rerank(self, query: Query, items: ItemList) -> ItemList:
        if not query.diversity or "popularity" in items.fields:  # a popular list stays popular
            return items
        if self.reader and self.reader.is_guest(query.context):  # the ranker has learnt their discount
            return items
        scale = min(query.diversity_scale, query.diversity_scale**query.settings.diversity_power)
        scale *= query.afforded(query.settings.long_tail_share if self.has_model else 1)
        if query.context.returning and self.knows_breaks:
            scale *= query.settings.returning_long_tail
        return items.with_fields(long_tail=scale * self.bonus[items.rows])


class GenreSteering:
    """The field `steering`, for a request that wants less of the usual genres, or more of some."""

    def rerank(self, query: Query, items: ItemList) -> ItemList:
        if not (query.request.less_usual or query.selection.more):
            return items
        genres = query.catalogue.genres.take(items.rows, 0)  # [n, genres]
        mix = query.context.genre_mix  # [genres]
        steering = np.zeros_like(items.scores)
        if query.request.less_usual and mix.any():
            usualness = np.sqrt((genres * (mix / mix.max()) ** 2).max(1))  # [n], from 0 to 1
            steering -= query.settings.usual_penalty * usualness
        if query.selection.more:
            is_wanted = genres[:, query.selection.more].any(1)
            merit = items.scores + items.fields.get("long_tail", 0) + steering
            half = math.ceil(query.k / 2)
            if is_wanted.any() and not is_wanted.all():
                # Enough for the best half-list of the wanted to displace all but a half-list of the others.
                gap = np.sort(merit[~is_wanted])[-half:].min() - np.sort(merit[is_wanted])[-half:].min()
                steering[is_wanted] += max(query.settings.more_bonus, float(gap) + TIE_BREAK)
        return items.with_fields(steering=steering)
