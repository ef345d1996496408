"""From a graph to the model that serves it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from unbubble.errors import InputError
from unbubble.evaluation.tuning.examples import Example, examples_of, stacked
from unbubble.evaluation.tuning.lessons import Course, Curriculum, Lesson
from unbubble.evaluation.tuning.spread import SPREADS, Spreads, Values, with_exposure, with_settings
from unbubble.gnn.cells import cells_of
from unbubble.gnn.ease import NO_DECAY
from unbubble.gnn.model import Model
from unbubble.gnn.ranker_training import Examples, fit_ranker
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.spectrum import Spectrum
from unbubble.gnn.tables import ItemTables
from unbubble.gnn.train import Trainer
from unbubble.gnn.versions import Provenance
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.progress import log, track
from unbubble.recommender.engine import Recommender, saved_settings
from unbubble.recommender.settings import FITTED, ListSettings
from unbubble.recommender.signals.evidence import ROWS

WITH_NO_RANKER = {"encoder_weight": 0.2875, "walk_weight": 0.2875, "linear_weight": 0.575}
WITH_A_RANKER: Values = {
    "encoder_weight": 0,
    "walk_weight": 0,
    "linear_weight": 0,
    "unreached_penalty": 0,
    "returning_long_tail": 1,
    "popularity_discount": 0.12,
    "exposure_quota": 2,
    "largest_bonus": 7,
    "new_item_bonus": 1.25,  # on validation data, new items then hold up to their share of the catalogue
    "entropy_price": 0.055,
    "main_genre_price": 0.04,
}
WHEN_MOVING: Values = {"likeness_weight": 0.5, "pathless_penalty": 0.5, "largest_bonus": 0, "popularity_discount": 0.25}
"""Where items come and go, one that reaches nobody is out of date, and a bonus would soon be so too."""
WHEN_LARGE: Values = {"largest_bonus": 0}
"""Lists have too few places to show every item of a large catalogue."""
KEPT = {True: 0.92, False: 0.82}
"""By whether the log moves: the share of its accuracy with no diversity that the default list keeps."""
STEPS_WHEN_MOVING = 0.5
"""Of the planned steps. Where items come and go, most of what the network learns is soon out of date."""
STEPS_WHEN_WARM = 0.15
FEWEST_JUDGED = 50  # lessons
EASE_RANK = {True: 512, False: 1024}  # by whether the log has times
PENALTY_PER_EVENT = 2
"""EASE's, for each event of the mean item."""


def fit(
    graph: KnowledgeGraph,
    settings: TrainSettings,
    trainer: Trainer,
    overrides: ListSettings | None = None,
) -> Model:
    """Of the `overrides` that the model will be served with, only those that shape its tables are built in."""
    return Fitting(graph, settings, trainer, overrides).model(last=True)


def refit(model: Model, graph: KnowledgeGraph, seed: int, trainer: Trainer) -> Model:
    """A short run from the model's weights, with fresh tables. It keeps its ranker and its settings.

    Its network has seen every moment that could teach a new ranker, which would then trust it too much.
    """
    graph = _trainable(graph)
    settings = model.description.settings.model_copy(update={"seed": seed, "epochs": None, "steps": None})
    steps = math.ceil(STEPS_WHEN_WARM * settings.planned_steps(graph))
    fresh = trainer.onward(model, graph, settings.model_copy(update={"steps": steps}))
    kept = model.description.model_dump(include={"listing", "moves", "shortest_history"})
    fresh = replace(
        fresh,
        description=fresh.description.model_copy(update=kept),
        factors=_factors(graph, saved_settings(model).linear_penalty) if model.factors.size else fresh.factors,
        tables=ItemTables.of(graph),
        ranker=model.ranker,
        provenance=Provenance(warm_starts=model.provenance.warm_starts + 1),
    )
    return with_exposure(_indexed(fresh, graph), graph)


def _trainable(graph: KnowledgeGraph) -> KnowledgeGraph:
    if graph.choices.empty:
        raise InputError(f"There are no events in {graph.name!r} to train on.")
    return replace(graph.all_available(), events=graph.choices, feedback=table("feedback"))


def _is_retrieved(graph: KnowledgeGraph) -> bool:
    return len(graph.items) > ListSettings().exact_up_to


def _indexed(model: Model, graph: KnowledgeGraph) -> Model:
    return replace(model, cells=cells_of(model.item_vectors, model.item_bias)) if _is_retrieved(graph) else model


def _factors(graph: KnowledgeGraph, penalty: float) -> np.ndarray:
    return Spectrum(graph.interactions(), EASE_RANK[graph.schema.timed]).factors(penalty)


