"""The paper's own model: the same relation modules and search, with a fixed vector a user and no sense of time."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.backend import Array, library, rows, to_numpy
from unbubble.gnn.batches import histories_of
from unbubble.gnn.devices import reproducibly, usable_device
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import ANCHORS, Anchors
from unbubble.gnn.hops import ModuleIndex
from unbubble.gnn.model import Model
from unbubble.gnn.network import Network
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import finished_model
from unbubble.gnn.walk import Walk
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import UNRATED_LEVEL
from unbubble.graph.snapshot import Snapshot
from unbubble.progress import track
from unbubble.recommender.candidates.policy import PathPolicy
from unbubble.recommender.census import ScoreTable
from unbubble.recommender.config import Config
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.settings import ListSettings
from unbubble.recommender.signals.sequence import Encoding

TRAINING = TrainSettings(epochs=40, batch=256, learning_rate=0.05, dropout=0.4, width=100, hop_width=100)
LISTING = ListSettings(
    anchors=15,
    path_budget=15,
    most_per_metapath=5,
    leaves_per_entity=1,
    unreached_penalty=30,  # the paths' ends come first, by their probability
    encoder_weight=0.01,  # and the ranking score only fills the rest
    other_genres=0,
    popularity_discount=0,
)
TARGETS = 16
MODULE_RATE = 0.003
"""The relation modules' learning rate. At the paper's, AdamW leaves them far worse."""
PRINTED = {
    "precision@10": 0.10767,
    "recall@10": 0.05069,
    "precision@100": 0.03133,
    "recall@100": 0.1128,
    "ndcg@10": 0.08635,
    "w_ndcg@10": 0.095,
    "coverage@10": 0.26,
    "ndcg_hits_only@20": 0.30789,
}


def _timeless(item: Array) -> Anchors:
    return Anchors(item, library(item).full_like(item, UNRATED_LEVEL), 0 * item)


def _with_fixed_users(recommender: Recommender, vectors: dict[str, np.ndarray]) -> Recommender:
    """In the place of the sequence encoder, each user has a learnt vector, and every liked item is an anchor."""
    model = recommender.model
    assert model is not None
    logits = ScoreTable(model.items, model.bias, model.census)

    def encoding(context: UserContext) -> Encoding:
        state = vectors[context.user]  # [width]
        anchors = _timeless(context.liked_items[None, None])
        (policy,) = PathPolicy.of_each(model, state[None], [context.entropy], anchors)
        return Encoding(policy, logits(state[None])[0])

    recommender.encode = lambda contexts: list(map(encoding, contexts))
    return recommender


class _Objective(nn.Module):
    """The path loss (over all paths, not one sampled) plus CAFE's ranking loss, both modulated by entropy."""

    def __init__(self, graph: KnowledgeGraph, settings: TrainSettings, device: str) -> None:
        super().__init__()
        source = Snapshot(graph)
        modules = ModuleIndex(graph.schema.walked, source.catalogue)
        self.settings, self.histories = settings, histories_of(graph, device)
        self.embeddings = GraphEmbeddings(source, modules, settings.width, device)
        self.network, self.walk = Network(modules.forward, settings), Walk(source, modules, device)
        self.users = nn.Parameter(torch.empty(len(self.histories.length), settings.width))
        for table in (self.users, self.embeddings.transe.node_emb.weight):
            nn.init.uniform_(table, -0.5 / settings.width, 0.5 / settings.width)
        genres = torch.tensor(source.catalogue.genres, device=device)
        self.entropy = genre_entropy(
            functional.embedding_bag(self.histories.item, genres, self.histories.start, mode="sum")
        )
        self.modulation = 1 + settings.entropy_loss * (1 - self.entropy / math.log2(max(2, genres.shape[1])))

    def forward(self, users: Tensor) -> Tensor:
        histories, hops = self.histories, self.network.hops
        drawn = torch.rand(len(users), ANCHORS + TARGETS, device=users.device) * histories.length[users, None]
        anchors, targets = histories.item[histories.events(users, drawn.long())].split([ANCHORS, TARGETS], 1)
        items, _, bias, entities = self.embeddings()
        state = functional.dropout(rows(self.users, users), self.settings.dropout)
        logits = torch.addmm(bias, state, items.T)
        loss = -functional.logsigmoid(
            logits.gather(1, targets) - logits.gather(1, torch.randint_like(targets, len(items)))
        )
        if not self.walk.empty:
            user = hops.user(state, self.entropy[users])
            nodes, relations = (
                hops.to_hop_space(torch.cat([items, entities])),
                hops.to_hop_space(self.embeddings.transe.rel_emb.weight),
            )
            flow = self.walk(hops, user, _timeless(anchors[:, None]), nodes, relations)
            profile = functional.cross_entropy(hops.profile(user.detach()), flow.by_metapath)
            elsewhere = (targets[:, :, None] != anchors[:, None]).all(
                2
            )  # a path back to its own start predicts nothing
            loss = loss + profile - (flow.to_items.gather(1, targets) + 1 / len(items)).log() * elsewhere
        return (loss * self.modulation[users, None]).mean() + self.settings.graph_loss * self.embeddings.loss()


def train_paper_model(
    graph: KnowledgeGraph, seed: int, epochs: int | None, device: str | None, config: Config
) -> tuple[Model, Recommender]:
    """An epoch is one pass over the users. The paper names no optimiser; this is Adam, decaying to zero."""
    settings, device = (
        TRAINING.model_copy(update={"seed": seed, "epochs": epochs or TRAINING.epochs}),
        usable_device(device),
    )
    with reproducibly(seed, device):
        objective = _Objective(graph, settings, device).to(device)
        orders = (torch.randperm(len(objective.users), device=device) for _ in range(settings.epochs or 0))
        batches = [users for order in orders for users in order.split(settings.batch)]
        groups: list[dict[str, Any]] = [
            {"params": [objective.users, *objective.embeddings.parameters()]},
            {"params": list(objective.network.hops.parameters()), "lr": MODULE_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, settings.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
        for users in track(batches, len(batches), "Training the paper's model"):
            optimiser.zero_grad()
            objective(users).backward()
            optimiser.step()
            schedule.step()
    model = finished_model(graph, objective.embeddings, objective.network, settings, len(batches))
    ids = graph.users["id"].iloc[np.unique(graph.events["user"])]
    recommender = Recommender(model, Snapshot(graph), LISTING.overridden_by(config.settings), config.stages)
    return model, _with_fixed_users(recommender, dict(zip(ids, to_numpy(objective.users), strict=True)))
