"""One neural module a directed relation, which scores every hop of a path.

For a hop from `head` to `tail` along relation r, as in CAFE (Xian et al. 2020):

    Y = head + f_r(head) + U_r user        logit = Y . tail + gate_r(user) + prior_r(edge)

and a hop's probability is the softmax of these logits over the edges that leave `head`. The user's vector holds
their genre entropy. The part without the user is computed once an edge, which is what makes training affordable.
A hop from an entity back to an item has only that part.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.encoder import weights
from unbubble.gnn.histories import BUCKETS, Anchors
from unbubble.gnn.indexing import rows
from unbubble.graph.schema import LEVELS
from unbubble.graph.source import Catalogue, Edges, Ints

NEVER = -1e4
TYPICAL_ENTROPY, TYPICAL_STRENGTH = 3.0, 0.01  # only centre the inputs


class Pairs(NamedTuple):
    """The distinct (module, node) pairs of some edges, in one block a module."""

    node: Tensor
    blocks: list[int]
    of_edge: Tensor


class Links(NamedTuple):
    """Edges, arranged for the modules."""

    module: Tensor
    tail: Tensor
    priors: Tensor
    heads: Pairs
    tails: Pairs

    def renumbered(self, place: Tensor) -> Self:
        """For a table of points that has each node at its `place`."""
        heads, tails = (pairs._replace(node=place[pairs.node]) for pairs in (self.heads, self.tails))
        return self._replace(tail=place[self.tail], heads=heads, tails=tails)


class Numbering:
    """Numbers the modules: each walked relation forwards, co-viewing last among them, then each backwards."""

    def __init__(self, relations: Sequence[str], catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.forward = len(relations)
        known = {name: module for module, name in enumerate([*relations[:-1], catalogue.schema.also])}
        self.module = np.array([known.get(name, -1) for name in catalogue.schema.link_types])
        self.walked = [name for name in catalogue.schema.link_types if name in known]
        self.reversible = self.walked[:-1]
        self._size = np.log1p(np.concatenate([catalogue.views, catalogue.reach])).astype(np.float32)

    def links(self, edges: Edges, device: str = "cpu") -> Links:
        module = self.module[edges.relation] + self.forward * (edges.head >= self.catalogue.items)
        strength = np.log(np.where(edges.strength > 0, edges.strength / TYPICAL_STRENGTH, 1))
        priors = np.stack([strength, self._size[edges.tail]], 1)

        def pairs(node: Ints) -> Pairs:
            keys, of_edge = np.unique(module * len(self._size) + node, return_inverse=True)
            blocks = np.bincount(keys // len(self._size), minlength=1).tolist()
            return Pairs(
                torch.tensor(keys % len(self._size), device=device), blocks, torch.tensor(of_edge, device=device)
            )

        module_, tail, priors_ = (torch.tensor(column, device=device) for column in (module, edges.tail, priors))
        return Links(module_, tail, priors_, pairs(edges.head), pairs(edges.tail))


class RelationModule(nn.Module):
    """head + f(head), where the head is first translated by the relation's embedding, as in TransE."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = weights(width, width, std=2 * width**-0.5), weights(width, width)

    def forward(self, head: Tensor, relation: Tensor) -> Tensor:
        moved = head + relation
        return torch.addmm(moved, functional.silu(moved @ self.inner), self.outer)


class Hops(nn.Module):
    def __init__(self, forward: int, width: int, hop_width: int, entropy_input: bool) -> None:
        """`forward` counts the relations that leave an item. The last module is that of `WATCHED`."""
        super().__init__()
        self.entropy_input = entropy_input
        self.project, self.read_user = nn.Linear(width, hop_width, bias=False), nn.Linear(width + 1, hop_width)
        self.relations = nn.ModuleList(RelationModule(hop_width) for _ in range(2 * forward))
        self.personal = weights(forward + 1, hop_width, hop_width)
        self.gate, self.profile = nn.Linear(hop_width, forward), nn.Linear(hop_width, forward)
        priors = torch.zeros(2 * forward, 2)
        priors[:, 0] = 1
        self.priors = nn.Parameter(priors)
        self.age = nn.Parameter(-0.2 * torch.arange(BUCKETS))
        self.level = weights(LEVELS + 1, std=0)

    def points(self, vectors: Tensor) -> Tensor:
        """Node or relation embeddings, in the small space where hops are scored."""
        return functional.layer_norm(self.project(vectors), (self.project.out_features,)) / 4

    def user(self, state: Tensor, entropy: Tensor) -> Tensor:
        return functional.silu(
            self.read_user(torch.cat([state, self.entropy_input * (entropy[:, None] - TYPICAL_ENTROPY)], 1))
        )

    def first_hop(self, user: Tensor, anchors: Anchors, nodes: Tensor, relations: Tensor) -> Tensor:
        """Users x anchors: the probability of starting from each."""
        item, level, age = (column.flatten(0, 1) for column in anchors)
        wish = self.relations[-1](user @ self.personal[-1], relations[-1])
        logits = (rows(nodes, item) * wish[:, None]).sum(2) + rows(self.age, age) + rows(self.level, level)
        return logits.masked_fill(level == 0, NEVER).softmax(1) * (level > 0)

    def edge_logits(self, links: Links, nodes: Tensor, relations: Tensor) -> Tensor:
        """The part of each edge's logit that is the same for every user."""
        blocks = zip(self.relations, rows(nodes, links.heads.node).split(links.heads.blocks), relations, strict=False)
        moved = torch.cat([module(heads, relation) if len(heads) else heads for module, heads, relation in blocks])
        fit = (rows(moved, links.heads.of_edge) * rows(nodes, links.tail)).sum(1)
        return fit + (rows(self.priors, links.module) * links.priors).sum(1)

    def user_logits(self, user: Tensor, tails: Pairs, nodes: Tensor) -> Tensor:
        """Users x (relation, tail) pairs: the personal part of the logits of edges that leave items."""
        blocks = zip(self.gate(user).T, user @ self.personal, rows(nodes, tails.node).split(tails.blocks), strict=False)
        return torch.cat([torch.addmm(gate[:, None], taste, points.T) for gate, taste, points in blocks], 1)
