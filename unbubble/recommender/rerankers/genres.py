"""Chooses a list that is relevant and spans genres.

From the best items, one is exchanged for another as long as that raises

    relevance + entropy_price x H - floor_price x (bits short of the floor) - (items over the cap on any genre)

where H is the page's genre entropy, and the relevance of the best items sums to 1. The cap is there because entropy
alone is fooled by items with several genres.
"""

import math

import numpy as np

from unbubble.graph.arrays import genre_entropy
from unbubble.graph.source import Floats, Ints
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query

LEAST_GAIN = 1e-5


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
                pool = _pool(query, items.rows, merit, page)
                genres = query.selection.spread_over[items.rows[pool]]
                page = pool[_exchanged(merit[pool], genres, _Objective(query, len(page)), query.settings.most_swaps)]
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


def _pool(query: Query, rows: Ints, merit: Floats, page: Ints) -> Ints:
    """The positions of the best items, and of the best that lack the page's main genres."""
    genres = query.selection.spread_over  # [all items, genres]
    is_main = np.count_nonzero(genres[rows[page]], axis=0) > len(page) / 2  # [genres]
    pool = best(merit, max(query.settings.pool, len(page)))
    if not is_main.any():
        return pool
    is_outsider = (genres[:, is_main].sum(1) == 0)[rows]  # [n]
    is_outsider[pool] = False
    return np.concatenate([pool, best(np.where(is_outsider, merit, -np.inf), query.settings.pool_outsiders)])


class _Objective:
    """The terms for a page's genres."""

    def __init__(self, query: Query, size: int) -> None:
        settings = query.settings
        scale = query.diversity_scale
        reachable = settings.lowest_entropy_share * math.log2(query.catalogue.genres.shape[1])
        floor = max(min(settings.lowest_entropy, reachable), query.context.entropy - settings.entropy_slack)
        if query.selection.only or query.selection.more:  # the user has asked for a narrower list
            floor = 0
        self.size = size
        self.entropy_price = scale * settings.entropy_price
        self.floor_price = settings.floor_price
        self.floor = floor * scale**settings.diversity_power * math.log(size, settings.page_size)
        self.cap = max(1, size - round(size * scale * settings.other_genres))

    def of_mix(self, mix: Floats) -> Floats:
        """[..., genres] -> [...]: the terms for entropy, from each genre's weight in a page."""
        entropy = genre_entropy(mix)
        return self.entropy_price * entropy - self.floor_price * (self.floor - entropy).clip(min=0)


def _exchanged(merit: Floats, genres: Floats, objective: _Objective, most_swaps: int) -> Ints:
    """From the first items of the pool, make the best single exchange until none helps. `genres` is [pool, genres]."""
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
        leaving, joining = np.unravel_index(gain.argmax(), gain.shape)
        if gain[leaving, joining] < LEAST_GAIN:
            break
        page[leaving] = joining
    return page
