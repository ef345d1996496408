"""An item's score, from the encoder's logit and the probability of the paths to it."""

import numpy as np
from numpy.typing import NDArray

from unbubble.graph.source import Floats, Ints
from unbubble.recommender.settings import ListSettings


def blend(logits: Floats, mass: np.ndarray, settings: ListSettings) -> np.ndarray:
    """logit + walk_weight x log(mass + a uniform floor), less a handicap where no path arrives."""
    walk = np.log(mass + 1 / mass.shape[-1])
    return settings.encoder_weight * logits + settings.walk_weight * walk - settings.handicap * (mass == 0)


def log_probabilities(scores: np.ndarray, barred: NDArray[np.bool_]) -> Floats:
    """A log-softmax over the items that may be listed, and -inf for the rest."""
    open_ = scores[~barred]
    total = open_.max() + np.log(np.exp(open_ - open_.max()).sum()) if len(open_) else 0
    return np.where(barred, -np.inf, scores - total).astype(np.float32)


def popularity_discount(views: Ints, settings: ListSettings) -> Floats:
    return (settings.popularity_discount * np.log1p(views)).astype(np.float32)
