"""Puts a graph in service, whole or not at all: as a new copy beside the old, or by amending that in place."""

import secrets
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from unbubble.cypher import changes
from unbubble.cypher.changes import Changes
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import FORMAT, Dataset, create_constraints, find_dataset, upgrade
from unbubble.cypher.statements import statement
from unbubble.errors import DatabaseError, GraphReplacedError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.progress import log, track

LARGEST_AMENDMENT = 100_000
"""Nodes and edges changed in one transaction. A larger change builds a new copy."""


def stored_dataset(database: Database, name: str) -> Dataset | None:
    try:
        return find_dataset(database, name)
    except NotFoundError:
        return None


def load(database: Database, graph: KnowledgeGraph, over: Dataset | None = None, amending: bool = False) -> None:
    """Write a new copy, switch to it in one transaction, and delete the old.

    `over` is the dataset as the caller last saw it. If it has been amended since, nothing changes.
    """
    over = over or stored_dataset(database, graph.name)
    create_constraints(database)
    copy = _NewCopy(database, graph)
    try:
        copy.fill()
        revision, amends = (over.revision, over.copy if amending else None) if over else (0, None)
        copy.write(statement("switch_copy"), revision=revision, amends=amends, state=_state(graph, revision + amending))
    except DatabaseError:
        with suppress(DatabaseError):  # the next load clears up, as it does after a kill
            with suppress(GraphReplacedError):
                copy.write(statement("abandon_copy"))
            _delete_spare_copies(database, graph.name)
        raise
    _delete_spare_copies(database, graph.name)


def amend(database: Database, dataset: Dataset, old: KnowledgeGraph, new: KnowledgeGraph) -> None:
    """Turn `old`, the export of `dataset`, into `new`. Raises `GraphReplacedError` if another change came first."""
    upgrade(database, dataset)
    difference = Changes(old, new)
    if difference.size > LARGEST_AMENDMENT:
        load(database, new, dataset, amending=True)
        return
    opening = {"state": _state(new, dataset.revision + 1), "types": _types(new)}
    steps = [(statement("begin_amendment"), opening), *difference]
    if not database.write_all([(query, dataset.key | parameters) for query, parameters in steps]):
        raise dataset.changed
    _delete_spare_copies(database, dataset.name)


def _state(graph: KnowledgeGraph, revision: int) -> dict[str, Any]:
    return {
        "schema": graph.schema.model_dump_json(),
        "latest": graph.latest,
        "format": FORMAT,
        "revision": revision,
        "appended": bool(graph.events["appended"].any() or graph.items["appended"].any()),
    }


def _types(graph: KnowledgeGraph) -> list[str]:
    return [graph.schema.chose, *graph.schema.link_types]


class _NewCopy:
    def __init__(self, database: Database, graph: KnowledgeGraph) -> None:
        self.database, self.graph = database, graph
        self.key: dict[str, Any] = {"dataset": graph.name, "copy": secrets.randbits(32)}
        database.write(statement("begin_copy"), types=_types(graph), **self.key)

    def write(self, query: str, **parameters: Any) -> None:
        records = self.database.write(f"{statement('while_building')}\n{query}", **self.key, **parameters)
        if not records or not records[0][0]:
            raise GraphReplacedError(
                f"A later load, append or erasure of {self.graph.name!r} took over from this load, which changed "
                "nothing."
            )

    def fill(self) -> None:
        log.info("Writing %s to Neo4j", self.graph.name)
        whole = Changes(KnowledgeGraph(self.graph.name, self.graph.schema), self.graph)
        for query, parameters in track(whole, whole.statements, "Writing"):
            self.write(query, **parameters)


def _delete_spare_copies(database: Database, dataset: str) -> None:
    """Those that were replaced, and those that a failed or killed load left behind."""
    for copy, types in database.read(statement("spare_copies"), dataset=dataset):
        log.info("Deleting a copy that is no longer in service")
        ((nodes, degrees),) = database.read(statement("list_heads"), copy=copy)
        for _, group in pd.Series(nodes).groupby(np.cumsum(degrees) // (changes.BATCH // 2)):
            _until_done(database, statement("delete_edges", types), copy=copy, nodes=group.tolist())
        _until_done(database, statement("delete_nodes"), copy=copy)
        database.write(statement("forget_copy"), copy=copy)


def _until_done(database: Database, query: str, **parameters: Any) -> None:
    while database.write(query, batch=changes.BATCH, **parameters)[0][0] == changes.BATCH:
        pass
