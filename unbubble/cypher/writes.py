"""The statements that write a whole graph into an empty copy."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from unbubble.cypher.statements import statement
from unbubble.graph.knowledge import KnowledgeGraph

BATCH = 25_000
"""Edges or nodes in a statement. A heap of 512 MB is enough."""


Parameters = dict[str, Any]


class Writes:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph
        self._tables = list(self._parts())
        self.statements = sum(math.ceil(len(rows) / BATCH) for _, rows, _ in self._tables)

    def __iter__(self) -> Iterator[tuple[str, Parameters]]:
        return ((query, as_lists(batch)) for query, rows, as_lists in self._tables for batch in batches(rows))

    def _parts(self) -> Iterator[tuple[str, pd.DataFrame, Callable[[pd.DataFrame], Parameters]]]:
        graph = self._graph
        nodes = {
            "users": graph.users,
            "items": graph.items.assign(views=graph.views, edition=0),
            "entities": graph.entities.assign(reach=graph.reach),
        }
        for name, rows in nodes.items():
            yield statement(f"write_{name}"), rows.assign(row=rows.index), lists
        yield statement("write_facts"), graph.facts, partial(fact_lists, types=graph.schema.link_types)
        yield statement("write_coviews", schema=graph.schema), graph.coviews, coview_lists
        events = graph.events.assign(position=graph.events.groupby("user").cumcount())  # it orders those of one time
        for code, edge in enumerate(graph.schema.event_edges):
            is_own = events["type"] == code
            yield statement("write_events", [edge]), events if is_own.all() else events[is_own], self._event_lists

    def _event_lists(self, events: pd.DataFrame) -> Parameters:
        """In Cypher, a list is null past its end."""
        columns = lists(events[["position", "time"]]) | _ends(events["user"], events["item"])
        for name in ("rating", "weight"):
            columns[name] = list(map(compact, events[name].tolist())) if events[name].count() else []
        for name in ("appended", "key"):
            columns[name] = [value or None for value in events[name].tolist()] if events[name].any() else []
        return columns | {"heads": self._graph.users["id"].iloc[columns["heads"]].tolist()}


def fact_lists(facts: pd.DataFrame, types: Sequence[str]) -> Parameters:
    return lists(facts[["relation"]]) | _ends(facts["item"], facts["entity"]) | {"types": list(types)}


def coview_lists(coviews: pd.DataFrame) -> Parameters:
    return lists(coviews[["strength", "viewers"]]) | _ends(coviews["item"], coviews["neighbour"])


def _ends(head: pd.Series[int], tail: pd.Series[int]) -> dict[str, list[Any]]:
    """Each node is listed once, so that Neo4j looks it up once."""
    ends: dict[str, list[Any]] = {}
    for name, rows in (("head", head), ("tail", tail)):
        distinct, position = np.unique(rows, return_inverse=True)
        ends |= {f"{name}s": distinct.tolist(), name: position.tolist()}
    return ends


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
