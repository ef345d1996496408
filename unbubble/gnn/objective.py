"""What training minimises."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.batches import Batch
from unbubble.gnn.diversity import genre_entropy
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import rows
from unbubble.gnn.hops import NEVER, Numbering
from unbubble.gnn.model import Network
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.walk import Walk
from unbubble.graph.source import GraphSource

ANCHOR_DROPOUT = 0.2


class Objective(nn.Module):
    """The encoder's surprise at the future, the walk's own surprise at it, and TransE's loss on the facts."""

    def __init__(self, source: GraphSource, numbering: Numbering, settings: TrainSettings, device: str) -> None:
        super().__init__()
        self.settings = settings
        self.embeddings = GraphEmbeddings(source, numbering, settings.width, device)
        self.network = Network(numbering.forward, settings)
        self.walk = Walk(source, numbering, device)
        self.genres = torch.tensor(source.catalogue.genres, device=device)

    def forward(self, batch: Batch, walking: bool, half: bool) -> Tensor:
        items, scored, bias, entities = self.embeddings()
        state = self.network.encoder(batch.moments, items, half)
        with torch.autocast(state.device.type, torch.bfloat16, enabled=half):
            logits = functional.linear(state, scored, bias)
        seen = batch.moments.seen
        mix = batch.moments.total(self.genres)
        entropy = genre_entropy(mix)
        weight = batch.weight * ~seen.gather(2, batch.future) * self._broadening(mix, entropy, batch.future)
        weight = weight / weight.sum(2, keepdim=True).clamp(min=1e-9)

        log_probability = logits.masked_fill(seen, NEVER).log_softmax(2, dtype=torch.float32).gather(2, batch.future)
        loss = _surprise(log_probability, weight) + self.settings.graph_loss * self.embeddings.loss()
        if walking and not self.walk.empty:
            some = (
                x[:, : self.settings.walk_moments].flatten(0, 1) for x in (state, entropy, seen, batch.future, weight)
            )
            loss = loss + self.settings.walk_loss * self._walk_loss(batch, torch.cat([items, entities]), *some)
        return loss

    def _broadening(self, mix: Tensor, entropy: Tensor, future: Tensor) -> Tensor:
        """1 + entropy_loss x (1 - H / largest H) x how far each future item lies from the user's main genre."""
        narrowness = 1 - entropy / math.log2(max(2, mix.shape[2]))
        usual = mix / mix.amax(2, keepdim=True).clamp(min=1e-9)
        novelty = 1 - (rows(self.genres, future) * usual[:, :, None]).sum(3)
        return 1 + self.settings.entropy_loss * narrowness[..., None] * novelty

    def _walk_loss(
        self, batch: Batch, nodes: Tensor, state: Tensor, entropy: Tensor, seen: Tensor, future: Tensor, weight: Tensor
    ) -> Tensor:
        hops = self.network.hops
        kept = torch.rand(batch.anchors.level.shape, device=state.device) >= ANCHOR_DROPOUT
        anchors = batch.anchors._replace(level=batch.anchors.level * kept)
        user = hops.user(state, entropy)
        flow = self.walk(hops, user, anchors, hops.points(nodes), hops.points(self.embeddings.transe.rel_emb.weight))
        # A uniform floor of the same total mass stands for the items that no path reaches.
        total = flow.to_items.masked_fill(seen, 0).sum(1, keepdim=True) + 1
        log_probability = ((flow.to_items.gather(1, future) + 1 / seen.shape[1]) / total).log()
        profile = functional.cross_entropy(hops.profile(user.detach()), flow.by_relation)
        return _surprise(log_probability, weight) + profile


def _surprise(log_probability: Tensor, weight: Tensor) -> Tensor:
    return -(log_probability * weight).sum() / weight.sum().clamp(min=1)
