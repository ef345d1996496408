"""Chooses how much each signal counts, how much diversity the data can afford, and each item's exposure bonus.

Every score comes from the pipeline that will serve the model.
"""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K
from unbubble.evaluation.metrics import Metrics, padded, top
from unbubble.evaluation.splits import Split
from unbubble.evaluation.trial import Trial
from unbubble.gnn.ease import HALF_LIVES, NO_DECAY, PENALTIES, Ease, Spectrum
from unbubble.gnn.model import Model
from unbubble.graph.snapshot import Snapshot
from unbubble.progress import track
from unbubble.recommender.engine import Recommender
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.genres import best
from unbubble.recommender.rerankers.steering import popularity_discount
from unbubble.recommender.settings import ListSettings
from unbubble.recommender.signals.sequence import histories_of

Values = dict[str, float]
WALK_WEIGHTS = (0.15, 0.5, 1, 2, 4)
LINEAR_WEIGHTS = (0, 0.7, 2, 5, 12)
"""Both are relative to the encoder's."""
TOTAL_WEIGHT = 1.15
FIRST_PENALTY = 500
KEPT_OF_EASE = 0.93
KEPT_OF_OWN = 0.82
"""The default list keeps at least these shares of EASE's accuracy, and of its own with no diversity."""
SPREADS: tuple[Values, ...] = (
    {},
    {"long_tail_share": 0.6},
    {"long_tail_share": 0.3},
    {"long_tail_share": 0.3, "entropy_slack": 9},
    {"long_tail_share": 0.1, "entropy_slack": 9, "lowest_entropy": 1.3, "entropy_price": 0.05},
    {"long_tail_share": 0.1, "entropy_slack": 9, "lowest_entropy": 0, "entropy_price": 0.03, "other_genres": 0.2},
    {"long_tail_share": 0, "entropy_slack": 9, "lowest_entropy": 0, "entropy_price": 0.01, "other_genres": 0.1},
)
"""Widest first. The bonus for rare items gives way before the spread of genres does."""
REWIND = 10
"""The bonus is fitted to users as they were this many events ago, so it is not tuned to the very lists it serves."""
MOST_EXPOSURE_USERS = 10_000


class Weights(NamedTuple):
    walk: float
    linear: float

    def values(self) -> Values:
        """Scaled to one total, so that scores are equally sharp whatever the mixture."""
        scale = TOTAL_WEIGHT / (1 + self.walk + self.linear)
        return {
            "encoder_weight": round(scale, 4),
            "walk_weight": round(self.walk * scale, 4),
            "linear_weight": round(self.linear * scale, 4),
        }


def with_settings(model: Model, values: Values, spectrum: Spectrum | None = None) -> Model:
    """With every setting of a list written down. Given a `spectrum`, it has EASE's factors too."""
    settings = ListSettings.checked(**model.description.listing | values)
    factors = spectrum.factors(settings.linear_penalty) if spectrum else model.factors
    description = model.description.model_copy(update={"listing": settings.model_dump()})
    return replace(model, description=description, factors=factors)


