"""Feedback and erasures. They are keyed by dataset and the user's own ids, outside any copy, and outlast every load."""

import hashlib
import time

import pandas as pd

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, upgrade
from unbubble.cypher.statements import statement
from unbubble.graph.knowledge import table


def set_feedback(database: Database, dataset: Dataset, user: str, item: str, kind: str) -> None:
    """Replaces what the user said of the item before. Once this returns, it is in Neo4j's log on disk."""
    upgrade(database, dataset)
    key = {"dataset": dataset.name, "user": user, "item": item}
    database.write(statement("set_feedback"), repeatable=True, kind=kind, time=time.time_ns(), **key)


def undo_feedback(database: Database, dataset: str, user: str, item: str) -> bool:
    """Whether there was any."""
    return bool(
        database.write(statement("undo_feedback"), repeatable=True, dataset=dataset, user=user, item=item)[0][0]
    )


def read_feedback(database: Database, dataset: str, user: str | None = None) -> pd.DataFrame:
    return table("feedback", dict(database.read(statement("read_feedback"), dataset=dataset, user=user)[0]))


def count_traces(database: Database, dataset: str, user: str) -> dict[str, int]:
    return database.read(statement("count_traces"), dataset=dataset, user=user)[0].data()


def record_erasure(database: Database, dataset: Dataset, user: str) -> None:
    upgrade(database, dataset)
    database.write(statement("erase"), dataset=dataset.name, user=user, digest=_digest(dataset.name, user))


def erased(database: Database, dataset: str, users: "pd.Series[str]") -> "pd.Series[bool]":
    digests = set(database.read(statement("read_erasures"), dataset=dataset)[0][0])
    return pd.Series(
        [bool(digests) and _digest(dataset, user) in digests for user in users.tolist()], users.index, bool
    )


def _digest(dataset: str, user: str) -> str:
    return hashlib.sha256(f"{dataset}\0{user}".encode()).hexdigest()
