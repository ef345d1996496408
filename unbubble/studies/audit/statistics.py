"""Estimates with their intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

Z = 1.96
CLEAR = 0.01
"""A report makes several comparisons, so it claims one only at this p-value."""
FEWEST = 30
"""Users, below which no figure is given."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    p: float

    @property
    def clear(self) -> bool:
        return self.p < CLEAR

    def __str__(self) -> str:
        return f"{self.value:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"


def correlation(x: "pd.Series[float]", y: "pd.Series[float]", ranks: bool = False) -> Estimate | None:
    both = pd.DataFrame({"x": x, "y": y}).dropna()
    if len(both) < FEWEST or (both.std() < 1e-7).any():
        return None
    both = both.rank() if ranks else both
    found = stats.pearsonr(both["x"], both["y"])
    low, high = found.confidence_interval()
    return Estimate(float(found.statistic), float(low), float(high), float(found.pvalue))


def share(count: int, total: int) -> Estimate:
    """With Wilson's interval."""
    low, high = stats.binomtest(int(count), int(total)).proportion_ci(method="wilson")
    return Estimate(float(count / total), float(low), float(high), np.nan)


def risk_ratio(
    exposed: "pd.Series[bool]", outcome: "pd.Series[bool]", strata: "pd.Series[int] | None" = None
) -> Estimate:
    """Mantel and Haenszel's, with Greenland and Robins' variance. With no strata it is the plain ratio.

    Where one side has no outcome at all, half an outcome is added to each.
    """
    cells = pd.DataFrame({"a": exposed & outcome, "n": exposed, "c": ~exposed & outcome, "m": ~exposed})
    counts = cells.groupby(np.zeros(len(cells)) if strata is None else strata).sum().to_numpy(np.float64)
    if not (counts[:, 0] @ counts[:, 3] and counts[:, 2] @ counts[:, 1]):
        counts = np.vstack([counts, [0.5, 1, 0.5, 1]])
    a, n, c, m = counts.T
    total = n + m
    above, below = (a * m / total).sum(), (c * n / total).sum()
    error = np.sqrt(((n * m * (a + c) - a * c * total) / total**2).sum() / (above * below))
    ratio = float(above / below)
    p = float(2 * stats.norm.sf(abs(np.log(ratio)) / error)) if error else 1.0
    return Estimate(ratio, ratio * float(np.exp(-Z * error)), ratio * float(np.exp(Z * error)), p)


def quantile_groups(values: "pd.Series[float]", count: int) -> "pd.Series[int]":
    """From 1. Equal values share a group, so some groups may be empty."""
    return (values.rank(pct=True) * count).map(np.ceil).astype(int)


def is_narrow(values: "pd.Series[float]", metric: str) -> "pd.Series[bool]":
    """On the less diverse side of the median. Values at the median go to whichever side leaves the halves more even."""
    breadth = values if metric == "apd" else -values
    splits = breadth < breadth.median(), breadth <= breadth.median()
    return min(splits, key=lambda narrow: abs(narrow.mean() - 0.5))
