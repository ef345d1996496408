"""Changes to one stored user: joining a visitor to their account, and deleting. Each costs what their events do."""

import pandas as pd

from unbubble.cypher.database import Database, Transaction
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.statements import statement
from unbubble.cypher.writes import batches, lists
from unbubble.graph.knowledge import table


def drop_user(database: Database, dataset: Dataset, user: str) -> int:
    """Returns the number of their events."""

    def work(transaction: Transaction) -> int:
        current = dataset.locked(transaction)
        dropped = transaction.run(current.statement("drop_user"), user=user, **current.key)
        events = sum(record["events"] for record in dropped)
        _record(transaction, current, users=current.users - len(dropped), events=current.events - events)
        return events

    return database.transaction(work)


def drop_events(database: Database, dataset: Dataset, elements: list[str]) -> None:
    def work(transaction: Transaction) -> None:
        current = dataset.locked(transaction)
        ((events,),) = transaction.run(statement("drop_events"), elements=elements, **current.key)
        current.set(transaction, None, logged=current.logged + 1, events=current.events - events)

    database.transaction(work)


def join_visitor(database: Database, dataset: Dataset, visitor: str, user: str) -> dict[str, int] | None:
    """What was moved, or None if someone else was joined or erased since `dataset` was read."""

    def work(transaction: Transaction) -> dict[str, int] | None:
        current = dataset.locked(transaction)
        if current.roster != dataset.roster:
            return None
        joined = transaction.run(current.statement("join_events"), visitor=visitor, user=user, **current.key)
        dropped = transaction.run(current.statement("drop_user"), user=visitor, **current.key)
        (traces,) = transaction.run(statement("join_traces"), visitor=visitor, user=user, dataset=current.name)
        _record(transaction, current, users=current.users - sum(not record["is_new"] for record in joined))
        return {"events": sum(record["events"] for record in dropped), "feedback": traces["feedback"]}

    return database.transaction(work)


def read_joins(database: Database, dataset: str, user: str | None = None) -> pd.DataFrame:
    """Everyone's, or those to one account."""
    return table("joins", dict(database.read(statement("read_joins"), dataset=dataset, user=user)[0]))


def restore_joins(database: Database, dataset: str, exported: pd.DataFrame) -> None:
    for batch in batches(exported):
        database.write(statement("restore_joins"), repeatable=True, dataset=dataset, **lists(batch))


def _record(transaction: Transaction, dataset: Dataset, **counts: int) -> None:
    dataset.set(transaction, None, roster=dataset.roster + 1, logged=dataset.logged + 1, **counts)
