"""One neural module a directed relation, which scores every hop of a path.

For a hop from `head` to `tail` along relation r, as in CAFE (Xian et al. 2020):

    Y = head + f_r(head) + U_r user        logit = Y . tail + gate_r(user) + prior_r(edge)

and a hop's probability is the softmax of these logits over the edges that leave `head`. The user's vector holds
their genre entropy. The part without the user is computed once an edge, which is what makes training affordable.
A hop from an entity back to an item has only that part.

Hops are scored in a space of their own, of H dimensions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unbubble.gnn.backend import Array, Layer, layer_norm, library, rows, silu, softmax
from unbubble.gnn.histories import Anchors
from unbubble.graph.source import Catalogue, Edges, Floats, Ints

NEVER = -1e4
"""A logit that gives a probability of 0, and no NaN where every logit has it."""
TYPICAL_ENTROPY = 3.0  # bits
TYPICAL_STRENGTH = 0.01
"""These two only centre the inputs."""
NODE_SCALE = 1 / 4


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


def apply_module(head: Array, relation: Array, inner: Array, outer: Array) -> Array:
    """[n, H] -> [n, H]: head + f(head), where the head is first translated by the relation's embedding, as in TransE.

    Stacked weights apply several modules at once.
    """
    translated = head + relation
    return translated + silu(translated @ inner) @ outer


class HopScorer:
    """`nodes` [nodes, H] and `relations` [modules, H] are embeddings that have been through `to_hop_space`.

    `gnn.network` gives it weights to train, and `gnn.frozen` those that serve.
    """

    entropy_input: bool
    project: Layer
    read_user: Layer
    relations: Any  # each module's `inner` and `outer`, [H, H]. The last takes the user to a liked item
    personal: Array  # [forward + 1, H, H]: U_r, and last, that of the first hop
    gate: Layer
    profile: Layer  # CAFE's coarse stage: the logit of each metapath
    priors: Array  # [modules, 2]
    age: Array  # [BUCKETS]
    level: Array  # [LEVELS + 1]

    def to_hop_space(self, vectors: Array) -> Array:
        """[n, width] -> [n, H]"""
        return NODE_SCALE * layer_norm(self.project(vectors))

    def user(self, state: Array, entropy: Array) -> Array:
        """[users, width], [users] -> [users, H]"""
        xp = library(state)
        centred = entropy - TYPICAL_ENTROPY if self.entropy_input else xp.zeros_like(entropy)
        return silu(self.read_user(xp.concat([state, centred[:, None]], 1)))

    def first_hop(self, user: Array, anchors: Anchors, nodes: Array, relations: Array) -> Array:
        """[users, H] -> [users, anchors]: the probability of starting from each anchor."""
        item, level, age = (column.reshape(len(user), -1) for column in anchors)  # [users, anchors] each
        module = self.relations[-1]
        query = apply_module(user @ self.personal[-1], relations[-1], module.inner, module.outer)  # [users, H]
        logits = (rows(nodes, item) * query[:, None]).sum(2) + rows(self.age, age) + rows(self.level, level)
        return softmax(library(user).where(level > 0, logits, NEVER)) * (level > 0)

    def personal_terms(self, user: Array) -> tuple[Array, Array]:
        """[users, H] -> [forward, users, H], [forward, users]: U_r user, and gate_r(user)."""
        return user @ self.personal[:-1], self.gate(user).T
