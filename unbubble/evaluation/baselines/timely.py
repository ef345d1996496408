"""The one-line rivals of a live service: what is popular now, what the user has most, and those blended with EASE."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import sparse

from unbubble.evaluation.baselines import linear
from unbubble.evaluation.baselines.tuning import Settings, grid
from unbubble.evaluation.splits import Split
from unbubble.graph.period import DAY
from unbubble.graph.source import Floats
from unbubble.graph.trends import HALF_LIVES

OWN_HALF_LIVES = (30, 365)  # days
INTEREST_WEIGHT = 0.2  # where there is a goal
TREND_POWERS = (0.25, 0.5, 1, 2)


def trending(split: Split, chosen: Settings | None) -> Iterator[tuple[Settings, Floats]]:
    for days in grid(chosen, "trend_days", HALF_LIVES[:-1].tolist()):
        yield {"trend_days": days}, np.broadcast_to(_trend(split, days), split.barred.shape)


def own_favourites(split: Split, chosen: Settings | None) -> Iterator[tuple[Settings, Floats]]:
    """What the user has had most, and most lately. Popularity fills the rest."""
    for days in grid(chosen, "own_days", OWN_HALF_LIVES):
        yield {"own_days": days}, _own(split, days) + 1e-3 * _trend(split, np.inf)


def blend(split: Split, chosen: Settings | None, ease: Settings) -> Iterator[tuple[Settings, Floats]]:
    """(EASE's shares + twice those of the user's own items + a floor) x trend ^ power, for EASE's settings `ease`."""
    ((_, scores),) = linear.ease(split, ease)
    personal = _shares(scores.clip(min=0) * (split.barred.toarray() == 0)) + 1 / scores.shape[1]
    personal += 2 * _shares(_own(split, OWN_HALF_LIVES[0]))
    for days, power in product(
        grid(chosen, "trend_days", HALF_LIVES[1:-1].tolist()), grid(chosen, "power", TREND_POWERS)
    ):
        yield {"trend_days": days, "power": power}, personal * (_trend(split, days) + 1e-6) ** power


def _trend(split: Split, days: float) -> Floats:
    return _shares(split.train.trends.counts[HALF_LIVES.tolist().index(days)].astype(np.float32))


def _own(split: Split, days: float) -> Floats:
    """[scored users, items]"""
    graph = split.train
    events = graph.events
    age = (events["time"].max() - events["time"].to_numpy()) / DAY
    weight = np.where(graph.schema.uses_up[events["type"]], 1, INTEREST_WEIGHT) * np.exp2(-age / days)
    shape = len(graph.users), len(graph.items)
    return sparse.csr_array((weight.astype(np.float32), (events["user"], events["item"])), shape)[split.users].toarray()


def _shares(scores: Floats) -> Floats:
    return scores / scores.sum(-1, keepdims=True).clip(min=1e-20)
