"""Each item's strongest partners, by how often they occur together. Nothing here is items x items.

Histories are laid end to end, and each item has *spans* of that sequence: its viewers' whole histories, or a window
around each of its events. Then

    count[i, j]    = sum, over the places where j is in a span of i, of the span's weight x the weight of that place
    strength[i, j] = count[i, j] / (norm_i norm_j)
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from unbubble.compiled import compiled
from unbubble.cpus import usable_cpus
from unbubble.graph.source import Floats, Ints

MOST_THREADS = 8
BLOCKS = 64


class Spans(NamedTuple):
    sequence: NDArray[np.uint32]  # [places]: items. One past the last stands for no item
    bounds: Ints  # [items + 1]: where each item's spans begin
    start: Ints  # [spans]
    length: NDArray[np.int32]  # [spans]
    weight: Floats  # [spans]
    by_place: Floats  # [the longest span]

    @classmethod
    def of_histories(cls, chosen: sparse.csr_array, user_weight: np.ndarray | None = None) -> Self:
        """`chosen` is [users, items]."""
        by_item = chosen.tocsc()
        viewer = by_item.indices  # [spans]
        lengths = np.diff(chosen.indptr).astype(np.int32)  # [users]
        return cls(
            sequence=chosen.indices.astype(np.uint32),
            bounds=by_item.indptr.astype(np.int64),
            start=chosen.indptr.astype(np.int64)[viewer],
            length=lengths[viewer],
            weight=np.ones(len(viewer), np.float32) if user_weight is None else user_weight.astype(np.float32)[viewer],
            by_place=np.ones(lengths.max(initial=0), np.float32),
        )

    @classmethod
    def of_windows(cls, user: Ints, item: Ints, items: int, lags: Ints, lag_weight: np.ndarray) -> Self:
        """Events are sorted by user and time. `lags` are consecutive, and count events from each one."""
        margin = int(np.abs(lags).max())
        place = np.arange(len(item)) + margin * np.cumsum(np.diff(user, prepend=-1) != 0)  # [events]
        sequence = np.full(place.max(initial=0) + margin + 1, items, np.uint32)
        sequence[place] = item
        by_item = sparse.coo_array((np.ones(len(item), bool), (item, place)), shape=(items, len(sequence))).tocsr()
        return cls(
            sequence=sequence,
            bounds=by_item.indptr.astype(np.int64),
            start=by_item.indices.astype(np.int64) + lags[0],
            length=np.full(len(item), len(lags), np.int32),
            weight=np.ones(len(item), np.float32),
            by_place=lag_weight.astype(np.float32),
        )

    def totals(self) -> np.ndarray:
        """[items]: the sum of each one's counts with all others."""
        return _totals(self)


class Partners(NamedTuple):
    """Item by item, the strongest first."""

    found: Ints  # [items]: how many each has
    partner: NDArray[np.int32]  # [pairs]
    strength: Floats  # [pairs]
    support: Floats  # [pairs]


def strongest(spans: Spans, norm: np.ndarray, keep: int, support: Spans | None = None, least: int = 0) -> Partners:
    """At most `keep` for each item; of equal ones, the first in the catalogue.

    A pair must also have a count of at least `least` in the spans of `support`.
    """
    items = len(norm)
    keep = min(keep, max(1, items))
    partner = np.full((items, keep), items, np.int32)
    strength = np.zeros((items, keep), np.float32)
    supported = np.zeros((items, keep), np.float32)
    scale = (1 / norm).astype(np.float32)

    def fill(block: int) -> None:
        _fill(np.arange(block, items, BLOCKS), spans, support or spans, least, scale, partner, strength, supported)

    with ThreadPoolExecutor(min(MOST_THREADS, usable_cpus())) as threads:
        list(threads.map(fill, range(BLOCKS)))
    is_found = partner < items  # [items, keep]
    return Partners(is_found.sum(1), partner[is_found], strength[is_found], supported[is_found])


@compiled
def _fill(
    rows: Ints,
    spans: Spans,
    support: Spans,
    least: int,
    scale: Floats,  # [items]
    partner: NDArray[np.int32],  # [items, keep]: these three are filled, the strongest first
    strength: Floats,
    supported: Floats,
) -> None:
    items, keep = partner.shape
    count = np.zeros(items + 1, np.float32)
    met = np.empty(items + 2, np.uint32)
    backing = np.zeros(items + 1, np.float32)
    backed = np.empty(items + 2, np.uint32)
    for item in rows:
        if support.bounds[item + 1] - support.bounds[item] < least:
            continue
        backers = _count(item, support, backing, backed) if least else 0
        for other in met[: _count(item, spans, count, met)]:
            if other != item and other < items and backing[other] >= least:
                value = np.float32(count[other] * scale[other])
                place = keep
                while place and (value, partner[item, place - 1]) > (strength[item, place - 1], np.int32(other)):
                    place -= 1
                for later in range(keep - 1, place, -1):
                    partner[item, later] = partner[item, later - 1]
                    strength[item, later] = strength[item, later - 1]
                if place < keep:
                    partner[item, place] = other
                    strength[item, place] = value
            count[other] = 0
        for place in range(keep):
            strength[item, place] *= scale[item]
            supported[item, place] = backing[partner[item, place]]
        for other in backed[:backers]:
            backing[other] = 0


@compiled
def _count(item: int, spans: Spans, count: Floats, met: NDArray[np.uint32]) -> int:
    """Adds one item's row to `count`, which is all 0. Lists its partners in `met`, and returns their number."""
    found = 0
    for span in range(spans.bounds[item], spans.bounds[item + 1]):
        others = spans.sequence[spans.start[span] : spans.start[span] + spans.length[span]]
        weight = spans.weight[span]
        for place, other in enumerate(others):
            met[found] = other
            found += count[other] == 0
            count[other] += weight * spans.by_place[place]
    return found


@compiled
def _totals(spans: Spans) -> np.ndarray:
    totals = np.zeros(len(spans.bounds) - 1)
    for item in range(len(totals)):
        for span in range(spans.bounds[item], spans.bounds[item + 1]):
            for place in range(spans.length[span]):
                other = spans.sequence[spans.start[span] + place]
                if other != item and other < len(totals):
                    totals[item] += spans.weight[span] * spans.by_place[place]
    return totals
