"""Whether a new model is clearly worse than the one in service, on recent events that neither has seen.

Only some users' last few events are kept from the new model, so that it still learns what is new from everyone else.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit  # scipy.stats takes a second to import

from unbubble.defaults import DEFAULT_K
from unbubble.gnn.model import Model
from unbubble.gnn.versions import REFUSED
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Ints
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request

FEWEST_USERS, MOST_USERS = 20, 800
USER_SHARE = 0.5
"""Of those with an event since the serving model's cut."""
EVENTS_EACH = 3
LEVEL = 0.01
LEAST_LOSS = 0.1
"""Of the serving model's NDCG. A model that loses less is put in service, however sure the loss."""


class Verdict(NamedTuple):
    passes: bool
    said: str


@dataclass(frozen=True, eq=False)
class Gate:
    serving: Model
    train: KnowledgeGraph
    cases: list[tuple[str, int, Ints]]
    """A user, the time of their first withheld event, and the items of those events."""

    @classmethod
    def of(cls, graph: KnowledgeGraph, serving: Model) -> Self | None:
        """None where too little has happened since the serving model was trained."""
        if serving.provenance.cut is None or not graph.schema.timed:
            return None
        choices = graph.choices
        recent = choices[choices["time"] > serving.provenance.cut].groupby("user").tail(EVENTS_EACH)
        since = recent.groupby("user")["time"].min()
        since = since[since > choices.groupby("user")["time"].min()[since.index]]
        since = since.sample(min(MOST_USERS, int(USER_SHARE * len(since))), random_state=0)
        if len(since) < FEWEST_USERS:
            return None
        is_early = ~(graph.events["time"] >= graph.events["user"].map(since.astype("Int64"))).fillna(False)
        targets = recent.groupby("user")["item"].unique()
        users = zip(since.index.tolist(), since.tolist(), strict=True)
        cases = [(str(graph.users["id"].iloc[user]), time, np.asarray(targets[user])) for user, time in users]
        return cls(serving, graph.with_events(graph.events[is_early], keep_clusters=True), cases)

    def verdict(self, new: Model) -> Verdict:
        source = Snapshot(replace(self.train.all_available(), feedback=table("feedback")))
        ours, theirs = (self._ndcg(model, source) for model in (new, self.serving))
        gaps = ours - theirs
        is_sure = gaps.mean() < stdtrit(len(gaps) - 1, LEVEL) * gaps.std(ddof=1) / np.sqrt(len(gaps))
        passes = not (is_sure and ours.mean() < (1 - LEAST_LOSS) * theirs.mean())
        said = (
            f"NDCG@10 was {ours.mean():.3f} against {theirs.mean():.3f} for {self.serving.version}, "
            f"on the latest events of {len(gaps):,} users, which neither had seen."
        )
        return Verdict(passes, said if passes else f"{REFUSED}, as it is clearly worse: {said}")

    def _ndcg(self, model: Model, source: Snapshot) -> np.ndarray:
        recommender = Recommender(model, source)
        contexts = (UserContext(user, source.history(user), source.catalogue, now=now) for user, now, _ in self.cases)
        outcomes = recommender.run(contexts, Request(diversity=0), recommender.pipeline.without_reasons())
        discount = 1 / np.log2(np.arange(DEFAULT_K) + 2)
        return np.array(
            [
                discount[: len(listed)] @ np.isin(listed.rows, targets) / discount[: len(targets)].sum()
                for (_, _, listed), (_, _, targets) in zip(outcomes, self.cases, strict=True)
            ]
        )
