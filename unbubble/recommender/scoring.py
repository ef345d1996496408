"""An item's score, from the encoder's logit, the probability of the paths to it, and the linear model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unbubble.graph.source import Floats
from unbubble.recommender.past import Past
from unbubble.recommender.settings import ListSettings

REPEAT_HALF_LIFE = 200  # events


class Evidence(NamedTuple):
    """Three log-probabilities of every item, each up to a constant, for one user or a block of them."""

    encoder: Floats
    walk: Floats
    linear: Floats | float
    unreached: NDArray[np.bool_]

    def blend(self, settings: ListSettings) -> np.ndarray:
        return (
            settings.encoder_weight * self.encoder
            + settings.walk_weight * self.walk
            + settings.linear_weight * self.linear
            - np.float32(settings.handicap) * self.unreached
        )


def evidence(
    logits: Floats, mass: np.ndarray, linear: Floats | None, seen: NDArray[np.bool_], untried: NDArray[np.bool_]
) -> Evidence:
    """The walk and the linear model each get a uniform floor of their own total mass.

    The linear model knows nothing of an `untried` item, which nobody had chosen, so there the encoder speaks for it.
    """
    floor = np.float32(1 / mass.shape[-1])
    log_linear: Floats | float = 0.0
    if linear is not None:
        share = linear.clip(min=0) * ~seen
        if untried.any():
            odds = np.exp(logits - logits.max(-1, keepdims=True)) * ~seen
            share = np.where(untried, _shares(odds), _shares(share))
        log_linear = np.log(_shares(share) + floor)
    return Evidence(logits, np.log(mass.astype(np.float32) + floor), log_linear, mass == 0)


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum(-1, keepdims=True).clip(min=1e-30)


def log_probabilities(scores: np.ndarray, barred: NDArray[np.bool_]) -> Floats:
    """A log-softmax over the items that may be listed, and -inf for the rest."""
    open_ = scores[~barred]
    total = open_.max() + np.log(np.exp(open_ - open_.max()).sum()) if len(open_) else 0
    return np.where(barred, -np.inf, scores - total).astype(np.float32)


def with_repeats(scores: Floats, past: Past) -> Floats:
    """Mixes in what the user chose and liked before, by how often and how lately, at the rate that they repeat."""
    item = past.given.item[~past.catalogue.schema.refused(past.given.rating)]
    weight = np.bincount(item, 0.5 ** (np.arange(len(item))[::-1] / REPEAT_HALF_LIFE).clip(max=40), len(scores))
    again = np.intersect1d(np.setdiff1d(past.liked_items, past.excluded), item)
    if not len(again):
        return scores
    rate = (len(item) - np.count_nonzero(weight) + 1) / (len(item) + 4)
    mixed = scores + np.float32(np.log1p(-rate))
    mixed[again] = np.log(rate * weight[again] / weight[again].sum())
    return mixed


def popularity_discount(views: np.ndarray, settings: ListSettings) -> Floats:
    return (settings.popularity_discount * np.log1p(views)).astype(np.float32)
