"""Feedback. It is keyed by dataset and the user's own ids, outside any copy, and outlasts every load."""

import time

import pandas as pd

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.statements import statement
from unbubble.cypher.upgrade import upgrade
from unbubble.cypher.writes import batches, lists
from unbubble.graph.knowledge import table


def set_feedback(database: Database, dataset: Dataset, user: str, item: str, kind: str) -> None:
    """Replaces what the user said of the item before. Once this returns, it is in Neo4j's log on disk."""
    upgrade(database, dataset)
    said = {"user": user, "item": item, "kind": kind, "time": time.time_ns()}
    Erasures(database, dataset.name).write_unless_erased(user, "set_feedback", **said)


def restore_feedback(database: Database, dataset: str, exported: pd.DataFrame) -> None:
    """What a user has said of an item since the export stands."""
    for batch in batches(exported):
        database.write(statement("restore_feedback"), repeatable=True, dataset=dataset, **lists(batch))


def undo_feedback(database: Database, dataset: str, user: str, item: str) -> bool:
    """Whether there was any."""
    return bool(
        database.write(statement("undo_feedback"), repeatable=True, dataset=dataset, user=user, item=item)[0][0]
    )


def read_feedback(database: Database, dataset: str, user: str | None = None) -> pd.DataFrame:
    return table("feedback", dict(database.read(statement("read_feedback"), dataset=dataset, user=user)[0]))


def count_traces(database: Database, dataset: str, user: str) -> dict[str, int]:
    return database.read(statement("count_traces"), dataset=dataset, user=user)[0].data()
