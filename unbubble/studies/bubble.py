"""A plain account of one user's bubble."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from unbubble.graph.arrays import genre_entropy
from unbubble.graph.schema import Schema
from unbubble.graph.source import Bools, Floats, Ints
from unbubble.recommender.engine import Recommender
from unbubble.recommender.explain.wording import entries
from unbubble.recommender.pipeline import Outcome
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.caps import one_per_product
from unbubble.recommender.results import Relative, Result
from unbubble.studies.population import METRICS, Population, measures_of

FEWEST_ITEMS, FEWEST_PEERS = 5, 20
CLEAR_SHARE = 2 / 3
"""Of the users with about as many items. A history that is narrower than more of them is narrow."""
MAIN_SHARE, MAIN_EXCESS, NARROW_SHARE = 0.4, 1.25, 0.6
"""A genre fills a history if this share of it has the genre, with so many times the usual weight.

With the last share of the weight, the history is narrow whatever other people do.
"""
TERMS = {
    "entropy": "Entropy is {:.1f} bits. It is 0 for one kind alone, and each bit more is twice as many, evenly chosen.",
    "apd": "APD is {:.2f}: the average distance between two of your items' descriptions, from 0 for alike to 2.",
    "ppi": "PPI is {:.0%}: the share of your items that are among the most popular half percent.",
}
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
    verdict: str
    """By genre: narrow, usual, broad or unknown."""
    details: tuple[str, ...]
    """The same, in technical terms."""


def bubble_of(context: UserContext, request: Request, population: Population, recommender: Recommender) -> Bubble:
    catalogue, schema = context.catalogue, context.catalogue.schema
    items = context.distinct_items
    (outcome,) = recommender.run([context], request, recommender.pipeline.without_reasons())
    listed = catalogue.genres[[*outcome.query.pinned, *outcome.listed.rows]]  # [k, genres]
    own, offered = (weights / max(1e-9, float(weights.sum())) for weights in (context.genre_mix, listed.sum(0)))
    standings, (trend, about_trend, bits) = _standings(items, context, population), _trend(items, context)
    having = np.count_nonzero(catalogue.genres[items], axis=0)  # [genres]
    is_main = (having >= MAIN_SHARE * len(items)) & (own >= MAIN_EXCESS * population.mix) & (own > 0)
    verdict = _verdict(standings["entropy"], len(items), bool((is_main & (own >= NARROW_SHARE)).any()))

    summary = [_about_breadth(verdict, standings["entropy"], len(items), schema)]
    if own.any():
        top, name = own.argmax(), catalogue.genre_names[own.argmax()]
        summary.append(f"{name} leads it, with {own[top]:.0%} against {population.mix[top]:.0%} for the average user.")
    summary += [*_about_the_rest(standings, schema), about_trend]
    if own.any() and offered.any():
        summary.append(
            f"In your list of {len(listed)}, {name} has {offered[top]:.0%}, and {np.count_nonzero(offered)} of the "
            f"{len(offered)} kinds appear."
        )
    ways_out = _ways_out(outcome, own, is_main, population.mix, recommender)
    if len(ways_out) < WAYS_OUT and len(items):
        summary.append(
            f"No {'other ' * bool(ways_out)}path leads from what you liked into a {schema.genre_name} that you neglect."
        )
    mix = tuple(
        Share(catalogue.genre_names[g], *(round(float(shares[g]), 4) for shares in (own, population.mix, offered)))
        for g in np.lexsort((-offered, -own))[: len(catalogue.genre_names)].tolist()
    )
    details = [TERMS[metric].format(found.value) for metric, found in standings.items() if found.value is not None]
    return Bubble(
        context.user,
        tuple(filter(None, summary)),
        **standings,
        trend=trend,
        mix=mix,
        ways_out=ways_out,
        verdict=verdict,
        details=tuple(filter(None, [*details, bits])),
    )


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


def _verdict(entropy: Standing, count: int, is_dominated: bool) -> str:
    """By genre alone. A taste for little-known items does not make a history broad."""
    share = entropy.narrower_than
    if (is_dominated and count >= FEWEST_ITEMS) or (share is not None and share > CLEAR_SHARE):
        return "narrow"
    return "unknown" if share is None else "broad" if share < 1 - CLEAR_SHARE else "usual"


def _about_breadth(verdict: str, entropy: Standing, count: int, schema: Schema) -> str:
    history = f"{count:,} {schema.noun}{'s' * (count != 1)}"
    if verdict == "unknown":
        lack = "your history is too short" if count < FEWEST_ITEMS else "there are too few other users"
        return f"With {history}, {lack} to compare."
    words = {"narrow": "narrow", "broad": "broad", "usual": "of about the usual breadth"}[verdict]
    said, share = f"By {schema.genre_name}, your history of {history} is {words}", entropy.narrower_than
    if share is None or verdict == "usual" or (verdict == "narrow" and share <= 0.5):
        return f"{said}."
    than = "narrower" if verdict == "narrow" else "broader"
    return f"{said}: {than} than {min(0.99, max(share, 1 - share)):.0%} of people with about as many."


def _about_the_rest(standings: dict[str, Standing], schema: Schema) -> Iterator[str]:
    sayings = {
        "apd": (
            "In what they are about, your {}s are more alike than most people's.",
            "In what they are about, your {}s vary more than most people's.",
        ),
        "ppi": (
            "You keep to the best-known {}s more than most people do.",
            "You choose fewer of the best-known {}s than most people do.",
        ),
    }
    for metric, (narrow, broad) in sayings.items():
        share = standings[metric].narrower_than
        if share is not None and abs(share - 0.5) > CLEAR_SHARE - 0.5:
            yield (narrow if share > 0.5 else broad).format(schema.noun)


def _trend(items: Ints, context: UserContext) -> tuple[str, str, str]:
    """The latest items against as many before them. A change counts if shuffling the two seldom gives one as large.

    Also that in words, and in bits. The order in which a guest names favourites says nothing.
    """
    span = min(LONGEST_SPAN, len(items) // 2)
    if not context.catalogue.schema.timed or min(span, len(context.choices.item) // 2) < SHORTEST_SPAN:
        return "unknown", "", ""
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
    verdict = "has not clearly narrowed or widened" if trend == "steady" else f"has been {trend}"
    bits = f"Your last {span} have an entropy of {later[0]:.1f} bits, and the {span} before them {earlier[0]:.1f}."
    return trend, f"Over your last {2 * span}, your choice {verdict}.", bits


def _ways_out(
    outcome: Outcome, own: Floats, is_main: Bools, usual: Floats, recommender: Recommender
) -> tuple[Relative, ...]:
    """In each of the genres most neglected against the average user, the likeliest item that a path reaches.

    None is of a genre that fills the history: a horror comedy is no way out of horror.
    """
    query, ranked = outcome.query, one_per_product(outcome.ranked)
    catalogue = query.catalogue
    ranked = ranked.take(catalogue.genres[:, is_main].sum(1)[ranked.rows] == 0)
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
