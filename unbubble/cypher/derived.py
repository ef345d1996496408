"""Brings what is derived from events up to date: co-viewing, popularity, trends and learnt clusters.

Lists and events go on meanwhile. Each item's edges change whole, and serving processes switch once all have.
"""

from functools import partial

import numpy as np
import pandas as pd

from unbubble.cypher.database import Database, Transaction
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.items import update_items
from unbubble.cypher.writes import coview_lists
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import IN_CLUSTER
from unbubble.graph.updates import ItemUpdate
from unbubble.progress import track

ITEMS_AT_ONCE = 50
"""Events wait while a transaction writes edges, so none writes many."""


def refresh(database: Database, dataset: Dataset, graph: KnowledgeGraph) -> KnowledgeGraph:
    """`graph` is the export of `dataset`. Returns it with its co-viewing derived afresh."""
    fresh = graph.with_events(graph.events, keep_clusters=True)
    views = np.array(dataset.read(database, "read_items", text=False)["views"][: len(graph.items)], np.int64)
    in_only_one = pd.concat([graph.coviews, fresh.coviews]).drop_duplicates(keep=False)
    rows = np.union1d(in_only_one["item"], np.flatnonzero(views != fresh.views))
    starts = range(0, len(rows), ITEMS_AT_ONCE)
    for start in track(starts, len(starts), "Refreshing"):
        database.transaction(partial(_rewrite, dataset=dataset, graph=fresh, rows=rows[start : start + ITEMS_AT_ONCE]))
    if IN_CLUSTER in graph.schema.link_types:
        update_items(database, dataset, _newly_clustered(graph, fresh))

    def switch(transaction: Transaction) -> None:
        current = dataset.locked(transaction)
        transaction.run(
            dataset.statement("write_trends"), trends=fresh.trends.to_bytes(), logged=dataset.logged, **dataset.key
        )
        derived = max(current.derived, dataset.logged)
        current.set(transaction, derived=derived, latest=fresh.latest, refreshed=current.refreshed + 1)

    database.transaction(switch)
    return fresh


def _rewrite(transaction: Transaction, dataset: Dataset, graph: KnowledgeGraph, rows: np.ndarray) -> None:
    dataset.locked(transaction)
    first, end = graph.coviews["item"].searchsorted([rows[0], rows[-1] + 1])
    near = graph.coviews.iloc[first:end]
    transaction.run(dataset.statement("drop_coviews"), rows=rows.tolist(), **dataset.key)
    transaction.run(dataset.statement("write_coviews"), **coview_lists(near[near["item"].isin(rows)]), **dataset.key)
    transaction.run(
        dataset.statement("write_views"), row=rows.tolist(), views=graph.views[rows].tolist(), **dataset.key
    )


def _newly_clustered(old: KnowledgeGraph, new: KnowledgeGraph) -> list[ItemUpdate]:
    code = old.schema.link_types.index(IN_CLUSTER)
    had, has = (graph.facts[graph.facts["relation"] == code] for graph in (old, new))
    placed = has[~has["item"].isin(had["item"])]
    clusters = new.entities.iloc[placed["entity"]]
    return [
        ItemUpdate(item, links={IN_CLUSTER: {cluster: name}})
        for item, cluster, name in zip(
            new.items["id"].iloc[placed["item"]], clusters["id"], clusters["name"], strict=True
        )
    ]
