"""The user is their history, not an id, so a newcomer or a fresh event needs no retraining."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.histories import BUCKETS, WINDOW, Moments
from unbubble.gnn.indexing import rows
from unbubble.graph.schema import LEVELS

LIGHT_DROPOUT = 0.1


def weights(*shape: int, std: float = 0.02) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * std)


class Dropout(nn.Module):
    """Several times faster on a CPU than `nn.Dropout`, whose Bernoulli draws are slow there."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.rand_like(x).ge_(self.rate).div_(1 - self.rate) if self.training and self.rate else x


class HistoryEncoder(nn.Module):
    """An LSTM over the latest events, gated together with a sum of everything seen."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.level, self.direction = weights(LEVELS + 1, width), weights(2, width)
        self.gap, self.count = weights(BUCKETS, width), weights(BUCKETS, width)
        self.returning = weights(2, width, std=0.5)
        self.event_norm, self.state_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.mix, self.merge = nn.Linear(4 * width, 4 * width), nn.Linear(2 * width, width)
        self.dropout, self.light_dropout = Dropout(dropout), Dropout(LIGHT_DROPOUT)

    def forward(self, moments: Moments, item_vectors: Tensor, half: bool = False) -> Tensor:
        """B x M x width: the user's state at each moment. `half` runs the large products in bfloat16."""
        context = rows(self.level, moments.level) + rows(self.gap, moments.gap) + rows(self.count, moments.length)
        events = rows(item_vectors, moments.item) + context + rows(self.direction, moments.backwards[:, None])
        events = self.dropout(self.event_norm(events))
        lifetime = functional.layer_norm(moments.total(item_vectors), item_vectors.shape[1:]) / 2
        recent = moments.visible @ events / (4 * (moments.at[..., None] + 1).sqrt())
        latest = moments.at + WINDOW * torch.arange(len(events), device=events.device)[:, None]
        absence = moments.returning[..., None, None] * self.returning
        with torch.autocast(events.device.type, torch.bfloat16, enabled=half):
            sequence = rows(self.lstm(events)[0].flatten(0, 1), latest).float()
            summary = torch.cat(
                [sequence, recent, rows(events.flatten(0, 1), latest) + absence[:, :, 0], self.dropout(lifetime)], 2
            )
            gate, value = self.mix(summary).chunk(2, 2)
            state = torch.where(moments.returning[..., None], absence[:, :, 1], sequence) + self.merge(
                self.light_dropout(functional.silu(gate) * value)
            )
        return self.light_dropout(self.state_norm(state))
