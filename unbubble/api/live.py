"""Adds to a dataset that is in service. Files, Python and HTTP differ only in how they are read."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from unbubble.cypher import derived, users
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.export import export
from unbubble.cypher.items import set_schema, update_items
from unbubble.cypher.log import log_events, resolve
from unbubble.cypher.upgrade import upgrade
from unbubble.errors import BadEventsError, InputError, LeadingZerosError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import Records
from unbubble.graph.values import AVAILABLE, unpacked
from unbubble.ingest.report import LoadReport, sizes
from unbubble.recommender.results import ItemDetails, Receipt
lazy from unbubble.ingest.live import read_batch, read_patch

SMALL = 100_000
"""Events and items. Up to so many, derived data takes about a second, and an append or an erasure refreshes it."""


def append(database: Database, before: Dataset, records: Records, report: LoadReport) -> None:
    """Every check comes before the first write. If it is cut short, running it again adds the rest."""
    named = pd.concat([records.items["id"], records.events["item"]])
    people = set(records.events["user"].unique().tolist())
    resolve(database, before, people, set(named.unique().tolist()))
    erased = Erasures(database, before.name).among(list(people))
    schema = records.schema_after(before.stored())

    dataset = set_schema(database, before, schema)
    updates = records.updates()
    if erased and not records.schema.catalogued:  # then the events' rows have named these items
        wanted = {*records.events["item"][~records.events["user"].isin(erased)], *records.facts["item"]}
        updates = [update for update in updates if update.id in wanted]
    report.links = dict(update_items(database, dataset, updates))
    logged = log_events(database, dataset, records.logged(schema))
    report.drop(logged.duplicates, "events that were already loaded")
    report.drop(logged.erased, "events of users who were erased")

    after = refresh_if_small(database, dataset.name)
    report.dataset = after.name
    report.loaded = sizes(schema.noun, after.users, after.items, after.events, after.entities)
    added = after.users - before.users, after.items - before.items, logged.stored, after.entities - before.entities
    report.appended = sizes(schema.noun, *added)


def add_events(database: Database, dataset: Dataset, rows: Iterable[Mapping[str, Any]]) -> Receipt:
    events, schema = read_batch(rows, dataset.schema, dataset.latest)
    dataset = set_schema(database, upgrade(database, dataset), schema)
    try:
        return Receipt(*log_events(database, dataset, events))
    except LeadingZerosError as error:
        faults = {index: str(error) for index, event in enumerate(events) if getattr(event, error.role) == error.given}
        raise BadEventsError(faults) from error


def update_item(database: Database, dataset: Dataset, item: object, changes: Mapping[str, Any]) -> ItemDetails:
    dataset = upgrade(database, dataset)
    known = details(database, dataset, str(item))
    titles = {"id": [known.item], "name": [known.title]} if known else None
    update, schema = read_patch(item, changes, dataset.stored(titles))
    if not known:
        resolve(database, dataset, (), [update.id])
    dataset = set_schema(database, dataset, schema)
    update_items(database, dataset, [update])
    if found := details(database, dataset, update.id):
        return found
    raise dataset.changed


def details(database: Database, dataset: Dataset, item: str) -> ItemDetails | None:
    for record in database.read(dataset.statement("find_items"), ids=[item], relations=[], **dataset.key):
        own = record["item"]
        is_available = own.get("status", AVAILABLE) == AVAILABLE
        return ItemDetails(item, own["name"], is_available, own.get("parent"), unpacked(own.get("attributes", "")))
    return None


def join(database: Database, dataset: Dataset, visitor: str, user: str) -> dict[str, int]:
    dataset = upgrade(database, dataset)
    while True:
        accounts = resolve(database, dataset, [visitor, user], ()).accounts
        account = accounts.get(user, user)
        if account == visitor:
            raise InputError(f"{visitor!r} and {user!r} are already one user.")
        if accounts.get(visitor, account) != account:
            raise InputError(f"The visitor {visitor!r} was already joined to another user. Give each visitor a new id.")
        for erased in Erasures(database, dataset.name).among([visitor, user]):
            raise InputError(f"The user {erased!r} was erased from {dataset.name!r}, so nothing was joined.")
        if (moved := users.join_visitor(database, dataset, visitor, account)) is not None:
            return moved
        dataset = find_dataset(database, dataset.name)


def refreshed(database: Database, dataset: Dataset) -> KnowledgeGraph:
    """An export, after any derived data that has fallen behind has been brought up to date."""
    graph = export(database, dataset)
    return derived.refresh(database, dataset, graph) if dataset.is_stale else graph


def refresh_if_small(database: Database, name: str) -> Dataset:
    dataset = find_dataset(database, name)
    if dataset.is_stale and dataset.events + dataset.items <= SMALL:
        refreshed(database, dataset)
        return find_dataset(database, name)
    return dataset
