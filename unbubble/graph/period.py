"""The period that a log covers, which a few mistyped years must not stretch."""

import time

import numpy as np
from numpy.typing import NDArray

DAY = 86_400 * 10**9
LONG_SILENCE = 180 * DAY
LONG_SILENCE_AT_THE_START = 730 * DAY
"""A service's first events are often sparse."""
EDGE = 0.01
"""The share of the events, at either end, that may lie outside the period."""
FEWEST_TO_JUDGE = 20  # events
EARLIEST_DATE = 10**17
"""1973. Times before it count steps from a start."""


def covered_period(times: NDArray[np.int64]) -> tuple[int, int]:
    """Its first and last time. It ends at a long silence with hardly any events beyond it, or far in the future."""
    ordered, edge = np.sort(times), max(1, int(EDGE * len(times)))
    if len(ordered) < 3 or ordered[len(ordered) // 2] < EARLIEST_DATE:
        return int(times.min(initial=0)), int(times.max(initial=0))
    before, after = ordered[: edge + 1][::-1], ordered[-edge - 1 :]  # each runs outwards
    after = after[after <= max(time.time_ns(), int(after[0])) + LONG_SILENCE]
    if len(ordered) < FEWEST_TO_JUDGE:
        return int(before[-1]), int(after[-1])
    half_span = (int(after[0]) - int(before[0])) // 2
    first = _last_before_silence(before, max(LONG_SILENCE_AT_THE_START, half_span))
    return first, _last_before_silence(after, max(LONG_SILENCE, half_span))


def _last_before_silence(times: NDArray[np.int64], silence: int) -> int:
    gaps = np.flatnonzero(np.abs(np.diff(times.astype(np.float64))) > silence)
    return int(times[gaps[0] if len(gaps) else -1])
