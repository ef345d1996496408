"""Users' histories as flat tensors, and the view of them that the network reads."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.indexing import rows, runs
from unbubble.graph.source import Ints

WINDOW = 32
ANCHORS = 24
BUCKETS = 24


class Moments(NamedTuple):
    """B windows of up to `WINDOW` events, each seen from M moments. Padding has level 0."""

    item: Tensor  # B x WINDOW
    level: Tensor  # B x WINDOW: the rating, 1..5
    gap: Tensor  # B x WINDOW: bucket of the time since the event before
    length: Tensor  # B x WINDOW: bucket of the history's length so far
    backwards: Tensor  # B
    earlier: Tensor  # the distinct items seen before each window, end to end
    owner: Tensor  # the window of each of those
    at: Tensor  # B x M: the place in the window of each moment's latest event
    returning: Tensor  # B x M: true where the user is back after a break, not in the middle of a sitting

    @property
    def visible(self) -> Tensor:
        """B x M x WINDOW: 1 for the events of the window that have happened."""
        return (torch.arange(WINDOW, device=self.at.device) <= self.at[..., None]).float()

    def seen(self, columns: int, column: Tensor | None = None) -> Tensor:
        """B x M x columns: true for what has been seen. An item's `column` is by default its row."""
        item, earlier = (self.item, self.earlier) if column is None else (column[self.item], column[self.earlier])
        before = torch.zeros(len(item), columns, dtype=torch.bool, device=item.device)
        before.view(-1).index_fill_(0, self.owner * columns + earlier, True)
        so_far = torch.where(self.visible.bool(), item[:, None], item[:, None, :1])
        return before[:, None].repeat(1, self.at.shape[1], 1).scatter_(2, so_far, True)

    def total(self, table: Tensor) -> Tensor:
        """B x M x columns: the sum of the rows of `table` over everything seen."""
        return self.total_before(table)[:, None] + self.visible @ rows(table, self.item)

    def total_before(self, table: Tensor) -> Tensor:
        """B x columns: the same, over what was seen before each window."""
        starts = torch.searchsorted(self.owner, torch.arange(len(self.item), device=self.owner.device))
        return functional.embedding_bag(self.earlier, table, starts, mode="sum")


class Anchors(NamedTuple):
    """The latest liked items at each moment, from which paths start. Each is B x M x `ANCHORS`; padding has level 0."""

    item: Tensor
    level: Tensor
    age: Tensor  # bucket of the number of events since


def _bucket(amount: Tensor, per_doubling: int) -> Tensor:
    return (per_doubling * (amount + 1).log2()).long().clamp(max=BUCKETS - 1)


class Histories:
    """Several histories end to end, each oldest first. Only a `liked` event can be an anchor."""

    def __init__(
        self,
        lengths: Ints,
        item: Ints,
        level: Ints,
        time: Ints,
        liked: NDArray[np.bool_],
        items: int,
        device: str = "cpu",
    ) -> None:
        starts = lengths.cumsum() - lengths
        seconds = np.abs(np.diff(time, prepend=0)) // 10**9
        seconds[starts] = 0
        self.items = items
        self.start, self.length, self.item, self.level, gap, self._is_liked = (
            torch.tensor(column, device=device) for column in (starts, lengths, item, level, seconds, liked)
        )
        self.gap = _bucket(gap, 1)
        self._index()

    def shuffle(self, generator: torch.Generator | None = None) -> None:
        """Give each history a new order, for events that have no times."""
        order = torch.randperm(len(self.item), generator=generator, device=self.item.device)
        order = order[torch.repeat_interleave(self.length)[order].argsort(stable=True)]
        self.item, self.level, self._is_liked = self.item[order], self.level[order], self._is_liked[order]
        self._index()

    def _index(self) -> None:
        self._liked = functional.pad(self._is_liked.nonzero()[:, 0], (1, 0), value=-1)
        self._liked_before = self._is_liked.cumsum(0)
        pairs, order = (torch.repeat_interleave(self.length) * self.items + self.item).sort(stable=True)
        is_first = torch.ones_like(self._is_liked).scatter_(0, order[1:], pairs[1:] != pairs[:-1])
        self._distinct, self._distinct_before = self.item[is_first], functional.pad(is_first.cumsum(0), (1, 0))

    def events(self, users: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The flat index of each position in each user's history, and whether the history is that long."""
        length = self.length[users, None]
        return self.start[users, None] + positions.minimum(length - 1), positions < length

    def beginnings(self, users: Tensor, counts: Tensor) -> Tensor:
        """The items of each user's first `counts` events, end to end."""
        return self.item[runs(self.start[users], counts)[0]]

    def known(self, users: Tensor, positions: Tensor) -> Tensor:
        """How many distinct items each user had seen before a position."""
        return self._distinct_before[self.start[users] + positions] - self._distinct_before[self.start[users]]

    def moments(
        self, users: Tensor, first: Tensor, at: Tensor, backwards: Tensor, returning: Tensor, known: int | None = None
    ) -> Moments:
        """The windows that begin at position `first` of these users' histories. `known` is the sum of that method's."""
        positions = first[:, None] + torch.arange(WINDOW, device=users.device)
        event, real = self.events(users, positions)
        before, owner = runs(self._distinct_before[self.start[users]], self.known(users, first), known)
        level = self.level[event] * real
        return Moments(
            self.item[event],
            level,
            self.gap[event],
            _bucket(positions, 2),
            backwards.long(),
            self._distinct[before],
            owner,
            at,
            returning,
        )

    def anchors(self, users: Tensor, positions: Tensor) -> Anchors:
        """As they stand just after each of `positions`, which is B x M."""
        now = self.events(users, positions)[0][..., None]
        event = self._liked[(self._liked_before[now] - torch.arange(ANCHORS, device=users.device)).clamp(min=0)]
        own = event >= self.start[users, None, None]
        return Anchors(self.item[event], self.level[event] * own, _bucket(now - event, 3))

    def latest(self, users: Tensor, rewind: int = 0) -> tuple[Moments, Anchors]:
        """Each user as they are now, or were `rewind` events ago."""
        last = (self.length[users] - 1 - rewind).clamp(min=0)
        first = (last + 1 - WINDOW).clamp(min=0)
        at = (last - first)[:, None]
        moments = self.moments(users, first, at, torch.zeros_like(users), torch.zeros_like(at, dtype=torch.bool))
        return moments, self.anchors(users, last[:, None])
