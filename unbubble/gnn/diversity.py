"""Shannon entropy over genres, the paper's measure of diversity."""

from typing import TypeVar

import numpy as np
import torch

Array = TypeVar("Array", np.ndarray, torch.Tensor)


def genre_entropy(weights: Array) -> Array:
    """H = -sum p(g) log2 p(g) in bits, where p is `weights` normalised along the last axis."""
    p = weights / weights.sum(-1)[..., None].clip(min=1e-9)
    log2 = np.log2 if isinstance(p, np.ndarray) else torch.log2
    return -(p * log2(p + 1e-12)).sum(-1)
