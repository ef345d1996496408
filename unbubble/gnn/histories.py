"""Users' histories as flat arrays, and the windows of them that the network reads.

A *moment* is a point in a history, just after one of its events, from which the future is predicted.
In shapes, B counts windows and M the moments in each.
"""

from typing import NamedTuple

import numpy as np

from unbubble.compiled import compiled
from unbubble.gnn.backend import Array, Mover, bag_sums, floats, integers, library, rows, runs, up_to
from unbubble.graph.source import Bools, Ints

WINDOW = 32  # events
ANCHORS = 24
BUCKETS = 24
"""Gaps, positions and ages are embedded by their bucket on a log scale."""


class Windows(NamedTuple):
    """Up to `WINDOW` consecutive events of each of B histories. Padding has level 0."""

    item: Array  # [B, WINDOW]
    level: Array  # [B, WINDOW]: the rating, 1..5
    gap: Array  # [B, WINDOW]: bucket of the time since the event before
    position: Array  # [B, WINDOW]: bucket of the position in the whole history
    backwards: Array  # [B]: 1 where the history is read in reverse
    earlier_item: Array  # [earlier]: the distinct items seen before each window, end to end
    earlier_window: Array  # [earlier]: the window of each of those
    moment: Array  # [B, M]: the place in the window of each moment's latest event
    returning: Array  # [B, M]: true where the user is back after a break, not in the middle of a session

    @property
    def visible(self) -> Array:
        """[B, M, WINDOW]: 1 for the events that have happened by each moment."""
        return floats(up_to(WINDOW, self.moment) <= self.moment[..., None])

    def total(self, table: Array) -> Array:
        """[items, width] -> [B, M, width]: the sum over everything seen by each moment."""
        return self.total_before(table)[:, None] + self.visible @ rows(table, self.item)

    def total_before(self, table: Array) -> Array:
        """[items, width] -> [B, width]: the sum over what was seen before each window."""
        starts = library(table).searchsorted(self.earlier_window, up_to(len(self.item), table))
        return bag_sums(table, self.earlier_item, starts)


class Anchors(NamedTuple):
    """The latest liked items at each moment, from which paths start. Padding has level 0."""

    item: Array  # [B, M, ANCHORS]
    level: Array  # [B, M, ANCHORS]
    age: Array  # [B, M, ANCHORS]: bucket of the number of events since


def _bucket(amount: Array, per_doubling: int) -> Array:
    return integers((per_doubling * library(amount).log2(floats(amount) + 1)).clip(max=BUCKETS - 1))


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
        self, lengths: Ints, item: Ints, level: Ints, time: Ints, liked: Bools, items: int, move: Mover = np.asarray
    ) -> None:
        starts = lengths.cumsum() - lengths
        seconds = np.zeros(len(time), np.int64)  # [events]
        np.subtract(time[1:], time[:-1], out=seconds[1:])
        np.abs(seconds, out=seconds)
        seconds //= 10**9
        seconds[starts] = 0
        self.items = items
        self.move = move
        self.gap = move(_bucket(seconds, per_doubling=1).astype(np.int8))  # [events]
        del seconds
        self.start = move(starts)  # [users]
        self.length = move(lengths)  # [users]
        self._lengths = lengths
        self._arrange(np.require(item, np.int64, "W"), level.astype(np.int8), liked)

    def reorder(self, order: Ints) -> None:
        """[events]: each stays within its own history."""
        self._arrange(*(column[order] for column in self._columns))

    def _arrange(self, item: Ints, level: np.ndarray, liked: Bools) -> None:
        self._columns: tuple[np.ndarray, ...] = item, level, liked
        self.item = self.move(item)  # [events]
        self.level = self.move(level)  # [events]
        self._likes = self.move(np.append(-1, liked.nonzero()[0]).astype(np.int32))  # [1 + likes]: their events
        self._likes_so_far = self.move(liked.cumsum(dtype=np.int32))  # [events]
        is_first = _first_times(item, self._lengths, self.items)  # [events]
        self._distinct = self.move(item[is_first].astype(np.int32))  # each user's items, with no repeats
        self._distinct_before = self.move(np.append(False, is_first).cumsum(dtype=np.int32))  # [events + 1]

    def events(self, users: Array, positions: Array) -> Array:
        """[B], [B, n] -> [B, n]: the event at each position. One past the end of a history gives its last event."""
        return self.start[users, None] + library(users).minimum(positions, self.length[users, None] - 1)

    def distinct_before(self, users: Array, positions: Array) -> Array:
        """[B], [B] -> [B]: how many distinct items each user had seen before a position."""
        start = self.start[users]
        return integers(self._distinct_before[start + positions] - self._distinct_before[start])

    def windows(
        self,
        users: Array,  # [B]
        first: Array,  # [B]: the position at which each window begins
        moment: Array,  # [B, M]
        backwards: Array,  # [B]
        returning: Array,  # [B, M]
        earlier: int | None = None,
    ) -> Windows:
        """`earlier` counts the distinct items before all these windows. If it is given, no GPU is waited for."""
        positions = first[:, None] + up_to(WINDOW, users)  # [B, WINDOW]
        event = self.events(users, positions)  # [B, WINDOW]
        before, window = runs(self._distinct_before[self.start[users]], self.distinct_before(users, first), earlier)
        return Windows(
            item=self.item[event],
            level=integers(self.level[event]) * (positions < self.length[users, None]),
            gap=integers(self.gap[event]),
            position=_bucket(positions, per_doubling=2),
            backwards=integers(backwards),
            earlier_item=integers(self._distinct[before]),
            earlier_window=window,
            moment=moment,
            returning=returning,
        )

    def anchors(self, users: Array, positions: Array) -> Anchors:
        """[B], [B, M]: the anchors just after each position."""
        now = self.events(users, positions)[..., None]  # [B, M, 1]
        like = self._likes_so_far[now] - up_to(ANCHORS, users)  # [B, M, ANCHORS]
        event = self._likes[like.clip(min=0)]
        is_own = event >= self.start[users, None, None]
        level = integers(self.level[event]) * is_own
        return Anchors(self.item[event], level, _bucket(now - event, per_doubling=3))

    def latest(self, users: Array, returning: Array) -> tuple[Windows, Anchors]:
        """[B], [B]: each user as they are now, so M is 1."""
        last = self.length[users] - 1  # [B]
        first = (last + 1 - WINDOW).clip(min=0)  # [B]
        windows = self.windows(users, first, (last - first)[:, None], 0 * users, returning[:, None])
        return windows, self.anchors(users, last[:, None])
