"""The settings of training, saved with the weights."""

from pydantic import Field

from unbubble.graph.schema import Frozen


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
    """The share of moments, among those followed by a later sitting, that are trained to predict only such sittings."""
    later: float = 0.15
    """The share of the target that is drawn from the whole rest of the history: lasting taste, beyond this sitting."""
    half_life: float = 7
    """In events: how fast the future's weight decays, for a history of 64."""
