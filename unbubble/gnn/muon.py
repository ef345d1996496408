"""Muon (Jordan et al. 2024): momentum whose update of each weight matrix is orthogonalised.

`torch.optim.Muon` always computes in bfloat16, which is fifty times slower on a processor that only emulates it.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS = 5
QUINTIC = (3.4445, -4.7750, 2.0315)
BLOCK = 128
"""Columns that are orthogonalised together. The cost grows with the square of a matrix's shorter side."""
ADAMW_UPDATE_SIZE = 0.2
"""The root mean square of a usual AdamW update. Matching it lets the two share a learning rate (Liu et al. 2025)."""


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.precision = precision

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        updates = {matrix: self._nesterov(matrix) for matrix in group["params"]}
        _orthogonalise_in_place([block for update in updates.values() for block in _blocks(update)], self.precision)
        for matrix, update in updates.items():
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(update, alpha=-group["lr"] * ADAMW_UPDATE_SIZE * math.sqrt(max(matrix.shape)))

    def _nesterov(self, matrix: Tensor) -> Tensor:
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state["momentum_buffer"] = torch.zeros_like(matrix)
        momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - MOMENTUM)
        return matrix.grad.lerp(momentum, MOMENTUM)


def _blocks(matrix: Tensor) -> list[Tensor]:
    """Views of it, each short x long."""
    blocks = matrix.split(BLOCK, 1) if min(matrix.shape) > BLOCK else [matrix]
    return [block.T if block.shape[0] > block.shape[1] else block for block in blocks]


def _orthogonalise_in_place(blocks: list[Tensor], precision: torch.dtype) -> None:
    """Those of one shape go together, as a few large products are faster than many small ones."""
    for shape in {block.shape for block in blocks}:
        alike = [block for block in blocks if block.shape == shape]
        for block, result in zip(alike, orthogonalised(torch.stack(alike).to(precision)), strict=True):
            block.copy_(result)


def orthogonalised(matrices: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1: X <- a X + (b G + c G^2) X, where G = X X^T."""
    a, b, c = QUINTIC
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)  # matrices x short x long
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT  # matrices x short x short
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
