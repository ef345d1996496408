"""What training minimises."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.batches import Batch
from unbubble.gnn.devices import is_large
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import Anchors
from unbubble.gnn.hops import NEVER, Numbering
from unbubble.gnn.indexing import rows
from unbubble.gnn.model import Network
from unbubble.gnn.scope import Sampler, Scope, whole
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.walk import Walks
from unbubble.graph.diversity import genre_entropy
from unbubble.graph.source import GraphSource

ANCHOR_DROPOUT = 0.2
WALKERS_WHEN_LARGE = 32
"""The windows of a batch that train the walk, where their subgraph is made afresh for each step."""


class Objective(nn.Module):
    """The encoder's surprise at the future, the walk's own surprise at it, and TransE's loss on the facts."""

    def __init__(self, source: GraphSource, numbering: Numbering, settings: TrainSettings, device: str) -> None:
        super().__init__()
        self.settings = settings
        large = is_large(source.catalogue.items, device)
        self.embeddings = GraphEmbeddings(source, numbering, settings.width, device, sparse=large)
        self.network = Network(numbering.forward, settings)
        self.walks, self.genres = Walks(source, numbering, device), torch.tensor(source.catalogue.genres, device=device)
        self.scope = Sampler(source.catalogue.views, device) if large else whole
        self.walkers = WALKERS_WHEN_LARGE if large else settings.batch

    def forward(self, batch: Batch, walking: bool, half: bool) -> Tensor:
        scope = self.scope(self.embeddings, batch)
        state = self.network.encoder(scope.moments, scope.read, half)
        mix = batch.moments.total(self.genres)
        entropy = genre_entropy(mix)
        weight = batch.weight * self._broadening(mix, entropy, batch.future)
        loss = _encoder_loss(scope, state, weight, half) + self.settings.graph_loss * self.embeddings.loss()
        if walking:
            loss = loss + self.settings.walk_loss * self._walk_loss(batch, scope, state, entropy, weight)
        return loss

    def _broadening(self, mix: Tensor, entropy: Tensor, future: Tensor) -> Tensor:
        """1 + entropy_loss x (1 - H / largest H) x how far each future item lies from the user's main genre."""
        narrowness = 1 - entropy / math.log2(max(2, mix.shape[2]))
        usual = mix / mix.amax(2, keepdim=True).clamp(min=1e-9)
        novelty = 1 - (rows(self.genres, future) * usual[:, :, None]).sum(3)
        return 1 + self.settings.entropy_loss * narrowness[..., None] * novelty

    def _walk_loss(self, batch: Batch, scope: Scope, state: Tensor, entropy: Tensor, weight: Tensor) -> Tensor:
        hops, moments, items = self.network.hops, self.settings.walk_moments, len(self.genres)
        anchors = Anchors._make(column[: self.walkers] for column in batch.anchors)
        if (walk := self.walks(anchors)).empty:
            return state.new_zeros(())
        seen = batch.moments._replace(at=batch.moments.at[:, :moments]).seen(items)
        state, entropy, weight, future, seen = (
            x[: self.walkers, :moments].flatten(0, 1) for x in (state, entropy, weight, batch.future, seen)
        )
        anchors = anchors._replace(
            level=anchors.level * (torch.rand(anchors.level.shape, device=state.device) >= ANCHOR_DROPOUT)
        )
        user, nodes = hops.user(state, entropy), hops.points(scope.nodes(walk.nodes))
        flow = walk(hops, user, anchors, nodes, hops.points(self.embeddings.transe.rel_emb.weight))
        # A uniform floor of the same total mass stands for the items that no path reaches.
        total = flow.to_items.masked_fill(seen.gather(1, flow.items.expand(len(seen), -1)), 0).sum(1, keepdim=True) + 1
        log_probability = ((flow.to(future) + 1 / items) / total).log()
        profile = functional.cross_entropy(hops.profile(user.detach()), flow.by_relation)
        return _surprise(log_probability, weight * ~seen.gather(1, future)) + profile


def _encoder_loss(scope: Scope, state: Tensor, weight: Tensor, half: bool) -> Tensor:
    with torch.autocast(state.device.type, torch.bfloat16, enabled=half):
        logits = functional.linear(state, scope.scored, scope.bias)
    with torch.no_grad():  # a seen item has no probability and no weight, so its gradient is 0 with no masking
        logits.masked_fill_(scope.seen, NEVER)
    log_probability = logits.log_softmax(2, dtype=torch.float32).gather(2, scope.future)
    return _surprise(log_probability, weight * scope.share * ~scope.seen.gather(2, scope.future))


def _surprise(log_probability: Tensor, weight: Tensor) -> Tensor:
    """Each moment that has a future counts once."""
    weight = weight / weight.sum(-1, keepdim=True).clamp(min=1e-9)
    return -(log_probability * weight).sum() / weight.sum().clamp(min=1)
