"""Training examples: moments in users' histories, each with the future that followed it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.backend import tensors_on
from unbubble.gnn.histories import WINDOW, Anchors, Histories, Windows
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import LOVED_LEVEL, LOWEST_LIKED_LEVEL
from unbubble.graph.source import BREAK, Ints

NEAR = 50
"""The next events after a moment, all of which are targets."""
FAR = 30
"""The targets that are drawn from the whole rest of the history."""
USUAL_HISTORY = 64  # events: the length for which `TrainSettings.half_life` is stated
LOW_RATING_DISCOUNT = 0.7  # for each level under `LOVED_LEVEL`
FEWEST_RETURNS = 0.01  # as a share of the moments trained on
FORWARDS_ONLY_FROM = 0.7  # as a share of the steps


class Batch(NamedTuple):
    windows: Windows
    anchors: Anchors
    target: Tensor  # [B, M, NEAR + FAR]: future items
    weight: Tensor  # [B, M, NEAR + FAR]


def histories_of(graph: KnowledgeGraph, device: str = "cpu", both_ways: bool = False) -> Histories:
    """Those of the users who have events. With `both_ways`, the same again in reverse, the last user first."""

    def column(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, values[::-1]]) if both_ways else values

    move = tensors_on(device)
    lengths = np.bincount(graph.events["user"])
    lengths = lengths[lengths > 0]
    item = column(graph.events["item"].to_numpy())
    level = column(graph.levels(graph.events).astype(np.int8))
    time = column(graph.events["time"].to_numpy())
    return Histories(column(lengths), item, level, time, level >= LOWEST_LIKED_LEVEL, len(graph.items), move)


def _until_next_session(graph: KnowledgeGraph) -> Ints:
    """For each event, how many events later the same user's next session begins; 0 if there is none."""
    user = graph.events["user"].to_numpy()
    event = np.arange(len(user))
    session_starts = np.flatnonzero((np.diff(graph.events["time"]) >= BREAK) & (np.diff(user) == 0)) + 1
    next_start = np.append(session_starts, 0)[np.searchsorted(session_starts, event, "right")]
    return np.where(user[next_start] == user, (next_start - event).clip(min=0), 0)


def has_breaks(graph: KnowledgeGraph, settings: TrainSettings) -> bool:
    """Whether enough users come back after a break to learn what they choose then."""
    return settings.returning * float((_until_next_session(graph) > 0).mean()) >= FEWEST_RETURNS


