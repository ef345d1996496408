"""The default model with one part taken away at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from unbubble.evaluation.splits import Split
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import Fitting, fit
from unbubble.evaluation.tuning.spread import with_exposure, with_settings
from unbubble.gnn.model import Model
from unbubble.gnn.neighbours import KINDS
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Ints
from unbubble.recommender.config import Config
from unbubble.recommender.engine import Recommender

WITHOUT = {
    "encoder": ("encoder",),
    "walk": ("walk",),
    "EASE": ("ease",),
    "neighbours": KINDS,
    "content": ("words", "entities", "vectors", "genres"),
    "trends": ("trend",),
}
"""Families of signals. The ranker is trained again without each."""


def ablations(
    model: Model, fitting: Fitting, split: Split, device: str | None, config: Config
) -> Iterator[tuple[str, Callable[[], Ints]]]:
    graph = split.train
    settings = model.description.settings.model_copy(update={"steps": None})

    def trial(model: Model = model, graph: KnowledgeGraph = graph, **changes: float) -> Trial:
        """As `train` would put the model in service, but for the `changes` to the list's settings."""
        if changes:
            model = with_exposure(with_settings(model, changes), graph)
        return Trial(Recommender(model, Snapshot(graph), config.updated(changes).settings, config.stages), split)

    def no_graph() -> Ints:
        """Genres stay, as diversity is measured in them, and so does co-viewing, which comes from the events."""
        codes = [graph.schema.link_types.index(name) for name in graph.schema.names("genre")]
        bare = replace(graph, facts=graph.facts[graph.facts["relation"].isin(codes)])
        return trial(fit(bare, settings, Trainer(device), config.settings), bare).lists()

    yield "no graph", no_graph

    def without(families: tuple[str, ...]) -> Ints:
        return trial(fitting.model(families)).lists()

    if model.ranker:
        for name, families in WITHOUT.items():
            if name != "EASE" or fitting.has_ease:
                yield f"no {name}", partial(without, families)
    unlearnt = replace(model, ranker=None)
    yield "the walk alone", lambda: trial(unlearnt, encoder_weight=0, walk_weight=1, linear_weight=0).lists()
    yield "no enjoyment", lambda: trial(enjoyment_weight=0, flop_penalty=0, low_rating_penalty=0).lists()
    plain = settings.model_copy(update={"entropy_loss": 0, "entropy_input": False})
    yield "no entropy in training", lambda: trial(fit(graph, plain, Trainer(device), config.settings)).lists()
    yield "no diversity in the tree", lambda: trial(tree_diversity=0).lists()
    yield "no rerank", lambda: trial().lists(rerank=False)
