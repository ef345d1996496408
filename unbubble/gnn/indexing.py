"""Reads some rows of a large parameter, so that a training step costs what it touches."""

import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.backend import rows


def distinct(index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """`unique` and its inverse, with no sorting, for values under `size`."""
    values = index.new_zeros(size, dtype=torch.bool).index_fill_(0, index, True).nonzero()[:, 0]
    place = index.new_empty(size).index_copy_(0, values, torch.arange(len(values), device=index.device))  # [size]
    return values, rows(place, index)


def sparse_rows(table: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """The rows of a large parameter that `index` names, each once, and the index into those.

    Their gradient is sparse. It is added to any dense one that the table already has.
    """
    used, inverse = distinct(index.flatten(), len(table))
    return functional.embedding(used, table, sparse=True), inverse.view_as(index)
