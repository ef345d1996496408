"""What training minimises: the encoder's cross-entropy, the walk's, and TransE's loss on the facts."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.backend import rows
from unbubble.gnn.batches import Batch
from unbubble.gnn.devices import is_large
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import Anchors
from unbubble.gnn.hops import NEVER, ModuleIndex
from unbubble.gnn.network import Network
from unbubble.gnn.sampling import ItemSampler, StepItems, all_items, seen_by
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.walk import Walks
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.source import GraphSource

ANCHOR_DROPOUT = 0.2
WALK_WINDOWS_WHEN_LARGE = 32
"""The windows of a batch that train the walk, where their subgraph is made afresh for each step."""


class Objective(nn.Module):
    def __init__(self, source: GraphSource, modules: ModuleIndex, settings: TrainSettings, device: str) -> None:
        super().__init__()
        large = is_large(source.catalogue.items, device)
        self.settings = settings
        self.embeddings = GraphEmbeddings(source, modules, settings.width, device, sparse=large)
        self.network = Network(modules.forward, settings)
        self.walks = Walks(source, modules, device)
        self.genres = torch.tensor(source.catalogue.genres, device=device)  # [items, genres]
        self.step_items = ItemSampler(source.catalogue.views, device) if large else all_items
        self.walk_windows = WALK_WINDOWS_WHEN_LARGE if large else settings.batch

    def forward(self, batch: Batch, with_walk: bool, bfloat16: bool) -> Tensor:
        items = self.step_items(self.embeddings, batch)
        precision = torch.autocast(items.input.device.type, torch.bfloat16, enabled=bfloat16)
        state = self.network.encoder.states(items.windows, items.input, precision)  # [B, M, width]
        genre_mix = batch.windows.total(self.genres)  # [B, M, genres]
        entropy = genre_entropy(genre_mix)  # [B, M]
        weight = batch.weight * self._entropy_weight(genre_mix, entropy, batch.target)  # [B, M, targets]
        loss = _encoder_loss(items, state, weight, bfloat16) + self.settings.graph_loss * self.embeddings.loss()
        if with_walk:
            loss = loss + self.settings.walk_loss * self._walk_loss(batch, items, state, entropy, weight)
        return loss

    def _entropy_weight(self, genre_mix: Tensor, entropy: Tensor, target: Tensor) -> Tensor:
        """[B, M, targets]: 1 + entropy_loss x (1 - H / largest H) x the target's distance from the main genre."""
        narrowness = 1 - entropy / math.log2(max(2, genre_mix.shape[2]))  # [B, M]
        familiarity = genre_mix / genre_mix.amax(2, keepdim=True).clamp(min=1e-9)  # [B, M, genres]
        distance = 1 - (rows(self.genres, target) * familiarity[:, :, None]).sum(3)  # [B, M, targets]
        return 1 + self.settings.entropy_loss * narrowness[..., None] * distance

    def _walk_loss(self, batch: Batch, items: StepItems, state: Tensor, entropy: Tensor, weight: Tensor) -> Tensor:
        """Each moment that trains the walk counts as a user."""
        hops = self.network.hops
        moments = self.settings.walk_moments
        anchors = Anchors._make(column[: self.walk_windows] for column in batch.anchors)
        walk = self.walks(anchors)
        if walk.empty:
            return state.new_zeros(())

        def as_users(per_moment: Tensor) -> Tensor:
            """[B, M, ...] -> [users, ...]"""
            return per_moment[: self.walk_windows, :moments].flatten(0, 1)

        target = as_users(batch.target)  # [users, targets]
        is_kept = torch.rand(anchors.level.shape, device=state.device) >= ANCHOR_DROPOUT
        user = hops.user(as_users(state), as_users(entropy))  # [users, H]
        nodes = hops.to_hop_space(items.nodes(walk.nodes))
        relations = hops.to_hop_space(self.embeddings.transe.rel_emb.weight)
        mass = walk(hops, user, anchors._replace(level=anchors.level * is_kept), nodes, relations)

        # Column 0 takes the items that the walk does not cover.
        column_of = target.new_zeros(len(self.genres))  # [all items]
        column_of[mass.items] = torch.arange(1, len(mass.items) + 1, device=target.device)
        windows = batch.windows._replace(moment=batch.windows.moment[:, :moments])
        seen = as_users(seen_by(windows, len(mass.items) + 1, column_of))  # [users, 1 + items]

        # A uniform floor of the same total mass stands for the items that no path reaches.
        to_unseen = mass.to_items.masked_fill(seen[:, 1:], 0)
        total = to_unseen.sum(1, keepdim=True) + 1  # [users, 1]
        log_probability = ((mass.to(target) + 1 / len(self.genres)) / total).log()  # [users, targets]
        profile_loss = functional.cross_entropy(hops.profile(user.detach()), mass.by_metapath)
        is_unseen = ~seen.gather(1, column_of[target]) | (column_of[target] == 0)  # [users, targets]
        return profile_loss - (log_probability * _per_moment(as_users(weight) * is_unseen)).sum()


def _encoder_loss(items: StepItems, state: Tensor, weight: Tensor, bfloat16: bool) -> Tensor:
    weight = weight * items.importance * ~items.seen.gather(2, items.target)  # [B, M, targets]
    with torch.autocast(state.device.type, torch.bfloat16, enabled=bfloat16):
        logits = functional.linear(state, items.output, items.bias)  # [B, M, columns]
    return _SoftmaxLoss.apply(logits, items.seen, items.target, _per_moment(weight))


class _SoftmaxLoss(torch.autograd.Function):
    """-sum of weight x log softmax(logits)[target], over the unseen columns.

    Its gradient is softmax x the total weight, less each target's weight. Autograd would make three more tables of
    that size, and they are the largest in a step. This overwrites the logits.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, seen: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        table = logits.detach().masked_fill_(seen, NEVER).float()  # [B, M, columns]
        torch.softmax(table, 2, out=table)
        context.save_for_backward(table, target, weight)
        return -(weight * table.gather(2, target).clamp(min=1e-30).log()).sum()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        probability, target, weight = context.saved_tensors
        weight = weight * gradients[0]
        return probability.mul_(weight.sum(2, keepdim=True)).scatter_add_(2, target, -weight), None, None, None


def _per_moment(weight: Tensor) -> Tensor:
    """[..., targets], adding up to 1. Each moment that has a target counts once."""
    weight = weight / weight.sum(-1, keepdim=True).clamp(min=1e-9)
    return weight / weight.sum().clamp(min=1)
