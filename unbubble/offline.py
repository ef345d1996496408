"""The steps that need no database: they run from an export, on a machine such as a GPU host."""

from pathlib import Path

from pydantic import ValidationError

from unbubble import folders
from unbubble.errors import InputError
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
    try:
        settings = TrainSettings(seed=seed, epochs=epochs)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"Can't train with {fault['loc'][0]} {fault['input']!r}. {fault['msg']}.") from error
    model = with_exposure(train(graph, settings, device), graph, ListSettings())
    folder = folders.model_folder(home, graph.name)
    save_model(model, folder)
    log.info("Saved the model in %s", folder)
    return model
