"""The fine stage, E-UCPG: grow paths along real edges, a level of the layout tree at a time."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unbubble.gnn.hops import ModuleIndex
from unbubble.graph.source import Edges, Floats, GraphSource, Ints, ranges
from unbubble.recommender.layout import LayoutTree
from unbubble.recommender.past import Past
from unbubble.recommender.taste import Taste


class Paths(NamedTuple):
    """Paths from the user through a liked `anchor`, now standing at `node`."""

    anchor: Ints
    metapath: Ints
    node: Ints
    probability: Floats

    def take(self, which: Ints | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[which] for column in self))  # type: ignore[arg-type]


class Search(NamedTuple):
    anchors: Paths
    anchor_edges: Edges
    """Everything that leaves the anchors, kept by the tree or not."""
    leaves: Paths


def search(
    source: GraphSource, past: Past, taste: Taste, tree: LayoutTree, numbering: ModuleIndex, diversity: float
) -> Search:
    catalogue = source.catalogue
    paths = Paths(taste.anchors, np.zeros_like(taste.anchors), taste.anchors, taste.first_hop)
    anchors = paths = _keep_best(paths, np.array([tree.anchors]), catalogue.genres, diversity)
    fresh = np.concatenate([~past.barred, np.ones(len(catalogue.reach), bool)])
    leaves, expansions = [], []
    for level in tree:
        expansions.append(edges := source.expand(np.unique(paths.node), level.relations))
        edges = edges.take(catalogue.passable[edges.tail])
        paths, edge = _extend(paths, edges, taste.hop(edges))
        if level is tree.outward:
            paths = paths._replace(metapath=numbering.of_relation[edges.relation[edge]])
        paths = _keep_best(paths.take(fresh[paths.node]), level.keep, catalogue.genres, diversity)
        leaves.append(paths.take(paths.node < catalogue.items))
        paths = paths.take(paths.node >= catalogue.items)
    return Search(anchors, expansions[0], Paths._make(map(np.concatenate, zip(*leaves, strict=True))))


def _extend(paths: Paths, edges: Edges, probability: Floats) -> tuple[Paths, Ints]:
    """Every path along every edge that leaves its node, and the edge that each new path took."""
    first = np.searchsorted(edges.head, paths.node)
    count = np.searchsorted(edges.head, paths.node, "right") - first
    edge, longer = ranges(first, count), paths.take(np.arange(len(first)).repeat(count))
    return longer._replace(node=edges.tail[edge], probability=longer.probability * probability[edge]), edge


def _keep_best(paths: Paths, keep: Ints, genres: Floats, diversity: float) -> Paths:
    """Each node of the tree keeps its best children, with all the paths into them.

    A child's merit is its log-probability, plus `diversity` times the surprise of its genres under the node's own
    genre mix: the rate at which the child raises the entropy of that node's path set.
    An entity has its anchor's genres.
    """
    _, sample, child = np.unique(paths.node * len(keep) + paths.metapath, return_index=True, return_inverse=True)
    flow, metapath = np.bincount(child, paths.probability), paths.metapath[sample]
    merit = np.log(flow + 1e-30)
    if diversity:
        node = paths.node[sample]
        own = genres[np.where(node < len(genres), node, paths.anchor[sample])]
        mix = np.einsum("mc,cg->mg", (metapath == np.arange(len(keep))[:, None]) * flow.astype(np.float32), own)
        surprise = -np.log(mix / mix.sum(1, keepdims=True).clip(min=1e-30) + 0.01)
        merit += diversity * np.einsum("cg,cg->c", own, surprise[metapath])
    order = np.lexsort((-merit, metapath))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(metapath[order], metapath[order])
    return paths.take((rank < keep[metapath])[child])
