"""Which events still speak for an item, once later refunds and dislikes have had their say."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unbubble.graph.schema import POSITIVE, Schema


class Standing(NamedTuple):
    """Each field is [events]."""

    counts: NDArray[np.bool_]
    """The event shows interest, and nothing has taken it back."""
    rejects: NDArray[np.bool_]
    """The event is the user's last word on the item, and is a dislike, a no, or a refund of all that they bought."""


def standing(
    schema: Schema,
    pairs: NDArray[np.int64],  # [events]: one number for each user and item, oldest first within each
    types: NDArray[np.int16],  # [events]
    ratings: NDArray[np.float64],  # [events]
    weights: NDArray[np.float32],  # [events]
) -> Standing:
    """The latest word on an item holds. A view is no word, so it does not take back a dislike."""
    is_no = schema.means("dislike")[types] | (schema.refused(ratings) & schema.means(*POSITIVE)[types])
    is_refund = schema.means("undo")[types]
    counts = schema.means(*POSITIVE)[types] & ~is_no
    rejects = np.zeros(len(pairs), bool)
    if not (is_no | is_refund).any():
        return Standing(counts, rejects)

    is_word = counts & ~schema.is_browsing[types]
    is_bought = np.array([kind.edge == "BOUGHT" for kind in schema.types])
    is_purchase = counts & (is_bought if is_bought.any() else schema.uses_up)[types]
    held: dict[int, list[tuple[int, float]]] = defaultdict(list)  # by pair: each purchase, and how much of it is left
    for event in np.flatnonzero((is_purchase | is_refund) & np.isin(pairs, pairs[is_refund])).tolist():
        purchases = held[pairs[event]]
        if is_refund[event]:
            counts[_undo(purchases, weights[event])] = False
            is_no[event] = not purchases
        else:
            purchases.append((event, 1 if np.isnan(weights[event]) else weights[event]))

    words = np.flatnonzero((is_word | is_no) & np.isin(pairs, pairs[is_no]))[::-1]
    last_words = words[np.unique(pairs[words], return_index=True)[1]]
    rejects[last_words] = is_no[last_words]
    return Standing(counts & ~np.isin(pairs, pairs[rejects]), rejects)


def _undo(purchases: list[tuple[int, float]], quantity: float) -> list[int]:
    """Takes a refund off the latest purchases, and returns those that are gone. With no quantity, one goes."""
    if np.isnan(quantity):
        return [purchases.pop()[0]] if purchases else []
    undone = []
    while purchases and quantity > 0:
        event, left = purchases.pop()
        if left > quantity:
            purchases.append((event, left - quantity))
        else:
            undone.append(event)
        quantity -= left
    return undone
