"""Chooses, for each listed item, the one path to give as its reason."""

from collections import Counter, defaultdict

import numpy as np

from unbubble.gnn.hops import ModuleIndex
from unbubble.graph.schema import LEVELS
from unbubble.graph.source import GraphSource, Ints
from unbubble.graph.spelling import says_nothing
from unbubble.recommender.eucpg import Search
from unbubble.recommender.links import Citation, Joined
from unbubble.recommender.past import Past
from unbubble.recommender.settings import ListSettings

PRUNED = 1e-4
"""Stands for the probability of the hops of a real path that the tree did not keep."""
OLDER_ANCHOR = 1e-3
WIDEST_HUB = 1 / 3  # of the catalogue
LEVEL_WEIGHT = {LEVELS: 1, LEVELS - 1: 0.8, LEVELS - 2: 0.3}


class Citer:
    """Cites the liked item that sends an item most probability, weighed by how telling their link is.

    The listed items are expanded too and joined to the anchors, so a director whom the tree pruned is still found.
    """

    def __init__(
        self, source: GraphSource, past: Past, found: Search, numbering: ModuleIndex, settings: ListSettings
    ) -> None:
        self.source, self.past, self.found, self.numbering, self.settings = source, past, found, numbering, settings
        self.catalogue = source.catalogue
        self.first_hop = dict(zip(found.anchors.node.tolist(), found.anchors.probability.tolist(), strict=True))
        self.liked = set(past.liked_items.tolist())
        self.used: Counter[int] = Counter()

    def cite(self, items: Ints) -> list[Citation | None]:
        """One for each item. An item that the user chose before is its own reason."""
        links, flow = self._links(items, thorough=False), self._flow(items)
        citations = []
        for item in items.tolist():
            ranked = [Citation(item, ())] if item in self.liked else self._ranked(item, links[item], flow)
            citations.append(ranked[0] if ranked else None)
            self.used.update(best.anchor for best in ranked[:1])
        return citations

    def every(self, item: int, most: int) -> list[Citation]:
        """The best links to one item from anything that the user ever liked."""
        items = np.array([item])
        return self._ranked(item, self._links(items, thorough=True)[item], self._flow(items))[:most]

    def _ranked(self, item: int, links: dict[Citation, float], flow: dict[tuple[int, int], float]) -> list[Citation]:
        if not links:
            return [cited] if (cited := self._by_genre(item) or self._by_hub(item)) else []
        return sorted(links, key=lambda link: -links[link] * self._weight(link.anchor, flow[link.anchor, item]))

    def _flow(self, items: Ints) -> dict[tuple[int, int], float]:
        flow: dict[tuple[int, int], float] = defaultdict(float)
        leaves = self.found.leaves.take(np.isin(self.found.leaves.node, items, kind="table"))
        for anchor, _, item, probability in zip(*(column.tolist() for column in leaves), strict=True):
            flow[anchor, item] += probability
        return flow

    def _links(self, items: Ints, thorough: bool) -> dict[int, dict[Citation, float]]:
        """Older likes than the anchors take one more expansion, made if `thorough` or for an item with no link."""
        self._own = self.source.expand(np.sort(items), self.numbering.walked)
        own = self._own.take(self.catalogue.passable[self._own.tail])
        joined = Joined(own, self.found.anchor_edges, items, self.past.liked_items, self.catalogue)
        links = {item: joined.links(item) for item in items.tolist()}
        lonely = [item for item, found in links.items() if thorough or not (found or item in self.liked)]
        if lonely and len(entities := own.tail[np.isin(own.head, lonely) & (own.tail >= self.catalogue.items)]):
            back = self.source.expand(np.unique(entities), self.numbering.reversible)
            back = back.take(np.isin(back.tail, self.past.liked_items))
            joined = Joined(
                own, back._replace(head=back.tail, tail=back.head), items, self.past.liked_items, self.catalogue
            )
            links |= {item: links[item] | joined.links(item) for item in lonely}
        return links

    def _weight(self, anchor: int, flow: float) -> float:
        level = LEVEL_WEIGHT[self.past.levels.item(self.past.latest_event.item(anchor))]
        return (
            (flow + PRUNED * self.first_hop.get(anchor, OLDER_ANCHOR))
            * level
            * self.settings.reuse ** self.used[anchor]
        )

    def _by_hub(self, item: int) -> Citation | None:
        """Failing even a genre: an entity too common for paths to be grown through, but not on most things."""
        catalogue, own = self.catalogue, self._own.take(self._own.head == item)
        reach = np.append(np.zeros(catalogue.items), catalogue.reach)[own.tail]
        own = own.take((reach > 0) & (reach <= WIDEST_HUB * catalogue.items))
        links = Joined(own, self.found.anchor_edges, np.array([item]), self.past.liked_items, catalogue).links(item)
        return max(links, key=lambda link: links[link] * self._weight(link.anchor, 0), default=None)

    def _by_genre(self, item: int) -> Citation | None:
        """The last resort: the liked item whose genres are most alike, through the rarest one that they share."""
        catalogue, liked = self.catalogue, self.past.liked_items[self.past.liked_items != item][::-1]
        alike = np.minimum(catalogue.genres[liked], catalogue.genres[item] * catalogue.telling_genres).sum(1)
        if not alike.any():
            return None
        liked, alike = liked[alike > 0], alike[alike > 0]
        anchor = int(liked[(alike * [self._weight(anchor, 0) ** 0.2 for anchor in liked.tolist()]).argmax()])
        owner, genre = catalogue.genre_links
        shared = np.intersect1d(genre[owner == item], genre[owner == anchor])
        shared = shared[[not says_nothing(catalogue.names[catalogue.items + entity]) for entity in shared]]
        (relation,) = catalogue.schema.names("genre")
        return Citation(anchor, (relation, relation), catalogue.items + int(shared[catalogue.reach[shared].argmin()]))
