"""The hops' logits for many users and edges at once, with gradients. `gnn.hops` has the formula."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.backend import rows
from unbubble.gnn.hops import HopScorer, ModuleIndex, apply_module
from unbubble.graph.source import Edges, Ints


class ModuleInputs(NamedTuple):
    """The distinct (module, node) pairs at one end of some edges, sorted by module."""

    node: Tensor  # [pairs]
    per_module: list[int]  # how many pairs each module has
    of_edge: Tensor  # [edges]: the pair of each edge

    @classmethod
    def of(cls, module: Ints, node: Ints, row_of: Ints, device: str) -> Self:
        pairs, of_edge = np.unique(module * len(row_of) + node, return_inverse=True)
        per_module = np.bincount(pairs // len(row_of), minlength=1).tolist()
        own = row_of[pairs % len(row_of)]
        return cls(torch.tensor(own, device=device), per_module, torch.tensor(of_edge, device=device))


class EdgeBatch(NamedTuple):
    """Edges, arranged so that each module reads each node once."""

    module: Tensor  # [edges]
    tail: Tensor  # [edges]
    priors: Tensor  # [edges, 2]: log co-viewing strength, and the tail's log degree
    heads: ModuleInputs
    tails: ModuleInputs

    @classmethod
    def of(cls, edges: Edges, modules: ModuleIndex, row_of: Ints, device: str) -> Self:
        """For a table that has each node's vector in `row_of[node]`."""
        module, priors = modules.modules_and_priors(edges)
        return cls(
            module=torch.tensor(module, device=device),
            tail=torch.tensor(row_of[edges.tail], device=device),
            priors=torch.tensor(priors, device=device),
            heads=ModuleInputs.of(module, edges.head, row_of, device),
            tails=ModuleInputs.of(module, edges.tail, row_of, device),
        )

    def shared_logits(self, hops: HopScorer, nodes: Tensor, relations: Tensor) -> Tensor:
        """[edges]: the part of each edge's logit that is the same for every user."""
        heads = rows(nodes, self.heads.node).split(self.heads.per_module)  # [pairs of one module, H] each
        outputs = [
            apply_module(head, relation, module.inner, module.outer) if len(head) else head
            for module, head, relation in zip(hops.relations, heads, relations, strict=False)
        ]
        fit = (rows(torch.cat(outputs), self.heads.of_edge) * rows(nodes, self.tail)).sum(1)  # [edges]
        return fit + (rows(hops.priors, self.module) * self.priors).sum(1)

    def user_logits(self, hops: HopScorer, user: Tensor, nodes: Tensor) -> Tensor:
        """[users, H] -> [users, pairs of `tails`]: the personal part of the logits of edges that leave items."""
        queries, gates = hops.personal_terms(user)
        by_module = zip(gates, queries, rows(nodes, self.tails.node).split(self.tails.per_module), strict=False)
        return torch.cat([torch.addmm(gate[:, None], query, tail.T) for gate, query, tail in by_module], 1)
