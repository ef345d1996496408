"""Reads the user's graph as tables, a page at a time, in read transactions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time

from unbubble.cypher.database import Database
from unbubble.defaults import MAX_EVENTS, MAX_ITEMS
from unbubble.errors import InputError
from unbubble.graph.titles import text_id
from unbubble.graph.updates import key_of
from unbubble.ingest.triples import onward
from unbubble.linked.catalog import Catalog
from unbubble.linked.mapping import Events, Link, Mapping, Nodes
from unbubble.linked.patterns import labelled, quoted_name
from unbubble.progress import track

EVENTS_A_PAGE = 50_000
NODES_A_PAGE = 10_000
BY_ELEMENT = "UNWIND range(0, size($nodes) - 1) AS i MATCH ({0}) WHERE elementId({0}) = $nodes[i]"
ZONE_NAME = r"\[[\w/+-]+\]$"


@dataclass(frozen=True)
class Catalogue:
    items: pd.DataFrame
    """`item`, and a column for each field."""
    facts: pd.DataFrame
    """item, link, entity, name"""

    def digests(self) -> pd.Series[int]:
        """By id: a number that changes when the item does."""
        links = (
            pd.util.hash_pandas_object(self.facts, index=False).groupby(self.facts["item"].to_numpy()).sum().to_dict()
        )
        rows = self.items.itertuples(index=False, name=None)
        return pd.Series([key_of(repr((row, links.get(row[0])))) for row in rows], self.items["item"], "int64")

    def only(self, ids: Sequence[str]) -> Catalogue:
        return Catalogue(*(frame[frame["item"].isin(ids)] for frame in (self.items, self.facts)))


class Reader:
    def __init__(self, source: Database, mapping: Mapping) -> None:
        if Catalog(source).identity != mapping.database:
            raise InputError(
                f"Neo4j at {source.address.uri} is not the database that this dataset was loaded from, so nothing was "
                "changed. Set UNBUBBLE_SOURCE_URI as it was then. If the graph has moved, load it again."
            )
        self.source = source
        self.mapping = mapping

    def users(self) -> pd.DataFrame:
        """Columns: id, element, and a count that changes when their events do. `id` is empty where a node has none."""
        if not (users := self.mapping.users):
            return pd.DataFrame({"id": [], "element": [], "count": []}).astype({"id": "str", "count": "int64"})
        patterns = [events.pattern for events in self.mapping.events]
        counts = [pattern.counting() if pattern else "1" for pattern in patterns]
        found = self._nodes(users, "user", " + ".join(counts))
        is_idle_twin = found["id"].duplicated(keep=False) & (found["count"] == 0)  # such as an actor of the same name
        found = found[~is_idle_twin | ~(found["id"].isin(found["id"][~is_idle_twin]) | found["id"].duplicated())]
        _check_unique(found, users, "user")
        return found

    def items(self) -> pd.DataFrame:
        """Columns: id, element."""
        assert self.mapping.items
        found = self._nodes(self.mapping.items, "item", "0")
        _check_unique(found, self.mapping.items, "item")
        return found[found["id"] != ""]

    def events(self, events: Events, users: pd.DataFrame) -> pd.DataFrame:
        """Columns: user, item and the roles. A pattern is read only for these users, and a query whole."""
        if not events.pattern:
            rows = self.source.read(f"{events.rows} RETURN {', '.join(self._values(events))}")
            return _texts(pd.DataFrame(rows, columns=["user", "item", *events.places], dtype=object))
        _, *values = self._values(events)
        columns = ", ".join(f"[row IN rows | row[{at}]]" for at in range(len(values) + 1))
        time = events.places.get("time")
        each_time = f"UNWIND coalesce([] + {time.cypher}, [null]) AS moment" if time and time.is_list else ""
        query = (
            f"{BY_ELEMENT.format('user')} {events.rows} {each_time} "
            f"WITH [i, {', '.join(values)}] AS row ORDER BY i, id(edge{len(events.pattern.hops)}) "
            f"WITH collect(row) AS rows RETURN {columns}"
        )
        active = users[users["count"] > 0]
        if active["count"].sum() > MAX_EVENTS:
            raise InputError(f"{events} has about {active['count'].sum():,} events, over the limit of {MAX_EVENTS:,}.")
        pages = [page for _, page in active.groupby(active["count"].cumsum() // EVENTS_A_PAGE)] or [active]
        frames = []
        for page in track(pages, len(pages), "Reading"):
            position, *found = self.source.read(query, nodes=page["element"].tolist())[0]
            frame = pd.DataFrame(dict(zip(["item", *events.places], found, strict=True)), dtype=object)
            frames.append(_texts(frame).assign(user=page["id"].array.take(np.array(position, np.int64))))
        return pd.concat(frames, ignore_index=True)

    def active_since(self, events: Events, since: object) -> tuple[list[str], object]:
        """The elements of the users with an event from that time on, and the latest time. An index on it is used."""
        time = events.places["time"].cypher
        condition = f"{time} IS NOT NULL" if since is None else f"{time} >= $since"
        query = f"{events.rows} WHERE {condition} RETURN collect(DISTINCT user) AS users, max({time}) AS latest"
        query = f"CALL () {{ {query} }} RETURN [user IN users | elementId(user)], latest"
        users, latest = self.source.read(query, since=since)[0]
        return users, since if latest is None else latest

    def catalogue(self) -> Catalogue | None:
        if not self.mapping.items:
            return None
        items = self.items()
        if len(items) > MAX_ITEMS:
            raise InputError(f"{self.mapping.items} has {len(items):,} nodes, over the limit of {MAX_ITEMS:,} items.")
        fields = [field for field in self.mapping.fields if field != "item"]
        query = f"{BY_ELEMENT.format('item')} RETURN collect([key IN $fields | item[key]])"
        rows = [row for page in _pages(items) for row in self._page(query, page, fields=fields)[0]]
        frame = pd.DataFrame([list(map(_plain, row)) for row in rows], columns=fields, dtype=object)
        frame.insert(0, "item", items["id"].array)

        facts: list[pd.DataFrame] = []
        for link in self.mapping.links:
            if link.after is None:
                facts.append(self._facts(link, items))
            else:
                facts.append(onward(facts[link.after], self._edges(link), link.repeats))
        none = pd.DataFrame(columns=["item", "entity", "name"], dtype="str").assign(link=0)
        return Catalogue(frame, pd.concat([none, *(own.assign(link=n) for n, own in enumerate(facts))]))

    def _nodes(self, nodes: Nodes, role: str, count: str) -> pd.DataFrame:
        """One stream, which the driver fetches a page at a time."""
        rows = self.source.read(f"{nodes.match(role)} RETURN {nodes.id_of(role)}, elementId({role}), {count}")
        found = pd.DataFrame(rows, columns=["id", "element", "count"], dtype=object)
        return found.assign(id=_ids(found["id"])).astype({"count": "int64"})

    def _values(self, events: Events) -> list[str]:
        """Cypher for the user's id, the item's, and each role. A time is sent as text, which is far quicker to read."""
        ends = {"user": self.mapping.users, "item": self.mapping.items}
        values = [nodes.id_of(role) if nodes and role in events.gives_nodes else role for role, nodes in ends.items()]
        for place in events.places.values():
            value = "moment" if place.is_list else place.cypher
            values.append(f"CASE WHEN {value} IS :: INTEGER | FLOAT THEN {value} ELSE toStringOrNull({value}) END")
        return values

    def _facts(self, link: Link, items: pd.DataFrame) -> pd.DataFrame:
        query = (
            f"{BY_ELEMENT.format('item')} MATCH (item){link.hop.cypher(node='end')} RETURN collect(i), {_ends(link)}"
        )
        frames = []
        for page in _pages(items):
            position, *found = self._page(query, page)
            frames.append(_entities(link, *found).assign(item=page["id"].array.take(np.array(position, np.int64))))
        return pd.concat(frames)

    def _edges(self, link: Link) -> pd.DataFrame:
        """Columns: start, entity, name."""
        before = self.mapping.links[link.after or 0]
        start, *found = self.source.read(
            f"MATCH (start{labelled(before.hop.labels)}){link.hop.cypher(node='end')} "
            f"RETURN collect({before.key_of('start')}), {_ends(link)}"
        )[0]
        return _entities(link, *found).assign(start=before.prefix + pd.Series(start, dtype="str"))

    def _page(self, query: str, page: pd.DataFrame, **parameters: object) -> Sequence[Any]:
        return self.source.read(query, nodes=page["element"].tolist(), **parameters)[0]


def _ends(link: Link) -> str:
    name = f"toStringOrNull(end.{quoted_name(link.name)})" if link.name else link.key_of("end")
    return f"collect({link.key_of('end')}), collect(coalesce({name}, ''))"


def _entities(link: Link, keys: list[str], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({"entity": link.prefix + pd.Series(keys, dtype="str"), "name": pd.Series(names, dtype="str")})


def _pages(nodes: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (nodes.iloc[start : start + NODES_A_PAGE] for start in range(0, max(1, len(nodes)), NODES_A_PAGE))


def _ids(values: pd.Series) -> pd.Series[str]:
    if pd.api.types.infer_dtype(values, skipna=False) == "integer":  # the usual case, and many times faster
        return pd.Series(values.to_numpy(np.int64)).astype("int64[pyarrow]").astype("str")
    return pd.Series(["" if value is None else text_id(value).strip() for value in values.tolist()], dtype="str")


def _texts(frame: pd.DataFrame) -> pd.DataFrame:
    """Ids as text, and the rest as numbers where all of a column are."""
    frame = frame.assign(**{role: _ids(frame[role]) for role in ("user", "item") if role in frame}).infer_objects()
    if "time" in frame and frame["time"].dtype == "str":
        frame["time"] = frame["time"].str.replace(ZONE_NAME, "", regex=True)
    return frame


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(part) for part in value]
    if isinstance(value, Date | DateTime):
        return value.iso_format()
    return None if isinstance(value, Point | Duration | Time | bytes | bytearray) else value


def _check_unique(found: pd.DataFrame, nodes: Nodes, role: str) -> None:
    twice = found["id"][found["id"].duplicated() & (found["id"] != "")]
    if len(twice):
        raise InputError(
            f"{nodes} is not unique: {twice.nunique():,} of its values, such as {twice.iloc[0]!r}, are on several "
            f"nodes. Ids are text here, so 7 and '7' are one. Merge those nodes, or name another property with "
            f"--column {role}=NAME."
        )
