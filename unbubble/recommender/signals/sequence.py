"""The dense part of scoring: reads a block of histories, on a CPU or a GPU."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from unbubble.cpus import small_products
from unbubble.gnn.backend import Mover, tensors_on, to_numpy
from unbubble.gnn.ease import NO_DECAY, recency_weighted_sum, scoring_vectors
from unbubble.gnn.encoder import HistoryEncoder
from unbubble.gnn.histories import Anchors, Histories
from unbubble.recommender.candidates.policy import PathPolicy
from unbubble.recommender.census import Scores, ScoreTable
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.query import UserContext
from unbubble.recommender.settings import ListSettings


class Encoding(NamedTuple):
    policy: PathPolicy
    logits: Scores
    """The encoder's."""
    ease: tuple[Scores, ...] = ()
    """EASE's, where there is one: for the recent history, and for all of it."""


class SequenceScorer:
    """Always in float32: bfloat16 has too few digits to rank the best items by."""

    def __init__(self, model: PlacedModel, settings: ListSettings, device: str) -> None:
        self.model = model
        self.move: Mover = np.asarray
        self.encoder: HistoryEncoder = model.network.encoder
        if device != "cpu":
            from unbubble.gnn.network import Network  # a CPU needs no torch

            self.move = tensors_on(device)
            self.encoder = Network.of(model.network, model.description).encoder.to(device)
        self.items = self.move(model.items)  # [items, width]
        self.logits = ScoreTable(model.items, model.bias, model.census, self.move)
        self.factors = self.move(model.factors)  # [items, rank]
        self.ease = None
        if model.factors.size:
            self.ease = ScoreTable(scoring_vectors(model.factors), np.zeros_like(model.bias), model.census, self.move)
        self.half_lives = settings.linear_half_life, NO_DECAY

    @small_products()
    def __call__(self, contexts: Sequence[UserContext]) -> list[Encoding]:
        """For users who have each liked something."""
        histories = histories_of(contexts, self.move)
        returning = [context.returning and self.model.knows_breaks for context in contexts]
        users = self.move(np.arange(len(contexts)))
        windows, anchors = histories.latest(users, self.move(np.array(returning)))
        states = self.encoder.states(windows, self.items)[:, 0]  # [users, width]
        ease: Iterable[tuple[Scores, ...]] = [()] * len(contexts)
        if self.ease:
            sums = (
                recency_weighted_sum(self.factors, histories.item, histories.length, half) for half in self.half_lives
            )
            ease = zip(*map(self.ease, sums), strict=True)
        entropies = [context.entropy for context in contexts]
        anchors = Anchors._make(map(to_numpy, anchors))
        policies = PathPolicy.of_each(self.model, to_numpy(states), entropies, anchors)
        return list(map(Encoding, policies, self.logits(states), ease))


def histories_of(contexts: Sequence[UserContext], move: Mover = np.asarray) -> Histories:
    return Histories(
        lengths=np.array([len(context.levels) for context in contexts]),
        item=np.concatenate([context.history.item for context in contexts]),
        level=np.concatenate([context.levels for context in contexts]),
        time=np.concatenate([context.history.time for context in contexts]),
        liked=np.concatenate([context.is_liked for context in contexts]),
        items=contexts[0].catalogue.items,
        move=move,
    )
