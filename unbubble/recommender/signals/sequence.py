"""The dense part of scoring: reads a block of histories and scores every item for each, on a CPU or a GPU."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from unbubble.gnn.ease import NO_DECAY, Ease
from unbubble.gnn.histories import Anchors, Histories
from unbubble.gnn.indexing import product
from unbubble.graph.source import Floats
from unbubble.recommender.candidates.policy import PathPolicy, small_inference
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.query import UserContext
from unbubble.recommender.settings import ListSettings


class Encoding(NamedTuple):
    policy: PathPolicy
    logits: Floats  # [items]: the encoder's
    ease: Floats | None  # [2, items]: for the recent history, and for all of it


class SequenceScorer:
    """Always in float32: bfloat16 has too few digits to rank the best items by."""

    def __init__(self, model: PlacedModel, settings: ListSettings, device: str) -> None:
        self.model = model
        self.device = device
        self.encoder = model.encoder if device == "cpu" else deepcopy(model.encoder).to(device)
        self.items = model.items.to(device)  # [items, width]
        self.columns = self.items.T.contiguous()  # [width, items]
        self.bias = model.bias.to(device)  # [items]
        self.ease = Ease(model.factors.to(device)) if model.factors.numel() else None
        self.half_lives = settings.linear_half_life, NO_DECAY

    @small_inference()
    def __call__(self, contexts: Sequence[UserContext]) -> list[Encoding]:
        """For users who have each liked something."""
        histories = histories_of(contexts, self.device)
        returning = [context.returning and self.model.knows_breaks for context in contexts]
        users = torch.arange(len(contexts), device=self.device)
        windows, anchors = histories.latest(users, torch.tensor(returning, device=self.device))
        states = self.encoder(windows, self.items)[:, 0]  # [users, width]
        logits = product(states, self.columns).add_(self.bias).cpu().numpy()  # [users, items]
        ease: Sequence[Floats | None] = [None] * len(contexts)
        if self.ease:
            ease = list(self.ease.at_each(self.half_lives, histories.item, histories.length).cpu().numpy())
        entropies = [context.entropy for context in contexts]
        anchors = Anchors._make(column.cpu() for column in anchors)
        return list(map(Encoding, PathPolicy.of_each(self.model, states.cpu(), entropies, anchors), logits, ease))


def histories_of(contexts: Sequence[UserContext], device: str = "cpu") -> Histories:
    return Histories(
        lengths=np.array([len(context.levels) for context in contexts]),
        item=np.concatenate([context.history.item for context in contexts]),
        level=np.concatenate([context.levels for context in contexts]),
        time=np.concatenate([context.history.time for context in contexts]),
        liked=np.concatenate([context.is_liked for context in contexts]),
        items=contexts[0].catalogue.items,
        device=device,
    )
