"""One neural module a directed relation, which scores every hop of a path.

For a hop from `head` to `tail` along relation r, as in CAFE (Xian et al. 2020):

    Y = head + f_r(head) + U_r user        logit = Y . tail + gate_r(user) + prior_r(edge)

and a hop's probability is the softmax of these logits over the edges that leave `head`. The user's vector holds
their genre entropy. The part without the user is computed once an edge, which is what makes training affordable.
A hop from an entity back to an item has only that part.

Hops are scored in a space of their own, of H dimensions.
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
from unbubble.graph.source import Catalogue, Edges, Floats, Ints

NEVER = -1e4
"""A logit that gives a probability of 0, and no NaN where every logit has it."""
TYPICAL_ENTROPY = 3.0  # bits
TYPICAL_STRENGTH = 0.01
"""These two only centre the inputs."""
NODE_SCALE = 1 / 4
INITIAL_AGE_DECAY = 0.2  # in logits, for each bucket


class ModuleInputs(NamedTuple):
    """The distinct (module, node) pairs at one end of some edges, sorted by module."""

    node: Tensor  # [pairs]
    per_module: list[int]  # how many pairs each module has
    of_edge: Tensor  # [edges]: the pair of each edge


class EdgeBatch(NamedTuple):
    """Edges, arranged so that each module reads each node once."""

    module: Tensor  # [edges]
    tail: Tensor  # [edges]
    priors: Tensor  # [edges, 2]: log co-viewing strength, and the tail's log degree
    heads: ModuleInputs
    tails: ModuleInputs

    def renumbered(self, row_of: Tensor) -> Self:
        """For a table that has each node's vector in `row_of[node]`."""
        return self._replace(
            tail=row_of[self.tail],
            heads=self.heads._replace(node=row_of[self.heads.node]),
            tails=self.tails._replace(node=row_of[self.tails.node]),
        )