class Tuner:
    """Finds the validation users' candidates and signals once, and then ranks and reranks them under many settings."""

    def __init__(self, model: Model, split: Split, spectrum: Spectrum, usual: Weights, fixed: Values) -> None:
        """The `usual` weights stand unless others beat them by more than the standard error. `fixed` is not tuned."""
        self.split = split
        self.source = Snapshot(split.train)
        self.metrics = Metrics(split)
        contexts = list(Trial(Recommender(None, self.source), split).contexts("Reading histories"))
        ease, self.ease_ndcg = self._best_ease(spectrum, contexts, fixed)
        model = with_settings(model, ease | usual.values() | {"linear_weight": 1} | fixed, spectrum)

        recommender = Recommender(model, self.source)
        outcomes = recommender.run(contexts, Request(), recommender.pipeline.ranking_only())
        self._found: dict[UserContext, tuple[Query, ItemList]] = {}
        for query, ranked, _ in track(outcomes, len(contexts), "Scoring held-out events"):
            signals = {name: values for name, values in ranked.fields.items() if name != "log_probability"}
            self._found[query.context] = replace(query, encoding=None), replace(ranked, fields=signals, paths=None)

        grid = [Weights(*pair) for pair in product(WALK_WEIGHTS, LINEAR_WEIGHTS)]
        results = {weights: self.ndcg_each(with_settings(model, weights.values()), diversity=0) for weights in grid}
        chosen = max(results, key=lambda weights: results[weights].mean())
        gain = results[chosen] - results[usual]
        if gain.mean() <= gain.std() / np.sqrt(len(gain)) and results[usual].mean() >= self.ease_ndcg:
            chosen = usual
        self.values = ease | chosen.values() | fixed
        self.ndcg = float(results[chosen].mean())

    def widest_spread(self, model: Model) -> Values:
        """`model` is the one that was tuned, now with its chosen weights and its exposure bonus."""
        needed = max(KEPT_OF_EASE * self.ease_ndcg, KEPT_OF_OWN * self.ndcg)
        for spread in SPREADS[:-1]:
            if self.ndcg_each(with_settings(model, spread), DEFAULT_DIVERSITY).mean() >= needed:
                return spread
        return SPREADS[-1]

    def ndcg_each(self, model: Model, diversity: float) -> np.ndarray:
        """[users]"""
        recommender = Recommender(model, self.source)
        pipeline = replace(recommender.pipeline, filters=(), sources=[self], signals=(), explainers=())
        request = Request(diversity=diversity)
        queries = (replace(query, request=request, settings=recommender.settings) for query, _ in self._found.values())
        return self.metrics.ndcg(padded((pipeline(query).listed.rows for query in queries), DEFAULT_K))

    def candidates(self, query: Query, items: ItemList) -> ItemList:
        _, found = self._found[query.context]
        return found

    def _best_ease(self, spectrum: Spectrum, contexts: list[UserContext], fixed: Values) -> tuple[Values, float]:
        """Its settings, by its own NDCG, and that NDCG."""
        histories = histories_of(contexts)

        def ndcg(penalty: float, half_life: float) -> float:
            scores = Ease(spectrum.factors(penalty), half_life)(histories.item, histories.length)  # [users, items]
            return float(self.metrics.ndcg(top(scores.numpy(), self.split, DEFAULT_K)).mean())

        half_lives = HALF_LIVES if self.split.train.schema.timed else [NO_DECAY]
        half_life = max(half_lives, key=lambda half_life: ndcg(FIRST_PENALTY, half_life))
        penalties = [fixed["linear_penalty"]] if "linear_penalty" in fixed else PENALTIES
        accuracy, penalty = max((ndcg(penalty, half_life), penalty) for penalty in penalties)
        return {"linear_penalty": penalty, "linear_half_life": half_life}, accuracy


def with_exposure(model: Model, source: Snapshot) -> Model:
    """The model, with the bonus that each item needs to enter the first page of `exposure_quota` users."""
    recommender = Recommender(model, source)
    settings = recommender.settings
    catalogue = source.catalogue
    users = source.users[:: math.ceil(len(source.users) / MOST_EXPOSURE_USERS)]
    contexts = (_rewound(UserContext(user, source.history(user), catalogue)) for user in users)
    outcomes = recommender.run(contexts, Request(), recommender.pipeline.ranking_only())
    discount = popularity_discount(catalogue.views, settings)  # [items]
    least = np.full((settings.exposure_quota, catalogue.items), np.inf, np.float32)  # the least shortfalls, ascending
    for query, ranked, _ in track(outcomes, len(users), "Measuring exposure"):
        if query.encoding and len(ranked):
            merit = ranked.dense_scores() - discount  # [items]
            shortfall = merit[best(merit, settings.page_size)].min() - merit  # [items]
            for kept in least:
                kept[:], shortfall = np.minimum(kept, shortfall), np.maximum(kept, shortfall)
    bonus = np.nan_to_num(least[-1], posinf=0).clip(0, settings.largest_bonus)
    return replace(model, exposure=torch.from_numpy(bonus))


def _rewound(context: UserContext) -> UserContext:
    kept = max(1, len(context.history.item) - REWIND)
    return UserContext(context.user, context.history.take(slice(kept)), context.catalogue)
