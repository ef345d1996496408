"""Fits a small bonus for the items that would otherwise be shown to almost nobody."""

from dataclasses import replace

import torch

from unbubble.gnn.ease import Ease
from unbubble.gnn.model import Model
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.recommender.blocks import blocks
from unbubble.recommender.rerank import PAGE
from unbubble.recommender.scoring import popularity_discount
from unbubble.recommender.settings import ListSettings

REWIND = 10
"""The bonus is fitted to users as they were this many events ago, so it is not tuned to the very lists it serves."""
MOST_USERS = 10_000


def with_exposure(model: Model, graph: KnowledgeGraph, settings: ListSettings) -> Model:
    """The model, with the bonus that each item needs to enter the first page of `exposure_quota` users."""
    users = graph.events["user"].unique()
    linear = Ease(model.factors, settings.linear_half_life) if settings.linear_weight else None
    nearest = torch.full((settings.exposure_quota, len(graph.items)), torch.inf)
    discount = popularity_discount(graph.views, settings)
    for block in blocks(model, graph, users[:: -(-len(users) // MOST_USERS)], REWIND):
        scores = torch.tensor(block.evidence(linear).blend(settings) - discount)
        scores.masked_fill_(torch.tensor(block.seen), -torch.inf)
        cut = scores.topk(min(PAGE, len(graph.items))).values[:, -1:]
        shortfall = torch.where(scores.isfinite(), cut - scores, torch.inf)
        nearest = torch.cat([nearest, shortfall]).topk(len(nearest), dim=0, largest=False).values
    return replace(model, exposure=nearest[-1].nan_to_num(posinf=0).clamp(0, settings.largest_bonus))
