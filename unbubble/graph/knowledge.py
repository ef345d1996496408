"""The one graph type: readers produce it, Neo4j stores it, and training reads it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.coviewing import also_watched
from unbubble.graph.schema import Schema

COLUMNS = {
    "users": {"id": "str", "group": "str"},
    "items": {"id": "str", "name": "str"},
    "entities": {"id": "str", "name": "str"},
    "events": {"user": "int64", "item": "int64", "rating": "float64", "time": "int64"},
    "facts": {"item": "int64", "relation": "int64", "entity": "int64"},
    "coviews": {"item": "int64", "neighbour": "int64", "strength": "float64", "viewers": "int64"},
}


def table(name: str, columns: object) -> pd.DataFrame:
    """One of the graph's tables, with its standard columns and types."""
    frame = pd.DataFrame(columns, columns=list(COLUMNS[name]))  # type: ignore[call-overload]
    return frame.astype(COLUMNS[name]).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Users, items and entities, with edge tables that refer to them by row (see `COLUMNS`).

    `events` are sorted by user and then time, in nanoseconds since 1970; ties keep the order of the source.
    `facts` link an item to an entity, `relation` being a position in `schema.relations`.
    `coviews` are derived from `events`. A user's `group` is empty if unknown; only evaluation reads it.
    """

    name: str
    schema: Schema
    users: pd.DataFrame
    items: pd.DataFrame
    entities: pd.DataFrame
    events: pd.DataFrame
    facts: pd.DataFrame
    coviews: pd.DataFrame

    @classmethod
    def from_ids(
        cls, name: str, schema: Schema, items: pd.DataFrame, events: pd.DataFrame, facts: pd.DataFrame
    ) -> Self:
        """Build from tables that use the source's own ids.

        items: id, name. events: user, item, rating, time. facts: item, relation, entity, name.
        """
        item_rows = pd.Index(items["id"])
        user, user_ids = pd.factorize(events["user"])
        events = events.assign(user=user, item=item_rows.get_indexer(pd.Index(events["item"])))
        events = table("events", events.iloc[np.lexsort((events["time"], user))])

        used = set(facts["relation"])
        schema = schema.model_copy(update={"relations": tuple(r for r in schema.relations if r.name in used)})
        entities = facts.drop_duplicates("entity").rename(columns={"entity": "id"})
        rows = {
            "item": item_rows.get_indexer(pd.Index(facts["item"])),
            "relation": pd.Index(schema.link_types).get_indexer(pd.Index(facts["relation"])),
            "entity": pd.Index(entities["id"]).get_indexer(pd.Index(facts["entity"])),
        }
        return cls(
            name,
            schema,
            users=table("users", {"id": user_ids, "group": ""}),
            items=table("items", items),
            entities=table("entities", entities),
            events=events,
            facts=table("facts", pd.DataFrame(rows).drop_duplicates().sort_values(list(rows))),
            coviews=table("coviews", also_watched(events, len(items))),
        )

    def with_events(self, events: pd.DataFrame) -> Self:
        """The graph as it would be had only these of its events happened. Co-viewing is derived afresh."""
        return replace(
            self, events=table("events", events), coviews=table("coviews", also_watched(events, len(self.items)))
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in COLUMNS}

    @property
    def views(self) -> np.ndarray:
        """Events on each item."""
        return np.bincount(self.events["item"], minlength=len(self.items))

    @property
    def latest(self) -> int:
        return int(self.events["time"].to_numpy().max(initial=0))

    @property
    def reach(self) -> np.ndarray:
        """Distinct items linked to each entity."""
        pairs = self.facts.drop_duplicates(["item", "entity"])
        return np.bincount(pairs["entity"], minlength=len(self.entities))


def nanoseconds(moment: str | datetime) -> int:
    """An ISO date or time, by default in UTC, as events store it."""
    try:
        return pd.Timestamp(datetime.fromisoformat(str(moment))).as_unit("ns").value
    except ValueError as error:
        raise InputError(f"Can't use {moment!r} as a time. Write it as 2000-12-31 or 2000-12-31T18:00.") from error
