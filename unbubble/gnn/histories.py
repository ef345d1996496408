"""Users' histories as flat tensors, and the windows of them that the network reads.

A *moment* is a point in a history, just after one of its events, from which the future is predicted.
In shapes, B counts windows and M the moments in each.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unbubble.compiled import compiled
from unbubble.gnn.indexing import rows, runs
from unbubble.graph.source import Bools, Ints

WINDOW = 32  # events
ANCHORS = 24
BUCKETS = 24
"""Gaps, positions and ages are embedded by their bucket on a log scale."""


class Windows(NamedTuple):
    """Up to `WINDOW` consecutive events of each of B histories. Padding has level 0."""

    item: Tensor  # [B, WINDOW]
    level: Tensor  # [B, WINDOW]: the rating, 1..5
    gap: Tensor  # [B, WINDOW]: bucket of the time since the event before
    position: Tensor  # [B, WINDOW]: bucket of the position in the whole history
    backwards: Tensor  # [B]: 1 where the history is read in reverse
    earlier_item: Tensor  # [earlier]: the distinct items seen before each window, end to end
    earlier_window: Tensor  # [earlier]: the window of each of those
    moment: Tensor  # [B, M]: the place in the window of each moment's latest event
    returning: Tensor  # [B, M]: true where the user is back after a break, not in the middle of a session

    @property
    def visible(self) -> Tensor:
        """[B, M, WINDOW]: 1 for the events that have happened by each moment."""
        return (torch.arange(WINDOW, device=self.moment.device) <= self.moment[..., None]).float()

    def seen(self, columns: int, column_of: Tensor | None = None) -> Tensor:
        """[B, M, columns]: true for what has been seen by each moment. An item's column is by default its row."""
        item = self.item if column_of is None else column_of[self.item]
        earlier = self.earlier_item if column_of is None else column_of[self.earlier_item]
        before = torch.zeros(len(item), columns, dtype=torch.bool, device=item.device)  # [B, columns]
        before.view(-1).index_fill_(0, self.earlier_window * columns + earlier, True)
        so_far = torch.where(self.visible.bool(), item[:, None], item[:, None, :1])  # [B, M, WINDOW]
        return before[:, None].repeat(1, self.moment.shape[1], 1).scatter_(2, so_far, True)

    def total(self, table: Tensor) -> Tensor:
        """[items, width] -> [B, M, width]: the sum over everything seen by each moment."""
        return self.total_before(table)[:, None] + self.visible @ rows(table, self.item)

    def total_before(self, table: Tensor) -> Tensor:
        """[items, width] -> [B, width]: the sum over what was seen before each window."""
        starts = torch.searchsorted(self.earlier_window, torch.arange(len(self.item), device=self.item.device))
        return functional.embedding_bag(self.earlier_item, table, starts, mode="sum")


class Anchors(NamedTuple):
    """The latest liked items at each moment, from which paths start. Padding has level 0."""

    item: Tensor  # [B, M, ANCHORS]
    level: Tensor  # [B, M, ANCHORS]
    age: Tensor  # [B, M, ANCHORS]: bucket of the number of events since


def _bucket(amount: Tensor, per_doubling: int) -> Tensor:
    return (amount + 1.0).log2_().mul_(per_doubling).clamp_(max=BUCKETS - 1).long()


@compiled
def _first_times(item: Ints, lengths: Ints, items: int) -> Bools:
    """[events]: whether each is its user's first on that item."""
    is_first = np.empty(len(item), np.bool_)
    is_seen = np.zeros(items, np.bool_)
    start = 0
    for length in lengths:
        for event in range(start, start + length):
            is_first[event] = not is_seen[item[event]]
            is_seen[item[event]] = True
        for event in range(start, start + length):
            is_seen[item[event]] = False
        start += length
    return is_first


