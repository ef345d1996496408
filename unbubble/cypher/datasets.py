"""Named datasets, each of which points at the one copy of its graph that is in service."""

from contextlib import suppress
from typing import Any, NamedTuple, Self

import pandas as pd

from unbubble.cypher.database import Database, Transaction
from unbubble.cypher.statements import statement
from unbubble.errors import DatabaseError, GraphReplacedError, NotFoundError, check_format
from unbubble.folders import write_atomically
from unbubble.graph.records import Stored
from unbubble.graph.schema import Schema

FORMAT = 4
CURRENT = "current-dataset"
LOG_START = 2**40
"""The position of the first event that is logged after a load. Those that were loaded have lower ones."""


class Version(NamedTuple):
    """Counters of a copy's changes, by what a serving process must do about each."""

    revision: int
    """The schema, or an item's title or links: it must read the catalogue again before it answers."""
    edition: int
    """Any item: it must read the prices and stock of those that changed."""
    refreshed: int
    """Derived data, or items that only events name: it can catch up when it has time."""
    logged: int
    """Events: it must add them to its trends."""


class Dataset(NamedTuple):
    """The properties of the dataset's node. A default stands for one that an earlier format lacks."""

    name: str
    copy: int
    format: int
    schema: Schema
    latest: int
    appended: bool = False
    revision: int = 0
    edition: int = 0
    refreshed: int = 0
    logged: int = LOG_START
    """The position of the next event. Joins, erasures and new items take one too."""
    derived: int = LOG_START
    """The position up to which derived data is current."""
    roster: int = 0
    """Counts the joins, erasures and changes of schema, after which events must be looked at again."""
    rated: bool = False
    keyed: bool = False
    """Whether any event has an id."""
    users: int = 0
    items: int = 0
    entities: int = 0
    events: int = 0
    experiment: str | None = None
    """The one that is running, as JSON."""

    @classmethod
    def of(cls, properties: dict[str, Any]) -> Self:
        check_format(f"The dataset {properties['name']!r}", properties["format"], FORMAT)
        known = {name: properties[name] for name in cls._fields if name in properties}
        known["schema"] = Schema.model_validate_json(properties["schema"])
        return cls(**known)

    @property
    def key(self) -> dict[str, Any]:
        return {"dataset": self.name, "copy": self.copy}

    @property
    def version(self) -> Version:
        return Version(self.revision, self.edition, self.refreshed, self.logged)

    @property
    def is_stale(self) -> bool:
        """Whether anything was logged since derived data was last refreshed."""
        return self.logged > self.derived

    @property
    def event_parameters(self) -> dict[str, Any]:
        """For the queries that read events. Types and weights are read only where they say something."""
        codes = {edge: code for code, edge in enumerate(self.schema.event_edges)}
        is_plain = len(codes) == 1 and self.schema.usual_count is None and self.schema.types[0].edge != "BOUGHT"
        return {"codes": codes, "detailed": not is_plain}

    @property
    def changed(self) -> GraphReplacedError:
        return GraphReplacedError(f"The dataset {self.name!r} was changed during this request. Try again.")

    def stored(self, titles: dict[str, Any] | None = None) -> Stored:
        """`titles` has the `id` and `name` of any items that the reader should know of."""
        items = pd.DataFrame(titles, columns=["id", "name"], dtype="str")
        return Stored(self.name, self.schema, items, self.rated, self.latest)

    def statement(self, name: str, *types: str) -> str:
        return statement(name, types, self.schema)

    def read(self, database: Database, name: str, *types: str, **parameters: object) -> dict[str, Any]:
        """The one record of a query about this copy, which must still have been in service when the query ended."""
        records = database.read(f"{self.statement(name, *types)},\n{statement('in_service')}", **self.key, **parameters)
        if not records or records[0]["version"] is None:
            raise self.changed
        return dict(records[0])

    def locked(self, transaction: Transaction) -> Self:
        """As it is now. No other change to it can land until the transaction ends."""
        for record in transaction.run(f"{statement('lock')}\n{statement('locked')}", **self.key):
            return self.of(record["properties"])
        raise self.changed

    def set(self, transaction: Transaction, schema: Schema | None = None, **state: object) -> None:
        """On a dataset that is `locked`."""
        if schema:
            state |= {"schema": schema.model_dump_json(), "roster": self.roster + 1, "revision": self.revision + 1}
        transaction.run(statement("set_state"), state=state, types=schema and edge_types(schema), **self.key)


def edge_types(schema: Schema) -> list[str]:
    return [*schema.event_edges, *schema.link_types]


def dataset_names(database: Database) -> list[str]:
    """The current one comes first."""
    return [record["name"] for record in _current_first(database, database.read(statement("datasets")))]


def make_current(database: Database, name: str) -> None:
    """For this home alone."""
    with suppress(OSError):  # a home that can't be written goes by the dataset loaded last
        database.home.mkdir(parents=True, exist_ok=True)
        write_atomically(database.home / CURRENT, name.encode())


def _current_first(database: Database, records: list[Any]) -> list[Any]:
    """They come with the one loaded last first. A home that has loaded none adopts that one."""
    file = database.home / CURRENT
    if records and not file.exists():
        make_current(database, records[0]["name"])
    current = file.read_bytes().decode() if file.exists() else None
    return sorted(records, key=lambda record: record["name"] != current)


def describe_datasets(database: Database) -> pd.DataFrame:
    """The current one comes first. `loaded` is missing for one whose first load has not finished."""
    columns = ["name", "loaded", "users", "items", "feedback", "surveys", "erasures"]
    order = {name: place for place, name in enumerate(dataset_names(database))}
    records = sorted(database.read(statement("describe_datasets")), key=lambda row: order.get(row["name"], len(order)))
    frame = pd.DataFrame([record.data() for record in records], columns=columns)
    return frame.assign(loaded=pd.to_datetime(frame["loaded"].astype("float64"), unit="s", utc=True))


def find_dataset(database: Database, name: str | None) -> Dataset:
    """With no name, the current one: that which this home loaded last."""
    records = database.read(statement("datasets"))
    if not records:
        raise NotFoundError(
            "No dataset is loaded. Run `unbubble load-kg`, or `unbubble load-kg sample` for a small one."
        )
    for record in _current_first(database, records) if name is None else records:
        if name in (None, record["name"]):
            return Dataset.of(record["properties"])
    loaded = ", ".join(repr(record["name"]) for record in records)
    raise NotFoundError(f"There is no dataset {name!r}. Those loaded are: {loaded}.")


def create_constraints(database: Database) -> None:
    try:
        database.transaction(lambda transaction: list(map(transaction.run, statement("constraints").split(";"))))
    except DatabaseError as error:
        raise type(error)(f"Nothing was loaded, because a constraint could not be created. {error}") from error
