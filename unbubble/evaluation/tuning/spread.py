"""Chooses how much diversity the data can afford, and each item's exposure bonus."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K
from unbubble.evaluation.tuning.examples import queries_of
from unbubble.evaluation.tuning.lessons import Course, Lesson
from unbubble.gnn.model import Model
from unbubble.graph.arrays import best
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Floats
from unbubble.parallel import blocks, on_every_core
from unbubble.progress import track
from unbubble.recommender.engine import USERS_AT_ONCE, Recommender, saved_settings
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.steering import popularity_discount
from unbubble.recommender.settings import ListSettings

Values = dict[str, float]
SPREADS: tuple[Values, ...] = tuple(
    {"long_tail_share": long_tail, "genre_share": genres}
    for long_tail, genres in ((1, 1), (0.6, 1), (0.3, 1), (0, 1), (0, 0.7), (0, 0.4), (0, 0.2))
)
"""Widest first. The bonus for rare items gives way before the spread of genres does."""
MOST_JUDGED = 600  # lessons
MOST_CELLS = 4_000_000  # lessons x items
REWIND = 10
"""The bonus is fitted to users as they were this many events ago, so it is not tuned to the very lists it serves."""
MOST_EXPOSURE_USERS = 6000


def with_settings(model: Model, values: Values) -> Model:
    """With every setting of a list written down."""
    settings = ListSettings.checked(**model.description.listing | values)
    return replace(model, description=model.description.model_copy(update={"listing": settings.model_dump()}))


class Spreads:
    """Ranks some lessons once, and then reranks them under each spread."""

    def __init__(self, model: Model, course: Course, lessons: Sequence[Lesson]) -> None:
        self.recommender = recommender = Recommender(model, course.source)
        is_exact = recommender.catalogue.items <= recommender.settings.exact_up_to
        some = lessons[: min(MOST_JUDGED, MOST_CELLS // recommender.catalogue.items) if is_exact else MOST_JUDGED]
        self._ranked: list[tuple[Lesson, Query, ItemList]] = []
        for lesson, query in queries_of(recommender, course, some):
            ranked = recommender.pipeline.ranking_only()(query).ranked
            self._ranked.append((lesson, replace(query, encoding=None), replace(ranked, fields={}, paths=None)))

    def widest(self, kept: float) -> tuple[Values, float, float]:
        """The first that keeps this share of the accuracy with no diversity, or else the last.

        Also the share that it keeps, and its NDCG.
        """
        plain = max(1e-9, self.ndcg({}, diversity=0))
        for spread in SPREADS:
            if (share := self.ndcg(spread, DEFAULT_DIVERSITY) / plain) >= kept:
                break
        return spread, share, share * plain

    def ndcg(self, spread: Values, diversity: float) -> float:
        """At 10, with each lesson counted by its weight."""
        recommender = self.recommender
        settings = recommender.settings.model_copy(update=spread)
        request = Request(diversity=diversity)
        discount = 1 / np.log2(np.arange(DEFAULT_K) + 2)
        figures = []
        for lesson, query, items in self._ranked:
            asked = replace(query, request=request, settings=settings)
            is_hit = np.isin(recommender.pipeline.page(asked, items).rows, lesson.targets)
            figures.append(discount[: len(is_hit)] @ is_hit / discount[: len(lesson.targets)].sum())
        weights = [lesson.weights.sum() for lesson, _, _ in self._ranked]
        return float(np.average(figures, weights=weights)) if figures else 0


def with_exposure(model: Model, graph: KnowledgeGraph) -> Model:
    """The model, with the bonus that each item needs to enter the first page of `exposure_quota` users."""
    settings = saved_settings(model)
    if not settings.largest_bonus:
        return replace(model, exposure=np.zeros_like(model.exposure))
    source = Snapshot(graph)
    recommender = Recommender(model, source)
    catalogue = source.catalogue
    now = catalogue.clock()
    users = source.users[:: math.ceil(len(source.users) / MOST_EXPOSURE_USERS)]
    discount = popularity_discount(catalogue.views, settings)  # [items]
    none_yet = np.full((settings.exposure_quota, catalogue.items), np.inf, np.float32)

    def least_of(block: Sequence[str]) -> Floats:
        """[exposure_quota, items]: the least that each item falls short of these users' first pages, ascending."""
        least = none_yet.copy()
        contexts = (_rewound(UserContext(user, source.history(user), catalogue, now=now)) for user in block)
        for query, ranked, _ in recommender.run(contexts, Request(), recommender.pipeline.ranking_only()):
            if query.encoding and len(ranked):
                merit = ranked.dense_scores() - discount  # [items]
                _keep_least(least, merit[best(merit, settings.page_size)].min() - merit)
        return least

    least, each = none_yet.copy(), blocks(users, USERS_AT_ONCE)
    for shortfall in chain.from_iterable(track(on_every_core(least_of, each), len(each), "Measuring exposure")):
        _keep_least(least, shortfall)
    bonus = np.nan_to_num(least[-1], posinf=0).clip(0, settings.largest_bonus)
    if model.tables:  # a flop is not pushed on anyone
        bonus[model.tables.usual_rating + model.tables.quality < settings.poor_rating] = 0
    return replace(model, exposure=bonus)


def _keep_least(least: Floats, shortfall: Floats) -> None:
    """Sorts [items] into [n, items], in place, and lets the greatest go."""
    for kept in least:
        kept[:], shortfall = np.minimum(kept, shortfall), np.maximum(kept, shortfall)


def _rewound(context: UserContext) -> UserContext:
    kept = max(1, len(context.history.item) - REWIND, int(0.8 * len(context.history.item)))
    return UserContext(context.user, context.history.take(slice(kept)), context.catalogue, now=context.now)
