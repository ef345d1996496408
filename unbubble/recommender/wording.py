"""A cited path as one plain sentence, and as nodes in the user's own ids."""

import math
import re

from unbubble.graph.schema import WATCHED
from unbubble.graph.source import Catalogue
from unbubble.recommender.citation import Citation
from unbubble.recommender.results import Node, Path
from unbubble.recommender.taste import Past

NO_PATH = "No path in the graph leads here from something you liked, but it fits your history as a whole."
POPULAR = "Popular with other people; there is no path, as you have not liked anything yet."


def user_name(user: str) -> str:
    return f"User {user}"


def path_of(user: str, item: int, cited: Citation, catalogue: Catalogue) -> Path:
    stops = [node for node in (cited.anchor, cited.entity, item) if node is not None]
    nodes = [Node("item" if n < catalogue.items else "entity", catalogue.ids[n], catalogue.names[n]) for n in stops]
    return Path((WATCHED, *cited.relations), (Node("user", user, user_name(user)), *nodes))


def reason_for(item: int, cited: Citation, past: Past, catalogue: Catalogue) -> str:
    schema, liked = catalogue.schema, catalogue.names[cited.anchor]
    if _without_year(liked) != _without_year(catalogue.names[item]):  # a remake needs its year
        liked = _without_year(liked)
    rating = past.history.rating[past.latest_event[cited.anchor]]
    opening = f"You {schema.verb} {liked}" if math.isnan(rating) else f"You gave {liked} {rating:g} stars"
    if cited.entity is None:
        return f"{opening}, and {cited.viewers:,} people who {schema.verb} it also {schema.verb} this."
    first, last = map(schema.relation, cited.relations)
    name = catalogue.names[cited.entity]
    if first is last:
        clause = first.both.format(name)
    else:
        clause = f"{name}, who {first.verb} it, {last.verb} this {schema.noun}"
    return f"{opening}, and {clause}{'.' * (not clause.endswith('.'))}"


def _without_year(title: str) -> str:
    return re.sub(r" ?\(\d{4}\)$", "", title) or title
