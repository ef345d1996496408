"""From a graph to the model that serves it."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch

from unbubble.errors import InputError
from unbubble.evaluation.splits import Split, tuning_split
from unbubble.evaluation.tuning.listing import Tuner, Values, Weights, with_exposure, with_settings
from unbubble.gnn.ease import NO_DECAY, Spectrum
from unbubble.gnn.model import Model
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.snapshot import Snapshot
from unbubble.progress import log
from unbubble.recommender.settings import FITTED, ListSettings

LARGE = 300_000  # events
HELD_OUT_WHEN_LARGE = 12
"""The most events held out of one history, where the model that is validated is also the one that will serve."""
WORTH_DOUBLING = 1.015
TRIAL_STEPS = 700  # in all
USUAL_WHEN_LARGE = Weights(walk=0.15, linear=0)
USUAL_WHEN_SMALL = Weights(walk=1, linear=2)
SCOUTING_RANK = 128


class TrialRun(NamedTuple):
    model: Model
    tuner: Tuner
    steps: int


def fit(
    graph: KnowledgeGraph, settings: TrainSettings, trainer: Trainer, overrides: ListSettings | None = None
) -> Model:
    """Of the `overrides` that the model will be served with, only those that shape its tables are built in."""
    graph = replace(graph.all_available(), events=graph.choices, feedback=table("feedback"))
    if graph.events.empty:
        raise InputError(f"There are no events in {graph.name!r} to train on.")
    overrides = overrides or ListSettings()
    model = _fitted(graph, settings, trainer, overrides.model_dump(include=set(FITTED), exclude_unset=True))
    if overrides.linear_weight and not model.factors.numel():
        return with_settings(model, {}, Spectrum(graph.interactions()))
    return model


def _fitted(graph: KnowledgeGraph, settings: TrainSettings, trainer: Trainer, fixed: Values) -> Model:
    """Large data can spare the held-out events, and is trained on once. Small data has trial runs, then a full one."""
    is_large = len(graph.events) >= LARGE
    split = tuning_split(graph, HELD_OUT_WHEN_LARGE if is_large else None)
    if split is None:
        log.info("Too few users have enough events to choose settings by, so the usual ones are taken")
        decay = {} if graph.schema.timed else {"linear_half_life": NO_DECAY}
        return _finished(trainer(graph, settings), graph, USUAL_WHEN_SMALL.values() | decay | fixed)
    if is_large:
        model = trainer(split.train, settings)
        tuner = Tuner(model, split, Spectrum(split.train.interactions(), SCOUTING_RANK), USUAL_WHEN_LARGE, fixed)
        if tuner.values["linear_weight"]:
            del tuner  # it holds every validation user's signals
            tuner = Tuner(model, split, Spectrum(split.train.interactions()), USUAL_WHEN_LARGE, fixed)
        model = _finished(replace(model, views=torch.tensor(graph.views)), graph, tuner.values)
        spread = tuner.widest_spread(model)
    else:
        trial, tuner, steps = _best_trial(split, settings, trainer, fixed)
        spread = tuner.widest_spread(_finished(trial, split.train, tuner.values))
        scaled = None if settings.epochs else round(steps * len(graph.events) / len(split.train.events))
        model = _finished(trainer(graph, settings.model_copy(update={"steps": scaled})), graph, tuner.values)
    log.info(
        f"Chosen on {len(split.users):,} users' held-out events (NDCG@10 {tuner.ndcg:.3f}): weights of "
        "{encoder_weight:.2f} for the encoder, {walk_weight:.2f} for the walk and {linear_weight:.2f} for the linear "
        "model".format(**tuner.values)
    )
    return with_settings(model, spread)


def _best_trial(split: Split, settings: TrainSettings, trainer: Trainer, fixed: Values) -> TrialRun:
    """From half the planned length, doubling while that pays. Its `steps` are the length to train for."""
    spectrum = Spectrum(split.train.interactions())
    planned = settings.planned_steps(split.train)

    def run(steps: int) -> TrialRun:
        model = trainer(split.train, settings.model_copy(update={"steps": steps}), "a trial")
        return TrialRun(model, Tuner(model, split, spectrum, USUAL_WHEN_SMALL, fixed), steps)

    best = run(planned if settings.epochs else math.ceil(planned / 2))
    spent = best.steps
    while not settings.epochs and spent + 2 * best.steps <= TRIAL_STEPS:
        longer = run(2 * best.steps)
        spent += longer.steps
        if longer.tuner.ndcg <= WORTH_DOUBLING * best.tuner.ndcg:
            return longer if longer.tuner.ndcg > best.tuner.ndcg else best
        best = longer
    return best._replace(steps=max(best.steps, planned))


def _finished(model: Model, graph: KnowledgeGraph, values: Values) -> Model:
    """EASE is kept only where it counts."""
    spectrum = Spectrum(graph.interactions()) if values["linear_weight"] else None
    return with_exposure(with_settings(model, values, spectrum), Snapshot(graph))
