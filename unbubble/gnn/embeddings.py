"""Entity and relation embeddings: PyTorch Geometric's TransE tables, shared with the recommender.

An item's vector is its own plus a weighted sum of its entities'.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from unbubble.gnn.backend import rows, tensors_on
from unbubble.gnn.bags import EntityBags
from unbubble.gnn.hops import ModuleIndex
from unbubble.gnn.indexing import sparse_rows
from unbubble.gnn.pyg import TransE
from unbubble.graph.source import Edges, GraphSource

TRIPLES = 1024  # in a step
NEGATIVE_OFFSET = 7
"""A triple's false tail is that of the triple this many places before it in the sorted sample."""
ID_DROPOUT = 0.1
"""How often an item is scored without its own vector, so that the model learns to rank items nobody has seen."""
ITEMS_AT_ONCE = 50_000
ENTITY_STD = 0.02
ITEM_STD = 0.05
RELATION_STD = 0.05


class ItemVectors(NamedTuple):
    input: Tensor  # [items, width]: as the encoder reads them
    output: Tensor  # [items, width]: as they are scored, after id dropout
    bias: Tensor  # [items]
    entities: Tensor  # [entities, width]: those that the items are linked to


class GraphEmbeddings(nn.Module):
    """Nodes are numbered as in the catalogue. Relations are numbered as the modules, followed by the unwalked ones."""

    def __init__(
        self, source: GraphSource, modules: ModuleIndex, width: int, device: str, sparse: bool = False
    ) -> None:
        """`sparse` is for a large graph, of which a step reads only some nodes."""
        super().__init__()
        catalogue = source.catalogue
        self.items = catalogue.items
        self.sparse = sparse
        bags, triples = [], []
        for first in range(0, self.items, ITEMS_AT_ONCE):
            some = np.arange(first, min(self.items, first + ITEMS_AT_ONCE))
            facts = source.expand(some, catalogue.schema.link_types[:-1])
            bags.append(EntityBags.of(some, facts, catalogue))
            triples.append(_triples(facts, modules))
        self.bags = EntityBags.joined(bags).moved(tensors_on(device))
        forwards, backwards = zip(*triples, strict=True)
        self.triples = torch.from_numpy(np.hstack([*forwards, *backwards])).to(device)  # [3, triples]

        relations = 2 * modules.forward + int((modules.of_relation < 0).sum())
        self.transe = TransE(len(catalogue.ids), relations, width)
        self.transe.node_emb.weight.data.normal_(0, ENTITY_STD)[: self.items] *= ITEM_STD / ENTITY_STD
        self.transe.rel_emb.weight.data.normal_(0, RELATION_STD)
        self.bias = nn.Parameter(torch.zeros(self.items))

    def forward(self, items: Tensor | None = None) -> ItemVectors:
        """Those of all items, or of some, which are distinct and ascending."""
        table = self.transe.node_emb.weight  # [nodes, width]
        if items is None:
            bias: Tensor = self.bias
            bags = self.bags
            own, entities = table.split([self.items, len(table) - self.items])
        else:
            bias = rows(self.bias, items)
            bags = self.bags.take(items)
            own, _ = sparse_rows(table, items)
            entities, entity = sparse_rows(table, bags.entity + self.items)
            bags = bags._replace(entity=entity)
        from_entities = bags(entities)  # [items, width]
        whole = own + from_entities
        if not self.training:
            return ItemVectors(whole, whole, bias.clone(), entities)
        keeps_id = torch.rand_like(bias) >= ID_DROPOUT  # [items]
        return ItemVectors(whole, torch.addcmul(from_entities, own, keeps_id[:, None]), bias * keeps_id, entities)

    def start_from(self, nodes: Tensor, is_known: Tensor, bias: Tensor, relations: Tensor) -> None:
        """A trained model's vectors, [nodes, width], in which an item's includes its entities'."""
        table = self.transe.node_emb.weight
        nodes, is_known = nodes.to(table.device), is_known.to(table.device)
        table[is_known] = nodes[is_known]
        table[: self.items] -= self.bags(table[self.items :]) * is_known[: self.items, None]
        self.bias.copy_(bias)
        self.transe.rel_emb.weight[: len(relations)] = relations.to(table.device)

    def nodes(self, index: Tensor) -> Tensor:
        """[n] -> [n, width], for distinct and ascending nodes. To save time, an item gives its entities no gradient."""
        table = self.transe.node_emb.weight
        from_entities = self.bags.take(index)(table.detach()[self.items :])
        own, _ = sparse_rows(table, index)
        return from_entities.add_(own)

    def loss(self) -> Tensor:
        """TransE's margin loss on sampled facts. A false tail is another fact's, and of the same kind of node."""
        if not self.triples.numel():
            return self.bias.new_zeros(())
        drawn = torch.randint(self.triples.shape[1], (TRIPLES,), device=self.triples.device)
        head, relation, tail = self.triples[:, drawn.sort().values].long()  # [TRIPLES] each
        other = tail.roll(NEGATIVE_OFFSET)
        false_tail = torch.where((other < self.items) == (tail < self.items), other, tail)
        ends = torch.stack([head.repeat(2), torch.cat([tail, false_tail])])  # [2, 2 TRIPLES]
        table: Tensor = self.transe.node_emb.weight
        if self.sparse:
            table, ends = sparse_rows(table, ends)
        heads, tails = ends
        true, false = functional_call(
            self.transe, {"node_emb.weight": table}, (heads, relation.repeat(2), tails)
        ).chunk(2)
        return functional.relu(self.transe.margin + false - true).mean()


def _triples(facts: Edges, modules: ModuleIndex) -> tuple[np.ndarray, np.ndarray]:
    """[3, triples] each: every fact, and those of the walked relations backwards."""
    is_unwalked = modules.of_relation < 0  # [relation codes]
    after_the_modules = 2 * modules.forward + is_unwalked.cumsum() - 1
    relation = np.where(is_unwalked, after_the_modules, modules.of_relation)[facts.relation]  # [facts]
    forwards = np.stack([facts.head, relation, facts.tail], dtype=np.int32)
    backwards = np.stack([facts.tail, relation + modules.forward, facts.head], dtype=np.int32)
    return forwards, backwards[:, ~is_unwalked[facts.relation]]
