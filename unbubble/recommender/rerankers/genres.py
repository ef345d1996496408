"""Chooses a list that is relevant and spans genres.

From the best items, one is exchanged for another as long as that raises

    relevance + entropy_price x H - floor_price x (bits short of the floor) - (items over the cap on any genre)
              - main_genre_price x (lasting tastes of the user that the page lacks)

where H is the page's genre entropy, and the relevance of the best items sums to 1. The cap is there because entropy
alone is fooled by items with several genres.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from unbubble.compiled import compiled
from unbubble.graph.arrays import best
from unbubble.graph.source import Bools, Floats, Ints
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query

LEAST_GAIN = 1e-5
LIKENESS_SLACK = 0.7  # nats
WIDEST_FLOOR = 0.8
"""Of the entropy of a page whose items each have a genre of their own. A broad history must not ask for more."""
LEAST_CAP_SHARE = 1 / 3
"""However little the data can afford, so much of the cap on one genre stays."""


class GenreDiversity:
    """A long list is built a page at a time: every page is diverse, and a longer list begins with the shorter one."""

    def __init__(self, reserve: int = 0) -> None:
        """The list is followed by the best `reserve` of the other items, for a later reranker to draw on."""
        self.reserve = reserve

    def rerank(self, query: Query, items: ItemList) -> ItemList:
        ordering = items.scores + items.fields.get("steering", 0)  # [n]
        merit = ordering + items.fields.get("long_tail", 0)  # [n]: -inf once an item is listed
        length = min(query.k, len(items))
        pages = []
        for start in range(0, length, query.settings.page_size):
            page = best(merit, min(query.settings.page_size, length - start))
            if query.diversity and len(page) > 1:
                objective = _Objective.of(query, len(page))
                pool = _pool(query, items.rows, _explicable(items, merit, page), page, objective.tastes)
                is_wanted = query.catalogue.genres[items.rows[pool]][:, query.selection.more].any(1)  # [pool]
                relevance = np.exp(merit[pool] - merit[pool[0]])  # [pool]
                relevance /= relevance[: len(page)].sum()
                genres = query.selection.spread_over(items.rows[pool])  # [pool, genres]
                page = pool[_exchanged(relevance, genres, is_wanted, objective, query.settings.most_swaps)]
            merit[page] = -np.inf
            pages.append(page[np.lexsort((page, -ordering[page]))])
        return items.take(np.concatenate([*pages, best(merit, self.reserve)]))


def _explicable(items: ItemList, merit: Floats, page: Ints) -> Floats:
    """A guest's page is not widened with an item that has no reason, or is far less like their favourites."""
    if "pathless" not in items.fields:
        return merit
    is_barred = (items["pathless"] >= 1) | (items["likeness"] < items["likeness"][page].min() - LIKENESS_SLACK)
    is_barred[page] = False
    return np.where(is_barred, -np.inf, merit)


def _pool(query: Query, rows: Ints, merit: Floats, page: Ints, tastes: Ints) -> Ints:
    """The positions of the best items, of the best that lack the page's main genres, and of the best of each taste."""
    spread_over = query.selection.spread_over
    is_main = (spread_over(rows[page]) > 0).sum(0) > len(page) / 2  # [genres]
    parts = [best(merit, max(query.settings.pool, len(page)))]
    if is_main.any():
        is_outsider = ~query.catalogue.in_genres(is_main.nonzero()[0]).take(rows)  # [n]
        is_outsider[parts[0]] = False
        parts.append(best(np.where(is_outsider, merit, -np.inf), query.settings.pool_outsiders))
    for genre in tastes.tolist():
        has_it = query.catalogue.in_genres([genre]).take(rows)  # [n]
        if not has_it[np.concatenate(parts)].any():
            parts.append(best(np.where(has_it, merit, -np.inf), 1))
    return np.concatenate(parts)


