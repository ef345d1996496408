"""The learnt ranker: a few dozen signals in, one logit out. With x an item's signals and c the user's situation,

    rough(x, c) = (W [c, 1]) . x                         for every item
    logit(x, c) = rough + MLP(x, max over items of x, c)   for the best by `rough`

Both are trained with a softmax over the catalogue, which is estimated from a weighted sample of it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.devices import reproducibly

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


class RankerNet(nn.Module):
    mean: Tensor
    scale: Tensor
    lowest: Tensor
    highest: Tensor

    def __init__(self, signals: int, situation: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(signals))
        self.register_buffer("scale", torch.ones(signals))  # 0 for a signal that never varied
        self.register_buffer("lowest", torch.zeros(situation))
        self.register_buffer("highest", torch.ones(situation))
        self.linear = nn.Linear(situation, signals)
        self.of_item = nn.Linear(signals, WIDTH)
        self.of_user = nn.Linear(signals + situation, WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, 1, bias=False)
        for weights in (self.linear.weight, self.linear.bias, self.out.weight):
            nn.init.zeros_(weights)

    def weights(self, situation: Tensor) -> Tensor:
        """[..., C] -> [..., F]: those of the rough score, for signals on their own scales."""
        return self.linear(self._bounded(situation)) * self.scale

    def correction(self, signals: Tensor, best: Tensor, situation: Tensor) -> Tensor:
        """[..., S, F], [..., F], [..., C] -> [..., S]"""
        user = self.of_user(torch.cat([(best - self.mean) * self.scale / 3, self._bounded(situation)], -1))
        hidden = self.of_item((signals - self.mean) * self.scale) + user[..., None, :]  # [..., S, WIDTH]
        return self.out(functional.silu(hidden))[..., 0]

    def _bounded(self, situation: Tensor) -> Tensor:
        """From -1 to 1 over what training saw. A situation beyond that counts as the nearest that it did."""
        span = self.highest - self.lowest
        return (2 * (situation.clamp(self.lowest, self.highest) - self.lowest) - span) / span.clamp(min=1e-6)


def fit_ranker(examples: Examples, seed: int) -> RankerNet:
    count = len(examples.signals)
    steps = min(MOST_STEPS, max(FEWEST_STEPS, EPOCHS * count // BATCH))
    with reproducibly(seed, "cpu"):
        net = RankerNet(examples.best.shape[1], examples.situation.shape[1])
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
    return net.eval().requires_grad_(False)


def _cross_entropy(logits: Tensor, log_inclusion: Tensor, target: Tensor) -> Tensor:
    """Each is [B, S]. Dividing by its chance of inclusion lets a sampled item stand for those that were not."""
    total = (logits - log_inclusion).logsumexp(1, keepdim=True)  # [B, 1]
    return ((total - logits) * target).sum() / target.sum()
