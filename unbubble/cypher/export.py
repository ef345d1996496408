"""Reads a graph, or a part of it, back out of Neo4j."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from unbubble.cpus import fit_thread_pools
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.feedback import read_feedback
from unbubble.errors import InputError
from unbubble.graph.knowledge import COLUMNS, KnowledgeGraph, table

NODES_A_QUERY = 1000


def export(
    database: Database,
    dataset: Dataset,
    relations: Collection[str] | None = None,
    before: int | None = None,
    users: Sequence[str] | None = None,
) -> KnowledgeGraph:
    """Only the links of `relations`, and only the events and feedback before a time in nanoseconds. All nodes stay.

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

    def read(name: str, *types: str, **parameters: object) -> dict[str, Any]:
        return dataset.read(database, f"read_{name}", *types, **parameters)

    def edges(name: str, keys: Sequence[object], order: list[str], *types: str, **more: object) -> pd.DataFrame:
        """The edges that leave the nodes with these keys, read a batch of nodes at a time."""
        parts = []
        for start in range(0, len(keys), NODES_A_QUERY):
            lists = read(name, *types, keys=list(keys[start : start + NODES_A_QUERY]), **more)
            part = pd.DataFrame({c: np.array(lists[c], COLUMNS[name].get(c)) for c in [*COLUMNS[name], *order]})
            parts.append(part.sort_values(order))
        return table(name, pd.concat(parts) if parts else None)

    everyone, items, entities = (table(name, read(name, text=True)) for name in ("users", "items", "entities"))
    cut_off = np.iinfo(np.int64).max if before is None else before
    keys = everyone["id"].tolist() if users is None else users
    happened = edges("events", keys, ["user", "time", "position"], before=cut_off, appended=dataset.appended)
    codes = {relation.name: code for code, relation in enumerate(schema.relations)}
    facts = edges("facts", range(len(items) if codes else 0), list(COLUMNS["facts"]), *codes, codes=codes)
    stored = schema.also in wanted and before is None and users is None
    coviews = edges("coviews", range(len(items) if stored else 0), ["item", "neighbour"])
    feedback = read_feedback(database, dataset.name)
    feedback = table("feedback", feedback[feedback["time"] < cut_off])
    erasures = Erasures(database, dataset.name).keyed()
    graph = KnowledgeGraph(
        dataset.name, schema, everyone, items, entities, happened, facts, coviews, feedback, erasures
    )
    return graph.with_events(happened) if schema.also in wanted and before is not None else graph
