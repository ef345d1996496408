"""What readers produce: tables in the source's own ids, from which a graph is built or a stored one is extended."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.schema import Relation, Schema
from unbubble.graph.spelling import spelling_key
from unbubble.graph.updates import Event, ItemUpdate
from unbubble.graph.values import UNCATALOGUED, unpacked

IDENTITY = ["user", "item", "time", "rating", "type"]
STATED = ("name", "text", "parent", "status", "vector")


class Stored(NamedTuple):
    """What a reader must know of the dataset that its tables will be appended to."""

    name: str
    schema: Schema
    items: pd.DataFrame
    """id, name"""
    rated: bool
    latest: int


@dataclass(frozen=True, eq=False)
class Records:
    schema: Schema
    items: pd.DataFrame
    """id and name, and optionally text, parent, status, attributes and vector.

    An item with no name is called by its id."""
    events: pd.DataFrame
    """user, item, rating and time, and optionally type, weight and key"""
    facts: pd.DataFrame
    """item, relation, entity, name"""
    groups: dict[str, str] = field(default_factory=dict)

    def graph(self, name: str) -> KnowledgeGraph:
        users = pd.DataFrame({"id": self.events["user"].drop_duplicates().astype("str")})
        users["group"] = users["id"].map(self.groups)

        unlisted = self.events["item"].drop_duplicates().astype("str").to_frame("id")
        unlisted["status"] = UNCATALOGUED if self.schema.catalogued else ""
        items = pd.concat([self.items, unlisted]).drop_duplicates("id")
        items["name"] = items["name"].replace("", None).fillna(items["id"])

        schema = self.schema.model_copy(update={"relations": tuple(self._relations_beyond(Schema(relations=())))})
        entities = self.facts.drop_duplicates("entity").rename(columns={"entity": "id"})
        facts = {
            "item": _rows(items, self.facts["item"]),
            "relation": pd.Index(schema.link_types).get_indexer(pd.Index(self.facts["relation"])),
            "entity": _rows(entities, self.facts["entity"]),
        }
        tables = {
            "users": users,
            "items": items,
            "entities": entities,
            "facts": pd.DataFrame(facts).drop_duplicates().sort_values(list(facts)),
        }
        graph = KnowledgeGraph(name, schema, **{name: table(name, frame) for name, frame in tables.items()})
        events = self.events.assign(user=_rows(users, self.events["user"]), item=_rows(items, self.events["item"]))
        return graph.with_events(events.iloc[np.lexsort((events["time"], events["user"]))], keep_clusters=True)

    def schema_after(self, stored: Stored) -> Schema:
        """The stored schema, with what these records add. Stored relations and event types keep their codes."""
        update: dict[str, object] = {
            "relations": (*stored.schema.relations, *self._relations_beyond(stored.schema)),
            "event_types": self.schema.event_types or stored.schema.event_types,
            "attributes": self.schema.attributes or stored.schema.attributes,
            "vector_size": stored.schema.vector_size or self.schema.vector_size,
            "text_model": stored.schema.text_model or self.schema.text_model,
            "usual_count": stored.schema.usual_count or self.schema.usual_count,
        }
        if not stored.rated and self.events["rating"].count():
            update |= {"rating_scale": self.schema.rating_scale, "binary": self.schema.binary}
        return stored.schema.model_copy(update=update)

    def logged(self, schema: Schema) -> list[Event]:
        """The events, for a dataset with this schema."""
        columns = ["user", "item", "type", "time", "rating", "weight", "key"]
        frame = self.events.reindex(columns=columns, fill_value=0)
        edges = schema.event_edges
        return [
            Event(
                user,
                item,
                edges[code],
                time if self.schema.timed else None,
                None if math.isnan(rating) else rating,
                weight if weight > 0 else None,
                key or None,
            )
            for user, item, code, time, rating, weight, key in zip(*(frame[c].tolist() for c in columns), strict=True)
        ]

    def updates(self) -> list[ItemUpdate]:
        """What these records say of each item. An empty cell says nothing."""
        updates = {}
        for row in self.items.to_dict("records"):
            fields = {name: row[name] for name in STATED if isinstance(row.get(name), str) and row[name]}
            if row.get("is_available"):
                fields["status"] = ""
            values = dict(unpacked(row.get("attributes", "")))
            updates[row["id"]] = ItemUpdate(row["id"], fields, {**values}, is_catalogued=self.schema.catalogued)
        for item, relation, entity, name in self.facts[["item", "relation", "entity", "name"]].to_numpy().tolist():
            updates.setdefault(item, ItemUpdate(item)).links.setdefault(relation, {})[entity] = name
        return list(updates.values())

    def _relations_beyond(self, stored: Schema) -> Iterator[Relation]:
        used, has_genre = set(self.facts["relation"].unique()), bool(stored.names("genre"))
        for relation in self.schema.relations:
            is_wanted = not has_genre if relation.learnt else relation.name in used
            if is_wanted and relation.name not in stored.link_types:
                yield (
                    relation.model_copy(update={"kind": "topic"})
                    if has_genre and relation.kind == "genre"
                    else relation
                )


def among(events: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Which events `others` hold too. One that is repeated is matched only as often as they repeat it."""

    def keys(frame: pd.DataFrame) -> pd.MultiIndex:
        frame = frame[IDENTITY].fillna({"rating": np.inf})
        return pd.MultiIndex.from_frame(frame.assign(repeat=frame.groupby(IDENTITY).cumcount().to_numpy()))

    return keys(events).isin(keys(others))


def spelling_keys(names: "pd.Series[str]") -> "pd.Series[str]":
    return names.map({name: spelling_key(name) for name in names.unique()}).astype("str")


def _rows(nodes: pd.DataFrame, ids: "pd.Series[str]") -> np.ndarray:
    codes, distinct = pd.factorize(ids)
    return pd.Index(nodes["id"].astype(object)).get_indexer(distinct.astype(object))[codes]
