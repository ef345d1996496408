"""The writes that turn one stored graph into another. A full load is the change from an empty graph."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unbubble.cypher.statements import statement
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import among

BATCH = 25_000
"""Edges or nodes in a statement. A heap of 512 MB is enough."""


class Change(NamedTuple):
    query: str
    rows: pd.DataFrame


class Changes:
    """`new` keeps the rows of `old`'s items and entities. It either adds users and events, or only lacks some users."""

    def __init__(self, old: KnowledgeGraph, new: KnowledgeGraph) -> None:
        self._new = new
        self._changes = [change for change in _differences(old, new) if len(change.rows)]
        self.size = sum(len(change.rows) for change in self._changes)
        self.statements = sum(math.ceil(len(change.rows) / BATCH) for change in self._changes)

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for query, rows in self._changes:
            for start in range(0, len(rows), BATCH):
                batch = rows.iloc[start : start + BATCH]
                yield query, self._event_lists(batch) if "position" in batch else _lists(batch)

    def _event_lists(self, events: pd.DataFrame) -> dict[str, Any]:
        """Each node is listed once, so that Neo4j looks it up once."""
        users, user = np.unique(events["user"], return_inverse=True)
        items, item = np.unique(events["item"], return_inverse=True)
        columns = _lists(events.assign(user=user, item=item))
        # A whole rating stored as an integer, and no `appended`, let all of an edge's properties share one record.
        columns["rating"] = [None if math.isnan(r) else int(r) if r.is_integer() else r for r in columns["rating"]]
        columns["appended"] = [flag or None for flag in columns["appended"]]
        return {**columns, "users": self._new.users["id"].iloc[users].tolist(), "items": items.tolist()}


def _differences(old: KnowledgeGraph, new: KnowledgeGraph) -> Iterator[Change]:
    def query(name: str, *types: str) -> str:
        return statement(name, types, new.schema.chose)

    yield Change(query("drop_users"), _lacking(old.users[["id"]], new.users[["id"]]))
    for (name, before), after in zip(_nodes(old).items(), _nodes(new).values(), strict=True):
        yield Change(query(f"write_{name}"), _lacking(after, before))
    gone, added = _lacking(old.facts, new.facts), _lacking(new.facts, old.facts)
    for code, relation in enumerate(new.schema.relations):
        yield Change(
            query("drop_links", relation.name), gone[gone["relation"] == code].rename(columns={"entity": "tail"})
        )
        yield Change(query("write_facts", relation.name), added.loc[added["relation"] == code, ["item", "entity"]])
    gone = _lacking(old.coviews, new.coviews)[["item", "neighbour"]]
    yield Change(query("drop_links", new.schema.also), gone.rename(columns={"neighbour": "tail"}))
    yield Change(query("write_coviews"), _lacking(new.coviews, old.coviews))
    if len(new.events) > len(old.events):
        yield Change(query("write_events"), _added_events(old, new))


def _nodes(graph: KnowledgeGraph) -> dict[str, pd.DataFrame]:
    tables = {
        "users": graph.users,
        "items": graph.items.assign(views=graph.views),
        "entities": graph.entities.assign(reach=graph.reach),
    }
    return {name: table.assign(row=table.index) for name, table in tables.items()}


def _lacking(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The rows that `others` do not have."""
    return (
        rows[rows.merge(others, "left", indicator=True)["_merge"].eq("left_only").to_numpy()] if len(others) else rows
    )


def _added_events(old: KnowledgeGraph, new: KnowledgeGraph) -> pd.DataFrame:
    """An event's `position` counts the user's events as they arrived. It orders those of the same time."""
    had, has = (np.bincount(graph.events["user"], minlength=len(new.users)) for graph in (old, new))
    before, events = (graph.events[(has > had)[graph.events["user"]]] for graph in (old, new))
    if len(before):
        events = events[~among(events, before)]
    return events.assign(position=had[events["user"]] + events.groupby("user").cumcount())


def _lists(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """The driver pays for each record and each map, so data travels as a few long lists."""
    return {str(column): values.tolist() for column, values in frame.items()}
