"""A trained model. It knows items and entities by id, so it outlives the copy of the graph that trained it."""

from dataclasses import dataclass

from torch import Tensor, nn

from unbubble.gnn.encoder import HistoryEncoder
from unbubble.gnn.hops import Hops
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.schema import Frozen


class Network(nn.Module):
    """The weights that belong to no one node."""

    def __init__(self, relations: int, settings: TrainSettings) -> None:
        super().__init__()
        self.encoder = HistoryEncoder(settings.width, settings.dropout)
        self.hops = Hops(relations, settings.width, settings.hop_width, settings.entropy_input)


class Description(Frozen):
    dataset: str
    settings: TrainSettings
    steps: int
    knows_breaks: bool
    """Whether enough users came back after a break to learn what they choose then."""
    relations: list[str]
    """Those that have modules, in the modules' order."""
    items: list[str]
    entities: list[str]
    listing: dict[str, float] = {}  # noqa: RUF012
    """The settings of a list that were chosen for this data."""


@dataclass(frozen=True, eq=False)
class Model:
    description: Description
    network: Network
    item_vectors: Tensor
    item_bias: Tensor
    entity_vectors: Tensor
    relation_vectors: Tensor
    views: Tensor
    """Events on each item in training: the measure of how far the data has moved since."""
    exposure: Tensor
    """A bonus for each item that would otherwise reach almost nobody. The recommender fits it."""
    factors: Tensor
    """The linear model's. It has no columns where that model was not worth keeping."""
