"""The dense part of scoring: reads a block of histories and scores every item for each, on a CPU or a GPU."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from unbubble.gnn.ease import Ease
from unbubble.gnn.histories import Anchors, Histories
from unbubble.gnn.indexing import product
from unbubble.graph.source import Floats
from unbubble.recommender.past import Past
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.settings import ListSettings
from unbubble.recommender.taste import Taste


class Reading(NamedTuple):
    taste: Taste
    logits: Floats
    """The encoder's score for every item."""
    linear: Floats | None


class Reader:
    """Always in float32: bfloat16 has too few digits to rank the best items by."""

    def __init__(self, model: PlacedModel, settings: ListSettings, device: str) -> None:
        self.model, self.device = model, device
        self.encoder = model.encoder if device == "cpu" else deepcopy(model.encoder).to(device)
        self.items, self.bias, factors = (table.to(device) for table in (model.items, model.bias, model.factors))
        self.columns = self.items.T.contiguous()
        self.linear = Ease(factors, settings.linear_half_life) if settings.linear_weight else None

    def __call__(self, pasts: Sequence[Past]) -> list[Reading]:
        """For users who have each liked something."""
        events = [(past.history.item, past.levels, past.history.time, past.liked) for past in pasts]
        item, level, time, liked = map(np.concatenate, zip(*events, strict=True))
        lengths = np.array([len(past.levels) for past in pasts])
        histories = Histories(lengths, item, level, time, liked, len(self.items), self.device)
        returning = torch.tensor([past.returning and self.model.knows_breaks for past in pasts], device=self.device)
        moments, anchors = histories.latest(torch.arange(len(pasts), device=self.device), returning)
        states = self.encoder(moments, self.items)[:, 0]
        logits = product(states, self.columns).add_(self.bias).cpu().numpy()
        linear = self.linear(histories.item, histories.length).cpu().numpy() if self.linear else [None] * len(pasts)
        tastes = Taste.of_each(pasts, states.cpu(), Anchors._make(column.cpu() for column in anchors), self.model)
        return list(map(Reading, tastes, logits, linear))
