"""Puts a graph in service, whole or not at all, as a new copy beside the old."""

import secrets
from contextlib import suppress
from typing import Any

from unbubble.cypher import aura, copies
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import (
    FORMAT,
    LOG_START,
    Dataset,
    create_constraints,
    edge_types,
    find_dataset,
    make_current,
)
from unbubble.cypher.statements import statement
from unbubble.cypher.upgrade import upgrade
from unbubble.cypher.writes import Writes
from unbubble.errors import DatabaseError, GraphReplacedError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.progress import log, track


def stored_dataset(database: Database, name: str | None) -> Dataset | None:
    try:
        return find_dataset(database, name)
    except NotFoundError:
        return None


def load(database: Database, graph: KnowledgeGraph, over: Dataset | None = None) -> None:
    """Write a new copy, switch to it in one transaction, and delete the old.

    `over` is the dataset as the caller last saw it. If anything was written to it since, nothing changes.
    """
    over = over or stored_dataset(database, graph.name)
    if aura.is_aura(database.address.uri) and (warning := aura.size_warning(graph, copies=2 if over else 1)):
        log.warning(warning)
    create_constraints(database)
    if over:
        upgrade(database, over)
    copy = _NewCopy(database, graph)
    try:
        copy.fill()
        copy.switch(over)
    except DatabaseError:
        with suppress(DatabaseError):  # the next load clears up, as it does after a kill
            copies.abandon(database, graph.name, copy.number)
        raise
    make_current(database, graph.name)
    copies.delete_spare_copies(database, graph.name)


def _last_writes(database: Database, dataset: str) -> dict[str, Any]:
    return database.read(statement("last_writes"), dataset=dataset)[0].data()


def _state(graph: KnowledgeGraph) -> dict[str, Any]:
    return {
        "schema": graph.schema.model_dump_json(),
        "latest": graph.latest,
        "format": FORMAT,
        "appended": graph.has_appended,
        "rated": graph.rated,
        "keyed": bool(graph.events["key"].any()),
        **dict.fromkeys(("revision", "edition", "refreshed", "roster"), 0),
        **dict.fromkeys(("logged", "derived"), LOG_START),
        **{name: len(graph.tables[name]) for name in ("users", "items", "entities", "events")},
    }


class _NewCopy:
    """Each of its writes may be sent twice, when a connection breaks, and lands once."""

    def __init__(self, database: Database, graph: KnowledgeGraph) -> None:
        self.database, self.graph = database, graph
        self.number, self._step = secrets.randbits(32), 0
        self._key: dict[str, Any] = {"dataset": graph.name, "copy": self.number}
        database.write(statement("begin_copy"), repeatable=True, types=edge_types(graph.schema), **self._key)

    def fill(self) -> None:
        log.info("Writing %s to Neo4j", self.graph.name)
        whole = Writes(self.graph)
        for query, parameters in track(whole, whole.statements, "Writing"):
            self._write(query, parameters, if_repeated={"building": self.number, "step": self._step + 1})

        trends = {"trends": self.graph.trends.to_bytes(), "logged": LOG_START}
        self._write(statement("write_trends"), trends, if_repeated={"building": self.number, "step": self._step + 1})

    def switch(self, over: Dataset | None) -> None:
        seen = [over.revision, over.edition, over.logged] if over else [0, 0, LOG_START]
        parameters = {"seen": seen, "state": _state(self.graph)}
        self._write(statement("switch_copy"), parameters, if_repeated={"copy": self.number})

    def _write(self, query: str, parameters: dict[str, Any], if_repeated: dict[str, int]) -> None:
        """`if_repeated` is what the dataset's node holds if this step had landed before."""
        self._step += 1
        query = f"{statement('while_building')}\n{query}"
        records = self.database.write(query, repeatable=True, step=self._step, **self._key, **parameters)
        if records and records[0][0]:
            return
        if not if_repeated.items() <= _last_writes(self.database, self.graph.name).items():
            raise GraphReplacedError(
                f"A later load, event, erasure or change to an item of {self.graph.name!r} took over from this load, "
                "which changed nothing. While events keep arriving, use --append: it skips what is already stored."
            )
