"""Chooses a list that is relevant and spans genres.

From the best items, one is exchanged for another as long as that raises

    relevance + entropy_price x H - floor_price x (bits short of the floor) - (items over the cap on any genre)
              - main_genre_price x (lasting tastes of the user that the page lacks)

where H is the page's genre entropy, and the relevance of the best items sums to 1. The cap is there because entropy
alone is fooled by items with several genres.
"""

import math

import numpy as np

from unbubble.graph.arrays import genre_entropy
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
                objective = _Objective(query, len(page))
                pool = _pool(query, items.rows, _explicable(items, merit, page), page, objective.tastes)
                is_wanted = query.catalogue.genres[items.rows[pool]][:, query.selection.more].sum(1) > 0  # [pool]
                genres = query.selection.spread_over[items.rows[pool]]
                page = pool[_exchanged(merit[pool], genres, is_wanted, objective, query.settings.most_swaps)]
            merit[page] = -np.inf
            pages.append(page[np.lexsort((page, -ordering[page]))])
        return items.take(np.concatenate([*pages, best(merit, self.reserve)]))


def best(scores: Floats, count: int) -> Ints:
    """The positions of the highest finite scores, best first."""
    if not count:
        return np.empty(0, np.int64)
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    top = top[np.isfinite(scores[top])]
    return top[np.lexsort((top, -scores[top]))]


def _explicable(items: ItemList, merit: Floats, page: Ints) -> Floats:
    """A guest's page is not widened with an item that has no reason, or is far less like their favourites."""
    if "pathless" not in items.fields:
        return merit
    is_barred = (items["pathless"] >= 1) | (items["likeness"] < items["likeness"][page].min() - LIKENESS_SLACK)
    is_barred[page] = False
    return np.where(is_barred, -np.inf, merit)


def _pool(query: Query, rows: Ints, merit: Floats, page: Ints, tastes: Ints) -> Ints:
    """The positions of the best items, of the best that lack the page's main genres, and of the best of each taste."""
    genres = query.selection.spread_over  # [all items, genres]
    is_main = np.count_nonzero(genres[rows[page]], axis=0) > len(page) / 2  # [genres]
    parts = [best(merit, max(query.settings.pool, len(page)))]
    if is_main.any():
        is_outsider = (genres[:, is_main].sum(1) == 0)[rows]  # [n]
        is_outsider[parts[0]] = False
        parts.append(best(np.where(is_outsider, merit, -np.inf), query.settings.pool_outsiders))
    for genre in tastes.tolist():
        if not genres[rows[np.concatenate(parts)], genre].any():
            parts.append(best(np.where(genres[rows, genre] > 0, merit, -np.inf), 1))
    return np.concatenate(parts)


class _Objective:
    """The terms for a page's genres."""

    def __init__(self, query: Query, size: int) -> None:
        settings = query.settings
        scale = query.diversity_scale
        reachable = settings.lowest_entropy_share * math.log2(query.catalogue.genres.shape[1])
        floor = max(min(settings.lowest_entropy, reachable), query.context.entropy - settings.entropy_slack)
        floor = min(floor, WIDEST_FLOOR * math.log2(settings.page_size))
        liked = query.context.liked_mix  # [genres]
        self.tastes = np.flatnonzero(liked > settings.main_genre * liked.sum() - 1e-6)[: size // 2 * liked.any()]
        if query.selection.only or query.selection.more:  # the user has asked for a narrower list
            floor = 0
        if query.selection.only or query.selection.more or query.request.less_usual:
            self.tastes = self.tastes[:0]
        share = query.afforded(settings.genre_share)
        self.taste_price = min(1, scale) * share * settings.main_genre_price
        self.size = size
        self.entropy_price = scale * share * settings.entropy_price
        self.floor_price = settings.floor_price
        self.floor = share * floor * scale**settings.diversity_power * math.log(size, settings.page_size)
        self.cap = max(1, size - round(size * scale * max(share, LEAST_CAP_SHARE) * settings.other_genres))

    def of_mix(self, mix: Floats) -> Floats:
        """[..., genres] -> [...]: the terms for entropy and tastes, from each genre's weight in a page."""
        entropy = genre_entropy(mix)
        missed = (mix[..., self.tastes] < 1e-4).sum(-1)
        return (
            self.entropy_price * entropy
            - self.floor_price * (self.floor - entropy).clip(min=0)
            - self.taste_price * missed
        )


def _exchanged(merit: Floats, genres: Floats, is_wanted: Bools, objective: _Objective, most_swaps: int) -> Ints:
    """From the first items of the pool, make the best single exchange until none helps.

    `genres` is [pool, genres]. No exchange leaves less than half the page to the items that the user wants more of.
    """
    relevance = np.exp(merit - merit[0])  # [pool]
    relevance /= relevance[: objective.size].sum()
    member = (genres > 0).astype(np.float32)  # [pool, genres]
    page = np.arange(objective.size)
    for _ in range(most_swaps):
        mix = genres[page].sum(0)  # [genres]
        mix_after = (mix - genres[page]).clip(min=0)[:, None] + genres  # [page, pool, genres]
        is_full = member[page].sum(0) - member[page] >= objective.cap  # [page, genres]: once that item has left
        over_cap = np.einsum("lg,jg->lj", is_full.astype(np.float32), member)  # [page, pool]: for the joining item
        gain = objective.of_mix(mix_after) - objective.of_mix(mix) + relevance - relevance[page, None]
        gain -= over_cap - over_cap[np.arange(len(page)), page, None]
        gain[:, page] = -np.inf
        if 0 < is_wanted[page].sum() <= math.ceil(len(page) / 2):
            gain[np.ix_(is_wanted[page], ~is_wanted)] = -np.inf
        leaving, joining = np.unravel_index(gain.argmax(), gain.shape)
        if gain[leaving, joining] < LEAST_GAIN:
            break
        page[leaving] = joining
    return page
