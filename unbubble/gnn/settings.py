"""The settings of training, saved with the weights, and the length of a run."""

import math
from typing import Self

import numpy as np
from pydantic import Field

from unbubble.gnn.histories import WINDOW
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import Frozen

USUAL_EPOCHS = 14
FEWEST_STEPS = 60
MOST_STEPS_PER_ROOT_EVENT = 3.2
USUAL_WALK_STEPS = 300
LONGEST_WALK_STRIDE = 8
REGULARISATION_RISES = (3, 7)  # from none to all, between these numbers of epochs


class TrainSettings(Frozen):
    seed: int = Field(default=0, ge=0, lt=2**63)
    epochs: int | None = Field(default=None, ge=1)
    """Passes over the events. By default the length is chosen from the data."""
    steps: int | None = Field(default=None, ge=1)
    """The length that was chosen."""
    width: int = 128
    hop_width: int = 32
    batch: int = 128
    """Windows of history in a step."""
    moments: int = 6
    """Points in each window from which the future is predicted."""
    walk_moments: int = 3
    """How many of those also train the walk."""
    walk_from: float = Field(default=0.7, ge=0, lt=1)
    """The share of the steps that pass before the walk joins."""
    walk_loss: float = 0.5
    graph_loss: float = 0.1
    entropy_input: bool = True
    """Whether the relation modules read the user's genre entropy."""
    entropy_loss: float = 0.5
    """How much more a narrow user's future items count when they lie outside that user's genres."""
    learning_rate: float = 0.005
    dropout: float = 0.35
    backwards: float = 0.3
    """The share of windows read in reverse, which doubles the data early on."""
    returning: float = 0.15
    """The share of moments, among those followed by a later session, that are trained to predict only such sessions."""
    later: float = 0.15
    """The share of the target that is drawn from the whole rest of the history: lasting taste, beyond this session."""
    half_life: float = 7
    """In events: how fast the future's weight decays, for a history of 64."""

    def planned_steps(self, graph: KnowledgeGraph) -> int:
        """Small data overfits soon after the usual number of epochs. Large data needs fewer."""
        if self.steps:
            return self.steps
        if self.epochs:
            return math.ceil(self.epochs * self._steps_per_epoch(graph))
        usual = max(FEWEST_STEPS, USUAL_EPOCHS * self._steps_per_epoch(graph))
        return math.ceil(min(usual, MOST_STEPS_PER_ROOT_EVENT * math.sqrt(len(graph.events))))

    def walk_steps(self, steps: int) -> range:
        """Those that train the walk too. They take twice as long, and it has few weights, so a long run skips some."""
        first = math.floor(self.walk_from * steps)
        return range(first, steps, min(LONGEST_WALK_STRIDE, max(1, round((steps - first) / USUAL_WALK_STEPS))))

    def regularised_for(self, graph: KnowledgeGraph) -> Self:
        """A run of a few epochs has no time to overfit, and dropout and reversed histories only slow it."""
        epochs = self.planned_steps(graph) / self._steps_per_epoch(graph)
        share = float(np.interp(epochs, REGULARISATION_RISES, (0, 1)))
        return self.model_copy(update={"dropout": share * self.dropout, "backwards": share * self.backwards})

    def _steps_per_epoch(self, graph: KnowledgeGraph) -> float:
        windows = np.ceil(np.bincount(graph.events["user"]) / WINDOW).sum()
        return float(windows / self.batch)
