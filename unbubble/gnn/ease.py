"""EASE (Steck 2019), a linear item-to-item model. On small data, or with no times, it knows what the network misses.

With the users x items matrix's singular vectors V and values s, and F = V diag(s / sqrt(s^2 + penalty)), an unseen
item j scores

    (history F F^T)_j / (1 - |F_j|^2)

That is exact at full rank. The recommender keeps only the leading vectors, so that nothing is items x items.
"""

import numpy as np

from unbubble.gnn.backend import Array, bag_sums, floats, runs
from unbubble.graph.source import Floats

PENALTIES = (20, 100, 500, 2500)
NO_DECAY = 1e6
HALF_LIVES = (1, 3, 8, 20, 60, NO_DECAY)
LONGEST_DECAY = 40  # half-lives, past which a weight would be slow to compute with


def scoring_vectors(factors: Floats) -> Floats:
    """[items, rank]: F_j / (1 - |F_j|^2)"""
    return factors / (1 - np.vecdot(factors, factors)[:, None]).clip(min=1e-3)


def recency_weighted_sum(table: Array, item: Array, lengths: Array, half_life: float) -> Array:
    """[items, width], [events], [users] -> [users, width]. An event's weight halves every `half_life` events."""
    to_latest, _ = runs(1 - lengths, lengths, len(item))  # [events]: up to 0
    weight = 0.5 ** (floats(-to_latest) / half_life).clip(max=LONGEST_DECAY)
    return bag_sums(table, item, lengths.cumsum(0) - lengths, weight)
