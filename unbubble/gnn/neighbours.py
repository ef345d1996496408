"""Each item's nearest items, in four senses. They are counted from the events, with nothing to train.

With n_i people who chose item i, and f_i who liked it:

    follows[i, j]  = sum over i followed by j, within 10 events, of 1 / lag, over sqrt((n_i + 3) (n_j + 3))
    precedes[i, j] = follows[j, i]
    shared[i, j]   = sum over the people who chose both of 1 / their number of items, over the same root
    fans[i, j]     = the people who liked both, over sqrt((f_i + 5) (f_j + 5))
"""

import numpy as np
from scipy import sparse

from unbubble.graph.arrays import interaction_matrix
from unbubble.graph.cooccurrence import Spans, strongest
from unbubble.graph.knowledge import KnowledgeGraph, rows_where
from unbubble.graph.schema import LOVED_LEVEL

KINDS = ("follows", "precedes", "shared", "fans")
MAX_LAG = 10  # events
SHRINKAGE, FAN_SHRINKAGE = 3, 5  # people
MOST_LINKS = 2_000_000  # of each kind
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 20, 200
LONGEST_HISTORY = 1000
"""Only so many of one person's latest events pair up, as the work grows with their square."""


def neighbours_of(graph: KnowledgeGraph) -> list[sparse.csr_array]:
    """For each of `KINDS`, [items, items]."""
    items = len(graph.items)
    user = graph.choices["user"].to_numpy()
    is_recent = np.ones(len(user), bool)  # [events]
    is_recent[:-LONGEST_HISTORY] = user[:-LONGEST_HISTORY] != user[LONGEST_HISTORY:]
    is_fan = graph.levels(graph.choices) >= LOVED_LEVEL if graph.rated else True
    pairs = graph.choices[["user", "item"]]
    events = rows_where(pairs, is_recent)
    chosen = interaction_matrix(events, items)  # [users, items]
    liked = interaction_matrix(rows_where(pairs, is_recent & is_fan), items)
    norm = np.sqrt(chosen.sum(0) + SHRINKAGE)  # [items]

    def in_sequence(lags: np.ndarray) -> sparse.csr_array:
        user, item = (column.to_numpy() for _, column in (events if graph.schema.timed else events[:0]).items())
        return _nearest(Spans.of_windows(user, item, items, lags, 1 / np.abs(lags)), norm)

    return [
        in_sequence(np.arange(1, MAX_LAG + 1)),
        in_sequence(np.arange(-MAX_LAG, 0)),
        _nearest(Spans.of_histories(chosen, 1 / chosen.sum(1).clip(min=1)), norm),
        _nearest(Spans.of_histories(liked), np.sqrt(liked.sum(0) + FAN_SHRINKAGE)),
    ]


def _nearest(spans: Spans, norm: np.ndarray) -> sparse.csr_array:
    items = len(norm)
    near = strongest(spans, norm, int(np.clip(MOST_LINKS // items, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS)))
    bounds = np.append(0, near.found.cumsum()).astype(np.int32)
    return sparse.csr_array((near.strength, near.partner, bounds), shape=(items, items)).sorted_indices()
