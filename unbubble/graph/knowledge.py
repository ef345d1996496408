"""The one graph type: readers produce it, Neo4j stores it, and training reads it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.arrays import ascending, interaction_matrix
from unbubble.graph.schema import IN_CLUSTER, Schema
from unbubble.graph.standing import standing
from unbubble.graph.trends import Trends
from unbubble.graph.values import AVAILABLE

if TYPE_CHECKING:
    from scipy import sparse

COLUMNS = {
    "users": {"id": "str", "group": "str"},
    "items": {
        "id": "str",
        "name": "str",
        "text": "str",
        "appended": "bool",
        "restated": "str",
        "status": "str",
        "parent": "str",
        "attributes": "str",
        "vector": "str",
    },
    "entities": {"id": "str", "name": "str"},
    "events": {
        "user": "int64",
        "item": "int64",
        "rating": "float64",
        "time": "int64",
        "appended": "bool",
        "type": "int16",
        "weight": "float32",
        "key": "int64",
    },
    "facts": {"item": "int64", "relation": "int64", "entity": "int64"},
    "coviews": {"item": "int64", "neighbour": "int64", "strength": "float64", "viewers": "int64"},
    "feedback": {"user": "str", "item": "str", "kind": "str", "time": "int64"},
    "erasures": {"digest": "str", "key": "str"},
    "joins": {"visitor": "str", "user": "str"},
}
DEFAULTS: dict[str, str | bool | int] = {
    **dict.fromkeys(("group", "text", "restated", "status", "parent", "attributes", "vector"), ""),
    "appended": False,
    "type": 0,
    "key": 0,
}
RECENT = 0.99


def table(name: str, columns: object = None) -> pd.DataFrame:
    """One of the graph's tables, with its standard columns and types."""
    frame = pd.DataFrame(columns, columns=list(COLUMNS[name]))  # type: ignore[call-overload]
    for column in frame.columns.intersection(list(DEFAULTS)):
        if not frame[column].count():
            frame[column] = DEFAULTS[column]
        elif frame[column].hasnans:
            frame[column] = frame[column].astype(object).fillna(DEFAULTS[column])
    return frame.astype(COLUMNS[name]).reset_index(drop=True)