class Fitting:
    """Trains the network and gathers the ranker's examples. A model can then be made with or without each signal."""

    def __init__(
        self, graph: KnowledgeGraph, settings: TrainSettings, trainer: Trainer, overrides: ListSettings | None
    ) -> None:
        self.graph = graph = _trainable(graph)
        self.seed = settings.seed
        penalty = np.clip(PENALTY_PER_EVENT * graph.views.sum() / np.count_nonzero(graph.views), 20, 2500)
        self.values: Values = {"linear_penalty": float(round(penalty))}
        self.values |= {} if graph.schema.timed else {"linear_half_life": NO_DECAY}
        self.values |= (overrides or ListSettings()).model_dump(include=set(FITTED), exclude_unset=True)
        if _is_retrieved(graph):
            self.values = WHEN_LARGE | self.values
        self._judged: tuple[Model, Course, list[Lesson]] | None = None
        self.curriculum = curriculum = Curriculum.of(graph)
        self.has_ease = bool(not graph.schema.timed or curriculum is None or (overrides and overrides.linear_weight))
        """Where events have times, it tells the ranker nothing that the encoder and the neighbours do not."""
        if curriculum is None:
            log.info("Too few users have enough events to teach a ranker, so the signals get their usual weights")
            self.network = self._completed(trainer(graph, settings), graph, WITH_NO_RANKER)
            return
        if curriculum.moves:
            self.values = WHEN_MOVING | self.values
        if curriculum.moves and not (settings.epochs or settings.steps):
            settings = settings.model_copy(
                update={"steps": math.ceil(STEPS_WHEN_MOVING * settings.planned_steps(graph))}
            )
        earlier, final = trainer.in_two_parts(curriculum.past, graph, settings)
        self.network = self._completed(final, graph, WITH_A_RANKER)
        self.examples = self._examples(curriculum, self._completed(earlier, curriculum.past, WITH_A_RANKER))

    @cached_property
    def _content(self) -> ItemTables:
        """Only what the catalogue says, which is the same at every time."""
        return ItemTables.of(replace(self.graph, events=table("events")))

    @cached_property
    def tables(self) -> ItemTables:
        return ItemTables.of(self.graph, self._content)

    def model(self, without: Sequence[str] = (), last: bool = False) -> Model:
        """`without` are families of signals. The `last` model lets go of the past first, which can be gigabytes."""
        if self.curriculum is None:
            return with_exposure(replace(self.network, tables=self.tables), self.graph)
        log.info(f"Training the ranker on {len(self.examples.signals):,} moments of the past")
        model = replace(self.network, ranker=fit_ranker(_blinded(self.examples, without), self.seed))
        if saved_settings(model).largest_bonus:
            model = with_exposure(replace(model, tables=self.tables), self.graph)
        spread, ndcg = self._spread(model, KEPT[self.curriculum.moves])
        if last:
            self._judged = None
        return with_settings(replace(model, tables=self.tables, provenance=Provenance(ndcg=ndcg)), spread)

    def _spread(self, model: Model, to_keep: float) -> tuple[Values, float]:
        assert self._judged
        earlier, course, lessons = self._judged
        earlier = replace(earlier, ranker=model.ranker, exposure=model.exposure)
        spread, kept, ndcg = Spreads(earlier, course, lessons).widest(to_keep)
        _report(spread, kept)
        return spread, ndcg

    def _completed(self, model: Model, graph: KnowledgeGraph, weights: Values) -> Model:
        """With its settings, and any EASE."""
        if curriculum := self.curriculum:
            about = {"moves": curriculum.moves, "shortest_history": curriculum.shortest_history}
            model = replace(model, description=model.description.model_copy(update=about))
        if self.has_ease:
            model = replace(model, factors=_factors(graph, self.values["linear_penalty"]))
        return with_settings(_indexed(model, graph), weights | self.values)

    def _examples(self, curriculum: Curriculum, earlier: Model) -> Examples:
        """Also keeps the lessons on which diversity will be judged: of the latest window, or else the sequels."""
        examples: list[Example] = []
        for course in curriculum.courses():
            model = replace(earlier, tables=ItemTables.of(course.graph, self._content))
            lessons = list(curriculum.lessons(course))
            examples += track(
                examples_of(Recommender(model, course.source), course, lessons), len(lessons), "Reading the past"
            )
            judged = [lesson for lesson in lessons if lesson.kind in ("sequel", "window")]
            is_latest = curriculum.moves and course.cut_off in curriculum.cut_offs[:1] and len(judged) >= FEWEST_JUDGED
            if is_latest or (course.cut_off is None and not self._judged):
                self._judged = model, course, judged
            del model, course, lessons, judged  # before the next are built
        return stacked(examples)


def _blinded(examples: Examples, families: Sequence[str]) -> Examples:
    if not families:
        return examples
    is_read = torch.ones(examples.best.shape[1], dtype=torch.bool)
    for family in families:
        is_read[ROWS[family]] = False
    return examples._replace(signals=examples.signals * is_read, best=examples.best * is_read)


def _report(spread: Values, kept: float) -> None:
    said = f"On held-out events, the default list keeps {kept:.0%} of the accuracy that it has with --diversity 0."
    if spread != SPREADS[0]:
        said += (
            f" To keep that much, it has only {spread['long_tail_share']:.0%} of the usual push for less-known items "
            f"and {spread['genre_share']:.0%} of the usual spread over genres. --diversity 1 gives all of both."
        )
    log.info("%s", said)
