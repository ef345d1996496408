"""The sequence encoder. The user is their history, not an id, so a newcomer or a fresh event needs no retraining."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.histories import BUCKETS, WINDOW, Windows
from unbubble.gnn.indexing import rows
from unbubble.graph.schema import LEVELS

LIGHT_DROPOUT = 0.1
LIFETIME_SCALE = 1 / 2
RECENT_SCALE = 1 / 4
"""These keep the two sums about as large as the LSTM's output."""


def weights(*shape: int, std: float = 0.02) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * std)


class Dropout(nn.Module):
    """Several times faster on a CPU than `nn.Dropout`, whose Bernoulli draws are slow there."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        return x * torch.rand_like(x).ge_(self.rate).div_(1 - self.rate)


class HistoryEncoder(nn.Module):
    """state = LayerNorm(LSTM(window) + SwiGLU([LSTM(window), sum of the window, latest event, sum of all seen]))

    For a user who is back after a break, a learnt vector takes the place of the first term.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.level = weights(LEVELS + 1, width)
        self.direction = weights(2, width)
        self.gap = weights(BUCKETS, width)
        self.count = weights(BUCKETS, width)  # of the events so far
        self.returning = weights(2, width, std=0.5)
        self.event_norm = nn.LayerNorm(width)
        self.state_norm = nn.LayerNorm(width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.mix = nn.Linear(4 * width, 4 * width)
        self.merge = nn.Linear(2 * width, width)
        self.dropout = Dropout(dropout)
        self.light_dropout = Dropout(LIGHT_DROPOUT)

    def forward(self, windows: Windows, item_vectors: Tensor, bfloat16: bool = False) -> Tensor:
        """[items, width] -> [B, M, width]: the user's state at each moment."""
        context = rows(self.level, windows.level) + rows(self.gap, windows.gap) + rows(self.count, windows.position)
        events = rows(item_vectors, windows.item) + context + rows(self.direction, windows.backwards[:, None])
        events = self.dropout(self.event_norm(events))  # [B, WINDOW, width]

        lifetime = LIFETIME_SCALE * functional.layer_norm(windows.total(item_vectors), item_vectors.shape[1:])
        recent = RECENT_SCALE * (windows.visible @ events) / (windows.moment[..., None] + 1).sqrt()  # [B, M, width]
        latest = windows.moment + WINDOW * torch.arange(len(events), device=events.device)[:, None]  # [B, M]
        returning = windows.returning[..., None]  # [B, M, 1]
        break_event, break_state = self.returning  # [width] each

        with torch.autocast(events.device.type, torch.bfloat16, enabled=bfloat16):
            outputs, _ = self.lstm(events)  # [B, WINDOW, width]
            sequence = rows(outputs.flatten(0, 1), latest).float()  # [B, M, width]
            last_event = rows(events.flatten(0, 1), latest) + returning * break_event  # [B, M, width]
            summary = torch.cat([sequence, recent, last_event, self.dropout(lifetime)], 2)  # [B, M, 4 width]
            gate, value = self.mix(summary).chunk(2, 2)  # [B, M, 2 width] each
            update = self.merge(self.light_dropout(functional.silu(gate) * value))  # [B, M, width]
            state = torch.where(returning, break_state, sequence) + update
        return self.light_dropout(self.state_norm(state))
