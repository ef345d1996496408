"""The user's own stages. A stage's kind is told by the name of its method, and what it returns is checked."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from unbubble.errors import InputError, StageError
from unbubble.graph.source import Bools
from unbubble.recommender.items import ItemList
from unbubble.recommender.pipeline import CandidateSource, Explainer, Filter, Ranker, Reranker, Signal
from unbubble.recommender.query import Query
from unbubble.recommender.ranker import Scorer

Stage = Filter | CandidateSource | Signal | Scorer | Ranker | Reranker | Explainer
METHODS = ("keep", "candidates", "signals", "score", "rank", "rerank", "explain")
RESERVED = {
    "encoder",
    "walk",
    "unreached",
    "linear",
    "dislike",
    "basket",
    "taste",
    "learnt",
    "trending",
    "likeness",
    "pathless",
    "enjoyment",
    "flop",
    "low_rated",
    "popularity",
    "outside",
    "long_tail",
    "steering",
}
"""The fields that unbubble's own stages go by."""


def check_stages(stages: Iterable[Stage]) -> tuple[Stage, ...]:
    stages = tuple(stages)
    for stage in stages:
        if isinstance(stage, type):
            raise InputError(f"A stage is an object, not its class: pass {stage.__name__}().")
        if not any(with_method([stage], method) for method in METHODS):
            raise InputError(f"{type(stage).__name__} is no stage. Give it one of the methods {', '.join(METHODS)}.")
    if len(with_method(stages, "score") + with_method(stages, "rank")) > 1:
        raise InputError("Only one stage can `score` or `rank`. To add to the scores, give a stage `signals`.")
    return stages


def with_method(stages: Iterable[Stage], method: str) -> list["CheckedStage"]:
    return [CheckedStage(stage) for stage in stages if callable(getattr(stage, method, None))]


class CheckedStage:
    def __init__(self, stage: Any) -> None:
        self.stage = stage

    def keep(self, query: Query, items: ItemList) -> Bools:
        flags = np.asarray(self.stage.keep(query, items))
        is_valid = flags.shape == items.rows.shape and (flags.dtype == bool or not len(flags))
        self._require(is_valid, "keep", "a list with True or False for each item")
        return flags.astype(bool)

    def candidates(self, query: Query, items: ItemList) -> ItemList:
        return self._some_of(items, "candidates", query)

    def signals(self, query: Query, items: ItemList) -> Mapping[str, np.ndarray]:
        given = self.stage.signals(query, items)
        self._require(isinstance(given, Mapping), "signals", "a dictionary")
        signals = {name: np.asarray(values, np.float32) for name, values in given.items()}
        is_valid = all(values.shape == items.rows.shape and np.isfinite(values).all() for values in signals.values())
        self._require(is_valid, "signals", "a finite number for each item")
        self._require(not signals.keys() & RESERVED, "signals", f"other names than {', '.join(sorted(RESERVED))}")
        return signals

    def score(self, query: Query, items: ItemList) -> Mapping[Any, float]:
        scores = self.stage.score(query, items)
        self._require(hasattr(scores, "items"), "score", "a dictionary of scores by item id")
        return scores

    def rank(self, query: Query, items: ItemList) -> ItemList:
        ranked = self._some_of(items, "rank", query)
        self._require(np.isfinite(ranked.scores).all(), "rank", "finite scores")
        return ranked

    def rerank(self, query: Query, items: ItemList) -> ItemList:
        return self._some_of(items, "rerank", query)

    def explain(self, query: Query, items: ItemList) -> ItemList:
        return self._some_of(items, "explain", query)

    def _some_of(self, items: ItemList, method: str, query: Query) -> ItemList:
        result = getattr(self.stage, method)(query, items)
        self._require(isinstance(result, ItemList), method, "an ItemList, such as items.take(positions)")
        is_subset = np.count_nonzero(result.mask() & items.mask()) == len(result)
        self._require(is_subset and result.fields.keys() >= items.fields.keys(), method, "its own items, each once")
        return result

    def _require(self, condition: bool | np.bool_, method: str, what: str) -> None:
        if not condition:
            raise StageError(f"{type(self.stage).__name__}.{method} must return {what}.")
