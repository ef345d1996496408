"""Runs lessons through the pipeline that will serve, and keeps a weighted sample of each one's signals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch

from unbubble.cpus import small_products
from unbubble.evaluation.tuning.lessons import Course, Lesson
from unbubble.gnn.ranker_training import Examples
from unbubble.graph.arrays import ascending
from unbubble.graph.source import Floats
from unbubble.parallel import blocks, on_every_core
from unbubble.recommender.engine import USERS_AT_ONCE, Recommender
from unbubble.recommender.filters import eligible
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query
from unbubble.recommender.request import Request
from unbubble.recommender.signals.evidence import NAMES, ROWS, Evidence

SAMPLE = 160  # items of one lesson
UNRETRIEVED = 256  # items of a large catalogue that stand for all that were not retrieved
PROPOSING = ("follows", "precedes", "shared", "fans", "words", "entities", "vectors", "trend", "own", "encoder", "ease")
"""Each of these families of signals proposes a share of the sample."""
SHARPNESS = {"words": 4, "entities": 4, "vectors": 3, "own": 0.5}
Example = tuple[np.ndarray, ...]
"""A row of each field of `Examples`."""


def examples_of(recommender: Recommender, course: Course, lessons: Sequence[Lesson]) -> Iterator[Example]:
    """One for each lesson. Only items that someone had chosen by then take part."""
    reader = recommender.reader
    assert reader
    is_known = recommender.catalogue.views > 0  # [items]

    def example(lesson: Lesson, query: Query, random: np.random.Generator) -> Example | None:
        allowed = ItemList.where(eligible(query) & is_known, query.catalogue)
        items, chance = _standing_for(allowed, recommender.pipeline.candidates(query, allowed), lesson, random)
        if len(items) < 2 or not items.places[lesson.targets].any():
            return None
        return _sampled(lesson, reader(query, items), items, chance, random)

    @small_products()
    def of_block(numbered: tuple[int, Sequence[Lesson]]) -> list[Example]:
        number, block = numbered
        random = np.random.default_rng(number)
        return list(filter(None, (example(*pair, random) for pair in queries_of(recommender, course, block))))

    return chain.from_iterable(on_every_core(of_block, list(enumerate(blocks(lessons, USERS_AT_ONCE)))))


def queries_of(recommender: Recommender, course: Course, lessons: Sequence[Lesson]) -> Iterator[tuple[Lesson, Query]]:
    for repeats in (False, True):
        for is_encoded in (False, True):
            own = [
                one
                for one in lessons
                if one.repeats == repeats and (course.has_network and one.kind != "guest") == is_encoded
            ]
            queries = recommender.queries((lesson.context for lesson in own), Request(repeats=repeats), is_encoded)
            yield from zip(own, queries, strict=True)


def stacked(examples: Sequence[Example]) -> Examples:
    return Examples._make(torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True))


def _standing_for(
    allowed: ItemList, candidates: ItemList, lesson: Lesson, random: np.random.Generator
) -> tuple[ItemList, Floats]:
    """The candidates, the targets and a uniform draw of the rest, and each one's chance of being among those.

    A ranker that saw only what was retrieved would learn that a weak signal is a good sign.
    """
    if len(candidates) == len(allowed):
        return candidates, np.ones(len(allowed), np.float32)
    certain = np.concatenate([candidates.rows, lesson.targets[allowed.mask()[lesson.targets]]])
    drawn = random.choice(allowed.rows, min(UNRETRIEVED, len(allowed)), replace=False)
    items = replace(ItemList.of(ascending(np.concatenate([certain, drawn])), allowed.catalogue), paths=candidates.paths)
    chance = np.full(len(items), len(drawn) / len(allowed), np.float32)
    chance[items.places[certain] - 1] = 1
    return items, chance


def _sampled(
    lesson: Lesson, evidence: Evidence, items: ItemList, chance: Floats, random: np.random.Generator
) -> Example:
    """By priority sampling (Duffield et al., 2007), with every target in the sample."""
    proposal = 1 / chance  # [n]
    proposal /= proposal.sum()
    for family in PROPOSING:
        strength = evidence.signals[ROWS[family]].max(0)  # [n]
        if strength.any():
            weight = np.exp(SHARPNESS.get(family, 1) * strength) * (strength != 0) / chance
            proposal += weight / max(1e-30, float(weight.sum()))
    target = items.totals(lesson.targets, lesson.weights)  # [n]
    priority = np.where(target > 0, np.inf, proposal / (1 - random.random(len(items), np.float32)))
    size = min(SAMPLE, len(items))
    order = np.argpartition(-priority, min(size, len(items) - 1))
    kept = order[:size]
    threshold = priority[order[size]] if size < len(items) else 0

    signals = np.zeros((SAMPLE, len(NAMES)), np.float16)
    signals[:size] = own = evidence.signals.take(kept, 1).T
    inclusion = (proposal[kept] / max(threshold, 1e-30)).clip(max=1) * chance[kept]
    log_inclusion = np.full(SAMPLE, np.inf, np.float32)
    log_inclusion[:size] = np.log(inclusion) * (target[kept] == 0)
    targets = np.zeros(SAMPLE, np.float32)
    targets[:size] = target[kept]
    return signals, own.max(0), evidence.situation, log_inclusion, targets
