"""A link between two items, as nodes in the user's own ids and as a clause in their words."""

import re

from unbubble.graph.source import Catalogue
from unbubble.recommender.links import Citation
from unbubble.recommender.results import Node


def stops(item: int, cited: Citation, catalogue: Catalogue) -> tuple[Node, ...]:
    nodes = dict.fromkeys(node for node in (cited.anchor, cited.entity, item) if node is not None)
    return tuple(Node("item" if n < catalogue.items else "entity", catalogue.ids[n], catalogue.names[n]) for n in nodes)


def link_clause(cited: Citation, catalogue: Catalogue, anchor: str = "it") -> str:
    """What joins the anchor to "this"."""
    schema = catalogue.schema
    if cited.entity is None:
        return f"{cited.viewers:,} people who {schema.verb} {anchor} also {schema.verb} this"
    first, last = map(schema.relation, cited.relations)
    name = catalogue.names[cited.entity]
    if first is last:
        return first.both.format(name)
    return f"{name}, who {first.verb} {anchor}, {last.verb} this {schema.noun}"


def anchor_name(anchor: int, item: int, catalogue: Catalogue) -> str:
    """Without its year, unless the item is a remake."""
    bare = [re.sub(r" ?\(\d{4}\)$", "", catalogue.names[row]) for row in (anchor, item)]
    return bare[0] if bare[0] and bare[0] != bare[1] else catalogue.names[anchor]


def sentence(clause: str) -> str:
    return clause + "." * (not clause.endswith("."))
