"""Loads a graph, and later takes up what has changed in it. Each stored user and item keeps what it looked like there.

A user's events are read again if their number has changed, or one is as late as the latest that was read before.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.items import set_schema, update_items
from unbubble.cypher.log import log_events
from unbubble.cypher.statements import statement
from unbubble.cypher.users import drop_events, read_joins
from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import Records
from unbubble.graph.updates import Event, ItemUpdate
from unbubble.graph.values import AVAILABLE, UNCATALOGUED
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import plain
from unbubble.linked.mapping import Mapping
from unbubble.linked.reading import Catalogue, Reader
from unbubble.linked.records import joined, records_of

AT_ONCE = 10_000  # nodes
USERS_AT_ONCE = 500
MOST_GONE, FEW_GONE = 0.2, 10
"""More users than this share, and than this number, are not erased unasked: the graph may be in mid-import."""
NO_DIGESTS = pd.Series(list[int](), dtype=np.int64)
NONE = -1e30
"""Stands for no rating or weight, where events are compared."""


@dataclass(frozen=True)
class Seen:
    """What the graph looked like just before it was read."""

    users: pd.Series[int]
    items: pd.Series[int]
    since: dict[str, object]

    def store(self, database: Database, dataset: Dataset) -> None:
        for start in range(0, max(1, len(self.users), len(self.items)), AT_ONCE):
            users, items = (own.iloc[start : start + AT_ONCE] for own in (self.users, self.items))
            database.write(
                statement("write_followed"),
                repeatable=True,
                users=users.index.tolist(),
                counts=users.tolist(),
                items=items.index.tolist(),
                digests=items.tolist(),
                since=self.since,
                **dataset.key,
            )


@dataclass
class SyncReport:
    dataset: str
    events_added: int = 0
    events_removed: int = 0
    items_changed: int = 0
    items_removed: int = 0
    users_erased: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = [f"{n:,} {name.replace('_', ' ')}" for name, n in vars(self).items() if n and isinstance(n, int)]
        return "\n".join([f"{self.dataset}: {', '.join(counts) or 'nothing has changed'}.", *self.notes])


def read_whole(source: Database, mapping: Mapping, name: str, report: LoadReport) -> tuple[KnowledgeGraph, Seen]:
    reader = Reader(source, mapping)
    since = {f"since{n}": reader.active_since(own, None)[1] for n, own in enumerate(mapping.events) if own.can_follow}
    users = reader.users()
    events, undated = joined([reader.events(own, users) for own in mapping.events], mapping)
    catalogue = reader.catalogue()
    records = records_of(events, catalogue, mapping, None, report)
    report.notes += ["Events with no time count as the earliest."] * (undated is not None)
    graph = records.graph(name)
    relations = tuple(relation.name for relation in graph.schema.relations if not relation.learnt)
    origin = mapping.model_copy(update={"undated": undated, "relations": relations}).model_dump_json()
    digests = catalogue.digests() if catalogue else NO_DIGESTS
    seen = Seen(users.set_index("id")["count"], digests, since)
    return replace(graph, schema=graph.schema.model_copy(update={"origin": origin})), seen


class Sync:
    """If it is cut short, the next one does the rest: what was seen is recorded last."""

    def __init__(self, database: Database, dataset: Dataset, source: Database) -> None:
        self.database = database
        self.dataset = dataset
        self.mapping = Mapping.of(dataset.schema, dataset.name)
        self.reader = Reader(source, self.mapping)
        self.report = SyncReport(dataset.name)
        self.stored = dataset.read(database, "read_followed", uncatalogued=UNCATALOGUED)
        self.accounts = read_joins(database, dataset.name).set_index("visitor")["user"].to_dict()

    def run(self, erase: Callable[[str], object], full: bool, force: bool) -> SyncReport:
        since, active = self._active()
        users = self.reader.users()
        users["account"] = self._accounts_of(users["id"])
        counts = users[users["id"] != ""].groupby("account")["count"].sum()
        before = pd.Series(self.stored["counts"], pd.Index(self.stored["users"], dtype="str"), "int64")
        gone = before.index.difference(counts.index).tolist() if self.mapping.users else []
        if len(gone) > max(FEW_GONE, MOST_GONE * len(before)) and not force:
            raise InputError(
                f"{len(gone):,} of the {len(before):,} users, such as {gone[0]!r}, are no longer in the graph, so "
                "nothing was changed. If they were deleted for good, run `unbubble sync --force` to erase them here."
            )
        changed = counts.index[counts != before.reindex(counts.index, fill_value=0)]
        changed = changed.union(
            pd.Index(users["account"][users["element"].isin(active) & (users["id"] != "")]).unique()
        )
        if full or not all(events.can_follow for events in self.mapping.events):
            changed = counts.index.union(before.index.difference(gone))
        changed = changed.difference(list(Erasures(self.database, self.dataset.name).among(changed.tolist())))

        digests = self._take_items(full)
        if all(events.pattern for events in self.mapping.events):
            for start in range(0, len(changed), AT_ONCE):
                some = changed[start : start + AT_ONCE]
                self._take_events(users[users["account"].isin(some)], some.tolist())
        else:
            self._take_events(users[users["account"].isin(changed)], changed.tolist())
        for user in gone:
            erase(user)
        self.report.users_erased = len(gone)
        Seen(counts.reindex(changed, fill_value=0), digests, since).store(self.database, self.dataset)
        return self.report

    def _accounts_of(self, users: pd.Series[str]) -> pd.Series[str]:
        return users.map(self.accounts).astype("str").fillna(users)

    def _active(self) -> tuple[dict[str, object], set[str]]:
        since, active = {}, set()
        for number, events in enumerate(self.mapping.events):
            if events.can_follow:
                name = f"since{number}"
                users, since[name] = self.reader.active_since(events, self.stored["since"].get(name))
                active.update(users)
        return since, active

    def _take_items(self, full: bool) -> pd.Series[int]:
        """Returns the digests that have changed."""
        if not (catalogue := self.reader.catalogue()):
            return NO_DIGESTS
        digests = catalogue.digests()
        before = pd.Series(self.stored["digests"], pd.Index(self.stored["items"], dtype="str"), "int64")
        digests = digests[full | (digests != before.reindex(digests.index, fill_value=0))]
        updates = self._updates(catalogue.only(digests.index.tolist())) if len(digests) else []
        removed = before.index.difference(pd.Index(catalogue.items["item"]))
        updates += [ItemUpdate(item, {"status": UNCATALOGUED}) for item in removed]
        update_items(self.database, self.dataset, updates, appended=False)
        self.report.items_changed = int((digests != before.reindex(digests.index, fill_value=0)).sum())
        self.report.items_removed = len(removed)
        return digests

    def _updates(self, catalogue: Catalogue) -> list[ItemUpdate]:
        """Unlike an empty cell, a link or a value that the graph no longer has is taken away."""
        said = {update.id: update for update in self._records(None, catalogue).updates()}
        fields = set(map(plain, self.mapping.fields))
        attributes = [attribute for attribute in self.dataset.schema.attributes if plain(attribute.name) in fields]
        blank = {"text": "", "parent": ""} | ({"status": AVAILABLE} if any(a.availability for a in attributes) else {})
        return [
            ItemUpdate(
                item,
                blank | (update := said.get(item, ItemUpdate(item))).fields,
                dict.fromkeys(attribute.name for attribute in attributes) | update.values,
                {relation: {} for relation in self.mapping.relations} | update.links,
                is_catalogued=True,
            )
            for item in catalogue.items["item"].tolist()
        ]

    def _take_events(self, users: pd.DataFrame, accounts: list[str]) -> None:
        frames = [self.reader.events(events, users) for events in self.mapping.events]
        rows = joined(frames, self.mapping)[0] if any(map(len, frames)) else frames[0]
        rows = rows[(rows["user"] != "") & (rows["item"] != "")]
        rows = rows.assign(user=self._accounts_of(rows["user"]))
        events = self._records(rows, None).logged(self.dataset.schema) if len(rows) else []
        wanted: dict[tuple[object, ...], list[Event]] = defaultdict(list)
        for event in events:
            wanted[_identity(*event[:6])].append(event)
        held = self._held(accounts)

        # A row that can't be read among these few may have been read in the whole, so its event stays.
        unread = Counter(zip(rows["user"].tolist(), rows["item"].tolist(), strict=True))
        unread -= Counter(event[:2] for event in events)
        removed = [
            element
            for identity, elements in held.items()
            if identity[:2] not in unread
            for element in elements[len(wanted.get(identity, ())) :]
        ]
        for start in range(0, len(removed), AT_ONCE):
            drop_events(self.database, self.dataset, removed[start : start + AT_ONCE])
        added = [
            event
            for identity, own in wanted.items()
            if len(own) > len(held.get(identity, ()))
            for event in own[0 if self.dataset.schema.timed else len(held.get(identity, ())) :]
        ]
        self.report.events_removed += len(removed)
        self.report.events_added += log_events(self.database, self.dataset, added, appended=False).stored

    def _held(self, accounts: Sequence[str]) -> dict[tuple[object, ...], list[str]]:
        """The elements of the stored events, by identity."""
        held = defaultdict(list)
        for start in range(0, len(accounts), USERS_AT_ONCE):
            some = accounts[start : start + USERS_AT_ONCE]
            found = self.dataset.read(self.database, "read_followed_events", users=some, none=NONE)
            names = ("user", "item", "edge", "time", "rating", "weight", "element")
            for *identity, element in zip(*(found[name] for name in names), strict=True):
                held[_identity(*identity)].append(element)
        return held

    def _records(self, events: pd.DataFrame | None, catalogue: Catalogue | None) -> Records:
        """Read as an append is. The dataset's schema gains whatever they bring."""
        dataset = find_dataset(self.database, self.dataset.name)
        if dataset.copy != self.dataset.copy:
            raise self.dataset.changed
        stored = dataset.stored(dataset.read(self.database, "read_titles") if catalogue else None)
        records = records_of(events, catalogue, self.mapping, stored, report := LoadReport())
        self.report.notes += [f"Left out: {dropped.count:,} {dropped.what}." for dropped in report.dropped]
        self.dataset = set_schema(self.database, dataset, records.schema_after(stored))
        return records


def _identity(
    user: str, item: str, edge: str, time: int | None, rating: float | None, weight: float | None
) -> tuple[object, ...]:
    """A load keeps a weight in single precision."""
    return user, item, edge, time or 0, NONE if rating is None else rating, float(np.float32(weight or NONE))
