"""Chooses, for each listed item, the one path to give as its reason."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unbubble.graph.schema import ALSO_WATCHED, LEVELS, Relation
from unbubble.graph.source import Edges, GraphSource, Ints, passable_edges
from unbubble.recommender.eucpg import Search
from unbubble.recommender.settings import ListSettings
from unbubble.recommender.taste import Past

PRUNED = 1e-4
"""Stands for the probability of the hops of a real path that the tree did not keep."""
OLDER_ANCHOR = 1e-3
CHANGE_OF_ROLE = 0.4
SPECIFIC_TOPIC = 15  # items: a topic on more is a weaker reason, and one on fewer a stronger
LEVEL_WEIGHT = {LEVELS: 1, LEVELS - 1: 0.8, LEVELS - 2: 0.3}


class Citation(NamedTuple):
    """anchor -relations[0]-> entity -relations[1]-> item, or with no entity, anchor -ALSO_WATCHED- item."""

    anchor: int
    relations: tuple[str, ...]
    entity: int | None = None
    viewers: int = 0


class Citer:
    """Cites the liked item that sends an item most probability, weighed by how telling their link is.

    The listed items are expanded too and joined to the anchors, so a director whom the tree pruned is still found.
    """

    def __init__(
        self, source: GraphSource, past: Past, found: Search, walked: list[str], settings: ListSettings
    ) -> None:
        self.source, self.past, self.found, self.walked, self.settings = source, past, found, walked, settings
        self.catalogue = source.catalogue
        self.first_hop = dict(zip(found.anchors.node.tolist(), found.anchors.probability.tolist(), strict=True))
        self.liked = set(past.liked_items.tolist())
        self.used: Counter[int] = Counter()

    def cite(self, items: Ints) -> list[Citation | None]:
        own = passable_edges(self.source, np.sort(items), self.walked)
        wanted = np.zeros(len(self.catalogue.ids), bool)
        wanted[items] = True
        leaves = self.found.leaves.take(wanted[self.found.leaves.node])
        flow: dict[tuple[int, int], float] = defaultdict(float)
        for anchor, _, item, probability in zip(*(column.tolist() for column in leaves), strict=True):
            flow[anchor, item] += probability
        wanted[own.tail[own.tail >= self.catalogue.items]] = True
        arriving = _grouped(self.found.anchor_edges.take(wanted[self.found.anchor_edges.tail]), by_tail=True)
        leaving = _grouped(own, by_tail=False)

        citations = []
        for item in items.tolist():
            weighed = [
                (appeal * self._weight(link.anchor, flow[link.anchor, item]), link)
                for appeal, link in self._links(arriving, leaving[item], item)
            ]
            best = max(weighed, key=lambda pair: pair[0])[1] if weighed else self._by_genre(item)
            if best:
                self.used[best.anchor] += 1
            citations.append(best)
        return citations

    def _weight(self, anchor: int, flow: float) -> float:
        level = LEVEL_WEIGHT[self.past.levels[self.past.latest_event[anchor]]]
        return (
            (flow + PRUNED * self.first_hop.get(anchor, OLDER_ANCHOR))
            * level
            * self.settings.reuse ** self.used[anchor]
        )

    def _links(
        self, arriving: dict[int, list[tuple[int, int, int]]], leaving: list[tuple[int, int, int]], item: int
    ) -> Iterator[tuple[float, Citation]]:
        """Every link between the item and a liked one, with its appeal."""
        relations = self.catalogue.schema.relations
        for anchor, _, viewers in arriving[item]:
            yield 1, Citation(anchor, (ALSO_WATCHED,), viewers=viewers)
        for node, last, viewers in leaving:
            if node in self.liked:
                yield 1, Citation(node, (ALSO_WATCHED,), viewers=viewers)
            elif node >= self.catalogue.items:
                for anchor, first, _ in arriving[node]:
                    if appeal := self._appeal(relations[first], relations[last], node):
                        yield appeal, Citation(anchor, (relations[first].name, relations[last].name), node)

    def _appeal(self, first: Relation, last: Relation, entity: int) -> float:
        if first is not last:
            return CHANGE_OF_ROLE * min(first.appeal, last.appeal) if first.verb and last.verb else 0
        if first.kind == "topic":
            return first.appeal * min(1, SPECIFIC_TOPIC / self.catalogue.reach[entity - self.catalogue.items]) ** 1.5
        return first.appeal

    def _by_genre(self, item: int) -> Citation | None:
        """The last resort: the liked item whose genres are most alike, through the rarest one that they share."""
        catalogue, liked = self.catalogue, self.past.liked_items[::-1]
        alike = np.minimum(catalogue.genres[liked], catalogue.genres[item]).sum(1)
        if not alike.any():
            return None
        liked, alike = liked[alike > 0], alike[alike > 0]
        anchor = int(liked[(alike * [self._weight(anchor, 0) ** 0.2 for anchor in liked.tolist()]).argmax()])
        owner, genre = catalogue.genre_links
        shared = np.intersect1d(genre[owner == item], genre[owner == anchor])
        (relation,) = catalogue.schema.names("genre")
        return Citation(anchor, (relation, relation), catalogue.items + int(shared[catalogue.reach[shared].argmin()]))


def _grouped(edges: Edges, by_tail: bool) -> dict[int, list[tuple[int, int, int]]]:
    """For each end: the other end, the relation and the viewers of its edges."""
    key, other = (edges.tail, edges.head) if by_tail else (edges.head, edges.tail)
    groups = defaultdict(list)
    for end, *edge in zip(key.tolist(), other.tolist(), edges.relation.tolist(), edges.viewers.tolist(), strict=True):
        groups[end].append((edge[0], edge[1], edge[2]))
    return groups
