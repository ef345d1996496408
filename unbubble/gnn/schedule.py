"""How long a run is, how fast it learns, and how much it is held back from overfitting."""

import math

import numpy as np

from unbubble.gnn.histories import WINDOW
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph

USUAL_EPOCHS, FEWEST_STEPS, MOST_STEPS_PER_ROOT_EVENT = 14, 60, 3.2
WARM_UP = 0.1
UNRESTRAINED_UP_TO, RESTRAINED_FROM = 3, 7  # epochs


def planned_steps(graph: KnowledgeGraph, settings: TrainSettings) -> int:
    """Small data overfits soon after the usual number of epochs. Large data needs fewer."""
    per_epoch = _steps_per_epoch(graph, settings)
    usual = min(max(FEWEST_STEPS, USUAL_EPOCHS * per_epoch), MOST_STEPS_PER_ROOT_EVENT * math.sqrt(len(graph.events)))
    return settings.steps or math.ceil(settings.epochs * per_epoch if settings.epochs else usual)


def eased(graph: KnowledgeGraph, settings: TrainSettings) -> TrainSettings:
    """A run of a few epochs has no time to overfit, and dropout and reversed histories only slow it."""
    epochs = planned_steps(graph, settings) / _steps_per_epoch(graph, settings)
    share = float(np.interp(epochs, (UNRESTRAINED_UP_TO, RESTRAINED_FROM), (0, 1)))
    return settings.model_copy(update={"dropout": share * settings.dropout, "backwards": share * settings.backwards})


def pace(done: float) -> float:
    """A linear warm-up, then a cosine decay."""
    if done < WARM_UP:
        return 0.04 + 0.96 * done / WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))


def _steps_per_epoch(graph: KnowledgeGraph, settings: TrainSettings) -> float:
    return float((-(-np.bincount(graph.events["user"]) // WINDOW)).sum() / settings.batch)
