"""Finds and deletes the copies of a graph that are not in service, and whole datasets."""

from typing import Any

import numpy as np
import pandas as pd

from unbubble.cypher import writes
from unbubble.cypher.database import Database
from unbubble.cypher.statements import statement
from unbubble.progress import log, track


def holding_user(database: Database, user: str) -> dict[str, bool]:
    """The datasets that have the user in any copy, and whether a load of each has ever finished."""
    return {record["dataset"]: record["finished"] for record in database.read(statement("copies_with_user"), user=user)}


def abandon(database: Database, dataset: str, copy: int | None = None) -> None:
    """Delete the copy under construction, or only if it is this one. A load that is still writing it stops."""
    database.write(statement("abandon_copy"), repeatable=True, dataset=dataset, copy=copy)
    delete_spare_copies(database, dataset)


def delete_spare_copies(database: Database, dataset: str) -> None:
    """Those that were replaced, and those that a failed or killed load left behind."""
    for copy, types in database.read(statement("spare_copies"), dataset=dataset):
        log.info("Deleting a copy that is no longer in service")
        ((nodes, degrees),) = database.read(statement("list_heads"), copy=copy)
        groups = pd.Series(nodes).groupby(np.cumsum(degrees) // (writes.BATCH // 2))
        for _, group in track(groups, groups.ngroups, "Deleting"):
            _until_done(database, statement("delete_edges", types), copy=copy, nodes=group.tolist())
        _until_done(database, statement("delete_nodes"), copy=copy)
        database.write(statement("forget_copy"), repeatable=True, dataset=dataset, copy=copy)


def drop_dataset(database: Database, dataset: str) -> None:
    database.write(statement("retire_dataset"), repeatable=True, dataset=dataset)
    delete_spare_copies(database, dataset)
    _until_done(database, statement("delete_dataset"), dataset=dataset)


def _until_done(database: Database, query: str, **parameters: Any) -> None:
    while database.write(query, repeatable=True, batch=writes.BATCH, **parameters)[0][0] == writes.BATCH:
        pass
