"""Every baseline's lists, with the settings that validation chose."""

from collections.abc import Iterator
from functools import partial

from unbubble.errors import InputError
from unbubble.evaluation.baselines import linear, timely
from unbubble.evaluation.baselines.diversify import STRENGTHS, strongest
from unbubble.evaluation.baselines.factorisation import factorisation
from unbubble.evaluation.baselines.tuning import Settings, Sweep, tune
from unbubble.evaluation.metrics import KS, top
from unbubble.evaluation.splits import Split
from unbubble.graph.source import Ints

MAX_CELLS = 250_000_000
Entry = tuple[str, Ints, Settings]


def check_fit(split: Split) -> None:
    """Fail now, rather than after the model has trained."""
    users, items = len(split.train.users), len(split.train.items)
    if max(users, items) * items > MAX_CELLS:
        raise InputError(
            f"The baselines hold dense matrices of at most {MAX_CELLS:,} cells, too few for {users:,} users and "
            f"{items:,} items. Use --only model, with --lists for other systems."
        )
    _ = split.validation


def simple_baselines(split: Split, seed: int) -> Iterator[Entry]:
    yield "Random", top(linear.random(split, seed), split, KS[-1]), {}
    yield "Most popular", top(linear.most_popular(split), split, KS[-1]), {}
    ease = tune(linear.ease, split)
    yield "EASE, recency-weighted", top(ease.scores, split, KS[-1]), ease.settings
    sweeps: dict[str, Sweep] = {}
    if split.repeats or not split.train.schema.uses_up.all():
        sweeps["Own favourites"] = timely.own_favourites
    if split.now is not None:
        sweeps |= {"Trending": timely.trending, "Trend x EASE": partial(timely.blend, ease=ease.settings)}
    for name, sweep in sweeps.items():
        tuned = tune(sweep, split)
        yield name, top(tuned.scores, split, KS[-1]), tuned.settings


def paper_baselines(split: Split, seed: int) -> Iterator[Entry]:
    for name in ("FM", "NFM"):
        base = tune(partial(factorisation, neural=name == "NFM", seed=seed), split)
        yield name, top(base.scores, split, KS[-1]), base.settings
        for method, (diversify, strengths) in STRENGTHS.items():
            strength = strongest(diversify, strengths, base, split)
            lists = diversify(base.scores, split, KS[-1], strength)
            yield f"{name} + {method}", lists, {**base.settings, "strength": strength}
    clusters = tune(linear.entropy_clusters, split)
    yield "Entropy clusters", top(clusters.scores, split, KS[-1]), clusters.settings
