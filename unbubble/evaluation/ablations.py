"""The default model with one part taken away at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from unbubble.evaluation.splits import Split
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import fit
from unbubble.evaluation.tuning.listing import with_exposure, with_settings
from unbubble.gnn.model import Model
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Ints
from unbubble.recommender.config import Config
from unbubble.recommender.engine import Recommender


def ablations(
    model: Model, split: Split, device: str | None, config: Config
) -> Iterator[tuple[str, Callable[[], Ints]]]:
    graph = split.train
    settings = model.description.settings.model_copy(update={"steps": None})

    def trial(model: Model = model, graph: KnowledgeGraph = graph, **changes: float) -> Trial:
        """As `train` would put the model in service, but for the `changes` to the list's settings."""
        source = Snapshot(graph)
        if changes:
            model = with_exposure(with_settings(model, changes), source)
        return Trial(Recommender(model, source, config.updated(changes).settings, config.stages), split)

    def no_graph() -> Ints:
        """Genres stay, as diversity is measured in them, and so does co-viewing, which comes from the events."""
        codes = [graph.schema.link_types.index(name) for name in graph.schema.names("genre")]
        bare = replace(graph, facts=graph.facts[graph.facts["relation"].isin(codes)])
        return trial(fit(bare, settings, Trainer(device), config.settings), bare).lists()

    yield "no graph", no_graph
    yield "no walk", lambda: trial(walk_weight=0, unreached_penalty=0).lists()
    yield "the walk alone", lambda: trial(encoder_weight=0, walk_weight=1, linear_weight=0).lists()
    plain = settings.model_copy(update={"entropy_loss": 0, "entropy_input": False})
    yield "no entropy in training", lambda: trial(fit(graph, plain, Trainer(device), config.settings)).lists()
    yield "no diversity in the tree", lambda: trial(tree_diversity=0).lists()
    yield "no rerank", lambda: trial().lists(rerank=False)
