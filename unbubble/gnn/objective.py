"""What training minimises: the encoder's cross-entropy, the walk's, and TransE's loss on the facts."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.batches import Batch
from unbubble.gnn.devices import is_large
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import Anchors
from unbubble.gnn.hops import NEVER, ModuleIndex
from unbubble.gnn.indexing import rows
from unbubble.gnn.model import Network
from unbubble.gnn.sampling import ItemSampler, StepItems, all_items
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
        state = self.network.encoder(items.windows, items.input, bfloat16)  # [B, M, width]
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

        windows = batch.windows._replace(moment=batch.windows.moment[:, :moments])
        seen = as_users(windows.seen(len(self.genres)))  # [users, all items]
        target = as_users(batch.target)  # [users, targets]
        is_kept = torch.rand(anchors.level.shape, device=state.device) >= ANCHOR_DROPOUT
        user = hops.user(as_users(state), as_users(entropy))  # [users, H]
        nodes = hops.to_hop_space(items.nodes(walk.nodes))
        relations = hops.to_hop_space(self.embeddings.transe.rel_emb.weight)
        mass = walk(hops, user, anchors._replace(level=anchors.level * is_kept), nodes, relations)

        # A uniform floor of the same total mass stands for the items that no path reaches.
        to_unseen = mass.to_items.masked_fill(seen.gather(1, mass.items.expand(len(seen), -1)), 0)
        total = to_unseen.sum(1, keepdim=True) + 1  # [users, 1]
        log_probability = ((mass.to(target) + 1 / len(self.genres)) / total).log()  # [users, targets]
        profile_loss = functional.cross_entropy(hops.profile(user.detach()), mass.by_metapath)
        return _cross_entropy(log_probability, as_users(weight) * ~seen.gather(1, target)) + profile_loss


def _encoder_loss(items: StepItems, state: Tensor, weight: Tensor, bfloat16: bool) -> Tensor:
    with torch.autocast(state.device.type, torch.bfloat16, enabled=bfloat16):
        logits = functional.linear(state, items.output, items.bias)  # [B, M, columns]
    with torch.no_grad():  # a seen item has no probability and no weight, so its gradient is 0 with no masking
        logits.masked_fill_(items.seen, NEVER)
    log_probability = logits.log_softmax(2, dtype=torch.float32).gather(2, items.target)  # [B, M, targets]
    return _cross_entropy(log_probability, weight * items.importance * ~items.seen.gather(2, items.target))


def _cross_entropy(log_probability: Tensor, weight: Tensor) -> Tensor:
    """Both are [..., targets]. Each moment that has a target counts once."""
    weight = weight / weight.sum(-1, keepdim=True).clamp(min=1e-9)
    return -(log_probability * weight).sum() / weight.sum().clamp(min=1)