class Histories:
    """Several histories end to end, each oldest first. Only a `liked` event can be an anchor."""

    def __init__(
        self, lengths: Ints, item: Ints, level: Ints, time: Ints, liked: Bools, items: int, device: str = "cpu"
    ) -> None:
        starts = lengths.cumsum() - lengths
        seconds = np.zeros(len(time), np.int64)  # [events]
        np.subtract(time[1:], time[:-1], out=seconds[1:])
        np.abs(seconds, out=seconds)
        seconds //= 10**9
        seconds[starts] = 0
        self.items = items
        self.device = device
        self.gap = _bucket(torch.from_numpy(seconds), per_doubling=1).to(device, torch.int8)  # [events]
        del seconds
        self.start = self._tensor(starts)  # [users]
        self.length = self._tensor(lengths)  # [users]
        self._lengths = lengths
        self._arrange(np.require(item, np.int64, "W"), level.astype(np.int8), liked)

    def shuffle(self, generator: torch.Generator) -> None:
        """Give each history a new order, for events that have no times."""
        order = torch.randperm(len(self.item), generator=generator, device=self.device)
        by_user = order[torch.repeat_interleave(self.length)[order].argsort(stable=True)].cpu().numpy()
        self._arrange(*(column[by_user] for column in self._columns))

    def _arrange(self, item: Ints, level: np.ndarray, liked: Bools) -> None:
        self._columns = item, level, liked
        self.item = self._tensor(item)  # [events]
        self.level = self._tensor(level)  # [events]
        self._likes = self._tensor(np.append(-1, liked.nonzero()[0]).astype(np.int32))  # [1 + likes]: their events
        self._likes_so_far = self._tensor(liked.cumsum(dtype=np.int32))  # [events]
        is_first = _first_times(item, self._lengths, self.items)  # [events]
        self._distinct = self._tensor(item[is_first].astype(np.int32))  # each user's items, with no repeats
        self._distinct_before = self._tensor(np.append(False, is_first).cumsum(dtype=np.int32))  # [events + 1]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def events(self, users: Tensor, positions: Tensor) -> Tensor:
        """[B], [B, n] -> [B, n]: the event at each position. One past the end of a history gives its last event."""
        return self.start[users, None] + positions.minimum(self.length[users, None] - 1)

    def distinct_before(self, users: Tensor, positions: Tensor) -> Tensor:
        """[B], [B] -> [B]: how many distinct items each user had seen before a position."""
        start = self.start[users]
        return (self._distinct_before[start + positions] - self._distinct_before[start]).long()

    def windows(
        self,
        users: Tensor,  # [B]
        first: Tensor,  # [B]: the position at which each window begins
        moment: Tensor,  # [B, M]
        backwards: Tensor,  # [B]
        returning: Tensor,  # [B, M]
        earlier: int | None = None,
    ) -> Windows:
        """`earlier` counts the distinct items before all these windows. If it is given, no GPU is waited for."""
        positions = first[:, None] + torch.arange(WINDOW, device=users.device)  # [B, WINDOW]
        event = self.events(users, positions)  # [B, WINDOW]
        before, window = runs(self._distinct_before[self.start[users]], self.distinct_before(users, first), earlier)
        return Windows(
            item=self.item[event],
            level=self.level[event].long() * (positions < self.length[users, None]),
            gap=self.gap[event].long(),
            position=_bucket(positions, per_doubling=2),
            backwards=backwards.long(),
            earlier_item=self._distinct[before].long(),
            earlier_window=window,
            moment=moment,
            returning=returning,
        )

    def anchors(self, users: Tensor, positions: Tensor) -> Anchors:
        """[B], [B, M]: the anchors just after each position."""
        now = self.events(users, positions)[..., None]  # [B, M, 1]
        like = self._likes_so_far[now] - torch.arange(ANCHORS, device=users.device)  # [B, M, ANCHORS]
        event = self._likes[like.clamp(min=0)]
        is_own = event >= self.start[users, None, None]
        level = self.level[event].long() * is_own
        return Anchors(self.item[event], level, _bucket(now - event, per_doubling=3))

    def latest(self, users: Tensor, returning: Tensor) -> tuple[Windows, Anchors]:
        """[B], [B]: each user as they are now, so M is 1."""
        last = self.length[users] - 1  # [B]
        first = (last + 1 - WINDOW).clamp(min=0)  # [B]
        windows = self.windows(users, first, (last - first)[:, None], torch.zeros_like(users), returning[:, None])
        return windows, self.anchors(users, last[:, None])
