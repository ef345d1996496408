"""Fast ways of picking and summing the rows of tensors."""

import torch
from torch import Tensor
from torch.nn import functional


def rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a backward pass that is faster and, on a CPU, deterministic."""
    return table.index_select(0, index.flatten()).view(*index.shape, *table.shape[1:])


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. For one row and a wide table, summing the table's rows is faster than a BLAS call."""
    if len(left) > 1:
        return left @ right
    every = torch.arange(len(right), device=right.device)[None]
    return functional.embedding_bag(every, right, mode="sum", per_sample_weights=left)


def runs(starts: Tensor, counts: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """The runs `start .. start + count` end to end, and the run of each. Given their `total`, no GPU is waited for."""
    owner = torch.repeat_interleave(counts, output_size=total)
    return torch.arange(len(owner), device=owner.device) + (starts - counts.cumsum(0) + counts)[owner], owner


def distinct(index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """`unique` and its inverse, with no sorting, for values under `size`."""
    present = index.new_zeros(size).index_fill_(0, index, 1)
    return present.nonzero()[:, 0], rows(present.cumsum(0), index) - 1


def touched(table: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """The rows of a large parameter that `index` names, each once, and the index into those.

    Their gradient is added to the rows of a lasting one, so that a step makes nothing the size of the table.
    Clear it with `zero_grad(set_to_none=False)`.
    """
    if table.grad is None:
        table.grad = torch.zeros_like(table)
    some, place = distinct(index.flatten(), len(table))
    return functional.embedding(some, table, sparse=True), place.view_as(index)
