"""Entity and relation embeddings: PyTorch Geometric's TransE tables, shared with the recommender."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from unbubble.gnn.features import Features
from unbubble.gnn.hops import Numbering
from unbubble.gnn.indexing import rows, touched
from unbubble.gnn.pyg import TransE
from unbubble.graph.source import GraphSource

TRIPLES = 1024
STRANGER_RATE = 0.1
"""How often an item is scored without its own vector, so that the model learns to rank items nobody has seen."""


class GraphEmbeddings(nn.Module):
    """Nodes are numbered as in the catalogue. Relations are numbered as the modules, followed by the unwalked ones."""

    def __init__(
        self, source: GraphSource, numbering: Numbering, width: int, device: str, sparse: bool = False
    ) -> None:
        """`sparse` is for a large graph, of which a step reads only some nodes."""
        super().__init__()
        catalogue = source.catalogue
        items = np.arange(catalogue.items)
        facts = source.expand(items, catalogue.schema.link_types[:-1])
        self.features = Features.of(items, facts, catalogue, device)
        self.sizes = [catalogue.items, len(catalogue.reach)]

        unwalked = numbering.module < 0
        extra = 2 * numbering.forward + unwalked.cumsum() - 1
        relation = np.where(unwalked, extra, numbering.module)[facts.relation]
        reversible = ~unwalked[facts.relation]
        backwards = np.stack([facts.tail, relation + numbering.forward, facts.head])[:, reversible]
        triples = np.hstack([np.stack([facts.head, relation, facts.tail]), backwards])
        self.triples = torch.tensor(triples, device=device)

        self.transe = TransE(len(catalogue.ids), 2 * numbering.forward + int(unwalked.sum()), width)
        self.transe.node_emb.weight.data.normal_(0, 0.02)[: catalogue.items] *= 2.5
        self.transe.rel_emb.weight.data.normal_(0, 0.05)
        self.bias = nn.Parameter(torch.zeros(catalogue.items))
        self.sparse = sparse

    def forward(self, some: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """All items, or `some`, as the encoder reads them; as they are scored, and their biases; their entities.

        `some` are distinct and ascending, as is the `index` of `nodes`.
        """
        table, bias = self.transe.node_emb.weight, self.bias if some is None else rows(self.bias, some)
        if some is None:
            features, (own, entities) = self.features, table.split(self.sizes)
        else:
            features, own = self.features.take(some), touched(table, some)[0]
            entities, entity = touched(table, features.entity + self.sizes[0])
            features = features._replace(entity=entity)
        placed = features(entities)
        familiar = torch.rand_like(bias) >= STRANGER_RATE if self.training else torch.ones_like(bias)
        return own + placed, torch.addcmul(placed, own, familiar[:, None]), bias * familiar, entities

    def nodes(self, index: Tensor) -> Tensor:
        """Items as they are read, and entities. To save time, no gradient passes through an item to its entities."""
        table = self.transe.node_emb.weight
        return self.features.take(index)(table.detach()[self.sizes[0] :]).add_(touched(table, index)[0])

    def loss(self) -> Tensor:
        """TransE's margin loss on sampled facts. A false tail is another fact's, and of the same kind of node."""
        if not self.triples.numel():
            return self.bias.new_zeros(())
        drawn = torch.randint(self.triples.shape[1], (TRIPLES,), device=self.triples.device)
        head, relation, tail = self.triples[:, drawn.sort().values]
        false_tail = torch.where((tail.roll(7) < self.sizes[0]) == (tail < self.sizes[0]), tail.roll(7), tail)
        head, tail = head.repeat(2), torch.cat([tail, false_tail])
        table: Tensor = self.transe.node_emb.weight
        if self.sparse:
            table, (head, tail) = touched(table, torch.stack([head, tail]))
        scores = functional_call(self.transe, {"node_emb.weight": table}, (head, relation.repeat(2), tail))
        true, false = scores.chunk(2)
        return functional.relu(self.transe.margin + false - true).mean()