def rows_where(frame: pd.DataFrame, is_kept: "np.ndarray | pd.Series[bool]") -> pd.DataFrame:
    """As `frame[is_kept]`, numbered afresh. On a large table of numbers that needs three times the memory."""
    is_kept = np.asarray(is_kept)

    def kept(column: np.ndarray) -> np.ndarray:
        """Fresh zeros take no memory until they are written to."""
        return column[is_kept] if column.any() else np.zeros(np.count_nonzero(is_kept), column.dtype)

    return pd.DataFrame({name: kept(column.to_numpy()) for name, column in frame.items()}, copy=False)


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Users, items and entities, with edge tables that refer to them by row (see `COLUMNS`).

    `events` are sorted by user and then time, in nanoseconds since 1970; ties keep the order of the source.
    An event's `type` is a position in `schema.types`, its `weight` a count or a quantity, and its `key` a hash of
    the id that it came with, or 0. `graph.values` describes an item's `status`, `attributes` and `vector`.
    Items with one
    `parent` are variants of one product.
    `facts` link an item to an entity, `relation` being a position in `schema.relations`.
    `coviews` are derived from `events`. A user's `group` is empty if unknown; only evaluation reads it.
    `appended` marks what the files of the last full load did not hold. An item's `restated` lists, between spaces,
    what appends have changed in it since: the names of its columns, and of relations.
    `feedback` uses ids, not rows, as it outlasts every load. Lists heed it, and training does not.
    `erasures` are keyed digests of the erased users' ids, and the fingerprint of their key.
    `joins` name the account that each anonymous visitor turned out to have.
    """

    name: str
    schema: Schema
    users: pd.DataFrame = field(default_factory=lambda: table("users"))
    items: pd.DataFrame = field(default_factory=lambda: table("items"))
    entities: pd.DataFrame = field(default_factory=lambda: table("entities"))
    events: pd.DataFrame = field(default_factory=lambda: table("events"))
    facts: pd.DataFrame = field(default_factory=lambda: table("facts"))
    coviews: pd.DataFrame = field(default_factory=lambda: table("coviews"))
    feedback: pd.DataFrame = field(default_factory=lambda: table("feedback"))
    erasures: pd.DataFrame = field(default_factory=lambda: table("erasures"))
    joins: pd.DataFrame = field(default_factory=lambda: table("joins"))

    def with_events(self, events: pd.DataFrame, keep_clusters: bool = False) -> Self:
        """The graph as it would be had only these events happened: what comes from events is derived afresh.

        With `keep_clusters`, items stay in their learnt clusters and only those with none are placed.
        """
        from unbubble.graph.coviewing import also_watched  # Numba is slow to import

        graph = replace(self, events=table("events", events))
        coviews = also_watched(graph.choices, len(self.items), self.schema.timed)
        graph = replace(graph, coviews=table("coviews", coviews))
        if IN_CLUSTER not in self.schema.link_types:
            return graph
        from unbubble.graph.clusters import clustered  # scikit-learn is slow to import

        code = self.schema.link_types.index(IN_CLUSTER)
        entities, facts = clustered(graph.items, graph.choices, self.entities, self.facts, code, keep_clusters)
        return replace(graph, entities=table("entities", entities), facts=table("facts", facts))

    def without_users(self, gone: "pd.Series[bool]") -> Self:
        """`gone` has a value for each user."""
        kept = ~gone.to_numpy()
        events = self.events[kept[self.events["user"]]]
        graph = replace(self, users=table("users", self.users[kept]))
        return graph.with_events(events.assign(user=(kept.cumsum() - 1)[events["user"]]), keep_clusters=True)

    def with_visitors_joined(self, joins: pd.DataFrame) -> Self:
        """Each visitor's events become their account's."""
        ids = self.users["id"]
        if not ids.isin(joins["visitor"]).any():
            return self
        account, accounts = pd.factorize(ids.map(joins.set_index("visitor")["user"]).fillna(ids))
        users = self.users.assign(id=accounts[account]).drop_duplicates("id")
        events = self.events.assign(user=account[self.events["user"]])
        graph = replace(self, users=table("users", users))
        return graph.with_events(events.sort_values(["user", "time"], kind="stable"), keep_clusters=True)

    def up_to(self, items: int, entities: int) -> Self:
        """Without the nodes after the first so many, and their edges."""
        if (items, entities) == (len(self.items), len(self.entities)):
            return self
        kept = {
            "items": self.items[:items],
            "entities": self.entities[:entities],
            "events": self.events[self.events["item"] < items],
            "facts": self.facts[(self.facts["item"] < items) & (self.facts["entity"] < entities)],
            "coviews": self.coviews[(self.coviews["item"] < items) & (self.coviews["neighbour"] < items)],
        }
        tables: dict[str, Any] = {name: table(name, rows) for name, rows in kept.items()}
        return replace(self, **tables)

    def share(self, is_own: np.ndarray) -> Self:
        """With only some users' events and feedback, but everyone's views and trends. `is_own` is [users]."""
        events = rows_where(self.events, is_own[self.events["user"]])
        feedback = table("feedback", self.feedback[~self.feedback["user"].isin(self.users["id"][~is_own])])
        share = replace(self, events=events, feedback=feedback)
        vars(share).update(views=self.views, trends=self.trends, latest=self.latest)
        return share

    def all_available(self) -> Self:
        """For replaying the past, when today's stock did not hold."""
        return replace(self, items=table("items", self.items.assign(status=AVAILABLE)))

    @cached_property
    def choices(self) -> pd.DataFrame:
        """The events that show interest and were not taken back."""
        events = self.events
        pairs = events["user"].to_numpy() * len(self.items) + events["item"].to_numpy()
        counts, _ = standing(self.schema, pairs, *(events[name].to_numpy() for name in ("type", "rating", "weight")))
        return events if counts.all() else rows_where(events, counts)

    def levels(self, events: pd.DataFrame) -> np.ndarray:
        """Those of some of its events, from 1 to 5."""
        return self.schema.levels(*(events[name].to_numpy() for name in ("rating", "type", "weight")))

    def interactions(self, events: pd.DataFrame | None = None) -> "sparse.csr_array":
        """[users, items]: 1 where there is one of these events, by default the `choices`."""
        return interaction_matrix(self.choices if events is None else events, len(self.items), len(self.users))

    @property
    def has_appended(self) -> bool:
        return bool(
            self.events["appended"].any() or self.items["appended"].any() or self.items["restated"].ne("").any()
        )

    @property
    def rated(self) -> bool:
        return bool(self.events["rating"].count())

    def named(self, events: pd.DataFrame) -> pd.DataFrame:
        """Some of its events, with ids in place of rows."""
        return events.assign(
            user=self.users["id"].array.take(events["user"].to_numpy()),
            item=self.items["id"].array.take(events["item"].to_numpy()),
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in COLUMNS}

    @cached_property
    def views(self) -> np.ndarray:
        """The people who chose each item."""
        return np.bincount(self.interactions().indices, minlength=len(self.items))

    @cached_property
    def trends(self) -> Trends:
        return Trends.of(self.events, len(self.items), self.schema)

    @cached_property
    def latest(self) -> int:
        """When all but the last 1% of the events had happened, so that a few new ones do not make an archive live."""
        return int(np.quantile(self.events["time"], RECENT, method="higher")) if len(self.events) else 0

    @cached_property
    def reach(self) -> np.ndarray:
        """Distinct items linked to each entity."""
        pairs = ascending(self.facts["item"].to_numpy() * len(self.entities) + self.facts["entity"].to_numpy())
        return np.bincount(pairs % max(1, len(self.entities)), minlength=len(self.entities))


def nanoseconds(moment: str | datetime) -> int:
    """An ISO date or time, by default in UTC, as events store it."""
    try:
        return pd.Timestamp(datetime.fromisoformat(str(moment))).as_unit("ns").value
    except ValueError as error:
        raise InputError(f"Can't use {moment!r} as a time. Write it as 2000-12-31 or 2000-12-31T18:00.") from error
