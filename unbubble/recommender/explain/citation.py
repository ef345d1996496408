"""Chooses, for each listed item, the one path to give as its reason."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from unbubble.graph.arrays import ascending, flags, row_cuts
from unbubble.graph.schema import LEVELS, LOVED_LEVEL
from unbubble.graph.source import Floats, GraphSource, Ints, ranges
from unbubble.recommender.candidates.eucpg import Paths, PathSearch
from unbubble.recommender.explain.links import Citation, Links, links_between, through_entities
from unbubble.recommender.items import ItemList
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

    def between(self, items: Ints, others: ItemList) -> Floats:
        """[items, others]: the cosine of each close pair, and else 0."""
        close = self._close
        start = close.indptr[items].astype(np.int64)
        count = close.indptr[items + 1] - start
        pairs = ranges(start, count)
        cosine = np.zeros((len(items), 1 + len(others)), np.float32)
        cosine[np.arange(len(items)).repeat(count), others.places[close.indices[pairs]]] = close.data[pairs]
        return cosine[:, 1:]


class Citer:
    """For some items of a user who has liked something, cites the link with the most

        appeal x (probability that its anchor sends to the item) ^ flow_power x weight of the rating
               x (close_weight, if the two are close) x anchor_reuse ^ times cited

    The items are expanded too and joined to the anchors, so a link that the tree pruned is still found.
    """

    def __init__(
        self, source: GraphSource, query: Query, search: PathSearch | None, items: Ints, closeness: Closeness | None
    ) -> None:
        self.source = source
        self.catalogue = source.catalogue
        self.context = query.context
        self.settings = query.settings
        self.items = ItemList.of(items, self.catalogue)
        self.liked = liked = ItemList.of(self.context.liked_items, self.catalogue)
        self.search = search = search or _latest_likes(source, query)
        self.edges = source.expand(np.sort(items), search.relations)
        self.close = closeness.between(items, liked) if closeness else np.zeros((len(items), len(liked)), np.float32)

        settings = self.settings
        telling = self.context.telling[self.context.likes]  # [liked]
        levels = self.context.levels[telling]
        is_look = np.isnan(self.context.history.rating[telling])  # which is no lukewarm rating
        stars_short = np.where(is_look, np.minimum(LEVELS - levels, 1), LEVELS - levels)
        self.is_loved = levels >= LOVED_LEVEL  # [liked]
        self.weight = np.array([1, settings.four_star_weight, settings.three_star_weight])[stars_short]  # [liked]
        """By its rating, and by how often the list has cited it so far."""
        self.pruned = np.full(len(liked), settings.pruned_probability * settings.older_anchor_probability)  # [liked]
        self.pruned[_at(liked, search.anchors.node)] = settings.pruned_probability * search.anchors.probability
        leaves = search.leaves.take(self.items.places.take(search.leaves.node) > 0)
        self.flow = np.zeros(self.close.shape)  # [items, liked]
        np.add.at(self.flow, (_at(self.items, leaves.node), _at(liked, leaves.anchor)), leaves.probability)

    def one_each(self) -> list[Citation | None]:
        """An item that the user chose or looked at before is its own reason."""
        links = self._links(thorough=False)
        anchor, merit = self._merits(links)
        citations = []
        for item in self.items.rows.tolist():
            cited: Citation | None
            if self.liked.places[item]:
                cited = Citation(item, ())
            elif len(own := (links.item == item).nonzero()[0]):
                cited = links.citation(own[(merit[own] * self.weight[anchor[own]]).argmax()], self.catalogue)
            else:
                cited = self._by_genre(item) or self._by_hub(item)
            if cited:
                self.weight[self.liked.places[cited.anchor] - 1] *= self.settings.anchor_reuse
            citations.append(cited)
        return citations

    def all_of(self, item: int) -> list[Citation]:
        """The links to its one item from anything that the user ever liked, best first."""
        links = self._links(thorough=True)
        anchor, merit = self._merits(links)
        order = np.argsort(-merit * self.weight[anchor], kind="stable")
        found = dict.fromkeys(links.citation(link, self.catalogue) for link in order)
        return list(found or filter(None, [self._by_genre(item) or self._by_hub(item)]))

    def _merits(self, links: Links) -> tuple[Ints, np.ndarray]:
        """[links] each: the anchor's place among the liked, and the merit before that anchor's weight."""
        item, anchor = _at(self.items, links.item), _at(self.liked, links.anchor)
        nearness = 1 + self.settings.close_weight * self.close[item, anchor]
        flow = (self.flow[item, anchor] + self.pruned[anchor]) ** self.settings.flow_power
        return anchor, links.appeal * nearness * flow

    def _unsettled(self, links: Links) -> Ints:
        """The items with no link; or with a favourite that is close to them, and no good link from such a one."""
        item, anchor = _at(self.items, links.item), _at(self.liked, links.anchor)
        is_close = (self.close > 0) & self.is_loved  # [items, liked]
        has_link = flags(item, len(self.items))
        has_good_link = flags(item[is_close[item, anchor] & (links.appeal >= 1)], len(self.items))
        is_settled = has_good_link | (has_link & ~is_close.any(1)) | (self.liked.places[self.items.rows] > 0)
        return self.items.rows[~is_settled]

    def _links(self, thorough: bool) -> Links:
        """Older likes than the anchors take one more expansion, made if `thorough` or for an item that needs it."""
        catalogue = self.catalogue
        edges = self.edges.take(catalogue.passable.take(self.edges.tail))
        links = links_between(
            self.items.rows, edges, self.liked.rows, self.search.anchor_edges, catalogue, self.settings
        )
        if not len(unsettled := self.items.rows if thorough else self._unsettled(links)):
            return links
        edges = edges.take(flags(unsettled, catalogue.items).take(edges.head) & (edges.tail >= catalogue.items))
        to_likes = self.source.expand(ascending(edges.tail), self.search.relations[:-1])
        to_likes = to_likes.take(self.liked.places.take(to_likes.tail) > 0)
        from_likes = to_likes._replace(head=to_likes.tail, tail=to_likes.head)
        return links.joined(through_entities(edges, from_likes, catalogue, self.settings))

    def _unlinked_weight(self, anchors: Ints) -> np.ndarray:
        place = _at(self.liked, anchors)
        return self.pruned[place] ** self.settings.flow_power * self.weight[place]

    def _by_genre(self, item: int) -> Citation | None:
        """With no other link: the liked item whose genres are most alike, through the rarest one that they share."""
        catalogue = self.catalogue
        liked = self.context.liked_items[self.context.liked_items != item][::-1]
        overlap = np.minimum(catalogue.genres[liked], catalogue.genres[item] * catalogue.telling_genres).sum(1)
        if not overlap.any():
            return None
        liked = liked[overlap > 0]
        weight = self._unlinked_weight(liked) ** self.settings.genre_anchor_power
        anchor = int(liked[(overlap[overlap > 0] * weight).argmax()])
        shared = catalogue.genre_entities[
            (catalogue.genres[item] * catalogue.genres[anchor] > 0) & catalogue.telling_genres
        ]
        (relation,) = catalogue.schema.names("genre")
        return Citation(anchor, (relation, relation), catalogue.items + int(shared[catalogue.reach[shared].argmin()]))

    def _by_hub(self, item: int) -> Citation | None:
        """Failing even a genre: an entity too common for paths to be grown through, but not on most things."""
        catalogue = self.catalogue
        edges = self.edges.take((self.edges.head == item) & (self.edges.tail >= catalogue.items))
        edges = edges.take(catalogue.reach[edges.tail - catalogue.items] <= self.settings.widest_link * catalogue.items)
        links = through_entities(edges, self.search.anchor_edges, catalogue, self.settings)
        merit = links.appeal * self._unlinked_weight(links.anchor)
        return links.citation(merit.argmax(), catalogue) if len(merit) else None


def _at(items: ItemList, rows: Ints) -> Ints:
    """The positions of some rows in a list that holds them."""
    return items.places.take(rows).astype(np.int64) - 1


def _latest_likes(source: GraphSource, query: Query) -> PathSearch:
    """Stands in for E-UCPG where no network has ranked the items: the anchors, and no leaves."""
    liked = query.context.liked_items[::-1][: query.settings.anchors]
    weight = 0.5 ** (np.arange(len(liked), dtype=np.float32) / query.settings.anchor_half_life)
    anchors = Paths.at_anchors(liked, weight / weight.sum())
    relations = query.catalogue.schema.walked
    return PathSearch(relations, anchors, source.expand(np.sort(liked), relations), anchors.take(liked[:0]))
