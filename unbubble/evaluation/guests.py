"""How good a newcomer's list is. Each scored user plays a guest who names a few of the items that they liked."""

from typing import Any

import numpy as np

from unbubble.defaults import DEFAULT_K
from unbubble.evaluation.metrics import Metrics, over_users, padded, top
from unbubble.evaluation.splits import Split
from unbubble.gnn.neighbours import KINDS, neighbours_of
from unbubble.graph.arrays import interaction_matrix
from unbubble.graph.schema import LOVED_LEVEL
from unbubble.graph.source import Ints
from unbubble.graph.trends import LATELY
from unbubble.progress import track
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request

SIZES = (1, 3, 10)
MOST_GUESTS = 1000


def guest_figures(recommender: Recommender, split: Split, seed: int) -> list[dict[str, Any]]:
    """By number of favourites and system: NDCG@10, and the share of the lists that hold the commonest item."""
    graph = split.train
    users = np.random.default_rng(seed).permutation(split.users)[:MOST_GUESTS]
    some = Split(split.kind, "", graph, split.hidden, split.held_out[split.held_out["user"].isin(users)], split.now)
    if not len(some.users):
        return []
    metrics = Metrics(some)
    early = graph.events[graph.events["user"].isin(some.users)]
    liked = early[(graph.levels(early) >= LOVED_LEVEL) | early["rating"].isna()].drop_duplicates(["user", "item"])
    liked = liked.sample(frac=1, random_state=seed % 2**32)
    fans = neighbours_of(graph)[KINDS.index("fans")]

    def contexts(favourites: list[Ints]) -> list[UserContext]:
        guests = (UserContext.of_guest(own.tolist(), [], recommender.catalogue, split.now) for own in favourites)
        return [
            UserContext(guest.user, guest.stored, guest.catalogue, some.barred[[row]].indices, split.now)
            for row, guest in enumerate(guests)
        ]

    rows = []
    for size in SIZES:
        named = interaction_matrix(liked.groupby("user").head(size), len(graph.items), len(graph.users))[some.users]
        favourites = np.split(named.indices.astype(np.int64), named.indptr[1:-1])
        outcomes = recommender.run(contexts(favourites), Request(), recommender.pipeline.without_reasons())
        popular = graph.trends.counts[-1 if split.now is None else LATELY].astype(np.float32)
        systems = {
            "unbubble": padded((o.listed.rows for o in track(outcomes, len(favourites), "Guests")), DEFAULT_K),
            "Nearest neighbours": top((named @ fans).toarray(), some, DEFAULT_K),
            "Most popular": top(np.broadcast_to(popular, named.shape), some, DEFAULT_K),
        }
        for name, lists in systems.items():
            commonest = np.bincount(lists[lists >= 0], minlength=1).max() / len(lists)
            rows.append(
                {
                    "favourites": size,
                    "name": name,
                    "ndcg": over_users(metrics.ndcg(lists)),
                    "commonest": float(commonest),
                }
            )
    return rows
