"""Trains `gnn.ranker` with a softmax over the catalogue, which is estimated from a weighted sample of it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from unbubble.gnn.devices import reproducibly
from unbubble.gnn.frozen import FrozenRanker
from unbubble.gnn.network import arrays_of
from unbubble.gnn.ranker import RankerNet

WIDTH = 48
BATCH = 96  # examples
EPOCHS = 10
FEWEST_STEPS, MOST_STEPS = 150, 1600
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
ROUGH_LOSS = 0.5
FEWEST_FOR_THE_MLP = 500
"""With fewer examples it would only learn them by heart."""


class Examples(NamedTuple):
    """N examples, each a sample of S items with F signals, in a situation of C numbers."""

    signals: Tensor  # [N, S, F], in half precision
    best: Tensor  # [N, F]: each signal's greatest value among all that could be listed
    situation: Tensor  # [N, C]
    log_inclusion: Tensor  # [N, S]: of each item's chance of being in the sample; inf for padding
    target: Tensor  # [N, S]: what the user went on to. A row sums to the example's weight


class TorchRanker(RankerNet, nn.Module):
    def __init__(self, signals: int, situation: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(signals))
        self.register_buffer("scale", torch.ones(signals))
        self.register_buffer("lowest", torch.zeros(situation))
        self.register_buffer("highest", torch.ones(situation))
        self.linear = linear = nn.Linear(situation, signals)
        self.of_item = nn.Linear(signals, WIDTH)
        self.of_user = nn.Linear(signals + situation, WIDTH, bias=False)
        self.out = out = nn.Linear(WIDTH, 1, bias=False)
        for weights in (linear.weight, linear.bias, out.weight):
            nn.init.zeros_(weights)


def fit_ranker(examples: Examples, seed: int) -> FrozenRanker:
    count = len(examples.signals)
    steps = min(MOST_STEPS, max(FEWEST_STEPS, EPOCHS * count // BATCH))
    with reproducibly(seed, "cpu"):
        net = TorchRanker(examples.best.shape[1], examples.situation.shape[1])
        some = torch.randperm(count)[:2000]
        spread, net.mean = torch.std_mean(examples.signals[some][examples.log_inclusion[some].isfinite()].float(), 0)
        net.scale = torch.where(spread > 1e-4, 1 / spread.clamp(min=0.25), 0)
        net.lowest, net.highest = examples.situation.aminmax(dim=0)
        optimiser = torch.optim.AdamW(net.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1, cycle_momentum=False
        )
        for _ in range(steps):
            rows = torch.randint(count, (min(BATCH, count),))
            half, best, situation, log_inclusion, target = (column[rows] for column in examples)
            signals = half.float()
            rough = (signals @ net.weights(situation)[..., None])[..., 0]  # [B, S]
            loss = ROUGH_LOSS * _cross_entropy(rough, log_inclusion, target)
            if count >= FEWEST_FOR_THE_MLP:
                loss = loss + _cross_entropy(rough + net.correction(signals, best, situation), log_inclusion, target)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return FrozenRanker(arrays_of(net))


def _cross_entropy(logits: Tensor, log_inclusion: Tensor, target: Tensor) -> Tensor:
    """Each is [B, S]. Dividing by its chance of inclusion lets a sampled item stand for those that were not."""
    total = (logits - log_inclusion).logsumexp(1, keepdim=True)  # [B, 1]
    return ((total - logits) * target).sum() / target.sum()
