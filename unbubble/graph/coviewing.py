"""Derives "also watched" edges from events."""

import numpy as np
import pandas as pd

from unbubble.graph.arrays import interaction_matrix
from unbubble.graph.cooccurrence import Spans, strongest

NEIGHBOURS = 30
MIN_SHARED_VIEWERS = 5  # also keeps any one person's history from showing through an edge
MAX_LAG, HALF_LIFE = 20, 8  # in events
BACKWARD_WEIGHT = 0.5
SHRINKAGE = 50


def also_watched(events: pd.DataFrame, items: int, timed: bool = True) -> pd.DataFrame:
    """Each item's strongest neighbours: those that the same people chose at nearly the same point in their history.

    `events` are sorted by user and time. Strength is the lag-weighted count of such pairs, normalised like a cosine.
    With no times, every pair of a user's items counts once.
    """
    watched = interaction_matrix(events, items)  # [users, items]
    near = histories = Spans.of_histories(watched)
    totals = watched.sum(0)  # [items]
    if timed:
        lags = np.arange(-MAX_LAG, MAX_LAG + 1)
        weight = 0.5 ** (np.abs(lags) / HALF_LIFE) * np.where(lags < 0, BACKWARD_WEIGHT, 1)
        near = Spans.of_windows(events["user"].to_numpy(), events["item"].to_numpy(), items, lags, weight)
        totals = near.totals()
    edges = strongest(near, np.sqrt(totals + SHRINKAGE), NEIGHBOURS, histories, MIN_SHARED_VIEWERS)
    item = np.arange(items).repeat(edges.found)
    columns = {"item": item, "neighbour": edges.partner, "strength": edges.strength, "viewers": edges.support}
    return pd.DataFrame(columns).take(np.argsort(item * items + edges.partner)).reset_index(drop=True)
