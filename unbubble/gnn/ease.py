"""EASE (Steck 2019), a linear item-to-item model. On small data, or with no times, it knows what the network misses.

With the users x items matrix's singular vectors V and values s, and F = V diag(s / sqrt(s^2 + penalty)), an unseen
item j scores

    (history F F^T)_j / (1 - |F_j|^2)

That is exact at full rank. The recommender keeps only the leading vectors, so that nothing is items x items.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.indexing import product

if TYPE_CHECKING:
    from scipy import sparse

LARGEST_RANK = 1024
SMALLEST_RANK = 32
MOST_CELLS = 8_000_000  # items x rank
POWER_STEPS = 2
COLUMNS_AT_ONCE = 64
PENALTIES = (20, 100, 500, 2500)
NO_DECAY = 1e6
HALF_LIVES = (1, 3, 8, 20, 60, NO_DECAY)
LONGEST_DECAY = 40  # half-lives, past which a weight would be slow to compute with


class Spectrum:
    """The leading singular values and vectors of a users x items matrix, by randomised subspace iteration.

    scikit-learn's and torch's versions also orthogonalise on the users' side, and take two to seven times as long.
    """

    def __init__(self, interactions: sparse.csr_array, rank: int | None = LARGEST_RANK) -> None:
        """A `rank` of None gives them all, exactly."""
        items = interactions.shape[1]

        def times_gram(basis: Tensor) -> Tensor:
            """[items, rank] -> [items, rank]"""
            parts = (part.numpy() for part in basis.split(COLUMNS_AT_ONCE, 1))
            return torch.cat([torch.from_numpy(interactions.T @ (interactions @ part)) for part in parts], 1)

        if rank is None:
            squares, self.vectors = _exact_spectrum(interactions)
        else:
            rank = min(rank, *interactions.shape, max(SMALLEST_RANK, MOST_CELLS // items))
            basis = torch.randn(items, rank, generator=torch.Generator().manual_seed(0))
            for _ in range(POWER_STEPS):
                basis = torch.linalg.qr(times_gram(basis)).Q
            squares, rotation = torch.linalg.eigh((basis.T @ times_gram(basis)).double())
            self.vectors = basis @ rotation.float()  # [items, rank]
        self.squares = squares.clamp(min=0).float()  # [rank]

    def factors(self, penalty: float) -> Tensor:
        """[items, rank]: F."""
        return (self.vectors * (self.squares / (self.squares + penalty)).sqrt()).contiguous()


def _exact_spectrum(interactions: sparse.csr_array) -> tuple[Tensor, Tensor]:
    """[rank], [items, rank], from the smaller Gram matrix. In single precision, `eigh` can fail or give NaN."""
    by_users = interactions.shape[0] < interactions.shape[1]
    gram = interactions @ interactions.T if by_users else interactions.T @ interactions
    squares, vectors = torch.linalg.eigh(torch.from_numpy(gram.toarray()).double())
    vectors = vectors.float()
    if by_users:
        vectors = functional.normalize(torch.from_numpy(interactions.T @ vectors.numpy()), dim=0)
    return squares, vectors


class Ease:
    def __init__(self, factors: Tensor, half_life: float = NO_DECAY) -> None:
        """An event's weight in a history halves every `half_life` events."""
        self.factors = factors  # [items, rank]
        self.half_life = half_life
        self.columns = scoring_vectors(factors).T.contiguous()  # [rank, items]

    def __call__(self, item: Tensor, lengths: Tensor) -> Tensor:
        """[events], [users] -> [users, items], for histories laid end to end."""
        return product(recency_weighted_sum(self.factors, item, lengths, self.half_life), self.columns)


def scoring_vectors(factors: Tensor) -> Tensor:
    """[items, rank]: F_j / (1 - |F_j|^2)"""
    return factors / (1 - factors.square().sum(1, keepdim=True)).clamp(min=1e-3)


def recency_weighted_sum(table: Tensor, item: Tensor, lengths: Tensor, half_life: float) -> Tensor:
    """[items, width], [events], [users] -> [users, width]"""
    ends = lengths.cumsum(0)  # [users]
    age = ends.repeat_interleave(lengths) - 1 - torch.arange(len(item), device=item.device)  # [events]
    weight = 0.5 ** (age / half_life).clamp(max=LONGEST_DECAY)
    return functional.embedding_bag(item, table, ends - lengths, mode="sum", per_sample_weights=weight)
