"""Reads a graph, or a part of it, back out of Neo4j, while events keep arriving."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from unbubble.cpus import fit_thread_pools
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.feedback import read_feedback
from unbubble.cypher.users import read_joins
from unbubble.errors import InputError
from unbubble.graph.knowledge import COLUMNS, KnowledgeGraph, table

NODES_A_QUERY = 1000
NEVER = np.iinfo(np.int64).max


def export(
    database: Database,
    dataset: Dataset,
    relations: Collection[str] | None = None,
    before: int | None = None,
    users: Sequence[str] | None = None,
) -> KnowledgeGraph:
    """The events are exactly those that were logged when `dataset` was read.

    Only the links of `relations`, and only the events and feedback before a time in nanoseconds. All nodes stay.
    After a cut-off, co-viewing is derived again from the remaining events, so that nothing later shows through.
    With `users`, only their events are read, and no co-viewing.
    """
    fit_thread_pools()  # heavy work follows an export
    known = dataset.schema.link_types
    if unknown := sorted(set(relations or ()) - set(known)):
        raise InputError(f"There is no relation {unknown[0]!r} in {dataset.name!r}. Choose from {', '.join(known)}.")
    if before is not None and not dataset.schema.timed:
        raise InputError(f"{dataset.name!r} has no times, so there is no cutting it at a date.")
    wanted = known if relations is None else relations
    schema = dataset.schema.model_copy(
        update={"relations": tuple(r for r in dataset.schema.relations if r.name in wanted)}
    )
    reader = _Reader(database, dataset, NEVER if before is None else before)

    items, entities = (table(name, reader.read(name, text=True)) for name in ("items", "entities"))
    codes = {relation.name: code for code, relation in enumerate(schema.relations)}
    facts = reader.edges("facts", range(len(items) if codes else 0), list(COLUMNS["facts"]), *codes, codes=codes)
    stored = schema.also in wanted and before is None and users is None
    coviews = reader.edges("coviews", range(len(items) if stored else 0), ["item", "neighbour"])
    everyone, events, joins = reader.users_and_events(users)
    feedback = read_feedback(database, dataset.name)
    graph = KnowledgeGraph(
        dataset.name,
        schema,
        everyone,
        items,
        entities,
        events,
        table("facts", facts[facts["entity"] < len(entities)]),  # less any to nodes that were added meanwhile
        table("coviews", coviews[coviews["neighbour"] < len(items)]),
        table("feedback", feedback[feedback["time"] < reader.before]),
        Erasures(database, dataset.name).keyed(),
        joins,
    )
    if find_dataset(database, dataset.name).roster != dataset.roster:
        erased = Erasures(database, dataset.name).among(everyone["id"].tolist())
        graph = graph.without_users(everyone["id"].isin(erased)) if erased else graph
    return graph.with_events(graph.events) if schema.also in wanted and before is not None else graph


class _Reader:
    def __init__(self, database: Database, dataset: Dataset, before: int) -> None:
        self.database = database
        self.dataset = dataset
        self.before = before

    def read(self, name: str, *types: str, **parameters: object) -> dict[str, Any]:
        return self.dataset.read(self.database, f"read_{name}", *types, cut=self.dataset.logged, **parameters)

    def edges(self, name: str, keys: Sequence[object], order: list[str], *types: str, **more: object) -> pd.DataFrame:
        """The edges that leave the nodes with these keys, read a batch of nodes at a time."""
        parts = []
        for start in range(0, len(keys), NODES_A_QUERY):
            lists = self.read(name, *types, keys=list(keys[start : start + NODES_A_QUERY]), first=start, **more)
            given = [column for column in (*COLUMNS[name], *order) if lists[column] or column in order]
            part = pd.DataFrame({column: np.array(lists[column], COLUMNS[name].get(column)) for column in given})
            parts.append(table(name, part.sort_values(order)))
        return table(name, pd.concat(parts) if parts else None)

    def users_and_events(self, only: Sequence[str] | None) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """And the joins. One that lands meanwhile moves events between two users, so those are read again."""
        joins = read_joins(self.database, self.dataset.name)
        users = table("users", self.read("users"))
        events = self._events(users, users["id"].tolist() if only is None else only)
        while True:
            earlier, joins = joins, read_joins(self.database, self.dataset.name)
            moved = joins[~joins["visitor"].isin(earlier["visitor"])].to_numpy().ravel()
            if only is not None or not len(moved):
                return users, events, joins
            old_ids = users["id"]
            users = table("users", self.read("users"))
            row = pd.Index(users["id"]).get_indexer(pd.Index(old_ids))  # [old users]: -1 for one who has gone
            row[old_ids.isin(moved).to_numpy()] = -1
            kept = events.assign(user=row[events["user"]])
            again = self._events(users, users["id"][~users.index.isin(row)].tolist())
            events = table("events", pd.concat([kept[kept["user"] >= 0], again]).sort_values("user", kind="stable"))

    def _events(self, users: pd.DataFrame, ids: Sequence[str]) -> pd.DataFrame:
        dataset = self.dataset
        rows = np.sort(pd.Index(users["id"]).get_indexer(pd.Index(list(ids), dtype="str")))
        rows = rows[rows >= 0]
        parameters = {"before": self.before, "appended": dataset.appended, "keyed": dataset.keyed}
        keys = users["id"].iloc[rows].tolist()
        events = self.edges("events", keys, ["user", "time", "position"], **parameters, **dataset.event_parameters)
        return events.assign(user=rows[events["user"]])
