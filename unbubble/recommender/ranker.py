"""From signals, or from another model's scores, to each candidate's log-probability."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from unbubble.errors import InputError
from unbubble.graph.arrays import log_softmax
from unbubble.graph.source import Floats
from unbubble.graph.titles import text_id, text_ids
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query

LONGEST_DECAY = 40  # half-lives, past which a weight would underflow
PRIOR_REPEATS = 1
PRIOR_EVENTS = 4
"""A user's rate of repeating starts from one in four."""


class WeightedSum:
    """score = sum of weight x signal. The learnt ranker's logit, and a signal of the user's own, have the weight 1."""

    def rank(self, query: Query, items: ItemList) -> ItemList:
        settings = query.settings
        weights = {
            "trending": 0,
            "likeness": settings.likeness_weight,
            "pathless": -settings.pathless_penalty,
            "enjoyment": settings.enjoyment_weight,
            "flop": -settings.flop_penalty,
            "low_rated": -settings.low_rating_penalty,
            "undeserved": -1,
            "encoder": settings.encoder_weight,
            "walk": settings.walk_weight,
            "linear": settings.linear_weight,
            "basket": settings.basket_bonus,
            "taste": settings.taste_weight,
            "unreached": -settings.unreached_penalty,
            "dislike": -settings.dislike_penalty,
        }
        scores = np.zeros(len(items), np.float32)
        for name, signal in items.fields.items():
            if weight := weights.get(name, 1):
                scores += np.float32(weight) * signal
        return items.with_scores(scores if "learnt" in items.fields else _with_repeats(query, items, scores))


def _with_repeats(query: Query, items: ItemList, scores: Floats) -> Floats:
    """Mixes in what the user chose or viewed before, by how often and how lately, at the rate that they repeat."""
    is_repeat = ~query.context.unseen[items.rows]
    if not is_repeat.any():
        return scores
    chosen = query.context.choices.item  # [events]
    half_lives = (np.arange(len(chosen))[::-1] / query.settings.repeat_half_life).clip(max=LONGEST_DECAY)
    weight = items.totals(chosen, 0.5**half_lives)  # [n]
    rate = (len(chosen) - len(np.unique(chosen)) + PRIOR_REPEATS) / (len(chosen) + PRIOR_EVENTS)
    mixed = np.empty_like(scores)
    mixed[~is_repeat] = np.log1p(-rate) + log_softmax(scores[~is_repeat])
    mixed[is_repeat] = np.log(rate) + log_softmax(np.log(weight[is_repeat]))
    return mixed


class Scorer(Protocol):
    """Another model, in the place of unbubble's network."""

    def score(self, query: Query, items: ItemList) -> Mapping[Any, float]:
        """By item id, on any scale, the best highest. An item with no score is not listed."""


class GivenScores:
    """The same scores, whoever asks."""

    def __init__(self, scores: Mapping[Any, float]) -> None:
        if not hasattr(scores, "items"):
            raise InputError('Give the scores by item id, as in {"1377": 0.9, "2174": 0.4}.')
        self.scores = scores

    def score(self, query: Query, items: ItemList) -> Mapping[Any, float]:
        return self.scores


class OutsideRanker:
    """Reads only the order of a scorer's scores, so their scale makes no difference. Equal ones keep their order.

    The item of rank r, from 1, gets a probability in proportion to (r + outside_offset) ^ -outside_sharpness.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.has_warned = False

    def rank(self, query: Query, items: ItemList) -> ItemList:
        given = dict(self.scorer.score(query, items).items())
        ids = text_ids(given)
        scores = np.fromiter(map(_number, given, given.values()), np.float64, len(given))
        rows = query.catalogue.rows_of(ids)  # [given]: -1 where an id is unknown
        if (rows < 0).any() and not self.has_warned:
            query.catalogue.check_ids(ids)
            self.has_warned = True
        position = np.where(rows < 0, 0, items.places[rows]).astype(np.int64) - 1  # [given]: in `items`, or -1
        order = np.argsort(-scores, kind="stable")
        order = order[(position[order] >= 0) & (scores[order] > -np.inf)]
        if len(np.unique(rows[order])) < len(order):
            raise InputError("An item has two scores, under two ways of writing its id. Give each item one.")
        rank = np.arange(1, len(order) + 1)
        logits = -query.settings.outside_sharpness * np.log(rank + query.settings.outside_offset)
        scored = items.take(position[order])
        own_signals = sum(scored.fields.values())
        return scored.with_scores(logits + own_signals).with_fields(outside=scores[order])


def _number(item: object, score: Any) -> float:
    """-inf is how many models mark an item that they rule out."""
    try:
        if float(score) < math.inf:
            return float(score)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"The score of {text_id(item)!r} is {score!r:.40}, and must be a finite number.")
