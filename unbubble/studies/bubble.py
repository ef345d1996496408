"""A plain account of one user's bubble."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from unbubble.defaults import DEFAULT_K
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.source import Floats, Ints
from unbubble.recommender.engine import Recommender
from unbubble.recommender.explain.wording import entries
from unbubble.recommender.pipeline import Outcome
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.caps import one_per_product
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


def bubble_of(context: UserContext, population: Population, recommender: Recommender) -> Bubble:
    catalogue, noun = context.catalogue, context.catalogue.schema.noun
    items = context.distinct_items
    (outcome,) = recommender.run([context], Request(), recommender.pipeline.without_reasons())
    listed = catalogue.genres[outcome.listed.rows].sum(0)
    own, offered = (weights / max(1e-9, weights.sum()) for weights in (context.genre_mix, listed))
    standings, (trend, about_trend) = _standings(items, context, population), _trend(items, context)
    summary = [_about_standings(standings, len(items), context), about_trend]
    if own.any():
        top, name = own.argmax(), catalogue.genre_names[own.argmax()]
        summary.append(f"{name} leads it, with {own[top]:.0%} against {population.mix[top]:.0%} for the average user.")
        if offered.any():
            summary.append(
                f"In our list, {name} has {offered[top]:.0%}, and the {DEFAULT_K} {noun}s touch "
                f"{np.count_nonzero(offered)} of {len(offered)} {catalogue.schema.genre_name} groups "
                f"({abs(genre_entropy(listed)):.1f} bits)."
            )
    ways_out = _ways_out(outcome, own, population.mix, recommender)
    if len(ways_out) < WAYS_OUT:
        summary.append(
            f"No {'other ' * bool(ways_out)}path leads from what you liked into a {catalogue.schema.genre_name} that "
            "you neglect."
        )
    mix = tuple(
        Share(catalogue.genre_names[g], *(round(float(shares[g]), 4) for shares in (own, population.mix, offered)))
        for g in np.lexsort((-offered, -own))[: len(catalogue.genre_names)].tolist()
    )
    return Bubble(context.user, tuple(summary), **standings, trend=trend, mix=mix, ways_out=ways_out)


def _standings(items: Ints, context: UserContext, population: Population) -> dict[str, Standing]:
    if not len(items):
        return dict.fromkeys(METRICS, Standing(None, None))
    events = pd.DataFrame({"user": 0, "item": items})
    own = measures_of(events, population.vectors, population.popular, context.catalogue.genres)[0].iloc[0]
    standings = {}
    for metric, peers in population.peers(own["items"]).items():
        value, others = own[str(metric)], peers.dropna()
        broader = (others < value if metric == "ppi" else others > value).mean() + (others == value).mean() / 2
        comparable = len(items) >= FEWEST_ITEMS and len(others) >= FEWEST_PEERS and not np.isnan(value)
        standings[str(metric)] = Standing(
            None if np.isnan(value) else round(float(value), 4), round(float(broader), 3) if comparable else None
        )
    return standings


def _about_standings(standings: dict[str, Standing], count: int, context: UserContext) -> str:
    schema = context.catalogue.schema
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


def _trend(items: Ints, context: UserContext) -> tuple[str, str]:
    """The latest items against as many before them. A change counts if shuffling the two seldom gives one as large."""
    schema, span = context.catalogue.schema, min(LONGEST_SPAN, len(items) // 2)
    if not schema.timed or span < SHORTEST_SPAN:
        return "unknown", f"It {'is too short' if schema.timed else 'has no times'} to tell whether it is narrowing."
    genres = context.catalogue.genres[items[-2 * span :]]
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


def _ways_out(outcome: Outcome, own: Floats, usual: Floats, recommender: Recommender) -> tuple[Relative, ...]:
    """In each of the genres most neglected against the average user, the likeliest item that a path reaches."""
    query, ranked = outcome.query, one_per_product(outcome.ranked)
    catalogue = query.catalogue
    neglected = np.flatnonzero((own < usual) & (usual >= SMALLEST_GENRE))
    neglected = neglected[np.lexsort((-usual[neglected], own[neglected] / usual[neglected]))][:GENRES_TRIED]
    unreached = ranked.fields.get("unreached", np.zeros(len(ranked), bool))
    tried = {}
    for genre in neglected.tolist():
        share = catalogue.genres[ranked.rows, genre]
        members = np.flatnonzero(share)
        merit = ranked.scores[members] + 2 * np.log(share[members])  # more wholly of the genre
        tried[catalogue.genre_names[genre]] = members[np.lexsort((-merit, unreached[members]))[:TRIED_EACH]].tolist()
    positions = list(dict.fromkeys(position for members in tried.values() for position in members))
    explained = recommender.explainer.explain(query, ranked.take(positions))
    with_paths = {position: entry for position, entry in zip(positions, entries(explained), strict=True) if entry.path}
    genre_relations = set(catalogue.schema.names("genre"))
    telling = {
        at: entry for at, entry in with_paths.items() if entry.path and entry.path.relations[-1] not in genre_relations
    }
    ways: dict[int, Relative] = {}
    for choices in (telling, with_paths):
        for name, members in tried.items():
            fitting = [position for position in members if position in choices and position not in ways]
            if fitting and len(ways) < WAYS_OUT and name not in [way.group for way in ways.values()]:
                ways[fitting[0]] = Relative(**vars(choices[fitting[0]]), group=name)
    return tuple(ways.values())
