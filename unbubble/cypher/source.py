"""The `GraphSource` that answers with Cypher."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.statements import statement
from unbubble.graph.schema import ALSO_WATCHED
from unbubble.graph.source import Catalogue, Edges, History, Ints


class CypherSource:
    """Holds the names of one copy's nodes. Histories and edges are read afresh for every list."""

    def __init__(self, database: Database, dataset: Dataset) -> None:
        self._database, self._dataset = database, dataset
        self._codes = {name: code for code, name in enumerate(dataset.schema.link_types)}
        items, entities = self._read("read_items"), self._read("read_entities")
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

    def history(self, user: str) -> History:
        found = self._read("history", id=user)
        if not found["known"]:
            raise self.catalogue.unknown_user(user)
        order = np.argsort(_ints(found["position"]))
        return History(
            _ints(found["item"])[order], np.array(found["rating"], np.float64)[order], _ints(found["time"])[order]
        )

    def expand(self, nodes: Ints, relations: Sequence[str]) -> Edges:
        if not len(nodes) or not relations:
            return Edges(nodes[:0], nodes[:0], nodes[:0], np.empty(0, np.float32), nodes[:0])
        items = self.catalogue.items
        head_offset = items * int(nodes[0] >= items)
        query = "expand_entities" if head_offset else "expand_items"
        found = self._read(query, *relations, rows=(nodes - head_offset).tolist())
        relation = _ints([self._codes[name] for name in found["relation"]])
        coview = relation == self._codes[ALSO_WATCHED]
        strength, viewers = np.zeros(len(relation), np.float32), np.zeros(len(relation), np.int64)
        strength[coview], viewers[coview] = found.get("strength", []), found.get("viewers", [])
        tail = _ints(found["tail"]) + (items - head_offset) * ~coview
        return Edges(_ints(found["head"]) + head_offset, relation, tail, strength, viewers).sorted()

    def _read(self, name: str, *types: str, **parameters: object) -> dict[str, Any]:
        return self._dataset.read(self._database, statement(name, types), **parameters)


def _ints(values: list[int]) -> Ints:
    return np.array(values, np.int64)
