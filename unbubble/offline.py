"""The steps that need no database: they run from an export, on a machine such as a GPU host."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from unbubble import folders
from unbubble.cpus import fit_thread_pools
from unbubble.gnn import distributed
from unbubble.gnn.checkpoints import discard_checkpoints
from unbubble.gnn.model import Model, load_model, save_model
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import GraphSource
from unbubble.progress import log, track
from unbubble.recommender.engine import USERS_AT_ONCE, Recommender
from unbubble.recommender.past import Past
from unbubble.recommender.placement import is_useless
from unbubble.recommender.request import Request
from unbubble.recommender.results import ExplainedList
from unbubble.recommender.wishes import Steering


def train_and_save(
    graph: KnowledgeGraph, home: Path, seed: int = 0, epochs: int | None = None, device: str | None = None
) -> Model:
    """Train the serving model of `graph`'s dataset."""
    from unbubble.evaluation.tuning.fit import fit
    from unbubble.gnn.train import Trainer  # serving never imports PyTorch Geometric

    folder = folders.model_folder(home, graph.name)
    model = fit(graph, TrainSettings.checked(seed=seed, epochs=epochs), Trainer(device, folder))
    save_model(model, folder)
    discard_checkpoints(folder)
    log.info("Saved the model in %s", folder)
    return model


def serving_model(
    source: GraphSource, home: Path, graph: Callable[[], KnowledgeGraph], device: str | None = None
) -> Model:
    """The stored one. If there is none that fits the data, one is trained on `graph()`."""
    name = source.catalogue.dataset
    folder = folders.model_folder(home, name)
    model = load_model(folder) if (folder / folders.MODEL_MANIFEST).exists() else None
    if model is None or is_useless(model, source.catalogue):
        log.info("There is no model for %s%s, so training comes first", name, " as it is now" * bool(model))
        return train_and_save(graph(), home, device=device)
    return model


def recommender_over(source: GraphSource, model: Model, device: str = "cpu") -> Recommender:
    recommender = Recommender(model, source, device=device)
    if why := recommender.model.staleness:
        log.warning("Retraining is due: %s. Run `unbubble train`.", why)
    return recommender


def every_list(
    graph: KnowledgeGraph, home: Path, request: Request, device: str | None = None
) -> Iterator[ExplainedList]:
    """In the order of the users. Under torchrun, the other processes are called in, and each makes a share."""
    fit_thread_pools()
    source, own = Snapshot(graph), distributed.own_device(device)
    steering, model = Steering(request.wishes, source.catalogue), serving_model(source, home, lambda: graph, device)
    request = request._replace(now=source.catalogue.clock() if request.now is None else request.now)
    distributed.run_on_workers(_help_with_lists, graph, model, request, device)
    lists = _lists(recommender_over(source, model, own), source.users, request, steering)
    return track(lists, len(source.users), "Recommending")


def _help_with_lists(graph: KnowledgeGraph, model: Model, request: Request, device: str | None) -> None:
    source = Snapshot(graph)
    recommender = Recommender(model, source, device=distributed.own_device(device))
    deque(_lists(recommender, source.users, request, Steering(request.wishes, source.catalogue)), 0)


def _lists(recommender: Recommender, users: list[str], request: Request, steering: Steering) -> Iterator[ExplainedList]:
    """A block has the same users however many processes there are, so even its rounding is the same."""
    for start in range(0, len(users), USERS_AT_ONCE * distributed.size()):
        own = users[start + USERS_AT_ONCE * distributed.rank() : start + USERS_AT_ONCE * (distributed.rank() + 1)]
        pasts = (Past.of(user, recommender.source, request.now, steering.excluded) for user in own)
        lists = [
            recommender.listed(past, candidates, request.k, request.diversity, steering)
            for past, candidates in recommender.candidates_of_each(pasts, request.diversity)
        ]
        yield from chain.from_iterable(distributed.gathered(lists))
