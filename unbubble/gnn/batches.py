"""Training examples: moments in users' histories, each with the future that followed it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.histories import WINDOW, Anchors, Histories, Moments
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import LOWEST_LIKED_LEVEL

NEAR, FAR = 50, 30
LOW_RATING_DISCOUNT = 0.7  # for each level under 4
STEPS_PER_ROOT_EVENT = 3.2
FORWARDS_ONLY_FROM = 0.7


class Batch(NamedTuple):
    moments: Moments
    anchors: Anchors
    future: Tensor  # B x M x (NEAR + FAR) items
    weight: Tensor  # B x M x (NEAR + FAR)


def histories_of(graph: KnowledgeGraph, device: str = "cpu", both_ways: bool = False) -> Histories:
    """Those of the users who have events. With `both_ways`, the same again in reverse, the last user first."""
    events = graph.events
    lengths = np.unique(events["user"], return_counts=True)[1]
    columns = [
        lengths,
        events["item"].to_numpy(),
        graph.schema.levels(events["rating"].to_numpy()),
        events["time"].to_numpy(),
    ]
    lengths, item, level, time = (np.concatenate([c, c[::-1]]) if both_ways else c for c in columns)
    return Histories(lengths, item, level, time, level >= LOWEST_LIKED_LEVEL, len(graph.items), device)


class Batches:
    def __init__(self, graph: KnowledgeGraph, settings: TrainSettings, device: str) -> None:
        self.settings = settings
        self.histories = histories_of(graph, device, both_ways=True)
        self.users = len(self.histories.length) // 2
        self.windows = torch.repeat_interleave((self.histories.length[: self.users] + WINDOW - 1) // WINDOW)
        if settings.epochs:
            self.steps = math.ceil(settings.epochs * len(self.windows) / settings.batch)
        else:
            self.steps = math.ceil(STEPS_PER_ROOT_EVENT * math.sqrt(len(graph.events)))

    def __iter__(self) -> Iterator[Batch]:
        queue = self.windows[:0]
        for step in range(self.steps):
            while len(queue) < self.settings.batch:
                queue = torch.cat([queue, self.windows[torch.randperm(len(self.windows), device=queue.device)]])
            users, queue = queue[: self.settings.batch], queue[self.settings.batch :]
            yield self._draw(users, self.settings.backwards * (step < FORWARDS_ONLY_FROM * self.steps))

    def _draw(self, users: Tensor, backwards_share: float) -> Batch:
        histories, device = self.histories, users.device
        backwards = torch.rand(len(users), device=device) < backwards_share
        users = torch.where(backwards, 2 * self.users - 1 - users, users)
        length = histories.length[users]
        first = (torch.rand(len(users), device=device) * (length - WINDOW + 1).clamp(min=0)).long()
        has_future = first[:, None] + torch.arange(WINDOW, device=device) < length[:, None] - 1
        at = (torch.rand(has_future.shape, device=device) + has_future).topk(self.settings.moments).indices
        now = first[:, None] + at

        event, weight = self._future(users, now)
        anchors = histories.anchors(users, now[:, : self.settings.walk_moments])
        return Batch(histories.moments(users, first, at, backwards), anchors, histories.item[event], weight)

    def _future(self, users: Tensor, now: Tensor) -> tuple[Tensor, Tensor]:
        """The next events with a decaying weight, and a sample of all later ones, discounted for low ratings."""
        histories, later, now = self.histories, self.settings.later, now[..., None]
        remaining = (histories.length[users, None, None] - 1 - now).clamp(min=0)
        near = torch.arange(NEAR, device=users.device).expand(*now.shape[:2], NEAR)
        far = (torch.rand(*now.shape[:2], FAR, device=users.device) * remaining).long()
        decay = 0.5 ** (near / (self.settings.half_life * ((now + 1) / 64).sqrt())) * (near < remaining)
        share = [(1 - later) * decay / decay.sum(2, keepdim=True).clamp(min=1e-9), later / FAR * (far < remaining)]
        positions = now + 1 + torch.cat([near, far], 2)
        event = histories.events(users, positions.flatten(1))[0].view_as(positions)
        return event, torch.cat(share, 2) * LOW_RATING_DISCOUNT ** (4 - histories.level[event]).clamp(min=0)
