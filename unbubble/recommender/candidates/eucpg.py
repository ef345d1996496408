"""E-UCPG: entropy-aware user-centric path generation. It grows paths from a user's liked items along real edges.

A *metapath* is a kind of path, named here by the relation that leaves the liked item, or *anchor*. Merged, the
metapaths are the *layout tree*:

    user -> anchor -co-viewing-> item
                   -relation 1-> entity -back, in any role-> item
                   -relation 2-> entity -back, in any role-> item

The coarse stage shares a budget of leaves among the metapaths, by the user's profile. The fine stage expands the tree
a level at a time, and each of its nodes keeps only its best children.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from unbubble.graph.source import Bools, Edges, Floats, GraphSource, Ints, ranges
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query
from unbubble.recommender.settings import ListSettings

if TYPE_CHECKING:
    from unbubble.recommender.candidates.policy import PathPolicy


class Paths(NamedTuple):
    """Paths from the user through an `anchor`, now standing at `node`. Each field is [paths]."""

    anchor: Ints
    metapath: Ints
    node: Ints
    probability: Floats

    @classmethod
    def at_anchors(cls, anchors: Ints, probability: Floats) -> Self:
        return cls(anchors, np.zeros_like(anchors), anchors, probability)

    def take(self, which: Ints | Bools) -> Self:
        return type(self)(*(column[which] for column in self))  # type: ignore[arg-type]


class PathSearch(NamedTuple):
    relations: list[str]
    """Those that were followed, with co-viewing last."""
    anchors: Paths
    anchor_edges: Edges
    """Everything that leaves the anchors, kept by the tree or not."""
    leaves: Paths


class LayoutTree(NamedTuple):
    """How many children each metapath's node keeps, at the second hop and at the third. Both are [metapaths]."""

    second: Ints
    third: Ints

    @classmethod
    def from_profile(cls, profile: Floats, settings: ListSettings) -> Self:
        """Leaves are shared as seats are by D'Hondt's method."""
        divisors = np.arange(1, settings.most_per_metapath + 1)
        claims = profile[:, None] ** settings.profile_power / divisors  # [metapaths, most_per_metapath]
        seats = min(settings.path_budget, claims.size)
        leaves = (claims >= np.partition(claims, -seats, axis=None)[-seats]).sum(1)
        entities = np.ceil(leaves[:-1] / settings.leaves_per_entity).astype(np.int64)
        return cls(np.append(entities, leaves[-1]), leaves)  # co-viewing ends at the second hop


class EUCPG:
    """The candidate source. Its list carries the paths, from which a signal and the reasons are made."""

    def __init__(self, source: GraphSource) -> None:
        self.source = source

    def candidates(self, query: Query, items: ItemList) -> ItemList:
        if query.encoding is None:
            return items.head(0)
        search = self._search(query, query.encoding.policy, items.mask() & ~query.context.barred)
        is_reached = ItemList.of(search.leaves.node, query.catalogue).mask()
        return replace(items.take(is_reached[items.rows]), paths=search)

    def _search(self, query: Query, policy: PathPolicy, is_wanted: Bools) -> PathSearch:
        catalogue = query.catalogue
        modules = policy.model.modules
        tree = LayoutTree.from_profile(policy.profile, query.settings)
        is_open = np.concatenate([is_wanted, np.ones(len(catalogue.reach), bool)])  # [nodes]

        def extended(paths: Paths, edges: Edges) -> tuple[Paths, Ints]:
            """Every path along every edge that leaves its node, and the relation that each new path took."""
            edges = edges.take(catalogue.passable[edges.tail])
            first = np.searchsorted(edges.head, paths.node)  # [paths]
            count = np.searchsorted(edges.head, paths.node, "right") - first  # [paths]
            edge = ranges(first, count)  # [longer paths]
            longer = paths.take(np.arange(len(first)).repeat(count))
            probability = longer.probability * policy.hop(edges)[edge]
            return longer._replace(node=edges.tail[edge], probability=probability), edges.relation[edge]

        def pruned(paths: Paths, keep: Ints) -> Paths:
            diversity = query.diversity_scale * query.settings.tree_diversity
            return keep_best(paths, keep, catalogue.genres, diversity, query.settings.surprise_smoothing)

        anchors = pruned(Paths.at_anchors(policy.anchors, policy.first_hop), np.array([query.settings.anchors]))

        anchor_edges = self.source.expand(np.unique(anchors.node), modules.walked)
        second, relation = extended(anchors, anchor_edges)
        second = second._replace(metapath=modules.of_relation[relation])
        second = pruned(second.take(is_open[second.node]), tree.second)
        at_items = second.take(second.node < catalogue.items)
        at_entities = second.take(second.node >= catalogue.items)

        third, _ = extended(at_entities, self.source.expand(np.unique(at_entities.node), modules.reversible))
        third = pruned(third.take(is_open[third.node]), tree.third)
        ended = [at_items, third]
        leaves = Paths._make(map(np.concatenate, zip(*ended, strict=True)))
        return PathSearch(modules.walked, anchors, anchor_edges, leaves)


class AllItems:
    """The encoder scores the whole catalogue anyway, so an item that no path reaches can compete too."""

    def candidates(self, query: Query, items: ItemList) -> ItemList:
        return items


def keep_best(paths: Paths, keep: Ints, genres: Floats, diversity: float, smoothing: float) -> Paths:
    """Each metapath keeps its best `keep[metapath]` children, with all the paths into them.

    A child's merit is its log-probability, plus `diversity` times the surprise of its genres under the metapath's own
    genre mix: the rate at which the child raises the entropy of that path set. An entity has its anchor's genres.
    """
    _, a_path, child = np.unique(paths.node * len(keep) + paths.metapath, return_index=True, return_inverse=True)
    probability = np.bincount(child, paths.probability)  # [children]
    metapath = paths.metapath[a_path]  # [children]
    merit = np.log(probability + 1e-30)  # [children]
    if diversity:
        node = paths.node[a_path]
        own = genres[np.where(node < len(genres), node, paths.anchor[a_path])]  # [children, genres]
        weight = (metapath == np.arange(len(keep))[:, None]) * probability.astype(np.float32)  # [metapaths, children]
        mix = np.einsum("mc,cg->mg", weight, own)  # [metapaths, genres]
        surprise = -np.log(mix / mix.sum(1, keepdims=True).clip(min=1e-30) + smoothing)
        merit += diversity * np.einsum("cg,cg->c", own, surprise[metapath])
    order = np.lexsort((-merit, metapath))
    rank = np.empty_like(order)  # [children]: within each one's metapath
    rank[order] = np.arange(len(order)) - np.searchsorted(metapath[order], metapath[order])
    return paths.take((rank < keep[metapath])[child])
