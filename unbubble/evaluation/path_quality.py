"""The quality of a list's paths, after Balloccu et al. (2022)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.recommender.explain.links import Citation
from unbubble.recommender.query import UserContext

SMOOTHING = 0.3


def smoothed_rank(ascending: np.ndarray) -> np.ndarray:
    """An exponentially weighted moving average of sorted values, scaled to 0..1."""
    average = pd.Series(ascending - ascending[0], dtype=float).ewm(alpha=SMOOTHING, adjust=False).mean().to_numpy()
    return average / average[-1] if average[-1] else np.ones(len(average))


class PathQuality:
    def __init__(self, graph: KnowledgeGraph) -> None:
        schema = graph.schema
        self.kinds = {relation.name: relation.kind for relation in schema.relations} | {schema.also: "viewers"}
        self.types = len(schema.names("person", "topic", "genre")) + 1
        self.popularity: dict[tuple[str, int], float] = {}
        for code, relation in enumerate(schema.relations):
            degrees = graph.facts.loc[graph.facts["relation"] == code, "entity"].value_counts().sort_values()
            if len(degrees):
                ranks = pd.Series(smoothed_rank(degrees.to_numpy())).groupby(degrees.to_numpy()).transform("mean")
                nodes = [(relation.name, len(graph.items) + entity) for entity in degrees.index]
                self.popularity.update(zip(nodes, ranks, strict=True))

    def __call__(self, context: UserContext, citations: Sequence[Citation | None], k: int) -> dict[str, float]:
        paths = [path for path in citations if path]
        through = [(path.relations[-1], path.entity) for path in paths if path.entity is not None]
        latest_event = {item: event for event, item in enumerate(context.history.item.tolist())}
        recency = smoothed_rank(context.history.time)[[latest_event[path.anchor] for path in paths]]
        kinds = Counter(self.kinds[path.relations[-1]] for path in paths)
        return {
            "path_share": len(paths) / k,
            "lir": float(recency.mean()) if paths else np.nan,
            "sep": float(np.mean([self.popularity[stop] for stop in through])) if through else np.nan,
            "etd": len({path.relations[-1] for path in paths}) / min(k, self.types),
            "lid": len({path.anchor for path in paths}) / k,
            "sed": len({entity for _, entity in through}) / k,
            **{f"paths_{kind}": kinds[kind] / k for kind in ("person", "topic", "viewers", "genre")},
        }
