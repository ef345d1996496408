"""Each item's nearest items, in four senses. They are counted from the events, with nothing to train.

With n_i people who chose item i, and f_i who liked it:

    follows[i, j]  = sum over i followed by j, within 10 events, of 1 / lag, over sqrt((n_i + 3) (n_j + 3))
    precedes[i, j] = follows[j, i]
    shared[i, j]   = sum over the people who chose both of 1 / their number of items, over the same root
    fans[i, j]     = the people who liked both, over sqrt((f_i + 5) (f_j + 5))
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from unbubble.cpus import usable_cpus
from unbubble.graph.arrays import interaction_matrix, row_cuts
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import LOVED_LEVEL

KINDS = ("follows", "precedes", "shared", "fans")
MAX_LAG = 10  # events
SHRINKAGE, FAN_SHRINKAGE = 3, 5  # people
MOST_LINKS = 2_000_000  # of each kind
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 20, 200
LONGEST_HISTORY = 1000
"""Only so many of one person's latest events pair up, as the work grows with their square."""
BLOCK_CELLS = 4_000_000


def neighbours_of(graph: KnowledgeGraph) -> list[sparse.csr_array]:
    """For each of `KINDS`, [items, items]."""
    items = len(graph.items)
    events = graph.choices.groupby("user").tail(LONGEST_HISTORY)
    chosen = interaction_matrix(events, items)  # [users, items]
    is_fan = graph.levels(events) >= LOVED_LEVEL if graph.rated else np.ones(len(events), bool)
    liked = interaction_matrix(events[is_fan], items)
    damping = _diagonal((chosen.sum(0) + SHRINKAGE) ** -0.5)  # [items, items]

    follows = sparse.csr_array((items, items), dtype=np.float32)
    user, item = events["user"].to_numpy(), events["item"].to_numpy()
    for lag in range(1, MAX_LAG + 1 if graph.schema.timed else 0):
        is_pair = user[:-lag] == user[lag:]
        weight = np.full(np.count_nonzero(is_pair), 1 / lag, np.float32)
        follows += sparse.csr_array((weight, (item[:-lag][is_pair], item[lag:][is_pair])), shape=follows.shape)
    follows = damping @ follows @ damping
    precedes = follows.T.tocsr()
    return [
        _strongest(lambda rows: follows[rows], items),
        _strongest(lambda rows: precedes[rows], items),
        _nearest_columns(_diagonal(chosen.sum(1).clip(min=1) ** -0.5) @ chosen @ damping),
        _nearest_columns(liked @ _diagonal((liked.sum(0) + FAN_SHRINKAGE) ** -0.5)),
    ]


def _diagonal(values: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(values.astype(np.float32), format="csr")


def _nearest_columns(matrix: sparse.csr_array) -> sparse.csr_array:
    transposed = matrix.T.tocsr()
    return _strongest(lambda rows: transposed[rows] @ matrix, matrix.shape[1])


def _strongest(rows_of: Callable[[slice], sparse.csr_array], items: int) -> sparse.csr_array:
    """The greatest entries of each row, less the diagonal. A block of rows is made at a time."""
    keep = int(np.clip(MOST_LINKS // items, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS))

    def block(first: int) -> sparse.csr_array:
        whole = rows_of(slice(first, first + size)).tocoo()
        row = whole.row.astype(np.int64)
        strength = whole.data * (whole.col != row + first)
        if not len(row):
            return whole.tocsr()
        is_kept = strength >= row_cuts(row, strength, keep)[row].clip(min=1e-30)
        return sparse.csr_array((strength[is_kept], (row[is_kept], whole.col[is_kept])), shape=whole.shape)

    size = max(1, BLOCK_CELLS // items)
    with ThreadPoolExecutor(min(8, usable_cpus())) as threads:
        return sparse.vstack(list(threads.map(block, range(0, items, size))), format="csr")
