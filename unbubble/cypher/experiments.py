"""Experiments, and the lists that were shown while one ran. Like feedback, they outlast every load."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from unbubble.cypher.database import Database, Transaction
from unbubble.cypher.datasets import Dataset, create_constraints
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.statements import statement
from unbubble.errors import InputError, NotFoundError, check_format
from unbubble.graph.experiments import FORMAT, Experiment

SHOWN = ["list_id", "experiment", "arm", "user", "time", "items"]
ROWS_AT_ONCE = 5000


def running(dataset: Dataset) -> Experiment | None:
    return Experiment.model_validate_json(dataset.experiment) if dataset.experiment else None


def read(database: Database, dataset: str) -> list[Experiment]:
    """The latest first."""
    stored = database.read(statement("read_experiments"), dataset=dataset)[0][0]
    found = list(map(Experiment.model_validate_json, stored))
    for experiment in found:
        check_format(f"The experiment {experiment.name!r}", experiment.format, FORMAT)
    return sorted(found, key=lambda experiment: -experiment.started)


def start(database: Database, dataset: Dataset, experiment: Experiment) -> None:
    create_constraints(database)
    if experiment.name in [earlier.name for earlier in read(database, dataset.name)]:
        raise InputError(f"There has already been an experiment {experiment.name!r}. Give this one another name.")

    def work(transaction: Transaction) -> None:
        current = dataset.locked(transaction)
        if (other := running(current)) and other != experiment:
            raise InputError(f"The experiment {other.name!r} is running. Stop it first: `unbubble experiment stop`.")
        _record(transaction, current, experiment)

    database.transaction(work)


def stop(database: Database, dataset: Dataset) -> Experiment:
    def work(transaction: Transaction) -> Experiment:
        current = dataset.locked(transaction)
        if not (experiment := running(current)):
            raise NotFoundError(f"No experiment is running on {dataset.name!r}.")
        _record(transaction, current, stopped := experiment.model_copy(update={"stopped": time.time_ns()}))
        return stopped

    return database.transaction(work)


def log_shown(database: Database, dataset: Dataset, shown: dict[str, Any]) -> None:
    """Nothing is stored if the experiment has just stopped, or for a user who was erased."""
    with suppress(InputError):
        erasures = Erasures(database, dataset.name)
        erasures.write_unless_erased(shown["user"], "log_shown", shown=shown, running=dataset.experiment)


def read_shown(database: Database, dataset: str, user: str | None = None) -> pd.DataFrame:
    rows = database.read(statement("read_shown"), dataset=dataset, user=user)
    return pd.DataFrame(rows, columns=SHOWN).astype({"user": "str", "time": "int64"})


def restore(database: Database, dataset: Dataset, experiments: Sequence[Experiment], shown: pd.DataFrame) -> None:
    """One that the server already has stays as it is. One that was running goes on, unless another is."""
    known = {experiment.name for experiment in read(database, dataset.name)}

    def work(transaction: Transaction) -> None:
        for experiment in (experiment for experiment in experiments if experiment.name not in known):
            current = dataset.locked(transaction)
            ended = {"stopped": experiment.stopped or time.time_ns()} if current.experiment else {}
            _record(transaction, current, experiment.model_copy(update=ended))

    database.transaction(work)
    for first in range(0, len(shown), ROWS_AT_ONCE):
        rows = shown[first : first + ROWS_AT_ONCE].to_dict("records")
        database.write(statement("restore_shown"), repeatable=True, dataset=dataset.name, rows=rows)


def _record(transaction: Transaction, dataset: Dataset, experiment: Experiment) -> None:
    """The revision tells every serving process."""
    about = experiment.model_dump_json()
    transaction.run(statement("write_experiment"), dataset=dataset.name, name=experiment.name, about=about)
    if (other := running(dataset)) is None or other.name == experiment.name:
        dataset.set(transaction, None, experiment=None if experiment.stopped else about, revision=dataset.revision + 1)
