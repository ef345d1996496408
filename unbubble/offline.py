"""The steps that need no database: they run from an export, on a machine such as a GPU host."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from unbubble import folders
from unbubble.cpus import fit_thread_pools
from unbubble.errors import FormatError
from unbubble.gnn import distributed
from unbubble.gnn.model import Model, load_model, save_model
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot, catalogue_of
from unbubble.graph.source import Catalogue, GraphSource
from unbubble.ingest.values import check_leading_zeros
from unbubble.parallel import blocks, on_every_core
from unbubble.progress import log, track
from unbubble.recommender.config import Config
from unbubble.recommender.engine import USERS_AT_ONCE, Recommender, saved_settings
from unbubble.recommender.filters import Selection
from unbubble.recommender.placement import is_outgrown, is_useless
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request, user_id
from unbubble.recommender.results import ExplainedList
from unbubble.recommender.settings import FITTED, ListSettings

MOST_WARM_STARTS = 6
"""In a row. The next run starts afresh, and so renews the ranker."""
_next_warning: dict[str, float] = {}


def train_and_save(
    graph: KnowledgeGraph,
    home: Path,
    config: Config,
    seed: int = 0,
    epochs: int | None = None,
    device: str | None = None,
    warm: bool = False,
) -> Model:
    """Train a model of `graph`'s dataset, and put it in service unless it is clearly worse than the one that is.

    With `warm`, it starts from that one's weights where it can. Returns the model in service.
    """
    from unbubble.evaluation.gate import Gate, Verdict
    from unbubble.evaluation.tuning.fit import fit, refit
    from unbubble.gnn.checkpoints import discard_checkpoints
    from unbubble.gnn.train import Trainer  # serving never imports torch

    folder, serving = folders.model_folder(home, graph.name), None
    with suppress(FormatError):
        serving = stored_model(catalogue := catalogue_of(graph), home)
        serving = None if serving and is_outgrown(serving, catalogue) else serving
    gate = Gate.of(graph, serving) if serving else None
    seen, trainer = gate.train if gate else graph, Trainer(device, folder)
    if warm and serving and not epochs and _can_go_on(serving, graph):
        model = refit(serving, seen, seed, trainer)
    else:
        fitted = {name: getattr(saved_settings(serving), name) for name in FITTED if warm and serving}
        settings = ListSettings.checked(**fitted).overridden_by(config.settings)
        model = fit(seen, TrainSettings.checked(seed=seed, epochs=epochs), trainer, settings)

    verdict = gate.verdict(model) if gate else Verdict(True, "")
    about = {"events": len(graph.events), "cut": min(int(graph.events["time"].max()), time.time_ns())}
    model = replace(model, provenance=model.provenance.model_copy(update=about | {"check": verdict.said}))
    version = save_model(model, folder, verdict.passes)
    discard_checkpoints(folder)
    if serving and not verdict.passes:
        log.warning("%s To use it all the same, run `unbubble models use %s`.", verdict.said, version)
        return serving
    log.info("Saved the model %s in %s. %s", version, folder, verdict.said)
    return replace(model, version=version)


def _can_go_on(model: Model, graph: KnowledgeGraph) -> bool:
    is_alike = model.description.relations == graph.schema.walked
    return is_alike and model.ranker is not None and model.provenance.warm_starts < MOST_WARM_STARTS


def stored_model(catalogue: Catalogue, home: Path) -> Model | None:
    """None if there is none, or it was trained on other data."""
    folder = folders.model_folder(home, catalogue.dataset)
    model = load_model(folder) if (folder / folders.MODEL_MANIFEST).exists() else None
    return None if model is None or is_useless(model, catalogue) else model


def serving_model(
    catalogue: Catalogue, home: Path, config: Config, graph: Callable[[], KnowledgeGraph], device: str | None = None
) -> Model | None:
    """The stored one, or else one trained on `graph()`. None where a scorer takes its place."""
    if not config.needs_model:
        return None
    if (model := stored_model(catalogue, home)) and not is_outgrown(model, catalogue):
        return model
    log.info("There is no model for %s as it is now, so training comes first", catalogue.dataset)
    return train_and_save(graph(), home, config, device=device)


def recommender_over(source: GraphSource, model: Model | None, config: Config, device: str = "cpu") -> Recommender:
    recommender = Recommender(model, source, config.settings, config.stages, device)
    if recommender.model and (why := recommender.model.staleness):
        _warn_hourly(source.catalogue.dataset, why)
    return recommender


def _warn_hourly(dataset: str, why: str) -> None:
    """A service lays its model over a new catalogue many times a day."""
    if time.monotonic() >= _next_warning.get(dataset, -math.inf):
        _next_warning[dataset] = time.monotonic() + 3600
        log.warning("Retraining is due: %s. Run `unbubble train`.", why)


def every_list(
    graph: KnowledgeGraph,
    home: Path,
    config: Config,
    request: Request,
    scores: str | Path | pd.DataFrame | None = None,
    device: str | None = None,
    only: Sequence[str] | None = None,
) -> Iterator[ExplainedList]:
    """For every user, or `only` some, who has any `scores`, in order. Under torchrun, each process makes a share."""
    fit_thread_pools()
    source = Snapshot(graph)
    own_device = distributed.own_device(device or "cpu")  # forked workers are worth more than a GPU
    selection = Selection(request, source.catalogue)
    users = wanted = source.users if only is None else _known(only, source, request.fallback)
    if scores is not None:
        from unbubble.ingest.scores import ScoreTable

        table = ScoreTable(scores, graph)
        config = config.scored_by(table)
        users = [user for user in users if user in table.rows_by_user]
        if unscored := len(wanted) - len(users):
            log.warning(f"{unscored:,} users of {graph.name!r} have no scores, and get no list.")
    model = serving_model(source.catalogue, home, config, lambda: graph, device)
    now = source.catalogue.clock() if request.now is None else request.now

    def job(rank: int) -> distributed.Job:
        own = chain.from_iterable(blocks(users, USERS_AT_ONCE)[rank :: distributed.size()])
        share = graph.share(graph.users["id"].isin(list(own)).to_numpy())
        return partial(_help_with_lists, share, model, config, users, request, now, device or "cpu")

    distributed.run_on_workers(job)
    lists = _lists(recommender_over(source, model, config, own_device), users, selection, now)
    return track(lists, len(users), "Recommending")


def _known(users: Sequence[str], source: Snapshot, fallback: bool) -> list[str]:
    wanted, stored = list(dict.fromkeys(map(user_id, users))), set(source.users)
    unknown = [user for user in wanted if user not in stored]
    check_leading_zeros(
        pd.Series(unknown, dtype="str"),
        pd.Series(list(stored - set(wanted)), dtype="str"),
        "user",
        repr(source.catalogue.dataset),
    )
    if fallback or not unknown:
        return wanted
    if len(unknown) == len(wanted):
        raise source.catalogue.unknown_user(unknown[0])
    log.warning(
        f"{len(unknown):,} of the users, such as {unknown[0]!r}, are unknown, and get no list without --fallback."
    )
    return [user for user in wanted if user in stored]


def _help_with_lists(
    graph: KnowledgeGraph,
    model: Model | None,
    config: Config,
    users: list[str],
    request: Request,
    now: int | None,
    device: str,
) -> None:
    recommender = Recommender(model, Snapshot(graph), config.settings, config.stages, distributed.own_device(device))
    deque(_lists(recommender, users, Selection(request, recommender.catalogue), now), 0)


def _lists(
    recommender: Recommender, users: list[str], selection: Selection, now: int | None
) -> Iterator[ExplainedList]:
    """A block has the same users however many processes there are, so even its rounding is the same."""

    def lists_of(block: Sequence[str]) -> list[ExplainedList]:
        contexts = (UserContext.of(user, recommender.source, now, fallback=True) for user in block)
        return list(recommender.lists(contexts, selection))

    each, size = blocks(users, USERS_AT_ONCE), distributed.size()
    if size == 1:
        yield from chain.from_iterable((on_every_core if recommender.can_fork else map)(lists_of, each))
        return
    for start in range(distributed.rank(), len(each) + -len(each) % size, size):
        yield from chain.from_iterable(distributed.gathered(lists_of(each[start]) if start < len(each) else []))
