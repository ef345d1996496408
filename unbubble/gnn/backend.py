"""The operations that the model's formulas need, for torch tensors and for NumPy arrays.

Each formula is written once, in what the two libraries share. Training runs it on tensors. Serving runs it on arrays:
importing torch takes as long as all the rest of a command, and a call on one user's numbers several times as long.
"""

__lazy_modules__ = ["torch", "torch.nn"]

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

type Array = Any
"""A tensor or an array. Those that meet are of one kind."""
type Layer = Callable[[Array], Array]
type Mover = Callable[[np.ndarray], Array]
EPSILON = 1e-5  # as in torch's LayerNorm


def library(array: Array) -> ModuleType:
    """Called `xp`, as in the array API standard."""
    return np if isinstance(array, np.ndarray) else torch


def tensors_on(device: str) -> Mover:
    return partial(torch.as_tensor, device=device)


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.detach().cpu().numpy()


def integers(array: Array) -> Array:
    return array.astype(np.int64) if isinstance(array, np.ndarray) else array.long()


def floats(array: Array) -> Array:
    return array.astype(np.float32, copy=False) if isinstance(array, np.ndarray) else array.float()


def up_to(count: int, beside: Array) -> Array:
    """0 .. count - 1, where `beside` is."""
    return library(beside).arange(count, device=beside.device)


def rows(table: Array, index: Array) -> Array:
    """`table[index]`, with a backward pass that is faster and, on a CPU, deterministic."""
    if isinstance(table, np.ndarray):
        return table.take(index, 0)
    return table.index_select(0, index.flatten()).view(*index.shape, *table.shape[1:])


def halves(x: Array) -> tuple[Array, Array]:
    """Along the last axis."""
    half = x.shape[-1] // 2
    return (x[..., :half], x[..., half:]) if isinstance(x, np.ndarray) else x.chunk(2, -1)


def runs(starts: Array, counts: Array, total: int | None = None) -> tuple[Array, Array]:
    """The runs `start .. start + count` end to end, and the run of each. Given their `total`, no GPU is waited for."""
    run: Array
    if isinstance(counts, np.ndarray):
        run = np.arange(len(counts)).repeat(counts)  # [total]
    else:
        run = torch.repeat_interleave(counts, output_size=total)
    offset = starts - (counts.cumsum(0) - counts)  # [runs]
    return up_to(len(run), run) + offset[run], run


def bag_sums(table: Array, index: Array, starts: Array, weights: Array | None = None) -> Array:
    """[rows, width] -> [bags, width]: the sums of the rows in `index`, which holds the bags end to end."""
    if not isinstance(table, np.ndarray):
        return functional.embedding_bag(index, table, starts, mode="sum", per_sample_weights=weights)
    weights = np.ones(len(index), np.float32) if weights is None else weights
    return sparse.csr_array((weights, index, np.append(starts, len(index))), (len(starts), len(table))) @ table


def layer_norm(x: Array) -> Array:
    """Along the last axis, with no weights."""
    if not isinstance(x, np.ndarray):
        return functional.layer_norm(x, x.shape[-1:])
    width = x.shape[-1]
    centred = x - x.sum(-1, keepdims=True) / width
    centred /= np.sqrt(np.vecdot(centred, centred)[..., None] / width + EPSILON)
    return centred


def silu(x: Array) -> Array:
    if not isinstance(x, np.ndarray):
        return functional.silu(x)
    half = x / 2
    return half * np.tanh(half) + half  # exp would overflow


def softmax(logits: Array) -> Array:
    """Along the last axis."""
    if not isinstance(logits, np.ndarray):
        return logits.softmax(-1)
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)
