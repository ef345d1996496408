"""Explanation paths as py2neo objects. Needs the `py2neo` extra; all traffic still goes through the official driver."""

from typing import Any

from unbubble.api import Unbubble
from unbubble.cypher.statements import saved
from unbubble.errors import UnbubbleError
from unbubble.recommender.results import ExplainedList


def to_py2neo(app: Unbubble, listed: ExplainedList) -> list[Any]:
    """A `py2neo.Path` for each item that has a path, with the labels and properties stored in Neo4j.

    Paths share their nodes, so that they can be joined into one subgraph with `|`. They are not bound to a graph.
    """
    try:
        import py2neo
    except ImportError as error:
        raise UnbubbleError('to_py2neo needs the py2neo extra: in a checkout, `pip install ".[py2neo]"`.') from error

    nodes: dict[str, Any] = {}
    paths = []
    query = saved("paths", app.dataset().schema)
    for record in app.database.read(query, dataset=listed.dataset, user=listed.user, steps=listed.steps):
        walk: list[Any] = []
        for part in (part for part in record if part is not None):
            for node in part.nodes:
                nodes.setdefault(node.element_id, py2neo.Node(*node.labels, **node))
            walk = walk or [nodes[part.start_node.element_id]]
            for edge, node in zip(part.relationships, part.nodes[1:], strict=True):
                start, end = (nodes[n.element_id] for n in edge.nodes)
                walk += [py2neo.Relationship(start, edge.type, end, **edge), nodes[node.element_id]]
        paths.append(py2neo.Path(*walk))
    return paths