class Batches:
    def __init__(self, graph: KnowledgeGraph, settings: TrainSettings, device: str) -> None:
        self.settings = settings
        self.device = device
        self.timed = graph.schema.timed
        self.steps = settings.planned_steps(graph)
        self.histories = histories_of(graph, device, both_ways=True)
        self.users = len(self.histories.length) // 2
        self.until_next_session = torch.tensor(_until_next_session(graph), dtype=torch.int32, device=device)  # [events]
        windows_each = (self.histories.length[: self.users] + WINDOW - 1) // WINDOW  # [users]
        self.epoch = torch.repeat_interleave(windows_each)  # [windows]: the user of each

    def after(self, done: int, rank: int = 0) -> Iterator[tuple[int, Batch]]:
        """Each step from `done` on, with its batch.

        A step's randomness depends only on the seed, its number and the rank, so a resumed run ends the same.
        """
        size = self.settings.batch
        order = torch.Generator(self.device).manual_seed(self.settings.seed)
        queue = self.epoch[:0]
        step = 0
        while step < self.steps:
            while len(queue) < size:
                if not self.timed:
                    self._shuffle_histories(order)
                shuffled = self.epoch[torch.randperm(len(self.epoch), generator=order, device=self.device)]
                queue = torch.cat([queue, shuffled])
            count = len(queue) // size
            batches = zip(range(step, self.steps), queue[: count * size].view(count, size), strict=False)
            yield from self._drawn({number: users for number, users in batches if number >= done}, rank)
            queue = queue[count * size :]
            step += count

    def _shuffle_histories(self, generator: torch.Generator) -> None:
        """Events that have no times get a new order in each epoch."""
        order = torch.randperm(len(self.histories.item), generator=generator, device=self.device)
        user = torch.repeat_interleave(self.histories.length)  # [events]
        self.histories.reorder(order[user[order].argsort(stable=True)].cpu().numpy())

    def _drawn(self, users_by_step: dict[int, Tensor], rank: int) -> Iterator[tuple[int, Batch]]:
        """The one size that differs between steps is read ahead for all of them, so that no step waits for a GPU."""
        seeds = {
            step: int(np.random.SeedSequence([self.settings.seed, step, rank]).generate_state(1)[0])
            for step in users_by_step
        }
        generator = torch.Generator(self.device)
        earlier = self.epoch.new_zeros(len(seeds))  # [steps]
        for place, (step, seed) in enumerate(seeds.items()):
            users, first = self._window_starts(users_by_step[step], step, generator.manual_seed(seed))
            earlier[place] = self.histories.distinct_before(users, first).sum()
        for (step, seed), size in zip(seeds.items(), earlier.tolist(), strict=True):
            torch.manual_seed(seed)
            users, first = self._window_starts(users_by_step[step], step)
            yield step, self._batch(users, first, size)

    def _window_starts(
        self, users: Tensor, step: int, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Tensor]:
        """[B] -> [B], [B]: the history, forwards or reversed, and the position in it, at which each window begins."""
        reversed_share = self.settings.backwards if step < FORWARDS_ONLY_FROM * self.steps else 0
        backwards = torch.rand(len(users), generator=generator, device=self.device) < reversed_share
        users = torch.where(backwards, 2 * self.users - 1 - users, users)
        choices = (self.histories.length[users] - WINDOW + 1).clamp(min=0)
        return users, (torch.rand(len(users), generator=generator, device=self.device) * choices).long()

    def _batch(self, users: Tensor, first: Tensor, earlier: int) -> Batch:
        histories = self.histories
        backwards = users >= self.users  # [B]
        positions = first[:, None] + torch.arange(WINDOW, device=self.device)  # [B, WINDOW]
        has_future = positions < histories.length[users, None] - 1
        moment = (torch.rand(has_future.shape, device=self.device) + has_future).topk(self.settings.moments).indices
        now = first[:, None] + moment  # [B, M]

        event = histories.events(users, now).clamp(max=len(self.until_next_session) - 1)
        until_return = self.until_next_session[event]  # [B, M]
        returning = torch.rand(moment.shape, device=self.device) < self.settings.returning
        returning &= (until_return > 0) & ~backwards[:, None]
        target, weight = self._targets(users, now, until_return * returning)
        anchors = histories.anchors(users, now[:, : self.settings.walk_moments])
        return Batch(histories.windows(users, first, moment, backwards, returning, earlier), anchors, target, weight)

    def _targets(self, users: Tensor, now: Tensor, until_return: Tensor) -> tuple[Tensor, Tensor]:
        """The next events with a decaying weight, and a sample of all later ones, discounted for low ratings.

        Where `until_return` is not 0, only the sample counts, and it begins that many events ahead.
        """
        histories = self.histories
        now = now[..., None]  # [B, M, 1]
        remaining = (histories.length[users, None, None] - 1 - now).clamp(min=0)  # [B, M, 1]
        far_share = torch.where(until_return[..., None] > 0, 1, self.settings.later)  # [B, M, 1]

        near = torch.arange(NEAR, device=self.device).expand(*now.shape[:2], NEAR)  # [B, M, NEAR]: events ahead
        half_life = self.settings.half_life * ((now + 1) / USUAL_HISTORY).sqrt() if self.timed else torch.inf
        decay = 0.5 ** (near / half_life) * (near < remaining)
        near_weight = (1 - far_share) * decay / decay.sum(2, keepdim=True).clamp(min=1e-9)

        skipped = (until_return[..., None] - 1).clamp(min=0)  # [B, M, 1]
        far = skipped + (torch.rand(*now.shape[:2], FAR, device=self.device) * (remaining - skipped)).long()
        far_weight = far_share / FAR * (far < remaining)  # [B, M, FAR]

        positions = now + 1 + torch.cat([near, far], 2)  # [B, M, NEAR + FAR]
        event = histories.events(users, positions.flatten(1)).view_as(positions)
        discount = LOW_RATING_DISCOUNT ** (LOVED_LEVEL - histories.level[event]).clamp(min=0)
        return histories.item[event], torch.cat([near_weight, far_weight], 2) * discount
