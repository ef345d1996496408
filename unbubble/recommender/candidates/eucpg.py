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

from unbubble.compiled import compiled
from unbubble.graph.arrays import ascending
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
        index = which.nonzero()[0] if which.dtype == bool else which
        return type(self)(*[column[index] for column in self])  # type: ignore[arg-type]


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
        divisors = np.arange(1, settings.most_per_metapath + 1, dtype=np.float32)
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
        return replace(ItemList.of(ascending(search.leaves.node), query.catalogue), paths=search)

    def _search(self, query: Query, policy: PathPolicy, is_wanted: Bools) -> PathSearch:
        catalogue = query.catalogue
        modules = policy.model.modules
        tree = LayoutTree.from_profile(policy.profile, query.settings)
        is_open = np.concatenate([is_wanted, np.ones(len(catalogue.reach), bool)])  # [nodes]

        def extended(paths: Paths, edges: Edges) -> tuple[Paths, Ints]:
            """Every path along every edge from its node to an open one, and the relation that each new path took."""
            edges = edges.take(catalogue.passable.take(edges.tail))
            usable = is_open.take(edges.tail).nonzero()[0]
            head = edges.head[usable]
            first = head.searchsorted(paths.node)  # [paths]
            count = head.searchsorted(paths.node, "right") - first  # [paths]
            edge = usable.take(ranges(first, count))  # [longer paths]
            probability = paths.probability.repeat(count) * policy.hop(edges).take(edge)
            longer = Paths(paths.anchor.repeat(count), paths.metapath.repeat(count), edges.tail.take(edge), probability)
            return longer, edges.relation.take(edge)

        def pruned(paths: Paths, keep: Ints) -> Paths:
            diversity = query.diversity_scale * query.settings.tree_diversity
            return keep_best(paths, keep, catalogue.genres, diversity, query.settings.surprise_smoothing)

        anchors = pruned(Paths.at_anchors(policy.anchors, policy.first_hop), np.array([query.settings.anchors]))

        anchor_edges = self.source.expand(ascending(anchors.node), modules.walked)
        second, relation = extended(anchors, anchor_edges)
        second = second._replace(metapath=modules.of_relation[relation])
        second = pruned(second, tree.second)
        at_items = second.take(second.node < catalogue.items)
        at_entities = second.take(second.node >= catalogue.items)

        third, _ = extended(at_entities, self.source.expand(ascending(at_entities.node), modules.reversible))
        third = pruned(third, tree.third)
        ended = [at_items, third]
        leaves = Paths._make(map(np.concatenate, zip(*ended, strict=True)))
        return PathSearch(modules.walked, anchors, anchor_edges, leaves)


def keep_best(paths: Paths, keep: Ints, genres: Floats, diversity: float, smoothing: float) -> Paths:
    """Each metapath keeps its best `keep[metapath]` children, with all the paths into them.

    A child's merit is its log-probability, plus `diversity` times the surprise of its genres under the metapath's own
    genre mix: the rate at which the child raises the entropy of that path set. An entity has its anchor's genres.
    """
    if (np.bincount(paths.metapath, minlength=len(keep)) <= keep).all():
        return paths
    key = paths.node * len(keep) + paths.metapath  # [paths]
    order = (key * len(key) + np.arange(len(key))).argsort()
    child, metapath, merit = _children(paths, order, len(keep), genres, float(diversity), float(smoothing))
    return paths.take(_within_quota((-merit).argsort(), metapath, keep).take(child))


@compiled
def _children(
    paths: Paths, order: Ints, metapaths: int, genres: Floats, diversity: float, smoothing: float
) -> tuple[Ints, Ints, Floats]:
    """`order` groups the paths by node and metapath. Returns each path's child, and each child's metapath and merit."""
    child = np.empty(len(order), np.int64)
    metapath = np.empty(len(order), np.int64)
    item = np.empty(len(order), np.int64)  # whose genres each child has
    probability = np.zeros(len(order), np.float32)
    children, previous = 0, -1
    for path in order:
        node = paths.node[path]
        if node != previous or paths.metapath[path] != metapath[children - 1]:
            metapath[children] = paths.metapath[path]
            item[children] = node if node < len(genres) else paths.anchor[path]
            children, previous = children + 1, node
        child[path] = children - 1
        probability[children - 1] += paths.probability[path]

    mix = np.zeros((metapaths, genres.shape[1]), np.float32)
    for one in range(children):
        for genre in range(genres.shape[1]):
            mix[metapath[one], genre] += probability[one] * genres[item[one], genre]
    surprise = np.empty_like(mix)
    for kind in range(metapaths):
        total = max(mix[kind].sum(), 1e-30)
        for genre in range(genres.shape[1]):
            surprise[kind, genre] = -diversity * np.log(mix[kind, genre] / total + smoothing)
    merit = np.empty(children, np.float32)
    for one in range(children):
        value = np.log(probability[one] + np.float32(1e-30))
        for genre in range(genres.shape[1]):
            value += genres[item[one], genre] * surprise[metapath[one], genre]
        merit[one] = value
    return child, metapath[:children], merit


@compiled
def _within_quota(best_first: Ints, group: Ints, quota: Ints) -> Bools:
    is_kept = np.empty(len(group), np.bool_)
    left = quota.copy()
    for one in best_first:
        is_kept[one] = left[group[one]] > 0
        left[group[one]] -= 1
    return is_kept
