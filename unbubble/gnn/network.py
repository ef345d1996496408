"""The encoder and the relation modules as torch modules: their weights, and how those begin."""

from typing import Self

import torch
from torch import Tensor, nn

from unbubble.gnn.backend import to_numpy
from unbubble.gnn.encoder import HistoryEncoder
from unbubble.gnn.frozen import FrozenNetwork, Weights
from unbubble.gnn.histories import BUCKETS
from unbubble.gnn.hops import HopScorer
from unbubble.gnn.model import Description
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.schema import LEVELS

LIGHT_DROPOUT = 0.1
INITIAL_AGE_DECAY = 0.2  # in logits, for each bucket


def weights(*shape: int, std: float = 0.02) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * std)


def arrays_of(module: nn.Module) -> Weights:
    return {name: to_numpy(tensor).copy() for name, tensor in module.state_dict().items()}


class Dropout(nn.Module):
    """Several times faster on a CPU than `nn.Dropout`, whose Bernoulli draws are slow there."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        return x * torch.rand_like(x).ge_(self.rate).div_(1 - self.rate)


class TorchEncoder(HistoryEncoder, nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.level = weights(LEVELS + 1, width)
        self.direction = weights(2, width)
        self.gap = weights(BUCKETS, width)
        self.count = weights(BUCKETS, width)
        self.returning = weights(2, width, std=0.5)
        self.event_norm = nn.LayerNorm(width)
        self.state_norm = nn.LayerNorm(width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.mix = nn.Linear(4 * width, 4 * width)
        self.merge = nn.Linear(2 * width, width)
        self.dropout = Dropout(dropout)
        self.light_dropout = Dropout(LIGHT_DROPOUT)


class RelationWeights(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = weights(width, width, std=2 * width**-0.5)
        self.outer = weights(width, width)


class TorchHops(HopScorer, nn.Module):
    def __init__(self, forward: int, width: int, hop_width: int, entropy_input: bool) -> None:
        """`forward` counts the relations that leave an item."""
        super().__init__()
        self.entropy_input = entropy_input
        self.project = nn.Linear(width, hop_width, bias=False)
        self.read_user = nn.Linear(width + 1, hop_width)
        self.relations = nn.ModuleList(RelationWeights(hop_width) for _ in range(2 * forward))
        self.personal = weights(forward + 1, hop_width, hop_width)
        self.gate = nn.Linear(hop_width, forward)
        self.profile = nn.Linear(hop_width, forward)
        self.priors = nn.Parameter(torch.tensor([1.0, 0.0]).repeat(2 * forward, 1))
        self.age = nn.Parameter(-INITIAL_AGE_DECAY * torch.arange(BUCKETS))
        self.level = weights(LEVELS + 1, std=0)


class Network(nn.Module):
    """The weights that belong to no one node."""

    def __init__(self, relations: int, settings: TrainSettings) -> None:
        super().__init__()
        self.encoder = TorchEncoder(settings.width, settings.dropout)
        self.hops = TorchHops(relations, settings.width, settings.hop_width, settings.entropy_input)

    @classmethod
    def of(cls, frozen: FrozenNetwork, description: Description) -> Self:
        """With a trained model's weights, for inference."""
        with torch.random.fork_rng(devices=[]):
            network = cls(len(description.relations), description.settings)
        network.load_state_dict({name: torch.tensor(array) for name, array in frozen.state_dict.items()})
        return network.eval().requires_grad_(False)

    def frozen(self) -> FrozenNetwork:
        return FrozenNetwork(arrays_of(self), self.hops.entropy_input)
