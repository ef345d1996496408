"""What training minimises."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.batches import Batch
from unbubble.gnn.devices import is_large
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import Anchors, rows
from unbubble.gnn.hops import NEVER, Numbering
from unbubble.gnn.model import Network
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.walk import Walks
from unbubble.graph.diversity import genre_entropy
from unbubble.graph.source import GraphSource, Ints

ANCHOR_DROPOUT = 0.2
SAMPLED, TEMPER = 4096, 0.75


class Objective(nn.Module):
    """The encoder's surprise at the future, the walk's own surprise at it, and TransE's loss on the facts."""

    def __init__(self, source: GraphSource, numbering: Numbering, settings: TrainSettings, device: str) -> None:
        super().__init__()
        self.settings = settings
        self.embeddings = GraphEmbeddings(source, numbering, settings.width, device)
        self.network = Network(numbering.forward, settings)
        self.walks, self.genres = Walks(source, numbering, device), torch.tensor(source.catalogue.genres, device=device)
        self.chance = _chances(source.catalogue.views, device) if is_large(source.catalogue.items, device) else None

    def forward(self, batch: Batch, walking: bool, half: bool) -> Tensor:
        items, scored, bias, entities = self.embeddings()
        state = self.network.encoder(batch.moments, items, half)
        mix = batch.moments.total(self.genres)
        entropy = genre_entropy(mix)
        weight = batch.weight * self._broadening(mix, entropy, batch.future)
        loss = self._encoder_loss(batch, state, scored, bias, weight, half)
        loss = loss + self.settings.graph_loss * self.embeddings.loss()
        if walking:
            some = self.settings.walk_moments if self.chance is None else 1
            state, entropy, weight = (x[:, :some].flatten(0, 1) for x in (state, entropy, weight))
            nodes = torch.cat([items, entities])
            loss = loss + self.settings.walk_loss * self._walk_loss(batch, some, nodes, state, entropy, weight)
        return loss

    def _encoder_loss(
        self, batch: Batch, state: Tensor, scored: Tensor, bias: Tensor, weight: Tensor, half: bool
    ) -> Tensor:
        """A large catalogue's softmax is over a sample, where an item stands for 1 / its chance of being drawn."""
        future, column = batch.future, None
        if self.chance is not None:
            drawn = torch.rand_like(self.chance) < self.chance
            sample, column = drawn.nonzero()[:, 0], drawn.cumsum(0) * drawn  # column 0 takes all the others
            scored = functional.pad(rows(scored, sample), (0, 0, 1, 0))
            bias = functional.pad(rows(bias - self.chance.log(), sample), (1, 0), value=NEVER)
            future, weight = column[future], weight * (drawn / self.chance)[future]
        with torch.autocast(state.device.type, torch.bfloat16, enabled=half):
            logits = functional.linear(state, scored, bias)
        seen = batch.moments.seen(len(scored), column)
        log_probability = logits.masked_fill(seen, NEVER).log_softmax(2, dtype=torch.float32).gather(2, future)
        return _surprise(log_probability, weight * ~seen.gather(2, future))

    def _broadening(self, mix: Tensor, entropy: Tensor, future: Tensor) -> Tensor:
        """1 + entropy_loss x (1 - H / largest H) x how far each future item lies from the user's main genre."""
        narrowness = 1 - entropy / math.log2(max(2, mix.shape[2]))
        usual = mix / mix.amax(2, keepdim=True).clamp(min=1e-9)
        novelty = 1 - (rows(self.genres, future) * usual[:, :, None]).sum(3)
        return 1 + self.settings.entropy_loss * narrowness[..., None] * novelty

    def _walk_loss(
        self, batch: Batch, moments: int, nodes: Tensor, state: Tensor, entropy: Tensor, weight: Tensor
    ) -> Tensor:
        hops, anchors = self.network.hops, Anchors._make(column[:, :moments] for column in batch.anchors)
        if (walk := self.walks(anchors)).empty:
            return state.new_zeros(())
        anchors = anchors._replace(
            level=anchors.level * (torch.rand(anchors.level.shape, device=state.device) >= ANCHOR_DROPOUT)
        )
        user = hops.user(state, entropy)
        flow = walk(hops, user, anchors, hops.points(nodes), hops.points(self.embeddings.transe.rel_emb.weight))
        seen = batch.moments._replace(at=batch.moments.at[:, :moments]).seen(walk.items).flatten(0, 1)
        future = batch.future[:, :moments].flatten(0, 1)
        # A uniform floor of the same total mass stands for the items that no path reaches.
        total = flow.to_items.masked_fill(seen, 0).sum(1, keepdim=True) + 1
        log_probability = ((flow.to_items.gather(1, future) + 1 / walk.items) / total).log()
        profile = functional.cross_entropy(hops.profile(user.detach()), flow.by_relation)
        return _surprise(log_probability, weight * ~seen.gather(1, future)) + profile


def _surprise(log_probability: Tensor, weight: Tensor) -> Tensor:
    """Each moment that has a future counts once."""
    weight = weight / weight.sum(-1, keepdim=True).clamp(min=1e-9)
    return -(log_probability * weight).sum() / weight.sum().clamp(min=1)


def _chances(views: Ints, device: str) -> Tensor:
    """Each item's chance of being in a step's sample of about `SAMPLED`. The most chosen are always in it."""
    chance = torch.tensor(views + 1.0, dtype=torch.float32, device=device) ** TEMPER
    for _ in range(10):
        chance = (chance * SAMPLED / chance.sum()).clamp(max=1)
    return chance
