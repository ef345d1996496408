"""The steps that need no database: they run from an export, on a machine such as a GPU host."""

from pathlib import Path

from unbubble import folders
from unbubble.gnn.model import Model
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.storage import save_model
from unbubble.gnn.train import train
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.progress import log
from unbubble.recommender.exposure import with_exposure
from unbubble.recommender.settings import ListSettings


def train_and_save(
    graph: KnowledgeGraph, home: Path, seed: int = 0, epochs: int | None = None, device: str | None = None
) -> Model:
    """Train the serving model of `graph`'s dataset."""
    settings = TrainSettings.checked(seed=seed, epochs=epochs)
    model = with_exposure(train(graph, settings, device), graph, ListSettings())
    folder = folders.model_folder(home, graph.name)
    save_model(model, folder)
    log.info("Saved the model in %s", folder)
    return model
