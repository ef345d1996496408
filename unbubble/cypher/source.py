"""The `GraphSource` that answers with Cypher."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.edge_cache import EdgeCache
from unbubble.graph.source import NO_EDGES, Catalogue, Edges, History, Ints


class CypherSource:
    """Holds the names of one copy's nodes. Histories are read afresh for every list, and a node's edges once."""

    def __init__(self, database: Database, dataset: Dataset) -> None:
        self._database, self.dataset = database, dataset
        self._codes = {name: code for code, name in enumerate(dataset.schema.link_types)}
        self._caches: dict[tuple[bool, tuple[str, ...]], EdgeCache] = {}
        items, entities = self._read("read_items", text=False), self._read("read_entities")
        item, entity = np.empty((2, 0), np.int64)
        if genres := dataset.schema.names("genre"):
            links = self._read("read_facts", *genres, keys=list(range(len(items["id"]))), codes=self._codes)
            item, entity = _ints(links["item"]), _ints(links["entity"])
        self.catalogue = Catalogue(
            dataset=dataset.name,
            schema=dataset.schema,
            ids=items["id"] + entities["id"],
            names=items["name"] + entities["name"],
            views=_ints(items["views"]),
            reach=_ints(entities["reach"]),
            latest=dataset.latest,
            genre_links=(item, entity),
        )

    def check(self) -> None:
        """Raises `GraphReplacedError` if the dataset has changed since the catalogue was read."""
        self._read("nothing")

    def any_user(self) -> str | None:
        return self._read("any_user")["user"]

    def history(self, user: str) -> History:
        found = self._read("history", id=user)
        if not (found["known"] or found["feedback"]):
            raise self.catalogue.unknown_user(user)
        events = History(_ints(found["item"]), np.array(found["rating"], np.float64), _ints(found["time"]))
        order = np.lexsort((_ints(found["position"]), events.time))
        order = order[events.item[order] < self.catalogue.items]  # an append may be landing just now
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

    def _read(self, name: str, *types: str, **parameters: object) -> dict[str, Any]:
        return self.dataset.read(self._database, name, *types, **parameters)


def _ints(values: list[int]) -> Ints:
    return np.array(values, np.int64)
