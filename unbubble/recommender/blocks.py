"""Scores many users at once, with every path counted and no reasons. Fitting a model's settings rests on this."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unbubble.gnn.batches import histories_of
from unbubble.gnn.ease import Ease
from unbubble.gnn.indexing import runs
from unbubble.gnn.model import Model
from unbubble.gnn.walk import Walks
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Floats, Ints
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.scoring import Evidence, evidence

CELLS = 4_000_000


class Block(NamedTuple):
    logits: Floats
    mass: Floats
    seen: NDArray[np.bool_]
    entropy: Floats
    history: tuple[Tensor, Tensor]
    """The users' items end to end, and the length of each history."""
    untried: NDArray[np.bool_]

    def evidence(self, linear: Ease | None) -> Evidence:
        scores = linear(*self.history).numpy() if linear else None
        return evidence(self.logits, self.mass, scores, self.seen, self.untried)


@torch.no_grad()
def blocks(model: Model, graph: KnowledgeGraph, users: Ints, rewind: int = 0) -> Iterator[Block]:
    """`users` are ascending rows, each with an event. They are scored as they were `rewind` events ago."""
    source, histories = (
        Snapshot(graph),
        histories_of(replace(graph, events=graph.events[graph.events["user"].isin(users)])),
    )
    if not graph.schema.timed:
        histories.shuffle(torch.Generator().manual_seed(0))
    histories.length = (histories.length - rewind).clamp(min=1)
    placed = PlacedModel(model, source)
    walks, genres = Walks(source, placed.numbering, "cpu"), torch.tensor(source.catalogue.genres)
    for some in torch.arange(len(users)).split(max(1, CELLS // len(graph.items))):
        moments, anchors = histories.latest(some, torch.zeros_like(some, dtype=torch.bool))
        state = placed.encoder(moments, placed.items)[:, 0]
        entropy = genre_entropy(moments.total(genres))[:, 0]
        logits = torch.addmm(placed.bias, state, placed.items.T)
        user = placed.hops.user(state, entropy)
        walk, seen = walks(anchors), moments.seen(len(graph.items))[:, 0]
        mass = torch.zeros_like(logits)
        if not walk.empty:
            flow = walk(placed.hops, user, anchors, placed.nodes[walk.nodes], placed.relations)
            mass.index_copy_(1, flow.items, flow.to_items)
        lengths = histories.length[some]
        history = histories.item[runs(histories.start[some], lengths)[0]], lengths
        yield Block(logits.numpy(), mass.numpy(), seen.numpy(), entropy.numpy(), history, placed.untried)
