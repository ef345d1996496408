"""Chooses a list that is relevant and spans genres."""

import math

import numpy as np

from unbubble.graph.arrays import genre_entropy
from unbubble.graph.source import Floats, Ints
from unbubble.recommender.settings import ListSettings

PAGE = 10
"""A long list is built a page at a time: every page is diverse, and a longer list begins with the shorter one."""
POOL, OUTSIDERS = 100, 8
TAPER = 0.25
"""Past the default, the floor and the shift grow with this power. A doubled shift would rank by obscurity."""
MAX_SWAPS = 15
FLOOR_PRICE = 2  # for each bit short: twice a whole list's relevance


def rerank(
    scores: Floats, shift: Floats, genres: Floats, k: int, own_entropy: float, strength: float, settings: ListSettings
) -> Ints:
    """Up to `k` items, never one whose score is -inf. Items are chosen by `scores + shift`, and ordered by `scores`.

    `strength` is 1 at the default diversity, and 0 gives the plain top k.
    """
    remaining, pages = scores + min(strength, strength**TAPER) * shift, []
    k = min(k, int(np.isfinite(scores).sum()))
    for start in range(0, k, PAGE):
        size = min(PAGE, k - start)
        page = _best(remaining, size)
        if strength and size > 1:
            pool = _pool(remaining, genres, page)
            page = pool[
                _swap(remaining[pool], genres[pool], _Worth(size, genres.shape[1], own_entropy, strength, settings))
            ]
        remaining[page] = -np.inf
        pages.append(page[np.lexsort((page, -scores[page]))])
    return np.concatenate([*pages, np.empty(0, np.int64)])


class _Worth:
    """What a page's genres are worth, in units of its whole relevance.

    Entropy alone is fooled by items with several genres, which is why there is also a cap on any one.
    """

    def __init__(self, size: int, genres: int, own_entropy: float, strength: float, settings: ListSettings) -> None:
        self.size = size
        self.price = strength * settings.entropy_price
        floor = max(min(settings.lowest_entropy, 0.6 * math.log2(genres)), own_entropy - settings.entropy_slack)
        self.floor = floor * strength**TAPER * math.log(size, PAGE)
        self.cap = max(1, size - round(size * strength * settings.other_genres))

    def __call__(self, mix: Floats, count: Floats) -> Floats:
        entropy = genre_entropy(mix)
        return (
            self.price * entropy
            - FLOOR_PRICE * (self.floor - entropy).clip(min=0)
            - (count - self.cap).clip(min=0).sum(-1)
        )


def _best(scores: Floats, count: int) -> Ints:
    """Best first, without the barred."""
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    top = top[np.isfinite(scores[top])]
    return top[np.lexsort((top, -scores[top]))]


def _pool(scores: Floats, genres: Floats, page: Ints) -> Ints:
    """The best items, and the best that lack the page's main genres, so that the cap can always be met."""
    main = np.count_nonzero(genres[page], axis=0) > len(page) / 2
    pool = _best(scores, POOL)
    if main.any():
        outside = genres[:, main].sum(1) == 0
        outside[pool] = False
        pool = np.concatenate([pool, _best(np.where(outside, scores, -np.inf), OUTSIDERS)])
    return pool


def _swap(scores: Floats, genres: Floats, worth: _Worth) -> Ints:
    """From the first `worth.size` of the pool, make the best single exchange until none helps."""
    relevance = np.exp(scores - scores[0])
    relevance /= relevance[: worth.size].sum()
    member = (genres > 0).astype(np.float32)
    chosen = np.arange(worth.size)
    for _ in range(MAX_SWAPS):
        mix, count = genres[chosen].sum(0), member[chosen].sum(0)
        after = worth((mix - genres[chosen]).clip(min=0)[:, None] + genres, (count - member[chosen])[:, None] + member)
        gain = after - worth(mix, count) + relevance - relevance[chosen, None]
        gain[:, chosen] = -np.inf
        out, into = np.unravel_index(gain.argmax(), gain.shape)
        if gain[out, into] < 1e-5:
            break
        chosen[out] = into
    return chosen
