"""The links between two items, how good a reason each makes, and how it is said."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from unbubble.graph.schema import POSITIVE, Relation
from unbubble.graph.source import Bools, Catalogue, Edges, Ints
from unbubble.graph.spelling import says_nothing
from unbubble.recommender.results import Node
from unbubble.recommender.settings import ListSettings

COVIEWING_APPEAL = 1.0


class Citation(NamedTuple):
    """anchor -relations[0]-> entity -relations[1]-> item; or with no entity, anchor -co-viewing- item."""

    anchor: int
    relations: tuple[str, ...]
    entity: int | None = None
    viewers: int = 0

    def nodes(self, item: int, catalogue: Catalogue) -> tuple[Node, ...]:
        rows = dict.fromkeys(row for row in (self.anchor, self.entity, item) if row is not None)
        return tuple(
            Node("item" if row < catalogue.items else "entity", catalogue.ids[row], catalogue.names[row])
            for row in rows
        )

    def clause(self, catalogue: Catalogue, anchor: str = "it") -> str:
        """What joins the anchor to "this"."""
        schema = catalogue.schema
        if self.entity is None and schema.means(*POSITIVE).sum() > 1:  # they may have done different things
            return f"{self.viewers:,} people who showed interest in {anchor} also did in this"
        if self.entity is None:
            return f"{self.viewers:,} people who {schema.verb} {anchor} also {schema.verb} this"
        first, last = map(schema.relation, self.relations)
        name = catalogue.names[self.entity]
        if first is last:
            return first.both.format(name)
        return f"{name}, who {first.verb} {anchor}, {last.verb} this {schema.noun}"

    def anchor_name(self, item: int, catalogue: Catalogue) -> str:
        """Without a year in brackets, unless only that tells it from the item."""
        anchor, other = (re.sub(r" ?\(\d{4}\)$", "", catalogue.names[row]) for row in (self.anchor, item))
        return anchor if anchor and anchor != other else catalogue.names[self.anchor]


def sentence(clause: str) -> str:
    return clause if clause.endswith(".") else f"{clause}."


class LinkFinder:
    """Joins the edges that leave some `items` to the edges that leave the anchors."""

    def __init__(
        self,
        items: Ints,
        item_edges: Edges,
        liked: Ints,
        anchor_edges: Edges,
        catalogue: Catalogue,
        settings: ListSettings,
    ) -> None:
        self.catalogue = catalogue
        self.settings = settings

        def ends(own: Ints, edges: Edges) -> Bools:
            """[nodes]: true for one side's own items, and for their entities."""
            is_end = np.zeros(len(catalogue.ids), bool)
            is_end[own] = True
            is_end[edges.tail[edges.tail >= catalogue.items]] = True
            return is_end

        arriving = anchor_edges.take(ends(items, item_edges)[anchor_edges.tail])
        leaving = item_edges.take(ends(liked, anchor_edges)[item_edges.tail])
        self._from_anchors = _grouped(arriving.tail, arriving.head, arriving)
        self._from_items = _grouped(leaving.head, leaving.tail, leaving)

    def links(self, item: int) -> dict[Citation, float]:
        """Every link between the item and a liked one, with its appeal."""
        catalogue = self.catalogue
        relations = catalogue.schema.relations
        coviewing = (catalogue.schema.also,)
        links = {
            Citation(anchor, coviewing, viewers=viewers): COVIEWING_APPEAL
            for anchor, _, viewers in self._from_anchors[item]
        }
        for node, last, viewers in self._from_items[item]:
            if node < catalogue.items:
                links[Citation(node, coviewing, viewers=viewers)] = COVIEWING_APPEAL
            elif not says_nothing(catalogue.names[node]):
                for anchor, first, _ in self._from_anchors[node]:
                    if anchor != item and (appeal := self._appeal(relations[first], relations[last], node)):
                        links[Citation(anchor, (relations[first].name, relations[last].name), node)] = appeal
        return links

    def _appeal(self, first: Relation, last: Relation, entity: int) -> float:
        settings = self.settings
        if first is not last:
            return settings.change_of_role * min(first.appeal, last.appeal) if first.verb and last.verb else 0
        if first.kind == "person":
            return first.appeal
        reach = self.catalogue.reach[entity - self.catalogue.items]
        return first.appeal * min(1, settings.specific_topic / reach) ** settings.topic_power


def _grouped(end: Ints, other_end: Ints, edges: Edges) -> dict[int, list[tuple[int, int, int]]]:
    """For each `end`: the other end, the relation and the viewers of its edges."""
    groups = defaultdict(list)
    described = zip(other_end.tolist(), edges.relation.tolist(), edges.viewers.tolist(), strict=True)
    for node, edge in zip(end.tolist(), described, strict=True):
        groups[node].append(edge)
    return groups