class _Objective(NamedTuple):
    """The terms for a page's genres."""

    size: int
    entropy_price: float
    floor: float
    floor_price: float
    cap: int
    tastes: Ints
    taste_price: float

    @classmethod
    def of(cls, query: Query, size: int) -> Self:
        settings = query.settings
        scale = query.diversity_scale
        reachable = settings.lowest_entropy_share * math.log2(query.catalogue.genres.shape[1])
        floor = max(min(settings.lowest_entropy, reachable), query.context.entropy - settings.entropy_slack)
        floor = min(floor, WIDEST_FLOOR * math.log2(settings.page_size))
        liked = query.context.liked_mix  # [genres]
        tastes = np.flatnonzero(liked > settings.main_genre * liked.sum() - 1e-6)[: size // 2 * liked.any()]
        if query.selection.only or query.selection.more:  # the user has asked for a narrower list
            floor = 0
        if query.selection.only or query.selection.more or query.request.less_usual:
            tastes = tastes[:0]
        share = query.afforded(settings.genre_share)
        return cls(
            size=size,
            entropy_price=scale * share * settings.entropy_price,
            floor=share * floor * scale**settings.diversity_power * math.log(size, settings.page_size),
            floor_price=float(settings.floor_price),
            cap=max(1, size - round(size * scale * max(share, LEAST_CAP_SHARE) * settings.other_genres)),
            tastes=tastes,
            taste_price=float(min(1, scale) * share * settings.main_genre_price),
        )


@compiled
def _exchanged(relevance: Floats, genres: Floats, is_wanted: Bools, objective: _Objective, most_swaps: int) -> Ints:
    """From the first items of the pool, make the best single exchange until none helps.

    `genres` is [pool, genres]. No exchange leaves less than half the page to the items that the user wants more of.
    """
    page = np.arange(objective.size)
    for _ in range(most_swaps):
        is_free = np.ones(len(relevance), np.bool_)
        wanted = 0
        for item in page:
            is_free[item] = False
            wanted += is_wanted[item]
        most, leaving, joining = LEAST_GAIN, -1, -1
        for place, old in enumerate(page):
            worth = _worth_in_place(page, place, genres, objective)  # [pool]
            must_be_wanted = is_wanted[old] and wanted <= (len(page) + 1) // 2
            for new in range(len(relevance)):
                gain = worth[new] + relevance[new] - worth[old] - relevance[old]
                if gain > most and is_free[new] and (is_wanted[new] or not must_be_wanted):
                    most, leaving, joining = gain, place, new
        if leaving < 0:
            break
        page[leaving] = joining
    return page


@compiled
def _worth_in_place(page: Ints, place: int, genres: Floats, objective: _Objective) -> np.ndarray:
    """[pool]: the terms for genres, with each item in one place of the page.

    With m each genre's weight, H = log2(sum m) - sum(m log2 m) / sum m, so an item changes only its own genres' terms.
    """
    mix = np.zeros(genres.shape[1])
    members = np.zeros(genres.shape[1], np.int64)
    for other, item in enumerate(page):
        for genre in range(genres.shape[1] if other != place else 0):
            mix[genre] += genres[item, genre]
            members[genre] += genres[item, genre] > 0
    terms = mix * np.log2(mix + 1e-12)
    rest, rest_terms = mix.sum(), terms.sum()

    worth = np.empty(len(genres))
    for item in range(len(genres)):
        total = rest
        total_terms = rest_terms
        over_cap = missed = 0
        for genre in range(genres.shape[1]):
            weight = genres[item, genre]
            if weight:
                total += weight
                total_terms += (mix[genre] + weight) * np.log2(mix[genre] + weight) - terms[genre]
                over_cap += members[genre] >= objective.cap
        for genre in objective.tastes:
            missed += members[genre] + genres[item, genre] == 0
        entropy = 0.0
        if total > 0:
            entropy = np.log2(total) - total_terms / total
        worth[item] = (
            objective.entropy_price * entropy
            - objective.floor_price * max(0.0, objective.floor - entropy)
            - objective.taste_price * missed
            - over_cap
        )
    return worth
