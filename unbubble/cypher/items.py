"""Changes to stored items. Their cost follows their number, and not the size of the catalogue."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from unbubble.cypher.database import Database, Transaction
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.writes import fact_lists
from unbubble.defaults import MAX_ITEMS
from unbubble.errors import InputError
from unbubble.graph.schema import IN_CLUSTER, Schema
from unbubble.graph.spelling import spelling_key
from unbubble.graph.updates import ItemUpdate
from unbubble.graph.values import AVAILABLE, UNCATALOGUED

ITEMS_AT_ONCE = 1000
"""Events wait while a transaction changes items, so none changes many."""
BLANK = {
    "text": "",
    "restated": "",
    "status": AVAILABLE,
    "parent": "",
    "attributes": "",
    "vector": "",
    "appended": False,
    "views": 0,
}
RESTATED = ("name", "text", "parent", "status", "attributes", "vector")
IN_THE_CATALOGUE = {"name", "text", "parent", "vector"}
"""A change to one of these, or to a link, makes serving processes read the catalogue again."""


def set_schema(database: Database, dataset: Dataset, schema: Schema) -> Dataset:
    """`schema` adds to the one that `dataset` has. Raises `GraphReplacedError` if another change to that came first."""

    def work(transaction: Transaction) -> Dataset:
        current = dataset.locked(transaction)
        if current.schema == dataset.schema:
            current.set(transaction, schema)
        elif current.schema != schema:
            raise dataset.changed
        return dataset.locked(transaction)

    return dataset if schema == dataset.schema else database.transaction(work)


def update_items(
    database: Database, dataset: Dataset, updates: Sequence[ItemUpdate], appended: bool = True
) -> Counter[str]:
    """Creates those that are new. Each changes whole or not at all. Returns the links added, by relation.

    They are not `appended` if they come from the source that the dataset was loaded from.
    """
    updates = _with_stored_spellings(database, dataset, updates) if appended else updates
    added: Counter[str] = Counter()
    for start in range(0, len(updates), ITEMS_AT_ONCE):
        added += database.transaction(_Update(dataset, updates[start : start + ITEMS_AT_ONCE], appended))
    return added


def _with_stored_spellings(database: Database, dataset: Dataset, updates: Sequence[ItemUpdate]) -> Sequence[ItemUpdate]:
    """A catalogue's "tim burton" is the graph's own Tim Burton, where one entity of that relation has the name."""
    named = {(relation, entity) for update in updates for relation, links in update.links.items() for entity in links}
    if not named:
        return updates
    stored = set(dataset.read(database, "find_entities", ids=list({entity for _, entity in named}))["id"])
    namesakes: dict[tuple[str, str], list[str]] = {}
    for relation in {relation for relation, entity in named if entity not in stored}:
        found = dataset.read(database, "entities_of_relation", relation)
        for entity, name in zip(found["id"], found["name"], strict=True):
            namesakes.setdefault((relation, spelling_key(name)), []).append(entity)

    def meant(relation: str, entity: str, name: str) -> str:
        if entity in stored or "://" in entity:
            return entity
        others = namesakes.get((relation, spelling_key(name)), [])
        return others[0] if len(others) == 1 else entity

    def respelt(relation: str, links: dict[str, str]) -> dict[str, str]:
        return {meant(relation, entity, name): name for entity, name in links.items()}

    return [replace(u, links={name: respelt(name, links) for name, links in u.links.items()}) for u in updates]


class _Update:
    """One transaction. It reads the items under the dataset's lock, and writes only what differs."""

    def __init__(self, dataset: Dataset, updates: Sequence[ItemUpdate], appended: bool) -> None:
        self.appended = appended
        self.dataset = dataset
        self.updates = updates

    def __call__(self, transaction: Transaction) -> Counter[str]:
        self.transaction = transaction
        dataset = self.dataset.locked(transaction)
        relations = list({relation for update in self.updates for relation in update.links})
        found = self._run("find_items", ids=[update.id for update in self.updates], relations=relations)
        stored = {record["item"]["id"]: record for record in found}

        count = dataset.items
        written, marks = [], set[str]()
        gone, added = list[tuple[str, int, str]](), list[tuple[str, int, str]]()  # relation, item's row, entity
        for update in self.updates:
            if record := stored.get(update.id):
                before, had = BLANK | record["item"], set(map(tuple, record["links"]))
            else:
                before, had = _new_item(update.id, count, dataset.schema) | {"appended": self.appended}, set()
                count += 1
            had = {link for link in had if link[0] in update.links}
            has = {(relation, entity) for relation, links in update.links.items() for entity in links}
            gone += [(relation, before["row"], entity) for relation, entity in sorted(had - has)]
            added += [(relation, before["row"], entity) for relation, entity in sorted(has - had)]

            after = update.applied_to(before)
            changed = {name for name in RESTATED if after[name] != before[name]}
            changed |= {relation for relation, _ in had ^ has} - {IN_CLUSTER}
            if changed or not record:
                marked = set(before["restated"].split())
                restated = " ".join(sorted(marked | changed if self.appended else marked - changed))
                written.append(after | {"restated": restated, "edition": dataset.edition + 1})
                marks |= changed
            if not record and update.is_catalogued:
                marks.add("name")
        if count > max(MAX_ITEMS, dataset.items):
            raise InputError(f"That would take {dataset.name!r} over the limit of {MAX_ITEMS:,} items.")

        if written:
            self._run(
                "write_items",
                **{name: [item[name] for item in written] for name in (*BLANK, "id", "name", "row", "edition")},
            )
        entities = self._relink(gone, added, dataset.entities)
        if written or gone or added:
            is_revised = bool(marks & IN_THE_CATALOGUE or marks - set(RESTATED))
            dataset.set(
                transaction,
                items=count,
                logged=dataset.logged + (count > dataset.items),
                entities=entities,
                appended=dataset.appended or (self.appended and bool(written)),
                edition=dataset.edition + bool(written),
                revision=dataset.revision + is_revised,
                refreshed=dataset.refreshed + (count > dataset.items or bool(added)),
            )
        return Counter(relation for relation, _, _ in added)

    def _relink(self, gone: list[tuple[str, int, str]], added: list[tuple[str, int, str]], entities: int) -> int:
        """Returns the number of entities that there are now."""
        named = dict.fromkeys(entity for _, _, entity in gone + added)
        if not named:
            return entities
        (found,) = self._run("find_entities", ids=list(named))
        rows = dict(zip(found["id"], found["row"], strict=True))
        new = [entity for entity in named if entity not in rows]
        rows |= {entity: row for row, entity in enumerate(new, entities)}
        names = {entity: name for u in self.updates for links in u.links.values() for entity, name in links.items()}
        self._run("write_entities", id=new, row=[rows[e] for e in new], name=[names[e] for e in new], reach=[])
        for relation in dict.fromkeys(name for name, _, _ in gone):
            own = [(item, rows[entity]) for name, item, entity in gone if name == relation]
            self._run("drop_links", relation, item=[item for item, _ in own], tail=[row for _, row in own])
        if added:
            types = list(dict.fromkeys(name for name, _, _ in added))
            facts = [(types.index(name), item, rows[entity]) for name, item, entity in added]
            self._run("write_facts", **fact_lists(pd.DataFrame(facts, columns=["relation", "item", "entity"]), types))
        self._run("count_reach", row=list(rows.values()))
        return entities + len(new)

    def _run(self, query: str, /, *types: str, **parameters: object) -> list[Any]:
        return self.transaction.run(self.dataset.statement(query, *types), **self.dataset.key, **parameters)


def _new_item(item: str, row: int, schema: Schema) -> dict[str, Any]:
    status = UNCATALOGUED if schema.catalogued else AVAILABLE
    return BLANK | {"id": item, "name": item, "row": row, "status": status}
