"""Writes a graph as a new copy beside the old, switches to it in one transaction, and then deletes the old."""

import math
import secrets
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import FORMAT
from unbubble.cypher.statements import statement
from unbubble.errors import DatabaseError, check_format
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import WATCHED
from unbubble.progress import log, track

BATCH = 25_000
"""Edges or nodes in a transaction. A heap of 512 MB is enough."""


def load(database: Database, graph: KnowledgeGraph) -> None:
    for record in database.read(statement("datasets")):
        if record["name"] == graph.name:
            check_format(f"The dataset {graph.name!r}", record["format"], FORMAT)
    _create_constraints(database)
    copy = _NewCopy(database, graph)
    try:
        copy.fill()
        copy.write("switch_copy", schema=graph.schema.model_dump_json(), latest=graph.latest, format=FORMAT)
    except DatabaseError:
        with suppress(DatabaseError):  # the next load clears up, as it does after a kill
            copy.write("abandon_copy")
            _delete_spare_copies(database, graph.name)
        raise
    _delete_spare_copies(database, graph.name)


def _create_constraints(database: Database) -> None:
    for constraint in statement("constraints").split(";"):
        try:
            database.write(constraint)
        except DatabaseError as error:
            raise DatabaseError(f"Nothing was loaded, because a constraint could not be created. {error}") from error


class _NewCopy:
    def __init__(self, database: Database, graph: KnowledgeGraph) -> None:
        self.database, self.graph = database, graph
        self.key = {"dataset": graph.name, "copy": secrets.randbits(32)}
        database.write(statement("begin_copy"), types=[WATCHED, *graph.schema.link_types], **self.key)

    def write(self, name: str, /, *types: str, **parameters: object) -> None:
        records = self.database.write(
            f"{statement('while_building')}\n{statement(name, types)}", **self.key, **parameters
        )
        if not records or not records[0][0]:
            raise DatabaseError(f"A later load of {self.graph.name!r} took over from this one, which changed nothing.")

    def fill(self) -> None:
        graph = self.graph
        log.info("Writing %s to Neo4j", graph.name)
        nodes = {
            "write_users": graph.users,
            "write_items": graph.items.assign(views=graph.views),
            "write_entities": graph.entities.assign(reach=graph.reach),
        }
        for name, frame in nodes.items():
            for batch in _batches(frame.assign(row=frame.index)):
                self.write(name, **_lists(batch))
        for code, relation in enumerate(graph.schema.relations):
            for batch in _batches(graph.facts.loc[graph.facts["relation"] == code, ["item", "entity"]]):
                self.write("write_facts", relation.name, **_lists(batch))
        for batch in _batches(graph.coviews):
            self.write("write_coviews", **_lists(batch))
        events = graph.events.assign(position=graph.events.groupby("user").cumcount())
        for batch in track(_batches(events), math.ceil(len(events) / BATCH), "Writing events"):
            self.write("write_events", **_event_lists(batch, graph))


def _batches(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (frame.iloc[start : start + BATCH] for start in range(0, len(frame), BATCH))


def _lists(frame: pd.DataFrame) -> dict[str, list[object]]:
    """The driver pays for each record and each map, so data travels as a few long lists."""
    return {str(column): values.tolist() for column, values in frame.items()}


def _event_lists(events: pd.DataFrame, graph: KnowledgeGraph) -> dict[str, list[object]]:
    """Each node is listed once, so that Neo4j looks it up once."""
    users, user = np.unique(events["user"], return_inverse=True)
    items, item = np.unique(events["item"], return_inverse=True)
    columns = _lists(events.assign(user=user, item=item))
    # A whole rating stored as an integer lets all of an edge's properties share one record.
    columns["rating"] = [None if math.isnan(r) else int(r) if r.is_integer() else r for r in events["rating"].tolist()]
    return {**columns, "users": graph.users["id"].iloc[users].tolist(), "items": items.tolist()}


def _delete_spare_copies(database: Database, dataset: str) -> None:
    """Those that were replaced, and those that a failed or killed load left behind."""
    for copy, types in database.read(statement("spare_copies"), dataset=dataset):
        log.info("Deleting a copy that is no longer in service")
        ((nodes, degrees),) = database.read(statement("list_heads"), copy=copy)
        for _, group in pd.Series(nodes).groupby(np.cumsum(degrees) // (BATCH // 2)):
            _until_done(database, statement("delete_edges", types), copy=copy, nodes=group.tolist())
        _until_done(database, statement("delete_nodes"), copy=copy)
        database.write(statement("forget_copy"), copy=copy)


def _until_done(database: Database, query: str, **parameters: object) -> None:
    while database.write(query, batch=BATCH, **parameters)[0][0] == BATCH:
        pass
