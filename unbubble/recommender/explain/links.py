"""The links between two items, how good a reason each makes, and how it is said."""

import re
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from unbubble.graph.arrays import flags
from unbubble.graph.schema import POSITIVE
from unbubble.graph.source import Bools, Catalogue, Edges, Floats, Ints, ranges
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


class Links(NamedTuple):
    """Each field is [links]. A co-viewing link has -1 for its entity and its relations."""

    item: Ints
    anchor: Ints
    entity: Ints
    first: Ints
    last: Ints
    viewers: Ints
    appeal: Floats

    def joined(self, *others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, *others, strict=True)))

    def citation(self, link: int | np.integer, catalogue: Catalogue) -> Citation:
        anchor, entity = int(self.anchor[link]), int(self.entity[link])
        if entity < 0:
            return Citation(anchor, (catalogue.schema.also,), viewers=int(self.viewers[link]))
        relations = catalogue.schema.relations
        return Citation(anchor, (relations[self.first[link]].name, relations[self.last[link]].name), entity)


def links_between(
    items: Ints, item_edges: Edges, liked: Ints, anchor_edges: Edges, catalogue: Catalogue, settings: ListSettings
) -> Links:
    """Every link between the items and the liked ones that these edges make. `anchor_edges` leave some of the liked."""
    arriving = anchor_edges.take(flags(items, len(catalogue.ids)).take(anchor_edges.tail))
    leaving = item_edges.take(flags(liked, len(catalogue.ids)).take(item_edges.tail))
    return _coviewing(arriving.tail, arriving.head, arriving.viewers).joined(
        through_entities(item_edges, anchor_edges, catalogue, settings),
        _coviewing(leaving.head, leaving.tail, leaving.viewers),
    )


def _coviewing(item: Ints, anchor: Ints, viewers: Ints) -> Links:
    none = np.full(len(item), -1)
    return Links(item, anchor, none, none, none, viewers, np.full(len(item), COVIEWING_APPEAL, np.float32))


def through_entities(item_edges: Edges, anchor_edges: Edges, catalogue: Catalogue, settings: ListSettings) -> Links:
    """Joins the edges that leave some items to the edges that leave the anchors."""
    is_shared = flags(item_edges.tail, len(catalogue.ids)).take(anchor_edges.tail) & (
        anchor_edges.tail >= catalogue.items
    )
    arriving = is_shared.nonzero()[0]
    arriving = arriving[anchor_edges.tail[arriving].argsort(kind="stable")]
    tails = anchor_edges.tail[arriving]
    start = tails.searchsorted(item_edges.tail)  # [item edges]
    count = tails.searchsorted(item_edges.tail, "right") - start  # [item edges]
    own = item_edges.take(np.arange(len(count)).repeat(count))  # [links]
    other = anchor_edges.take(arriving[ranges(start, count)])  # [links]

    roles = _roles(catalogue)
    first, last = other.relation, own.relation
    specific = np.minimum(1, settings.specific_topic / catalogue.reach[own.tail - catalogue.items])
    in_one_role = roles.appeal[first] * np.where(roles.is_person[first], 1, specific**settings.topic_power)
    appeal = np.where(first == last, in_one_role, settings.change_of_role * roles.in_two[first, last])
    is_empty = np.fromiter((says_nothing(catalogue.names[entity]) for entity in own.tail.tolist()), bool)
    kept = ((appeal > 0) & (own.head != other.head) & ~is_empty).nonzero()[0]
    columns = own.head, other.head, own.tail, first, last, own.viewers, appeal.astype(np.float32)
    return Links._make([column.take(kept) for column in columns])


class _Roles(NamedTuple):
    appeal: np.ndarray  # [relations]
    is_person: Bools  # [relations]
    in_two: np.ndarray  # [relations, relations]: the appeal of someone who had both, or 0 if that can't be said


@lru_cache(maxsize=2)
def _roles(catalogue: Catalogue) -> _Roles:
    relations = catalogue.schema.relations
    appeal = np.array([relation.appeal for relation in relations], float)
    sayable = appeal * [bool(relation.verb) for relation in relations]
    is_person = np.array([relation.kind == "person" for relation in relations], bool)
    return _Roles(appeal, is_person, np.minimum.outer(sayable, sayable))
