"""How many people chose each item lately. It follows the log, so it needs no training.

    count_h(item) = sum over the people who chose it of 0.5 ^ (days since they last did / h)

Days are counted back from the log's latest event, so a log that has stopped keeps its last trends.
"""

import io
import time
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbubble.graph.period import DAY
from unbubble.graph.schema import POSITIVE, Schema

HALF_LIVES = np.array([0.25, 1, 4, 15, 60, np.inf])  # days
LATELY = 2
"""The row that stands for "now", where one must: a half-life of four days."""
NEVER = 2**63 - 1
EVENTS_AT_ONCE = 2_000_000


class Trends(NamedTuple):
    counts: NDArray[np.float64]  # [half-lives, items]
    first: NDArray[np.int64]  # [items]: when each was first chosen
    latest: int

    @classmethod
    def of(cls, events: pd.DataFrame, items: int, schema: Schema) -> Self:
        """`events` are sorted by user and then time."""
        shows_interest = schema.means(*POSITIVE)[events["type"]] & ~schema.refused(events["rating"].to_numpy())
        user, item, moment = (events[name].to_numpy() for name in ("user", "item", "time"))
        trends = cls(np.zeros((len(HALF_LIVES), items)), np.full(items, NEVER), 0)
        np.minimum.at(trends.first, item[shows_interest], moment[shows_interest])
        for start, end in pairwise([0, *np.searchsorted(user, user[EVENTS_AT_ONCE::EVENTS_AT_ONCE]), len(user)]):
            event = start + np.flatnonzero(shows_interest[start:end])
            event = event[~pd.Index(user[event] * items + item[event]).duplicated(keep="last")]
            trends = trends.after(item[event], moment[event])
        return trends

    def after(
        self, item: NDArray[np.int64], moment: NDArray[np.int64], previous: NDArray[np.int64] | None = None
    ) -> Self:
        """With more events. `previous` is when that person last chose that item, or `NEVER`."""
        latest = max(self.latest, min(int(moment.max(initial=0)), time.time_ns()))
        counts = self.counts * _decay(np.array([self.latest]), latest, HALF_LIVES[:, None])
        for row, half_life in zip(counts, HALF_LIVES, strict=True):
            weight = _decay(moment, latest, half_life)  # [events]
            if previous is not None:
                weight = (weight - _decay(previous, latest, half_life) * (previous != NEVER)).clip(min=0)
            np.add.at(row, item, weight)
        first = self.first.copy()
        np.minimum.at(first, item, moment)
        return type(self)(counts, first, latest)

    def for_items(self, items: int) -> Self:
        """With fewer items, or with more that nobody has chosen."""
        added = max(0, items - len(self.first))
        counts = np.pad(self.counts, ((0, 0), (0, added)))[:, :items]
        return type(self)(counts, np.pad(self.first, (0, added), constant_values=NEVER)[:items], self.latest)

    def to_bytes(self) -> bytes:
        np.savez(file := io.BytesIO(), counts=self.counts, first=self.first, latest=self.latest)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = np.load(io.BytesIO(content))
        return cls(arrays["counts"], arrays["first"], int(arrays["latest"]))


def _decay(moment: NDArray[np.int64], latest: int, half_life: np.ndarray) -> NDArray[np.float64]:
    days = (latest - moment.clip(max=latest).astype(np.float64)) / DAY
    return np.exp2(-(days / half_life).clip(max=200))
