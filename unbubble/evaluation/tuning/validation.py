"""Events held out of training, and the accuracy of lists against them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unbubble.evaluation.splits import HELD_OUT_FROM, Split, positions
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import Floats, Ints
from unbubble.recommender.rerank import PAGE

FEWEST_USERS, MOST_USERS, MOST_CELLS = 30, 1500, 16_000_000
SPARING = 12
"""Events held out of one user's history, where the model that is validated is also the one that will serve."""


@dataclass(frozen=True, eq=False)
class Validation:
    early: KnowledgeGraph
    users: Ints
    wanted: np.ndarray
    """For each of `users`, true for the held-out items that are new to them."""

    @classmethod
    def of(cls, graph: KnowledgeGraph, sparing: bool) -> Self | None:
        """The last fifth of some users' events. None where too few users have any to tell settings apart."""
        events = graph.events
        position, length = positions(events, graph.schema.timed)
        late = position >= (length * HELD_OUT_FROM).astype(int).clip(lower=length - SPARING if sparing else 0).clip(
            lower=1
        )
        users = events["user"][late].unique()
        most = min(MOST_USERS, max(FEWEST_USERS, MOST_CELLS // len(graph.items)))
        late &= events["user"].isin(np.random.default_rng(0).permutation(users)[:most])
        split = Split("user", "", graph.with_events(events[~late], keep_clusters=True), events[:0], events[late])
        if len(split.users) < FEWEST_USERS:
            return None
        return cls(split.early, split.users, split.early.interactions(split.wanted)[split.users].astype(bool).toarray())

    def ndcg(self, lists: Ints) -> Floats:
        """Each user's, for first pages. -1 pads a short one."""
        discount = 1 / np.log2(np.arange(PAGE) + 2)
        hits = np.take_along_axis(self.wanted, lists, 1) & (lists >= 0)
        return hits @ discount[: lists.shape[1]] / discount.cumsum()[self.wanted.sum(1).clip(max=PAGE) - 1]
