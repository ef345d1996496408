"""The coarse stage: a user's profile, merged into the layout tree that steers the search."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from unbubble.gnn.hops import ModuleIndex
from unbubble.graph.source import Floats, Ints
from unbubble.recommender.settings import ListSettings

TEMPER = 0.4
"""Shares are raised to this power, so that co-viewing does not starve the metapaths that make the best reasons."""


class Level(NamedTuple):
    """The nodes at one depth of the tree."""

    relations: list[str]
    keep: Ints
    """For each metapath, the number of children that its node keeps."""


@dataclass(frozen=True)
class LayoutTree:
    """The prefix tree of the metapaths, each named by the relation that leaves the liked item:

    user -WATCHED-> item -ALSO_WATCHED-> item
                         -DIRECTED_BY--> entity -back, in any role-> item
                         -STARRING-----> entity -back, in any role-> item
                         ...
    """

    anchors: int
    outward: Level
    back: Level

    @classmethod
    def from_profile(cls, profile: Floats, numbering: ModuleIndex, settings: ListSettings) -> Self:
        claims = profile[:, None] ** TEMPER / np.arange(1, settings.most_per_metapath + 1)  # D'Hondt's method
        seats = min(settings.budget, claims.size)
        leaves = (claims >= np.partition(claims, -seats, axis=None)[-seats]).sum(1)
        children = -(-leaves // settings.leaves_per_entity)
        children[-1] = leaves[-1]  # ALSO_WATCHED ends at once
        return cls(settings.anchors, Level(numbering.walked, children), Level(numbering.reversible, leaves))

    def __iter__(self) -> Iterator[Level]:
        return iter((self.outward, self.back))