class ModuleIndex:
    """Numbers the modules: each walked relation forwards, co-viewing last among them, then each backwards."""

    def __init__(self, relations: Sequence[str], catalogue: Catalogue) -> None:
        known = {name: module for module, name in enumerate([*relations[:-1], catalogue.schema.also])}
        self.items = catalogue.items
        self.forward = len(relations)
        self.of_relation = np.array([known.get(name, -1) for name in catalogue.schema.link_types])
        """The forward module of each relation code; -1 where paths do not follow it."""
        self.walked = [name for name in catalogue.schema.link_types if name in known]
        self.reversible = self.walked[:-1]
        self._log_degree = np.log1p(np.concatenate([catalogue.views, catalogue.reach])).astype(np.float32)  # [nodes]

    def modules_and_priors(self, edges: Edges) -> tuple[Ints, Floats]:
        """[edges], [edges, 2]"""
        module = self.of_relation[edges.relation] + np.where(edges.head < self.items, 0, self.forward)
        log_strength = np.log(np.where(edges.strength > 0, edges.strength / TYPICAL_STRENGTH, 1))
        return module, np.column_stack([log_strength, self._log_degree.take(edges.tail)])

    def batch(self, edges: Edges, device: str) -> EdgeBatch:
        module, priors = self.modules_and_priors(edges)
        return EdgeBatch(
            module=torch.tensor(module, device=device),
            tail=torch.tensor(edges.tail, device=device),
            priors=torch.tensor(priors, device=device),
            heads=self._inputs(module, edges.head, device),
            tails=self._inputs(module, edges.tail, device),
        )

    def _inputs(self, module: Ints, node: Ints, device: str) -> ModuleInputs:
        nodes = len(self._log_degree)
        pairs, of_edge = np.unique(module * nodes + node, return_inverse=True)
        per_module = np.bincount(pairs // nodes, minlength=1).tolist()
        return ModuleInputs(
            torch.tensor(pairs % nodes, device=device), per_module, torch.tensor(of_edge, device=device)
        )


class RelationModule(nn.Module):
    """head + f(head), where the head is first translated by the relation's embedding, as in TransE."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = weights(width, width, std=2 * width**-0.5)
        self.outer = weights(width, width)

    def forward(self, head: Tensor, relation: Tensor) -> Tensor:
        """[n, H], [H] -> [n, H]"""
        return apply_module(head, relation, self.inner, self.outer)


def apply_module(head: Tensor, relation: Tensor, inner: Tensor, outer: Tensor) -> Tensor:
    """Stacked weights apply several modules at once."""
    translated = head + relation
    return translated + functional.silu(translated @ inner) @ outer


class HopScorer(nn.Module):
    """`nodes` [nodes, H] and `relations` [modules, H] are embeddings that have been through `to_hop_space`."""

    def __init__(self, forward: int, width: int, hop_width: int, entropy_input: bool) -> None:
        """`forward` counts the relations that leave an item. The last module takes the user to a liked item."""
        super().__init__()
        self.entropy_input = entropy_input
        self.project = nn.Linear(width, hop_width, bias=False)
        self.read_user = nn.Linear(width + 1, hop_width)
        self.relations = nn.ModuleList(RelationModule(hop_width) for _ in range(2 * forward))
        self.personal = weights(forward + 1, hop_width, hop_width)  # U_r, and last, that of the first hop
        self.gate = nn.Linear(hop_width, forward)
        self.profile = nn.Linear(hop_width, forward)  # CAFE's coarse stage: the logit of each metapath
        self.priors = nn.Parameter(torch.tensor([1.0, 0.0]).repeat(2 * forward, 1))  # [modules, 2]
        self.age = nn.Parameter(-INITIAL_AGE_DECAY * torch.arange(BUCKETS))
        self.level = weights(LEVELS + 1, std=0)

    def to_hop_space(self, vectors: Tensor) -> Tensor:
        """[n, width] -> [n, H]"""
        return NODE_SCALE * functional.layer_norm(self.project(vectors), (self.project.out_features,))

    def user(self, state: Tensor, entropy: Tensor) -> Tensor:
        """[users, width], [users] -> [users, H]"""
        centred = entropy - TYPICAL_ENTROPY if self.entropy_input else torch.zeros_like(entropy)
        return functional.silu(self.read_user(torch.cat([state, centred[:, None]], 1)))

    def first_hop(self, user: Tensor, anchors: Anchors, nodes: Tensor, relations: Tensor) -> Tensor:
        """[users, H] -> [users, anchors]: the probability of starting from each anchor."""
        item, level, age = (column.flatten(0, 1) for column in anchors)  # [users, anchors] each
        query = self.relations[-1](user @ self.personal[-1], relations[-1])  # [users, H]
        logits = (rows(nodes, item) * query[:, None]).sum(2) + rows(self.age, age) + rows(self.level, level)
        return logits.masked_fill(level == 0, NEVER).softmax(1) * (level > 0)

    def edge_logits(self, edges: EdgeBatch, nodes: Tensor, relations: Tensor) -> Tensor:
        """[edges]: the part of each edge's logit that is the same for every user."""
        heads = rows(nodes, edges.heads.node).split(edges.heads.per_module)  # [pairs of one module, H] each
        by_module = zip(self.relations, heads, relations, strict=False)
        outputs = torch.cat([module(head, relation) if len(head) else head for module, head, relation in by_module])
        fit = (rows(outputs, edges.heads.of_edge) * rows(nodes, edges.tail)).sum(1)  # [edges]
        return fit + (rows(self.priors, edges.module) * edges.priors).sum(1)

    def personal_terms(self, user: Tensor) -> tuple[Tensor, Tensor]:
        """[users, H] -> [forward, users, H], [forward, users]: U_r user, and gate_r(user)."""
        return user @ self.personal[:-1], self.gate(user).T

    def user_logits(self, user: Tensor, tails: ModuleInputs, nodes: Tensor) -> Tensor:
        """[users, H] -> [users, pairs]: the personal part of the logits of edges that leave items."""
        queries, gates = self.personal_terms(user)
        by_module = zip(gates, queries, rows(nodes, tails.node).split(tails.per_module), strict=False)
        return torch.cat([torch.addmm(gate[:, None], query, tail.T) for gate, query, tail in by_module], 1)
