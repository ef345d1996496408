"""Shannon entropy over genres, the paper's measure of diversity."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

Array = TypeVar("Array", np.ndarray, "torch.Tensor")


def genre_entropy(weights: Array) -> Array:
    """H = -sum p(g) log2 p(g) in bits, where p is `weights` normalised along the last axis."""
    p = weights / weights.sum(-1)[..., None].clip(min=1e-9)
    return -(p * (np.log2(p + 1e-12) if isinstance(p, np.ndarray) else (p + 1e-12).log2())).sum(-1)
