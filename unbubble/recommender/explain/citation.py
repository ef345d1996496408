"""Chooses, for each listed item, the one path to give as its reason."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from unbubble.graph.arrays import row_cuts
from unbubble.graph.schema import LEVELS, LOVED_LEVEL
from unbubble.graph.source import Edges, GraphSource, Ints
from unbubble.graph.spelling import says_nothing
from unbubble.recommender.candidates.eucpg import Paths, PathSearch
from unbubble.recommender.explain.links import Citation, LinkFinder
from unbubble.recommender.query import Query

if TYPE_CHECKING:
    from scipy import sparse


class Closeness:
    """Whether two items are near each other, by the people who liked both."""

    def __init__(self, fans: sparse.csr_array, ranks: int) -> None:
        self.fans = fans  # [items, items]
        self.ranks = ranks

    @cached_property
    def _close(self) -> sparse.csr_array:
        near = self.fans.copy()
        row = np.arange(near.shape[0]).repeat(np.diff(near.indptr))
        if near.nnz:
            near.data *= near.data >= row_cuts(row, near.data, self.ranks)[row]
        return near.maximum(near.T).tocsr()

    def of(self, item: int) -> dict[int, float]:
        """The cosine of each close item."""
        own = slice(*self._close.indptr[item : item + 2])
        return dict(zip(self._close.indices[own].tolist(), self._close.data[own].tolist(), strict=True))


class Citer:
    """For some items of a user who has liked something, cites the link with the most

        appeal x (probability that its anchor sends to the item) ^ flow_power x weight of the rating
               x (close_weight, if the two are close) x anchor_reuse ^ times cited

    The items are expanded too and joined to the anchors, so a link that the tree pruned is still found.
    """

    def __init__(
        self, source: GraphSource, query: Query, search: PathSearch | None, items: Ints, closeness: Closeness | None
    ) -> None:
        self.close = {item: closeness.of(item) if closeness else {} for item in items.tolist()}
        self.source = source
        self.catalogue = source.catalogue
        self.context = query.context
        self.settings = query.settings
        self.items = items
        self.search = search = search or _latest_likes(source, query)
        self.edges = source.expand(np.sort(items), search.relations)
        self.liked = set(self.context.liked_items.tolist())
        telling = self.context.telling_event[self.context.liked_items]  # [liked]
        levels = self.context.levels[telling]
        stars_short = np.where(  # a look is no lukewarm rating
            np.isnan(self.context.history.rating[telling]), (LEVELS - levels).clip(max=1), LEVELS - levels
        )
        by_stars = np.array([1, self.settings.four_star_weight, self.settings.three_star_weight])
        self.rating_weight = dict(zip(self.context.liked_items.tolist(), by_stars[stars_short].tolist(), strict=True))
        self.loved = set(self.context.liked_items[levels >= LOVED_LEVEL].tolist())
        self.times_cited: dict[int, int] = defaultdict(int)
        self.first_hop = dict(zip(search.anchors.node.tolist(), search.anchors.probability.tolist(), strict=True))
        self.flow: dict[tuple[int, int], float] = defaultdict(float)  # by anchor and item
        leaves = search.leaves.take(np.isin(search.leaves.node, items, kind="table"))
        for anchor, _, item, probability in zip(*(column.tolist() for column in leaves), strict=True):
            self.flow[anchor, item] += probability

    def one_each(self) -> list[Citation | None]:
        """An item that the user chose or looked at before is its own reason."""
        links = self._links(thorough=False)
        citations = []
        for item in self.items.tolist():
            cited = Citation(item, ()) if item in self.liked else next(iter(self._ranked(item, links[item])), None)
            citations.append(cited)
            if cited:
                self.times_cited[cited.anchor] += 1
        return citations

    def all_of(self, item: int) -> list[Citation]:
        """The links to one item from anything that the user ever liked, best first."""
        return self._ranked(item, self._links(thorough=True)[item])

    def _ranked(self, item: int, links: dict[Citation, float]) -> list[Citation]:
        if links:
            close = self.close[item]

            def merit(link: Citation) -> float:
                nearness = 1 + self.settings.close_weight * close.get(link.anchor, 0)
                return links[link] * nearness * self._weight(link.anchor, self.flow[link.anchor, item])

            return sorted(links, key=merit, reverse=True)
        last_resort = self._by_genre(item) or self._by_hub(item)
        return [last_resort] if last_resort else []

    def _is_settled(self, item: int, links: dict[Citation, float]) -> bool:
        """Whether it has a good link from a favourite that is close to it, or no favourite is."""
        close = self.close[item].keys() & self.loved
        return bool(links) and (not close or any(link.anchor in close and links[link] >= 1 for link in links))

    def _links(self, thorough: bool) -> dict[int, dict[Citation, float]]:
        """Older likes than the anchors take one more expansion, made if `thorough` or for an item that needs it."""
        edges = self.edges.take(self.catalogue.passable[self.edges.tail])
        finder = self._finder(edges, self.search.anchor_edges)
        links = {item: finder.links(item) for item in self.items.tolist()}
        unlinked = [
            item
            for item, found in links.items()
            if thorough or not (item in self.liked or self._is_settled(item, found))
        ]
        if not unlinked:
            return links
        entities = edges.tail[np.isin(edges.head, unlinked) & (edges.tail >= self.catalogue.items)]
        to_likes = self.source.expand(np.unique(entities), self.search.relations[:-1])
        to_likes = to_likes.take(np.isin(to_likes.tail, self.context.liked_items))
        finder = self._finder(edges, to_likes._replace(head=to_likes.tail, tail=to_likes.head))
        return links | {item: links[item] | finder.links(item) for item in unlinked}

    def _finder(self, item_edges: Edges, anchor_edges: Edges) -> LinkFinder:
        return LinkFinder(self.items, item_edges, self.context.liked_items, anchor_edges, self.catalogue, self.settings)

    def _weight(self, anchor: int, flow: float = 0) -> float:
        settings = self.settings
        pruned = settings.pruned_probability * self.first_hop.get(anchor, settings.older_anchor_probability)
        reuse = settings.anchor_reuse ** self.times_cited[anchor]
        return (flow + pruned) ** settings.flow_power * self.rating_weight[anchor] * reuse

    def _by_genre(self, item: int) -> Citation | None:
        """With no other link: the liked item whose genres are most alike, through the rarest one that they share."""
        catalogue = self.catalogue
        liked = self.context.liked_items[self.context.liked_items != item][::-1]
        overlap = np.minimum(catalogue.genres[liked], catalogue.genres[item] * catalogue.telling_genres).sum(1)
        if not overlap.any():
            return None
        liked = liked[overlap > 0]
        weight = np.array([self._weight(anchor) for anchor in liked.tolist()]) ** self.settings.genre_anchor_power
        anchor = int(liked[(overlap[overlap > 0] * weight).argmax()])
        owner, genre = catalogue.genre_links
        shared = np.intersect1d(genre[owner == item], genre[owner == anchor])
        shared = shared[[not says_nothing(catalogue.names[catalogue.items + entity]) for entity in shared]]
        (relation,) = catalogue.schema.names("genre")
        return Citation(anchor, (relation, relation), catalogue.items + int(shared[catalogue.reach[shared].argmin()]))

    def _by_hub(self, item: int) -> Citation | None:
        """Failing even a genre: an entity too common for paths to be grown through, but not on most things."""
        catalogue = self.catalogue
        edges = self.edges.take((self.edges.head == item) & (self.edges.tail >= catalogue.items))
        edges = edges.take(catalogue.reach[edges.tail - catalogue.items] <= self.settings.widest_link * catalogue.items)
        links = self._finder(edges, self.search.anchor_edges).links(item)
        return max(links, key=lambda link: links[link] * self._weight(link.anchor), default=None)


def _latest_likes(source: GraphSource, query: Query) -> PathSearch:
    """Stands in for E-UCPG where no network has ranked the items: the anchors, and no leaves."""
    liked = query.context.liked_items[::-1][: query.settings.anchors]
    weight = 0.5 ** (np.arange(len(liked), dtype=np.float32) / query.settings.anchor_half_life)
    anchors = Paths.at_anchors(liked, weight / weight.sum())
    relations = query.catalogue.schema.walked
    return PathSearch(relations, anchors, source.expand(np.sort(liked), relations), anchors.take(liked[:0]))
