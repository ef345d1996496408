"""From a graph to the model that serves it."""

from dataclasses import replace

import torch

from unbubble.errors import InputError
from unbubble.evaluation.tuning.listing import Blend, best_blend, weights, widest_spread, with_settings
from unbubble.evaluation.tuning.validation import Validation
from unbubble.gnn.ease import NO_DECAY, Spectrum
from unbubble.gnn.model import Model
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.progress import log
from unbubble.recommender.exposure import with_exposure
from unbubble.recommender.settings import ListSettings

LARGE = 300_000  # events
WORTH_DOUBLING = 1.015
TRIAL_STEPS = 700  # in all
USUAL_WHEN_LARGE, USUAL_WHEN_SMALL = (0.15, 0), (1, 2)
SCOUTING_RANK = 128


def fit(graph: KnowledgeGraph, settings: TrainSettings, trainer: Trainer) -> Model:
    """Large data can spare the held-out events, and is trained on once. Small data has trial runs, then a full one."""
    graph = replace(graph, events=graph.choices)
    if graph.events.empty:
        raise InputError(f"There are no events in {graph.name!r} to train on.")
    large = len(graph.events) >= LARGE
    validation = Validation.of(graph, sparing=large)
    if validation is None:
        log.info("Too few users have enough events to choose settings by, so the usual ones are taken")
        listing = weights(*USUAL_WHEN_SMALL) | {"linear_half_life": 8 if graph.schema.timed else NO_DECAY}
        return _finished(trainer(graph, settings), graph, listing)
    if large:
        model = trainer(validation.early, settings)
        blend = best_blend(
            model, validation, Spectrum(validation.early.interactions(), SCOUTING_RANK), USUAL_WHEN_LARGE
        )
        if blend.settings["linear_weight"]:
            blend = best_blend(model, validation, Spectrum(validation.early.interactions()), USUAL_WHEN_LARGE)
        model = trial = _finished(replace(model, views=torch.tensor(graph.views)), graph, blend.settings)
    else:
        trial, blend, steps = _trials(validation, settings, trainer)
        scaled = None if settings.epochs else round(steps * len(graph.events) / len(validation.early.events))
        model = _finished(trainer(graph, settings.model_copy(update={"steps": scaled})), graph, blend.settings)
    model = with_settings(model, blend.settings | widest_spread(trial, validation, blend))
    log.info(
        "Chosen on %s users' held-out events (NDCG@10 %.3f): weights of %.2f for the encoder, %.2f for the walk and "
        "%.2f for the linear model",
        f"{len(validation.users):,}",
        blend.ndcg,
        *(blend.settings[f"{part}_weight"] for part in ("encoder", "walk", "linear")),
    )
    return model


def _trials(validation: Validation, settings: TrainSettings, trainer: Trainer) -> tuple[Model, Blend, int]:
    """From half the planned length, doubling while that pays: the best trial, and the length to train for."""
    early, spectrum = validation.early, Spectrum(validation.early.interactions())
    planned = settings.planned_steps(early)
    steps, spent, best = planned if settings.epochs else -(-planned // 2), 0, None
    while True:
        model = trainer(early, settings.model_copy(update={"steps": steps}), "a trial")
        blend, spent = best_blend(model, validation, spectrum, USUAL_WHEN_SMALL), spent + steps
        pays = best is None or blend.ndcg > WORTH_DOUBLING * best[1].ndcg
        best = (model, blend, steps) if best is None or blend.ndcg > best[1].ndcg else best
        if settings.epochs or not pays or spent + 2 * steps > TRIAL_STEPS:
            model, blend, steps = best
            return _finished(model, early, blend.settings, spectrum), blend, max(steps, planned * pays)
        steps *= 2


def _finished(
    model: Model, graph: KnowledgeGraph, listing: dict[str, float], spectrum: Spectrum | None = None
) -> Model:
    settings = ListSettings.checked(**listing)
    spectrum = (spectrum or Spectrum(graph.interactions())) if settings.linear_weight else None
    return with_exposure(with_settings(model, listing, spectrum), graph, settings)
