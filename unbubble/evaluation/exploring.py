"""Validates the vectors behind `explore`, and sets its lists beside the recommender's."""

from functools import cache
from typing import Any

import numpy as np

from unbubble.defaults import DEFAULT_K, VECTORS
from unbubble.evaluation.metrics import EMPTY, Figures, Metrics, padded, summarise
from unbubble.evaluation.pairs import Tests, without_series
from unbubble.evaluation.splits import Split
from unbubble.graph.source import Floats, Ints
from unbubble.studies.explore.explorer import groups_of, nearest
from unbubble.studies.explore.spaces import Space
from unbubble.studies.vectors.sequences import SequenceVectors, default_factors
from unbubble.studies.vectors.text import Documents, unit

FAVOURITE_AMONG = 10


def validate_exploring(
    split: Split, metrics: Metrics, tests: Tests, recommended: Ints | None, seed: int, device: str | None
) -> dict[str, Any]:
    """`recommended` are the recommender's lists with diversity off. All vectors are learnt from the early part."""
    graph = split.train

    @cache
    def sequences(with_factors: bool) -> Floats:
        factors = default_factors(graph) * with_factors
        return SequenceVectors.train(graph, factors, seed, device).placed(graph, factors)

    documents = cache(lambda: Documents.of(graph))
    blind = cache(lambda: Documents.of(without_series(graph), titles=False)) if tests.from_titles else documents
    vectors = {name: _ranks(Space.named(name, sequences, blind), tests) for name in VECTORS}
    codes = [code for code, relation in enumerate(graph.schema.relations) if relation.kind == "genre"]
    lists = {"recommender, diversity 0": recommended} if recommended is not None else {}
    for name in VECTORS:
        space = Space.named(name, sequences, documents)
        lists[f"explore, {name}"] = _explored(space, split, groups_of(graph, codes[0]) if codes else None)
    lists["similar, joined"] = _explored(Space.named("joined", sequences, documents), split, None)
    return {
        "rule": tests.rule,
        "pairs": len(tests.pairs),
        "analogies": len(tests.analogies),
        "vectors": vectors,
        "lists": {name: _serendipity(found, metrics) for name, found in lists.items()},
    }


def rank_of(scores: Floats, wanted: int, barred: Ints) -> float:
    """From 1. Tied items share their mean rank, so that vectors that know nothing score as chance does."""
    others = np.delete(scores, [wanted, *barred])
    return float(1 + (others > scores[wanted]).sum() + (others == scores[wanted]).sum() / 2)


def _ranks(space: Space, tests: Tests) -> dict[str, float]:
    """A pair is ranked from each end. An analogy ranks d by its likeness to b - a + c."""
    like, figures = space.similarity, dict[str, float]()
    if len(tests.pairs):
        ranks = np.array([rank_of(like(a), b, np.array([a])) for a, b in [*tests.pairs, *tests.pairs[:, ::-1]]])
        figures |= {"mean_rank": ranks.mean(), "median_rank": np.median(ranks), "recall_at_10": (ranks <= 10).mean()}
    if len(tests.analogies):
        ranks = np.array(
            [rank_of(like(b) - like(a) + like(c), d, np.array([a, b, c])) for a, b, c, d in tests.analogies]
        )
        figures |= {"analogy_accuracy": (ranks == 1).mean(), "analogy_recall_at_10": (ranks <= 10).mean()}
    return {name: float(value) for name, value in figures.items()}


def _explored(space: Space, split: Split, groups: tuple[Ints, Ints] | None) -> Ints:
    """Each user's favourite is the best rated of their last ten early items, and of equals the latest."""
    graph = split.train
    recent = graph.events.groupby("user").tail(FAVOURITE_AMONG)
    favourites = recent.sort_values("rating", kind="stable", na_position="first").groupby("user")["item"].last()
    titles, lists = graph.items["name"].tolist(), []
    for row, user in enumerate(split.users.tolist()):
        similarity = space.similarity(favourites[user])
        open_ = similarity > 0
        open_[split.barred.indices[split.barred.indptr[row] : split.barred.indptr[row + 1]]] = False
        lists.append(nearest(similarity, open_, DEFAULT_K, groups, titles))
    return padded(lists, DEFAULT_K)


def _serendipity(lists: Ints, metrics: Metrics) -> Figures:
    """Unexpectedness is one less the cosine between an item's genres and the history's."""
    listed, at = lists != EMPTY, metrics.score(lists)[DEFAULT_K]
    distance = 1 - np.einsum("ukg,ug->uk", unit(metrics.genres)[lists], unit(metrics.mix))
    unexpectedness = (distance * listed).sum(1) / np.where(listed.any(1), listed.sum(1), np.nan)
    kept = {name: at[name] for name in ("precision", "novelty", "genre_entropy") if name in at}
    return kept | summarise({"unexpectedness": unexpectedness})
