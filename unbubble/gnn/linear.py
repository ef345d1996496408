"""A linear item-to-item model beside the network. On small data, or with no times, it knows what the network misses.

It is EASE (Steck 2019) held at a low rank, so that nothing is items x items. With the users x items matrix's singular
vectors V and values s, and F = V diag(s / sqrt(s^2 + penalty)), an unseen item j scores

    (history F F^T)_j / (1 - |F_j|^2)
"""

import numpy as np
import torch
from torch import Tensor

from unbubble.gnn.indexing import product
from unbubble.graph.knowledge import KnowledgeGraph

LARGEST_RANK, MOST_CELLS = 1024, 8_000_000
POWER_STEPS = 2
NO_DECAY = 1e6


class Spectrum:
    """The leading singular values and vectors, by randomised subspace iteration."""

    def __init__(self, graph: KnowledgeGraph, rank: int = LARGEST_RANK) -> None:
        from scipy import sparse  # serving never needs it

        events, items = graph.events, len(graph.items)
        ones = np.ones(len(events), np.float32)
        chosen = sparse.csr_array((ones, (events["user"], events["item"])), shape=(len(graph.users), items)).sign()
        rank = min(rank, *chosen.shape, max(32, MOST_CELLS // items))

        def times_gram(basis: Tensor) -> Tensor:
            return torch.cat([torch.from_numpy(chosen.T @ (chosen @ part.numpy())) for part in basis.split(64, 1)], 1)

        basis = torch.randn(items, rank, generator=torch.Generator().manual_seed(0))
        for _ in range(POWER_STEPS):
            basis = torch.linalg.qr(times_gram(basis)).Q
        squares, turn = torch.linalg.eigh((basis.T @ times_gram(basis)).double())
        self.squares, self.vectors = squares.clamp(min=0).float(), basis @ turn.float()

    def factors(self, penalty: float) -> Tensor:
        return (self.vectors * (self.squares / (self.squares + penalty)).sqrt()).contiguous()


class Linear:
    def __init__(self, factors: Tensor, half_life: float) -> None:
        self.factors, self.half_life = factors, half_life
        self.columns = (factors.T / (1 - factors.square().sum(1)).clamp(min=1e-3)).contiguous()

    def __call__(self, item: Tensor, lengths: Tensor) -> Tensor:
        """Users x items, from histories laid end to end. An event's weight halves every `half_life` events."""
        ends = lengths.cumsum(0)
        age = ends.repeat_interleave(lengths) - 1 - torch.arange(len(item), device=item.device)
        tastes = torch.nn.functional.embedding_bag(
            item,
            self.factors,
            ends - lengths,
            mode="sum",
            per_sample_weights=0.5 ** (age / self.half_life).clamp(max=40),
        )
        return product(tastes, self.columns)
