"""The `GraphSource` that answers with Cypher."""

import threading
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, Version
from unbubble.cypher.edge_cache import EdgeCache
from unbubble.cypher.trends import LiveTrends
from unbubble.graph.source import NO_EDGES, Catalogue, Edges, History, Ints
from unbubble.graph.values import ItemValues


class CypherSource:
    """Histories, trends, prices and stock follow every change to one copy. Its names and edges are read once."""

    def __init__(self, database: Database, dataset: Dataset) -> None:
        self._database, self.dataset = database, dataset
        self.latest_version = dataset.version
        """The newest that any query has seen."""
        self.lacks_items = False
        """Whether a history has named an item that was added since the catalogue was read."""
        self._edition = dataset.edition
        self._catching_up = threading.Lock()
        self._noting = threading.Lock()
        self._codes = {name: code for code, name in enumerate(dataset.schema.link_types)}
        self._caches: dict[tuple[bool, tuple[str, ...]], EdgeCache] = {}
        items, entities = self._read("read_items", text=False), self._read("read_entities")
        trends = LiveTrends(database, dataset, len(items["id"]))
        self.catalogue = Catalogue(
            dataset=dataset.name,
            schema=dataset.schema,
            ids=items["id"] + entities["id"],
            names=items["name"] + entities["name"],
            views=_ints(items["views"]),
            reach=_ints(entities["reach"]),
            latest=dataset.latest,
            links=cache(self._links),
            values=ItemValues(items["status"], items["attributes"]),
            parents=items["parent"],
            vectors=lambda rows: self._read("read_vectors", rows=rows.tolist())["vector"],
            trends=lambda: trends.up_to(self.latest_version.logged),
        )

    def check(self) -> None:
        """Takes up new prices and stock. Raises `GraphReplacedError` if a load has replaced the copy."""
        self._read("nothing")
        self._catch_up()

    def any_user(self) -> str | None:
        return self._read("any_user")["user"]

    def history(self, user: str) -> History:
        found = self._read("history", id=user, **self.dataset.event_parameters)
        self._catch_up()
        if not (found["known"] or found["feedback"]):
            raise self.catalogue.unknown_user(user)
        count = len(found["item"])
        events = History(
            item=_ints(found["item"]),
            rating=np.array(found["rating"], np.float64),
            time=_ints(found["time"]),
            type=np.array(found["type"] or np.zeros(count), np.int16),
            weight=np.array(found["weight"] or np.full(count, np.nan), np.float32),
        )
        order = np.lexsort((_ints(found["position"]), events.time))
        order = order[events.item[order] < self.catalogue.items]
        self.lacks_items |= len(order) < count
        return events.take(order)._replace(feedback=self.catalogue.feedback(found["feedback"]))

    def expand(self, nodes: Ints, relations: Sequence[str]) -> Edges:
        if not len(nodes) or not relations:
            return NO_EDGES
        catalogue, caches = self.catalogue, self._caches
        of_items = bool(nodes[0] < catalogue.items)
        if (key := (of_items, tuple(relations))) not in caches:
            likely = np.argsort(-catalogue.views) if of_items else np.flatnonzero(catalogue.passable)[catalogue.items :]
            caches[key] = EdgeCache(len(catalogue.ids), partial(self._fetch, relations=key[1]), likely)
        return caches[key](nodes)

    def forget(self) -> None:
        """Ask Neo4j for every node's edges again."""
        self._caches = {}

    def _fetch(self, nodes: Ints, relations: Sequence[str]) -> Edges:
        items = self.catalogue.items
        head_offset = items * int(nodes[0] >= items)
        query = "expand_entities" if head_offset else "expand_items"
        found = self._read(query, *relations, rows=(nodes - head_offset).tolist())
        relation = _ints([self._codes[name] for name in found["relation"]])
        coview = relation == len(self._codes) - 1
        strength, viewers = np.zeros(len(relation), np.float32), np.zeros(len(relation), np.int64)
        strength[coview], viewers[coview] = found.get("strength", []), found.get("viewers", [])
        tail = _ints(found["tail"]) + (items - head_offset) * ~coview
        edges = Edges(_ints(found["head"]) + head_offset, relation, tail, strength, viewers)
        return edges.take(tail < np.where(coview | bool(head_offset), items, len(self.catalogue.ids))).sorted()

    def _links(self, relation: str) -> tuple[Ints, Ints]:
        found = self._read("read_facts", relation, keys=list(range(self.catalogue.items)), codes=self._codes)
        item, entity = _ints(found["item"]), _ints(found["entity"])
        is_known = entity < len(self.catalogue.reach)
        return item[is_known], entity[is_known]

    def _catch_up(self) -> None:
        with self._catching_up:
            if (edition := self.latest_version.edition) > self._edition:
                for row, status, attributes in self._read("read_changed_items", edition=self._edition)["items"]:
                    if row < self.catalogue.items:
                        self.catalogue.values.update(row, status, attributes)
                self._edition = edition

    def _read(self, name: str, *types: str, **parameters: object) -> dict[str, Any]:
        found = self.dataset.read(self._database, name, *types, **parameters)
        with self._noting:
            self.latest_version = max(self.latest_version, Version(*found["version"]))
        return found


def _ints(values: list[int]) -> Ints:
    return np.array(values, np.int64)
