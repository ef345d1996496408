"""The links between two items, and how telling each is."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from unbubble.graph.schema import Relation
from unbubble.graph.source import Catalogue, Edges, Ints
from unbubble.graph.spelling import says_nothing

CHANGE_OF_ROLE = 0.4
SPECIFIC_TOPIC = 15  # items: a topic on more is a weaker reason, and one on fewer a stronger


class Citation(NamedTuple):
    """anchor -relations[0]-> entity -relations[1]-> item, or with no entity, anchor -ALSO_WATCHED- item."""

    anchor: int
    relations: tuple[str, ...]
    entity: int | None = None
    viewers: int = 0


class Joined:
    """The edges that leave some `items`, joined to the edges that leave the anchors."""

    def __init__(self, own: Edges, anchors: Edges, items: Ints, liked: Ints, catalogue: Catalogue) -> None:
        wanted = np.zeros(len(catalogue.ids), bool)
        wanted[items] = wanted[own.tail[own.tail >= catalogue.items]] = True
        self._arriving = _grouped(anchors.take(wanted[anchors.tail]), by_tail=True)
        joining = np.zeros_like(wanted)
        joining[liked] = joining[anchors.tail[anchors.tail >= catalogue.items]] = True
        self._leaving, self._catalogue = _grouped(own.take(joining[own.tail]), by_tail=False), catalogue

    def links(self, item: int) -> dict[Citation, float]:
        """Every link between the item and a liked one, with its appeal."""
        relations, also = self._catalogue.schema.relations, (self._catalogue.schema.also,)
        links = {Citation(anchor, also, viewers=viewers): 1.0 for anchor, _, viewers in self._arriving[item]}
        for node, last, viewers in self._leaving[item]:
            if node < self._catalogue.items:
                links[Citation(node, also, viewers=viewers)] = 1
            elif not says_nothing(self._catalogue.names[node]):
                for anchor, first, _ in self._arriving[node]:
                    if anchor != item and (appeal := self._appeal(relations[first], relations[last], node)):
                        links[Citation(anchor, (relations[first].name, relations[last].name), node)] = appeal
        return links

    def _appeal(self, first: Relation, last: Relation, entity: int) -> float:
        if first is not last:
            return CHANGE_OF_ROLE * min(first.appeal, last.appeal) if first.verb and last.verb else 0
        if first.kind == "person":
            return first.appeal
        return first.appeal * min(1, SPECIFIC_TOPIC / self._catalogue.reach[entity - self._catalogue.items]) ** 1.5


def _grouped(edges: Edges, by_tail: bool) -> dict[int, list[tuple[int, int, int]]]:
    """For each end: the other end, the relation and the viewers of its edges."""
    key, other = (edges.tail, edges.head) if by_tail else (edges.head, edges.tail)
    groups = defaultdict(list)
    described = zip(other.tolist(), edges.relation.tolist(), edges.viewers.tolist(), strict=True)
    for end, edge in zip(key.tolist(), described, strict=True):
        groups[end].append(edge)
    return groups
