"""A `GraphSource` over an exported graph, for training, batches and machines with no server."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import EVENT_FIELDS, Catalogue, Edges, Floats, History, Ints, edge_order, ranges
from unbubble.graph.values import ItemValues


class Snapshot:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph
        self._codes = {name: code for code, name in enumerate(graph.schema.link_types)}
        events = graph.events
        self._events = History(**{name: events[name].to_numpy() for name in EVENT_FIELDS}, feedback=())
        bounds = np.searchsorted(graph.events["user"], np.arange(len(graph.users) + 1))
        self._spans = dict(
            zip(graph.users["id"].tolist(), map(slice, bounds.tolist(), bounds[1:].tolist()), strict=False)
        )
        self._feedback: dict[str, list[tuple[int, str, str]]] = {}
        for user, item, kind, time in graph.feedback.itertuples(index=False):
            self._feedback.setdefault(user, []).append((time, item, kind))

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self._graph)

    @cached_property
    def _edges(self) -> "_Adjacency":
        return _Adjacency.of(self._graph)

    @property
    def users(self) -> list[str]:
        """Those with events, and then those who have only given feedback."""
        return list(self._spans | self._feedback)

    def history(self, user: str) -> History:
        if user not in self._spans and user not in self._feedback:
            raise self.catalogue.unknown_user(user)
        events = self._events.take(self._spans.get(user, slice(0)))
        return (
            events._replace(feedback=self.catalogue.feedback(self._feedback[user]))
            if user in self._feedback
            else events
        )

    def expand(self, nodes: Ints, relations: Sequence[str]) -> Edges:
        wanted = np.zeros(len(self._codes), bool)
        wanted[[self._codes[name] for name in relations]] = True
        edges = self._edges
        first = edges.bounds.take(nodes)
        count = edges.bounds.take(nodes + 1) - first
        leaving = ranges(first, count)
        kept = wanted.take(edges.relation.take(leaving)).nonzero()[0]
        leaving = leaving.take(kept)
        relation, tail, viewers = (
            column.take(leaving).astype(np.int64) for column in (edges.relation, edges.tail, edges.viewers)
        )
        return Edges(nodes.repeat(count).take(kept), relation, tail, edges.strength.take(leaving), viewers)


def catalogue_of(graph: KnowledgeGraph) -> Catalogue:
    facts, link_types = graph.facts, graph.schema.link_types

    @cache
    def links(relation: str) -> tuple[Ints, Ints]:
        own = facts[facts["relation"] == link_types.index(relation)]
        return own["item"].to_numpy(), own["entity"].to_numpy()

    return Catalogue(
        dataset=graph.name,
        schema=graph.schema,
        ids=graph.items["id"].tolist() + graph.entities["id"].tolist(),
        names=graph.items["name"].tolist() + graph.entities["name"].tolist(),
        views=graph.views,
        reach=graph.reach,
        latest=graph.latest,
        links=links,
        vectors=lambda rows: graph.items["vector"].iloc[rows].tolist(),
        trends=lambda: graph.trends,
        values=ItemValues(graph.items["status"].tolist(), graph.items["attributes"].tolist()),
        parents=graph.items["parent"].tolist(),
    )


class _Adjacency(NamedTuple):
    """The columns of `Edges`, in their order and in narrower types."""

    bounds: Ints  # [nodes + 1]: where each head's edges begin
    relation: np.ndarray
    tail: np.ndarray
    strength: Floats
    viewers: np.ndarray

    @classmethod
    def of(cls, graph: KnowledgeGraph) -> Self:
        facts, coviews = graph.facts, graph.coviews
        nodes, relations = len(graph.items) + len(graph.entities), len(graph.schema.link_types)
        entity = facts["entity"] + len(graph.items)
        nothing = np.zeros(2 * len(facts), np.int8)
        head = np.concatenate([facts["item"], entity, coviews["item"]], dtype=np.int32)
        relation = np.concatenate([*[facts["relation"]] * 2, np.full(len(coviews), relations - 1)], dtype=np.int16)
        tail = np.concatenate([entity, facts["item"], coviews["neighbour"]], dtype=np.int32)
        order = edge_order(head, relation, tail)
        return cls(
            bounds=np.append(0, np.bincount(head, minlength=nodes).cumsum()),
            relation=relation[order],
            tail=tail[order],
            strength=np.concatenate([nothing, coviews["strength"]], dtype=np.float32)[order],
            viewers=np.concatenate([nothing, coviews["viewers"]], dtype=np.int32)[order],
        )
