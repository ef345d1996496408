"""The relation modules at serving time. `gnn.hops` has the formula, and `gnn.edge_batches` its gradients."""

import numpy as np

from unbubble.compiled import compiled
from unbubble.cpus import small_products
from unbubble.gnn.hops import HopScorer, ModuleIndex, apply_module
from unbubble.graph.arrays import ascending
from unbubble.graph.source import Edges, Floats, Ints

MOST_NUMBERS = 8_000_000
"""Where every module's output for every node has no more, it is computed once."""


class HopTables:
    def __init__(self, hops: HopScorer, modules: ModuleIndex, nodes: Floats, relations: Floats) -> None:
        self.modules = modules
        self.nodes = nodes  # [nodes, H]
        self.relations = relations[:, None]  # [modules, 1, H]
        self.inner = np.stack([module.inner for module in hops.relations])  # [modules, H, H]
        self.outer = np.stack([module.outer for module in hops.relations])  # [modules, H, H]
        self.prior_weights = hops.priors  # [modules, 2]
        self.outputs: Floats | None = None  # [forward, nodes, H]
        if modules.forward * nodes.size <= MOST_NUMBERS:
            items, entities = np.split(nodes, [modules.items])
            self.outputs = np.concatenate([self._applied(items, True), self._applied(entities, False)], 1)

    def probabilities(self, edges: Edges, queries: Floats, gates: Floats) -> Floats:
        """[edges]: each one's among those that leave its head. The user has no say in a hop back from an entity."""
        if not len(edges.head):
            return np.empty(0, np.float32)
        leaves_items = bool(edges.head[0] < self.modules.items)
        outputs, head = self.outputs, edges.head
        if outputs is None:
            heads = ascending(edges.head)
            outputs, head = self._applied(self.nodes[heads], leaves_items), heads.searchsorted(head)
        if not leaves_items:
            queries, gates = np.zeros_like(queries), np.zeros_like(gates)
        module, priors = self.modules.modules_and_priors(edges)
        return _softmax(head, module, edges.tail, priors, outputs, self.nodes, self.prior_weights, queries, gates)

    @small_products()
    def _applied(self, heads: Floats, leaves_items: bool) -> Floats:
        """[heads, H] -> [forward, heads, H]. That is faster than sorting a list's few heads by module."""
        own = slice(0, self.modules.forward) if leaves_items else slice(self.modules.forward, None)
        return apply_module(heads, self.relations[own], self.inner[own], self.outer[own])


@compiled
def _softmax(
    head: Ints,  # [edges]: ascending places in `outputs`
    module: Ints,  # [edges]
    tail: Ints,  # [edges]
    priors: Floats,  # [edges, 2]
    outputs: Floats,  # [forward, heads, H]
    nodes: Floats,  # [nodes, H]
    prior_weights: Floats,  # [modules, 2]
    queries: Floats,  # [forward, H]
    gates: Floats,  # [forward]
) -> Floats:
    logits = np.empty(len(head), np.float32)
    first = 0
    for edge in range(len(head)):
        relation = module[edge] % len(gates)
        output, query, node = outputs[relation, head[edge]], queries[relation], nodes[tail[edge]]
        logit = gates[relation]
        for prior in range(2):
            logit += prior_weights[module[edge], prior] * priors[edge, prior]
        for axis in range(len(node)):
            logit += (output[axis] + query[axis]) * node[axis]
        logits[edge] = logit
        if edge + 1 == len(head) or head[edge + 1] != head[edge]:
            _normalise(logits[first : edge + 1])
            first = edge + 1
    return logits


@compiled
def _normalise(logits: Floats) -> None:
    highest = logits[0]
    for logit in logits:
        highest = max(highest, logit)
    total = np.float32(0)
    for edge in range(len(logits)):
        logits[edge] = np.exp(logits[edge] - highest)
        total += logits[edge]
    for edge in range(len(logits)):
        logits[edge] /= total
