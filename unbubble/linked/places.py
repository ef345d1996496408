"""Finds where the time, rating and quantity of an event sit, along a pattern or among a query's columns.

The user's and the item's own properties never count: a date of birth, or a film's mean rating, is not an event's.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from unbubble.cypher.database import Database
from unbubble.errors import InputError
from unbubble.ingest.event_types import usual_type
from unbubble.ingest.roles import Roles, plain, quoted
from unbubble.linked.catalog import SAMPLE
from unbubble.linked.identifiers import named
from unbubble.linked.mapping import Events, Place
from unbubble.linked.patterns import Pattern, quoted_name

ROLES = ("time", "rating", "quantity", "count", "event")
HAPPENED = r"(created?|placed|order(ed)?|purchased?|rated|invoice|event)(at|on|date|time|timestamp|datetime)"
"""Of several times, such as an order's and its shipping's, the one that is the event's."""
QUERY = re.compile(r"\s*(//|(OPTIONAL\s+)?MATCH\b|WITH\b|CALL\b|UNWIND\b)", re.IGNORECASE)


def of_pattern(source: Database, pattern: Pattern, chosen: Mapping[str, Sequence[str]]) -> Events:
    kinds: dict[Place, set[str]] = {}
    for variable, name in pattern.parts.items():
        query = (
            f"MATCH {pattern.cypher()} WITH {variable} AS part LIMIT {SAMPLE * 10} "
            "UNWIND keys(part) AS key RETURN key, collect(DISTINCT valueType(part[key])) ORDER BY key"
        )
        for key, types in source.read(query):
            is_list = any(kind.startswith("LIST") for kind in types)
            kinds[Place(variable=variable, key=key, shown=f"{name}.{key}", is_list=is_list)] = set(types)
    names = list(pattern.parts.values())
    name = next((name for name in names if usual_type(name)), names[0])
    return Events(pattern=pattern, places=_assigned(str(pattern), kinds, chosen), name=name)


def of_query(source: Database, query: str, chosen: Mapping[str, Sequence[str]]) -> tuple[Events, dict[str, Any]]:
    """Also the labels of the user and of the item, and the property that gives each id, where the query shows them."""
    events = Events(query=query.strip().removesuffix(";"))
    rows = source.read(f"{events.rows} RETURN * LIMIT {SAMPLE}")
    if not rows:
        raise InputError(f"The query returns nothing: {events}. Try it in Neo4j Browser.")
    if not {"user", "item"} <= set(rows[0].keys()):
        raise InputError(
            "A query must return columns called user and item, each a node or an id, as in RETURN u AS user, "
            f"p AS item, o.date AS time. This one returns {', '.join(rows[0].keys())}."
        )
    ends: dict[str, Any] = {}
    for role in ("user", "item"):
        if nodes := [set(row[role].labels) for row in rows if hasattr(row[role], "labels")]:
            if not (labels := tuple(sorted(set.intersection(*nodes)))):
                raise InputError(f"The query's {role} nodes have no label in common. Return one kind, or their ids.")
            ends[role] = labels, None
        elif (said := re.search(rf"(\w+)\.(\w+)\s+(?i:AS)\s+{role}\b", query)) and (
            label := re.search(rf"\(\s*{said[1]}\s*:\s*(\w+)", query)
        ):
            ends[role] = (label[1],), said[2]
    kinds = {
        Place(variable=column, shown=column): set(
            source.read(f"{events.rows} WITH * LIMIT {SAMPLE} RETURN collect(valueType({quoted_name(column)}))")[0][0]
        )
        for column in rows[0].keys()  # noqa: SIM118
        if column not in ("user", "item")
    }
    gives_nodes = tuple(role for role, (_, key) in ends.items() if key is None)
    return Events(query=events.query, gives_nodes=gives_nodes, places=_assigned("the query", kinds, chosen)), ends


def check_all_used(events: Sequence[Events], chosen: Mapping[str, Sequence[str]]) -> None:
    for role in ROLES:
        places = [one.places[role] for one in events if role in one.places]
        for name in filter(None, chosen.get(role, ())):
            if not any(_is_called(place, name) for place in places):
                raise InputError(
                    f"Nothing between the user and the item has a property {name!r} for the {role}. "
                    "Write it as NAME or as Label.NAME."
                )


def _is_called(place: Place, name: str) -> bool:
    return bool(named(name, [place.key or place.variable], [place.shown.rpartition(".")[0]]))


def _assigned(where: str, kinds: dict[Place, set[str]], chosen: Mapping[str, Sequence[str]]) -> dict[str, Place]:
    places: dict[str, Place] = {}
    for role in ROLES:
        free = [place for place in kinds if place not in places.values() and (role == "time" or not place.is_list)]
        found = [place for place in free if any(name and _is_called(place, name) for name in chosen.get(role, ()))]
        if not found and "" not in chosen.get(role, ()):
            taken = [name for names in chosen.values() for name in names if name]
            found = _usual(role, {p: kinds[p] for p in free if not any(_is_called(p, name) for name in taken)})
        if len(found) > 1:
            raise InputError(
                f"In {where}, the {role} could be {' or '.join(place.shown for place in found)}. "
                f"Say which, as in --column {quoted(f'{role}={found[0].shown}')}."
            )
        if found:
            places[role] = found[0]
    return places


def _usual(role: str, kinds: dict[Place, set[str]]) -> list[Place]:
    keys = {place: place.key or place.variable for place in kinds}
    names = Roles().candidates(role, list(keys.values()))
    found = [place for place in kinds if keys[place] in names]
    if role == "time":
        found = found or [place for place in kinds if any("DATE" in kind for kind in kinds[place])]
        return [place for place in found if re.fullmatch(HAPPENED, plain(keys[place]))] or found
    return found
