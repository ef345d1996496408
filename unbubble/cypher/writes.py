"""The statements that write a whole graph into an empty copy."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from unbubble.cypher.statements import statement
from unbubble.graph.knowledge import KnowledgeGraph

BATCH = 25_000
"""Edges or nodes in a statement. A heap of 512 MB is enough."""


class Writes:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph
        self._tables = list(_tables(graph))
        self.statements = sum(math.ceil(len(rows) / BATCH) for _, rows in self._tables)

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for query, rows in self._tables:
            for batch in batches(rows):
                yield query, self._event_lists(batch) if "position" in batch else lists(batch)

    def _event_lists(self, events: pd.DataFrame) -> dict[str, Any]:
        """Each node is listed once, so that Neo4j looks it up once. In Cypher, a list is null past its end."""
        users, user = np.unique(events["user"], return_inverse=True)
        items, item = np.unique(events["item"], return_inverse=True)
        columns = lists(events[["position", "time"]].assign(user=user, item=item))
        for name in ("rating", "weight"):
            columns[name] = list(map(compact, events[name].tolist())) if events[name].count() else []
        for name in ("appended", "key"):
            columns[name] = [value or None for value in events[name].tolist()] if events[name].any() else []
        return {**columns, "users": self._graph.users["id"].iloc[users].tolist(), "items": items.tolist()}


def _tables(graph: KnowledgeGraph) -> Iterator[tuple[str, pd.DataFrame]]:
    nodes = {
        "users": graph.users,
        "items": graph.items.assign(views=graph.views, edition=0),
        "entities": graph.entities.assign(reach=graph.reach),
    }
    for name, rows in nodes.items():
        yield statement(f"write_{name}"), rows.assign(row=rows.index)
    for code, relation in enumerate(graph.schema.relations):
        yield (
            statement("write_facts", [relation.name]),
            graph.facts.loc[graph.facts["relation"] == code, ["item", "entity"]],
        )
    yield statement("write_coviews", schema=graph.schema), graph.coviews
    events = graph.events.assign(position=graph.events.groupby("user").cumcount())  # it orders those of one time
    for code, edge in enumerate(graph.schema.event_edges):
        is_own = events["type"] == code
        yield statement("write_events", [edge]), events if is_own.all() else events[is_own]


def compact(number: float | None) -> float | None:
    """A whole number that is stored as an integer lets all of an edge's properties share one record."""
    if number is None or math.isnan(number):
        return None
    return int(number) if number.is_integer() else number


def batches(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (rows.iloc[start : start + BATCH] for start in range(0, len(rows), BATCH))


def lists(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """The driver pays for each record and each map, so data travels as a few long lists."""
    return {str(column): values.tolist() for column, values in frame.items()}
