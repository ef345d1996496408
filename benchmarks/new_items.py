"""How well items that are new to the model are recommended. Needs no Neo4j.

    python benchmarks/new_items.py RATINGS KG

A tenth of the items, with their events and facts, are hidden from training on each user's first 80%. They are then
put back with their facts and no events, and judged on the last 20%.
"""

import sys
from dataclasses import replace

import numpy as np

from unbubble.evaluation.metrics import Metrics
from unbubble.evaluation.splits import Split, split_events
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import fit
from unbubble.gnn.model import Model
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.sources import read_source
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request

EVERY = 2  # users


def without_items(graph: KnowledgeGraph, hidden: np.ndarray) -> KnowledgeGraph:
    row = (~hidden).cumsum() - 1
    events, facts = (edges[~hidden[edges["item"]]] for edges in (graph.events, graph.facts))
    graph = replace(
        graph, items=table("items", graph.items[~hidden]), facts=table("facts", facts.assign(item=row[facts["item"]]))
    )
    return graph.with_events(events.assign(item=row[events["item"]]))


def report(model: Model, split: Split, hidden: np.ndarray) -> None:
    early, is_new = split.train.events, hidden[split.train.events["item"]]
    graph = split.train.with_events(early[~is_new])
    recommender, late = Recommender(model, Snapshot(graph)), split.held_out[split.held_out["user"] % EVERY == 0]
    for name, barred in (("left out", early[is_new]), ("counted as misses", early[:0])):
        among, lists = Split("user", "", graph, barred, late[hidden[late["item"]]]), []
        for row, user in enumerate(graph.users["id"].iloc[among.users]):
            excluded = np.union1d(np.flatnonzero(~hidden), among.barred[[row]].indices)
            context = UserContext(user, recommender.source.history(user), recommender.catalogue, excluded)
            (outcome,) = recommender.run([context], Request(diversity=0), recommender.pipeline.without_reasons())
            lists.append(outcome.listed.rows)
        print(
            f"NDCG@10 among new items, with those that the user saw earlier {name}: "
            f"{Metrics(among).ndcg(np.array(lists)).mean():.3f}"
        )
    lists = Trial(recommender, Split("user", "", graph, early[is_new], late)).lists()
    print(
        f"New items fill {hidden[lists].mean():.1%} of default lists; {len(set(lists[hidden[lists]]))} of "
        f"{hidden.sum()} appear."
    )


if __name__ == "__main__":
    split = split_events(read_source(*sys.argv[1:])[0], "user")
    hidden = np.random.default_rng(0).random(len(split.train.items)) < 0.1
    report(fit(without_items(split.train, hidden), TrainSettings(), Trainer()), split, hidden)
