"""Puts a graph in service, whole or not at all: as a new copy beside the old, or by amending that in place."""

import secrets
from contextlib import suppress
from typing import Any

from unbubble.cypher import aura, copies
from unbubble.cypher.changes import Changes
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import FORMAT, Dataset, create_constraints, find_dataset
from unbubble.cypher.statements import statement
from unbubble.cypher.upgrade import upgrade
from unbubble.errors import DatabaseError, GraphReplacedError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.progress import log, track

LARGEST_AMENDMENT = 100_000
"""Nodes and edges changed in one transaction. A larger change builds a new copy."""


def stored_dataset(database: Database, name: str | None) -> Dataset | None:
    try:
        return find_dataset(database, name)
    except NotFoundError:
        return None


def load(database: Database, graph: KnowledgeGraph, over: Dataset | None = None, amending: bool = False) -> None:
    """Write a new copy, switch to it in one transaction, and delete the old.

    `over` is the dataset as the caller last saw it. If it has been amended since, nothing changes.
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
        copy.switch(over, amending)
    except DatabaseError:
        with suppress(DatabaseError):  # the next load clears up, as it does after a kill
            copies.abandon(database, graph.name, copy.number)
        raise
    copies.delete_spare_copies(database, graph.name)


def amend(database: Database, dataset: Dataset, old: KnowledgeGraph, new: KnowledgeGraph) -> None:
    """Turn `old`, the export of `dataset`, into `new`. Raises `GraphReplacedError` if another change came first."""
    upgrade(database, dataset)
    difference = Changes(old, new)
    if difference.size > LARGEST_AMENDMENT:
        load(database, new, dataset, amending=True)
        return
    mark = secrets.token_hex(8)  # tells, if the answer is lost, whether it was this amendment that landed
    opening = {"state": _state(new, dataset.revision + 1) | {"amendment": mark}, "types": _types(new)}
    steps = [(statement("begin_amendment"), opening), *difference]
    written = database.write_all([(query, dataset.key | parameters) for query, parameters in steps])
    if not written and _last_writes(database, dataset.name)["amendment"] != mark:
        raise dataset.changed
    copies.delete_spare_copies(database, dataset.name)


def _last_writes(database: Database, dataset: str) -> dict[str, Any]:
    return database.read(statement("last_writes"), dataset=dataset)[0].data()


def _state(graph: KnowledgeGraph, revision: int) -> dict[str, Any]:
    return {
        "schema": graph.schema.model_dump_json(),
        "latest": graph.latest,
        "format": FORMAT,
        "revision": revision,
        "appended": graph.has_appended,
    }


def _types(graph: KnowledgeGraph) -> list[str]:
    return [graph.schema.chose, *graph.schema.link_types]


class _NewCopy:
    """Each of its writes may be sent twice, when a connection breaks, and lands once."""

    def __init__(self, database: Database, graph: KnowledgeGraph) -> None:
        self.database, self.graph = database, graph
        self.number, self._step = secrets.randbits(32), 0
        self._key: dict[str, Any] = {"dataset": graph.name, "copy": self.number}
        database.write(statement("begin_copy"), repeatable=True, types=_types(graph), **self._key)

    def fill(self) -> None:
        log.info("Writing %s to Neo4j", self.graph.name)
        whole = Changes(KnowledgeGraph(self.graph.name, self.graph.schema), self.graph)
        for query, parameters in track(whole, whole.statements, "Writing"):
            self._write(query, parameters, if_repeated={"building": self.number, "step": self._step + 1})

    def switch(self, over: Dataset | None, amending: bool) -> None:
        revision = over.revision if over else 0
        amends = over.copy if over and amending else None
        parameters = {"revision": revision, "amends": amends, "state": _state(self.graph, revision + amending)}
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
                f"A later load, append or erasure of {self.graph.name!r} took over from this load, which changed "
                "nothing."
            )
