"""The default model with one part taken away at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from unbubble.evaluation.splits import Split
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import fit
from unbubble.gnn.model import Model
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Ints
from unbubble.recommender.engine import Recommender
from unbubble.recommender.exposure import with_exposure
from unbubble.recommender.settings import ListSettings


def recommender_for(model: Model, graph: KnowledgeGraph, **changes: float) -> Recommender:
    """As `train` would put it in service, but for any `changes` to the list's settings."""
    settings = ListSettings.checked(**model.description.listing | changes)
    return Recommender(with_exposure(model, graph, settings), Snapshot(graph), settings)


def ablations(model: Model, split: Split, device: str | None) -> Iterator[tuple[str, Callable[[], Ints]]]:
    graph, settings = split.early, model.description.settings.model_copy(update={"steps": None})

    def trial(model: Model = model, graph: KnowledgeGraph = graph, **changes: float) -> Trial:
        return Trial(recommender_for(model, graph, **changes), split)

    def no_graph() -> Ints:
        """Genres stay, as diversity is measured in them, and so does co-viewing, which comes from the events."""
        codes = [graph.schema.link_types.index(name) for name in graph.schema.names("genre")]
        bare = replace(graph, facts=graph.facts[graph.facts["relation"].isin(codes)])
        return trial(fit(bare, settings, Trainer(device)), bare).lists()

    yield "no graph", no_graph
    yield "no walk", lambda: trial(walk_weight=0, handicap=0).lists()
    yield "the walk alone", lambda: trial(encoder_weight=0, walk_weight=1, linear_weight=0).lists()
    plain = settings.model_copy(update={"entropy_loss": 0, "entropy_input": False})
    yield "no entropy in training", lambda: trial(fit(graph, plain, Trainer(device))).lists()
    yield "no diversity in the tree", lambda: trial(tree_diversity=0).lists()
    yield "no rerank", lambda: trial().lists(rerank=False)
