"""A `GraphSource` over an exported graph, for training, batches and machines with no server."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import EVENT_FIELDS, Catalogue, Edges, History, Ints, ranges
from unbubble.graph.values import ItemValues


class Snapshot:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self.catalogue = catalogue_of(graph)
        self._codes = {name: code for code, name in enumerate(graph.schema.link_types)}
        self._edges = _edges_of(graph)
        self._first_edge = np.searchsorted(self._edges.head, np.arange(len(self.catalogue.ids) + 1))
        events = graph.events
        self._events = History(**{name: events[name].to_numpy() for name in EVENT_FIELDS}, feedback=())
        bounds = np.searchsorted(graph.events["user"], np.arange(len(graph.users) + 1))
        self._spans = {user: slice(bounds[row], bounds[row + 1]) for row, user in enumerate(graph.users["id"])}
        self._feedback: dict[str, list[tuple[int, str, str]]] = {}
        for user, item, kind, time in graph.feedback.itertuples(index=False):
            self._feedback.setdefault(user, []).append((time, item, kind))

    @property
    def users(self) -> list[str]:
        """Those with events, and then those who have only given feedback."""
        return list(self._spans | self._feedback)

    def history(self, user: str) -> History:
        if user not in self._spans and user not in self._feedback:
            raise self.catalogue.unknown_user(user)
        events = self._events.take(self._spans.get(user, slice(0)))
        return events._replace(feedback=self.catalogue.feedback(self._feedback.get(user, ())))

    def expand(self, nodes: Ints, relations: Sequence[str]) -> Edges:
        wanted = np.zeros(len(self._codes), bool)
        wanted[[self._codes[name] for name in relations]] = True
        leaving = ranges(self._first_edge[nodes], self._first_edge[nodes + 1] - self._first_edge[nodes])
        return self._edges.take(leaving[wanted[self._edges.relation[leaving]]])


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


def _edges_of(graph: KnowledgeGraph) -> Edges:
    facts, coviews = graph.facts, graph.coviews
    entity = facts["entity"] + len(graph.items)
    coview_code = np.full(len(coviews), len(graph.schema.relations))
    nothing = np.zeros(2 * len(facts), np.int64)
    return Edges(
        head=np.concatenate([facts["item"], entity, coviews["item"]]),
        relation=np.concatenate([facts["relation"], facts["relation"], coview_code]),
        tail=np.concatenate([entity, facts["item"], coviews["neighbour"]]),
        strength=np.concatenate([nothing, coviews["strength"]]).astype(np.float32),
        viewers=np.concatenate([nothing, coviews["viewers"]]),
    ).sorted()
