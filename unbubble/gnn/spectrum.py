"""The factors of `gnn.ease`, from the users x items matrix."""

import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from unbubble.graph.source import Floats

LARGEST_RANK = 1024
SMALLEST_RANK = 32
MOST_CELLS = 8_000_000  # items x rank
POWER_STEPS = 2
COLUMNS_AT_ONCE = 64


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

    def factors(self, penalty: float) -> Floats:
        """[items, rank]: F."""
        return (self.vectors * (self.squares / (self.squares + penalty)).sqrt()).contiguous().numpy()


def _exact_spectrum(interactions: sparse.csr_array) -> tuple[Tensor, Tensor]:
    """[rank], [items, rank], from the smaller Gram matrix. In single precision, `eigh` can fail or give NaN."""
    by_users = interactions.shape[0] < interactions.shape[1]
    gram = interactions @ interactions.T if by_users else interactions.T @ interactions
    squares, vectors = torch.linalg.eigh(torch.from_numpy(gram.toarray()).double())
    vectors = vectors.float()
    if by_users:
        vectors = functional.normalize(torch.from_numpy(interactions.T @ vectors.numpy()), dim=0)
    return squares, vectors
