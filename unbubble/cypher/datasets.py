"""Named datasets, each of which points at the one copy of its graph that is in service."""

from typing import Any, NamedTuple

import pandas as pd

from unbubble.cypher.database import Database
from unbubble.cypher.statements import statement
from unbubble.errors import DatabaseError, GraphReplacedError, NotFoundError, check_format
from unbubble.graph.schema import Schema

FORMAT = 3


class Dataset(NamedTuple):
    name: str
    copy: int
    revision: int
    """Counts the appends and erasures, which change a copy in place."""
    format: int
    schema: Schema
    latest: int
    appended: bool

    @property
    def key(self) -> dict[str, Any]:
        return {"dataset": self.name, "copy": self.copy, "revision": self.revision}

    @property
    def changed(self) -> GraphReplacedError:
        return GraphReplacedError(f"The dataset {self.name!r} was changed during this request. Try again.")

    def read(self, database: Database, name: str, *types: str, **parameters: object) -> dict[str, Any]:
        """The one record of a query about this copy, which must still have been in service when the query ended."""
        query = f"{statement(name, types, self.schema.chose)},\n{statement('in_service')}"
        (record,) = database.read(query, **self.key, **parameters)
        if not record["in_service"]:
            raise self.changed
        return dict(record)


def dataset_names(database: Database) -> list[str]:
    """The one loaded last comes first."""
    return [record["name"] for record in database.read(statement("datasets"))]


def describe_datasets(database: Database) -> pd.DataFrame:
    """The current one comes first. `loaded` is missing for one whose first load has not finished."""
    columns = ["name", "loaded", "users", "items", "feedback", "surveys", "erasures"]
    frame = pd.DataFrame([record.data() for record in database.read(statement("describe_datasets"))], columns=columns)
    return frame.assign(loaded=pd.to_datetime(frame["loaded"].astype("float64"), unit="s", utc=True))


def find_dataset(database: Database, name: str | None) -> Dataset:
    """With no name, the one loaded last."""
    records = database.read(statement("datasets"))
    if not records:
        raise NotFoundError(
            "No dataset is loaded. Run `unbubble load-kg`, or `unbubble load-kg sample` for a small one."
        )
    for record in records:
        if name in (None, record["name"]):
            check_format(f"The dataset {record['name']!r}", record["format"], FORMAT)
            return Dataset(**record.data())._replace(schema=Schema.model_validate_json(record["schema"]))
    loaded = ", ".join(repr(record["name"]) for record in records)
    raise NotFoundError(f"There is no dataset {name!r}. Those loaded are: {loaded}.")


def create_constraints(database: Database) -> None:
    for constraint in statement("constraints").split(";"):
        try:
            database.write(constraint, repeatable=True)
        except DatabaseError as error:
            raise type(error)(f"Nothing was loaded, because a constraint could not be created. {error}") from error
