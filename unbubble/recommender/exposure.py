"""Fits a small bonus for the items that would otherwise be shown to almost nobody."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from unbubble.gnn.batches import histories_of
from unbubble.gnn.diversity import genre_entropy
from unbubble.gnn.model import Model
from unbubble.gnn.walk import Walk
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.rerank import PAGE
from unbubble.recommender.scoring import blend, popularity_discount
from unbubble.recommender.settings import ListSettings

REWIND = 10
"""The bonus is fitted to users as they were this many events ago, so it is not tuned to the very lists it serves."""
BLOCK = 512


@torch.no_grad()
def with_exposure(model: Model, graph: KnowledgeGraph, settings: ListSettings) -> Model:
    """The model, with the bonus that each item needs to enter the first page of `exposure_quota` users."""
    nearest = torch.full((settings.exposure_quota, len(graph.items)), torch.inf)
    for scores in _earlier_scores(model, graph, settings):
        cut = scores.topk(min(PAGE, len(graph.items))).values[:, -1:]
        shortfall = torch.where(scores.isfinite(), cut - scores, torch.inf)
        nearest = torch.cat([nearest, shortfall]).topk(len(nearest), dim=0, largest=False).values
    return replace(model, exposure=nearest[-1].nan_to_num(posinf=0).clamp(0, settings.largest_bonus))


def _earlier_scores(model: Model, graph: KnowledgeGraph, settings: ListSettings) -> Iterator[Tensor]:
    """Blocks of users x items, with every path counted."""
    source, histories = Snapshot(graph), histories_of(graph)
    placed = PlacedModel(model, source)
    walk, genres = Walk(source, placed.numbering, "cpu"), torch.tensor(source.catalogue.genres)
    discount = popularity_discount(graph.views, settings)
    for users in torch.arange(len(histories.length)).split(BLOCK):
        moments, anchors = histories.latest(users, REWIND)
        state = placed.encoder(moments, placed.items)[:, 0]
        user = placed.hops.user(state, genre_entropy(moments.total(genres))[:, 0])
        logits = torch.addmm(placed.bias, state, placed.items.T)
        mass = 0 * logits if walk.empty else walk(placed.hops, user, anchors, placed.nodes, placed.relations).to_items
        scores = torch.tensor(blend(logits.numpy(), mass.numpy(), settings) - discount, dtype=torch.float32)
        yield scores.masked_fill(moments.seen[:, 0], -torch.inf)
