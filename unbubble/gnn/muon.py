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
        for matrix in group["params"]:
            state = self.state[matrix]
            if not state:
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - MOMENTUM)
            nesterov = matrix.grad.lerp(momentum, MOMENTUM)
            update = _orthogonalised_in_blocks(nesterov.to(self.precision))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(update, alpha=-group["lr"] * ADAMW_UPDATE_SIZE * math.sqrt(max(matrix.shape)))


def _orthogonalised_in_blocks(matrix: Tensor) -> Tensor:
    if min(matrix.shape) <= BLOCK:
        return orthogonalised(matrix)
    return torch.cat([orthogonalised(block) for block in matrix.split(BLOCK, 1)], 1)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1: X <- a X + (b G + c G^2) X, where G = X X^T."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = QUINTIC
    x = matrix / matrix.norm().clamp(min=1e-7)  # short x long
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.T  # short x short
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
