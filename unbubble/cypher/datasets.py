"""Named datasets, each of which points at the one copy of its graph that is in service."""

from typing import Any, NamedTuple

from unbubble.cypher.database import Database
from unbubble.cypher.statements import statement
from unbubble.errors import GraphReplacedError, NotFoundError, check_format
from unbubble.graph.schema import Schema

FORMAT = 1


class Dataset(NamedTuple):
    name: str
    copy: int
    schema: Schema
    latest: int

    def read(self, database: Database, query: str, **parameters: object) -> dict[str, Any]:
        """The one record of a query about this copy, which must still have been in service when the query ended."""
        (record,) = database.read(
            f"{query},\n{statement('in_service')}", dataset=self.name, copy=self.copy, **parameters
        )
        if not record["in_service"]:
            raise GraphReplacedError(f"The dataset {self.name!r} was reloaded during this request. Try again.")
        return dict(record)


def dataset_names(database: Database) -> list[str]:
    """The one loaded last comes first."""
    return [record["name"] for record in database.read(statement("datasets"))]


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
            return Dataset(
                record["name"], record["copy"], Schema.model_validate_json(record["schema"]), record["latest"]
            )
    loaded = ", ".join(repr(record["name"]) for record in records)
    raise NotFoundError(f"There is no dataset {name!r}. Those loaded are: {loaded}.")
