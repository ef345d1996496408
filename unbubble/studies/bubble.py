"""A plain account of one user's bubble."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.source import Floats, Ints
from unbubble.recommender import wording
from unbubble.recommender.engine import Candidates, Recommender
from unbubble.recommender.past import Past
from unbubble.recommender.results import Relative, Result
from unbubble.studies.population import METRICS, Population, measures_of

FEWEST_ITEMS, FEWEST_PEERS = 5, 20
SHORTEST_SPAN, LONGEST_SPAN, SHUFFLES, CHANCE = 10, 50, 400, 0.025
WAYS_OUT, GENRES_TRIED, TRIED_EACH, SMALLEST_GENRE = 3, 8, 5, 0.01


@dataclass(frozen=True)
class Standing(Result):
    value: float | None
    narrower_than: float | None
    """The share of the users with a history of similar length who are broader."""


@dataclass(frozen=True)
class Share(Result):
    genre: str
    history: float
    everyone: float
    listed: float


@dataclass(frozen=True)
class Bubble(Result):
    user: str
    summary: tuple[str, ...]
    entropy: Standing
    apd: Standing
    ppi: Standing
    trend: str
    """narrowing, widening, steady or unknown"""
    mix: tuple[Share, ...]
    ways_out: tuple[Relative, ...]


def bubble_of(past: Past, population: Population, recommender: Recommender) -> Bubble:
    catalogue, noun = past.catalogue, past.catalogue.schema.noun
    items = past.history.item[past.latest_event[past.history.item] == np.arange(len(past.history.item))]
    candidates = recommender.candidates(past, DEFAULT_DIVERSITY)
    listed = catalogue.genres[recommender.choose(past, candidates, DEFAULT_K, DEFAULT_DIVERSITY)].sum(0)
    own, offered = (weights / max(1e-9, weights.sum()) for weights in (past.mix, listed))
    standings, (trend, about_trend) = _standings(items, past, population), _trend(items, past)
    summary = [_about_standings(standings, len(items), past), about_trend]
    if own.any():
        top, name = own.argmax(), catalogue.genre_names[own.argmax()]
        summary.append(f"{name} leads it, with {own[top]:.0%} against {population.mix[top]:.0%} for the average user.")
        if offered.any():
            summary.append(
                f"In our list, {name} has {offered[top]:.0%}, and the {DEFAULT_K} {noun}s touch "
                f"{np.count_nonzero(offered)} of {len(offered)} {catalogue.schema.genre_name} groups "
                f"({abs(genre_entropy(listed)):.1f} bits)."
            )
    ways_out = _ways_out(past, candidates, own, population.mix, recommender)
    if len(ways_out) < WAYS_OUT:
        summary.append(
            f"No {'other ' * bool(ways_out)}path leads from what you liked into a {catalogue.schema.genre_name} that "
            "you neglect."
        )
    mix = tuple(
        Share(catalogue.genre_names[g], *(round(float(shares[g]), 4) for shares in (own, population.mix, offered)))
        for g in np.lexsort((-offered, -own))[: len(catalogue.genre_names)].tolist()
    )
    return Bubble(past.user, tuple(summary), **standings, trend=trend, mix=mix, ways_out=ways_out)


def _standings(items: Ints, past: Past, population: Population) -> dict[str, Standing]:
    if not len(items):
        return dict.fromkeys(METRICS, Standing(None, None))
    events = pd.DataFrame({"user": 0, "item": items})
    own = measures_of(events, population.vectors, population.popular, past.catalogue.genres)[0].iloc[0]
    standings = {}
    for metric, peers in population.peers(own["items"]).items():
        value, others = own[str(metric)], peers.dropna()
        broader = (others < value if metric == "ppi" else others > value).mean() + (others == value).mean() / 2
        comparable = len(items) >= FEWEST_ITEMS and len(others) >= FEWEST_PEERS and not np.isnan(value)
        standings[str(metric)] = Standing(
            None if np.isnan(value) else round(float(value), 4), round(float(broader), 3) if comparable else None
        )
    return standings


def _about_standings(standings: dict[str, Standing], count: int, past: Past) -> str:
    schema = past.catalogue.schema
    said = {
        "entropy": f"{schema.genre_name} (entropy {{:.1f}} bits)",
        "apd": "content (APD {:.2f})",
        "ppi": "popularity (PPI: {:.0%} of it is from the very top)",
    }
    shares = {metric: found.narrower_than for metric, found in standings.items() if found.narrower_than is not None}
    history = f"{count:,} {schema.noun}{'s' * (count != 1)}"
    if not shares:
        lack = "your history is too short" if count < FEWEST_ITEMS else "there are too few other users"
        return f"With {history}, {lack} to compare."
    mean = float(np.mean(list(shares.values())))
    verdict = (
        "narrower than most" if mean > 2 / 3 else "broader than most" if mean < 1 / 3 else "of about the usual breadth"
    )
    parts = [f"{share:.0%} by {said[metric].format(standings[metric].value)}" for metric, share in shares.items()]
    return (
        f"Your history of {history} is {verdict}. Of users with about as many, it is narrower than {', '.join(parts)}."
    )


def _trend(items: Ints, past: Past) -> tuple[str, str]:
    """The latest items against as many before them. A change counts if shuffling the two seldom gives one as large."""
    schema, span = past.catalogue.schema, min(LONGEST_SPAN, len(items) // 2)
    if not schema.timed or span < SHORTEST_SPAN:
        return "unknown", f"It {'is too short' if schema.timed else 'has no times'} to tell whether it is narrowing."
    genres = past.catalogue.genres[items[-2 * span :]]
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(2 * span), (SHUFFLES + 1, 1)), axis=1)
    orders[0] = np.arange(2 * span)
    earlier, later = (
        np.abs(genre_entropy((half.astype(np.float32)) @ genres)) for half in (orders < span, orders >= span)
    )
    change = later - earlier
    trend = (
        "narrowing"
        if (change <= change[0] + 1e-6).mean() < CHANCE
        else "widening"
        if (change >= change[0] - 1e-6).mean() < CHANCE
        else "steady"
    )
    verdict = "is not clearly narrowing or widening" if trend == "steady" else f"is {trend}"
    return (
        trend,
        f"It {verdict}: your last {span} have {later[0]:.1f} bits, and the {span} before them {earlier[0]:.1f}.",
    )


def _ways_out(
    past: Past, candidates: Candidates, own: Floats, usual: Floats, recommender: Recommender
) -> tuple[Relative, ...]:
    """In each of the genres most neglected against the average user, the likeliest item that a path reaches."""
    if not candidates.found:
        return ()
    catalogue = past.catalogue
    neglected = np.flatnonzero((own < usual) & (usual >= SMALLEST_GENRE))
    neglected = neglected[np.lexsort((-usual[neglected], own[neglected] / usual[neglected]))][:GENRES_TRIED]
    reached = np.bincount(candidates.found.leaves.node, minlength=catalogue.items) > 0
    tried = {}
    for genre in neglected.tolist():
        members = np.flatnonzero((catalogue.genres[:, genre] > 0) & ~past.barred)
        merit = candidates.scores[members] + 2 * np.log(catalogue.genres[members, genre])  # more wholly of the genre
        tried[genre] = members[np.lexsort((-merit, ~reached[members]))[:TRIED_EACH]].tolist()
    items = np.array(list(dict.fromkeys(item for members in tried.values() for item in members)), np.int64)
    cited = dict(zip(items.tolist(), recommender.cite(past, candidates, items), strict=True))
    by_genre_alone = tuple(catalogue.schema.names("genre")) * 2
    ways: dict[int, Relative] = {}
    for telling in (True, False):
        for genre, members in tried.items():
            name = catalogue.genre_names[genre]
            fitting = [
                i
                for i in members
                if (c := cited[i]) and i not in ways and not (telling and c.relations == by_genre_alone)
            ]
            if fitting and len(ways) < WAYS_OUT and name not in [way.group for way in ways.values()]:
                entry = wording.entry(fitting[0], candidates.scores[fitting[0]], cited[fitting[0]], past)
                ways[fitting[0]] = Relative(**vars(entry), group=name)
    return tuple(ways.values())
