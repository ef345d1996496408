"""Answers to the survey under an explored list. Like feedback, they outlast every load."""

from typing import Any

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.statements import statement
from unbubble.cypher.upgrade import upgrade


def store(database: Database, dataset: Dataset, survey: dict[str, Any]) -> None:
    """A survey with the same `id` is replaced, so one that is sent twice counts once."""
    upgrade(database, dataset)
    if survey["user"] is None:
        database.write(statement("store_survey"), repeatable=True, dataset=dataset.name, survey=survey)
    else:
        Erasures(database, dataset.name).write_unless_erased(survey["user"], "store_survey", survey=survey)


def read(database: Database, dataset: str) -> list[dict[str, Any]]:
    """Each has its time in ISO 8601."""
    surveys = database.read(statement("read_surveys"), dataset=dataset)[0][0]
    return [survey | {"time": survey["time"].iso_format()} for survey in surveys]


def restore(database: Database, dataset: str, surveys: list[dict[str, Any]]) -> None:
    database.write(statement("restore_surveys"), repeatable=True, dataset=dataset, rows=surveys)
