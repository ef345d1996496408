"""An optimiser for a table so large that a step should touch only the rows that it read.

It stands in for AdamW. There, a row's gradient is paid out over the following steps by the momentum; here it is paid
at once. The second moment is one number a row, and it and the weight decay catch up with the steps that a row missed.
"""

import torch
from torch import Tensor


class RowRMSprop(torch.optim.Optimizer):
    def __init__(self, table: Tensor, lr: float, beta: float, weight_decay: float) -> None:
        super().__init__([table], {"lr": lr, "beta": beta, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        (table,) = group["params"]  # [rows, width], with a sparse gradient
        state = self.state[table]
        if not state:
            state["step"] = table.new_zeros(())
            state["last_step"] = table.new_zeros(len(table))
            state["mean_square"] = table.new_zeros(len(table))
        sparse = table.grad.coalesce()
        row, gradient = sparse.indices()[0], sparse.values()  # [read], [read, width]

        state["step"] += 1
        missed = state["step"] - state["last_step"][row]  # [read]
        state["last_step"][row] = state["step"]
        beta = group["beta"]
        square = gradient.norm(dim=1).square() / table.shape[1]  # [read]
        state["mean_square"][row] = mean_square = beta**missed * state["mean_square"][row] + (1 - beta) * square
        rate = group["lr"] / ((mean_square / (1 - beta ** state["step"])).sqrt() + 1e-8)  # [read]
        decay = (1 - group["lr"] * group["weight_decay"]) ** missed  # [read]
        updated = table.index_select(0, row).mul_(decay[:, None]).addcmul_(gradient, rate[:, None], value=-1)
        table.index_copy_(0, row, updated)
