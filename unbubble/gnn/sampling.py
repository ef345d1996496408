"""The items that one training step's softmax runs over: all of a small catalogue, and a sample of a large one."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from unbubble.gnn.backend import rows
from unbubble.gnn.batches import Batch
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.histories import Windows
from unbubble.gnn.hops import NEVER
from unbubble.gnn.indexing import distinct
from unbubble.graph.source import Ints

SAMPLED = 6144  # items
POPULARITY_POWER = 0.75
TARGET_SHARE = 0.6
"""The share of a sample that goes to the batch's own targets. The rest goes by popularity."""
RESCALINGS = 10


class StepItems(NamedTuple):
    windows: Windows  # with items numbered as the rows of `input`
    input: Tensor  # [rows, width]: what the encoder reads
    output: Tensor  # [columns, width]: the vectors of the softmax's columns
    bias: Tensor  # [columns]
    seen: Tensor  # [B, M, columns]
    target: Tensor  # [B, M, targets]: the column of each
    importance: Tensor | float  # [B, M, targets]: 1 / its chance of being in the sample, or 0 where it is not
    nodes: Callable[[Tensor], Tensor]  # [n] -> [n, width]: the vectors of any items and entities


def seen_by(windows: Windows, columns: int, column_of: Tensor | None = None) -> Tensor:
    """[B, M, columns]: true for what has been seen by each moment. An item's column is by default its row."""
    item = windows.item if column_of is None else column_of[windows.item]
    earlier = windows.earlier_item if column_of is None else column_of[windows.earlier_item]
    before = torch.zeros(len(item), columns, dtype=torch.bool, device=item.device)  # [B, columns]
    before.view(-1).index_fill_(0, windows.earlier_window * columns + earlier, True)
    so_far = torch.where(windows.visible.bool(), item[:, None], item[:, None, :1])  # [B, M, WINDOW]
    return before[:, None].repeat(1, windows.moment.shape[1], 1).scatter_(2, so_far, True)


def all_items(embeddings: GraphEmbeddings, batch: Batch) -> StepItems:
    vectors = embeddings()
    return StepItems(
        windows=batch.windows,
        input=vectors.input,
        output=vectors.output,
        bias=vectors.bias,
        seen=seen_by(batch.windows, embeddings.items),
        target=batch.target,
        importance=1.0,
        nodes=lambda index: rows(torch.cat([vectors.input, vectors.entities]), index),
    )


class ItemSampler:
    """An item in the sample stands for 1 / its chance of being drawn, both in the softmax's sum and as a target."""

    def __init__(self, views: Ints, device: str) -> None:
        self.popularity = _shares(torch.tensor(views + 1.0, dtype=torch.float32, device=device) ** POPULARITY_POWER)

    def __call__(self, embeddings: GraphEmbeddings, batch: Batch) -> StepItems:
        windows = batch.windows
        chance = self._chances(batch)  # [items]
        # Systematic sampling: a sample whose size hardly varies lets the kernels and their buffers be used again.
        thresholds = functional.pad(chance.double().cumsum(0), (1, 0)) + torch.rand((), device=chance.device)
        is_drawn = thresholds.floor().diff() > 0  # [items]
        sample = is_drawn.nonzero()[:, 0]  # [sampled]
        column_of = is_drawn.cumsum(0) * is_drawn  # [items]: column 0 takes all that were not drawn

        needed, row = distinct(torch.cat([sample, windows.item.flatten()]), len(chance))
        sample_row, window_row = row.split([len(sample), windows.item.numel()])
        vectors = embeddings(needed)
        each = torch.arange(len(windows.item), device=chance.device)  # [B]
        return StepItems(
            windows=windows._replace(
                item=window_row.view_as(windows.item), earlier_item=len(needed) + each, earlier_window=each
            ),
            input=torch.cat([vectors.input, _earlier_totals(embeddings, windows)]),
            output=functional.pad(rows(vectors.output, sample_row), (0, 0, 1, 0)),
            bias=functional.pad(rows(vectors.bias, sample_row) - chance[sample].log(), (1, 0), value=NEVER),
            seen=seen_by(windows, len(sample) + 1, column_of),
            target=column_of[batch.target],
            importance=is_drawn[batch.target] / chance[batch.target],
            nodes=embeddings.nodes,
        )

    def _chances(self, batch: Batch) -> Tensor:
        """[items]: none is over 1, and they add up to about `SAMPLED`."""
        as_target = torch.zeros_like(self.popularity).index_add_(0, batch.target.flatten(), batch.weight.flatten())
        chance = TARGET_SHARE * _shares(as_target) + (1 - TARGET_SHARE) * self.popularity
        for _ in range(RESCALINGS):
            chance.mul_(SAMPLED / chance.sum()).clamp_(max=1)
        return chance


@torch.no_grad()
def _earlier_totals(embeddings: GraphEmbeddings, windows: Windows) -> Tensor:
    """[B, width]: one row in place of all the items before a window. A gradient to those costs much, for no gain."""
    items, row = distinct(windows.earlier_item, embeddings.items)
    return windows._replace(earlier_item=row).total_before(embeddings.nodes(items))


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum().clamp(min=1e-12)
