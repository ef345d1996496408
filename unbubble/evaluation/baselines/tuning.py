"""From scores to lists, and the choice of settings on validation data."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from unbubble.defaults import DEFAULT_K
from unbubble.evaluation.metrics import Metrics, top
from unbubble.evaluation.splits import Split
from unbubble.graph.source import Floats

Settings = Mapping[str, float]
Sweep = Callable[[Split, Settings | None], Iterator[tuple[Settings, Floats]]]
"""Fits a baseline and yields scores, scored users x items: for its whole grid, or for only the settings given."""


class Tuned(NamedTuple):
    settings: Settings
    validation_scores: Floats
    scores: Floats


def tune(sweep: Sweep, split: Split) -> Tuned:
    """Takes the settings with the best NDCG@10 on validation, and fits again with them on the whole early part."""
    validation, metrics = split.validation, Metrics(split.validation)
    settings, scores = max(
        sweep(validation, None), key=lambda fit: metrics.ndcg(top(fit[1], validation, DEFAULT_K)).mean()
    )
    ((_, final),) = sweep(split, settings)
    return Tuned(settings, scores, final)


def grid(chosen: Settings | None, name: str, values: Iterable[float]) -> list[float]:
    return [chosen[name]] if chosen else list(values)
