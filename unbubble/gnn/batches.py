"""Training examples: moments in users' histories, each with the future that followed it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.histories import WINDOW, Anchors, Histories, Moments
from unbubble.gnn.schedule import planned_steps
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import LOWEST_LIKED_LEVEL
from unbubble.graph.source import BREAK, Ints

NEAR, FAR = 50, 30
LOW_RATING_DISCOUNT = 0.7  # for each level under 4
FEWEST_RETURNS = 0.01  # as a share of the moments trained on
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


def _until_next_sitting(graph: KnowledgeGraph) -> Ints:
    """For each event, how many events later the same user's next sitting begins; 0 if there is none."""
    user, event = graph.events["user"].to_numpy(), np.arange(len(graph.events))
    begins = np.flatnonzero((np.diff(graph.events["time"]) >= BREAK) & (np.diff(user) == 0)) + 1
    following = np.append(begins, 0)[np.searchsorted(begins, event, "right")]
    return (following - event).clip(min=0) * (user[following] == user)


class Batches:
    def __init__(self, graph: KnowledgeGraph, settings: TrainSettings, device: str) -> None:
        self.settings, self.timed = settings, graph.schema.timed
        self.histories = histories_of(graph, device, both_ways=True)
        self.users = len(self.histories.length) // 2
        self.until_next_sitting = torch.tensor(_until_next_sitting(graph), device=device)
        self.has_breaks = settings.returning * float((self.until_next_sitting > 0).float().mean()) >= FEWEST_RETURNS
        self.windows = torch.repeat_interleave((self.histories.length[: self.users] + WINDOW - 1) // WINDOW)
        self.steps = planned_steps(graph, settings)

    def after(self, done: int, rank: int = 0, processes: int = 1) -> Iterator[tuple[int, Batch]]:
        """Each step from `done` on, with this process's share of its batch.

        A step's randomness depends only on the seed, its number and the rank, so a resumed run ends the same.
        """
        queue, size, step = self.windows[:0], self.settings.batch, 0
        order = torch.Generator(queue.device).manual_seed(self.settings.seed)
        while step < self.steps:
            while len(queue) < size:
                if not self.timed:
                    self.histories.shuffle(order)
                shuffled = self.windows[torch.randperm(len(self.windows), generator=order, device=queue.device)]
                queue = torch.cat([queue, shuffled])
            whole = len(queue) // size
            epoch = dict(zip(range(step, self.steps), queue[: whole * size].view(whole, size), strict=False))
            yield from self._epoch(
                {step: users[rank::processes] for step, users in epoch.items() if step >= done}, rank
            )
            queue, step = queue[whole * size :], step + whole

    def _epoch(self, users: dict[int, Tensor], rank: int) -> Iterator[tuple[int, Batch]]:
        """The one size that differs between steps is read ahead for all of them, so that no step waits for a GPU."""
        seeds = {
            step: int(np.random.SeedSequence([self.settings.seed, step, rank]).generate_state(1)[0]) for step in users
        }
        ahead, known = torch.Generator(self.windows.device), self.windows.new_zeros(len(users))
        for place, (step, seed) in enumerate(seeds.items()):
            known[place] = self.histories.known(*self._starts(users[step], step, ahead.manual_seed(seed))).sum()
        for (step, seed), size in zip(seeds.items(), known.tolist(), strict=True):
            torch.manual_seed(seed)
            yield step, self._draw(*self._starts(users[step], step), size)

    def _starts(self, users: Tensor, step: int, dice: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        """The history, forwards or reversed, and the position in it, at which each window begins."""
        direction, place = (torch.rand(len(users), generator=dice, device=users.device) for _ in range(2))
        backwards = direction < self.settings.backwards * (step < FORWARDS_ONLY_FROM * self.steps)
        users = torch.where(backwards, 2 * self.users - 1 - users, users)
        return users, (place * (self.histories.length[users] - WINDOW + 1).clamp(min=0)).long()

    def _draw(self, users: Tensor, first: Tensor, known: int) -> Batch:
        histories, device = self.histories, users.device
        backwards, length = users >= self.users, histories.length[users]
        has_future = first[:, None] + torch.arange(WINDOW, device=device) < length[:, None] - 1
        at = (torch.rand(has_future.shape, device=device) + has_future).topk(self.settings.moments).indices
        now = first[:, None] + at

        pause = self.until_next_sitting[histories.events(users, now)[0].clamp(max=len(self.until_next_sitting) - 1)]
        returning = (torch.rand(at.shape, device=device) < self.settings.returning) & (pause > 0) & ~backwards[:, None]
        event, weight = self._future(users, now, pause * returning)
        anchors = histories.anchors(users, now[:, : self.settings.walk_moments])
        moments = histories.moments(users, first, at, backwards, returning, known)
        return Batch(moments, anchors, histories.item[event], weight)

    def _future(self, users: Tensor, now: Tensor, pause: Tensor) -> tuple[Tensor, Tensor]:
        """The next events with a decaying weight, and a sample of all later ones, discounted for low ratings.

        Where `pause` is not 0, only the sample counts, and it begins that many events ahead.
        """
        histories, now, pause = self.histories, now[..., None], pause[..., None]
        later, skipped = torch.where(pause > 0, 1, self.settings.later), (pause - 1).clamp(min=0)
        remaining = (histories.length[users, None, None] - 1 - now).clamp(min=0)
        near = torch.arange(NEAR, device=users.device).expand(*now.shape[:2], NEAR)
        far = skipped + (torch.rand(*now.shape[:2], FAR, device=users.device) * (remaining - skipped)).long()
        decay = 0.5 ** (self.timed * near / (self.settings.half_life * ((now + 1) / 64).sqrt())) * (near < remaining)
        share = [(1 - later) * decay / decay.sum(2, keepdim=True).clamp(min=1e-9), later / FAR * (far < remaining)]
        positions = now + 1 + torch.cat([near, far], 2)
        event = histories.events(users, positions.flatten(1))[0].view_as(positions)
        return event, torch.cat(share, 2) * LOW_RATING_DISCOUNT ** (4 - histories.level[event]).clamp(min=0)
