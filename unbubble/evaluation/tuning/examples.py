"""Runs lessons through the pipeline that will serve, and keeps a weighted sample of each one's signals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch

from unbubble.evaluation.tuning.lessons import Course, Lesson
from unbubble.gnn.ranker import Examples
from unbubble.graph.source import Floats
from unbubble.parallel import blocks, on_every_core
from unbubble.recommender.candidates.policy import small_inference
from unbubble.recommender.engine import USERS_AT_ONCE, Recommender
from unbubble.recommender.items import ItemList
from unbubble.recommender.pipeline import Pipeline
from unbubble.recommender.query import Query
from unbubble.recommender.request import Request
from unbubble.recommender.signals.evidence import NAMES, ROWS, Evidence, EvidenceReader

SAMPLE = 160  # items of one lesson
PROPOSING = ("follows", "precedes", "shared", "fans", "words", "entities", "vectors", "trend", "own", "encoder", "ease")
"""Each of these families of signals proposes a share of the sample."""
SHARPNESS = {"words": 4, "entities": 4, "vectors": 3, "own": 0.5}
Example = tuple[np.ndarray, ...]
"""A row of each field of `Examples`."""


def examples_of(recommender: Recommender, course: Course, lessons: Sequence[Lesson]) -> Iterator[Example]:
    """One for each lesson. Only items that someone had chosen by then take part."""
    assert recommender.reader
    recorder = _Recorder(recommender.reader, recommender.catalogue.views > 0)
    pipeline = replace(
        recommender.pipeline.ranking_only(), filters=[*recommender.pipeline.filters, recorder], signals=[recorder]
    )

    def of_block(numbered: tuple[int, Sequence[Lesson]]) -> list[Example]:
        number, block = numbered
        random = np.random.default_rng(number)
        queries = queries_of(recommender, course, block)
        sampled = (_sampled(lesson, *recorder.read(pipeline, query), random) for lesson, query in queries)
        return list(filter(None, sampled))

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


class _Recorder:
    """A filter and a signal."""

    def __init__(self, reader: EvidenceReader, is_known: np.ndarray) -> None:
        self.reader = reader
        self.is_known = is_known

    def read(self, pipeline: Pipeline, query: Query) -> tuple[Evidence, ItemList]:
        with small_inference():
            ranked = pipeline(query).ranked
        return self.evidence, ranked

    def keep(self, query: Query, items: ItemList) -> np.ndarray:
        return self.is_known[items.rows]

    def signals(self, query: Query, items: ItemList) -> dict[str, Floats]:
        self.evidence = self.reader(query, items)
        return {"learnt": items.scores}


def _sampled(lesson: Lesson, evidence: Evidence, items: ItemList, random: np.random.Generator) -> Example | None:
    """By priority sampling (Duffield et al., 2007), with every target in the sample."""
    is_open = items.mask()  # [all items]
    if not is_open[lesson.targets].any() or len(items) < 2:
        return None
    proposal = is_open / np.float32(len(items))
    for family in PROPOSING:
        strength = evidence.signals[ROWS[family]].max(0)
        weight = np.exp(SHARPNESS.get(family, 1) * strength) * (is_open & (strength != 0))
        proposal += weight / max(1e-30, float(weight.sum()))
    priority = proposal / (1 - random.random(len(proposal), np.float32))
    priority[lesson.targets[is_open[lesson.targets]]] = np.inf
    size = min(SAMPLE, len(items))
    order = np.argpartition(-priority, min(size, len(priority) - 1))
    rows = order[:size]
    threshold = priority[order[size]] if size < len(items) else 0

    signals = np.zeros((SAMPLE, len(NAMES)), np.float16)
    signals[:size] = evidence.signals[:, rows].T
    log_inclusion = np.full(SAMPLE, np.inf, np.float32)
    log_inclusion[:size] = np.log((proposal[rows] / max(threshold, 1e-30)).clip(max=1)) * np.isfinite(priority[rows])
    target = np.zeros(len(proposal), np.float32)
    target[lesson.targets] = lesson.weights
    return (
        signals,
        signals[:size].max(0).astype(np.float32),
        evidence.situation,
        log_inclusion,
        np.pad(target[rows], (0, SAMPLE - size)),
    )
