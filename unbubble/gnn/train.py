"""The training loop."""

import math
import warnings
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer, lr_scheduler

from unbubble.cpus import fit_thread_pools
from unbubble.gnn import distributed
from unbubble.gnn.backend import to_numpy
from unbubble.gnn.batches import Batches, has_breaks
from unbubble.gnn.checkpoints import Checkpoint, State, restore, state_of
from unbubble.gnn.devices import fast_bfloat16, is_vast, keeping_memory, reproducibly, usable_device
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.hops import ModuleIndex
from unbubble.gnn.model import Description, Model
from unbubble.gnn.muon import Muon
from unbubble.gnn.network import Network
from unbubble.gnn.objective import Objective
from unbubble.gnn.rmsprop import RowRMSprop
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.arrays import Alignment, flags
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.progress import log, track

FIRST_PART = 0.8  # of the steps
WARM = "network/"
WARM_UP = 0.1  # of the steps
INITIAL_RATE = 0.04  # of the peak
BETAS = 0.9, 0.98
WEIGHT_DECAY = 0.2
WALK_STEP_COST = 2
"""About how much longer a step takes once the walk has joined. It only serves to tell the time left."""


class Trainer:
    """On CUDA when there is one. The same seed gives the same model on the same hardware and number of threads.

    With a folder for `checkpoints`, a run that was killed goes on from where it was. Under torchrun, the other
    processes are called in, and each has its own share of the users.
    """

    def __init__(self, device: str | None = None, checkpoints: Path | None = None) -> None:
        self.requested_device = device
        self.device = usable_device(device)
        self.checkpoints = checkpoints

    def __call__(self, graph: KnowledgeGraph, settings: TrainSettings) -> Model:
        return self._part(graph, settings, settings.planned_steps(graph), {})[0]

    def in_two_parts(self, past: KnowledgeGraph, graph: KnowledgeGraph, settings: TrainSettings) -> tuple[Model, Model]:
        """One run that begins on `past` and ends on `graph`, which has the same nodes. Returns the model after each.

        The first has not seen the events that the ranker learns from, and costs no extra steps.
        """
        steps = settings.planned_steps(graph)
        settings = settings.model_copy(update={"steps": steps})
        earlier, state = self._part(past, settings, math.ceil(FIRST_PART * steps), {})
        final, _ = self._part(graph, settings, steps, state)
        ids = {"items": final.description.items, "entities": final.description.entities}  # millions need no copy
        return replace(earlier, description=earlier.description.model_copy(update=ids)), final

    def onward(self, model: Model, graph: KnowledgeGraph, settings: TrainSettings) -> Model:
        """From that model's weights. It has the same relations and widths."""
        items = Alignment(model.description.items, graph.items["id"].tolist())
        entities = Alignment(model.description.entities, graph.entities["id"].tolist())
        start = {WARM + name: weights for name, weights in model.network.state_dict.items()} | {
            "nodes": np.vstack([items.take(model.item_vectors), entities.take(model.entity_vectors)]),
            "is_known": ~np.concatenate([items.is_new, entities.is_new]),
            "bias": items.take(model.item_bias),
            "relations": model.relation_vectors,
        }
        state = {name: torch.from_numpy(start.pop(name)) for name in list(start)}
        return self._part(graph, settings, settings.planned_steps(graph), state)[0]

    def _part(self, graph: KnowledgeGraph, settings: TrainSettings, until: int, start: State) -> tuple[Model, State]:
        """The state is empty once the run is over."""
        steps = until - int(start.get("done", 0))
        log.info(f"Training the network on {len(graph.events):,} events: {steps:,} steps on {self.device}")
        processes = distributed.size()
        by_rows = processes == 1 and is_vast(len(graph.items), len(graph.entities), self.device)
        checkpoint = Checkpoint(self.checkpoints, graph, settings, by_rows)
        if saved := checkpoint.load():
            log.info(f"Resuming from the checkpoint at step {int(saved['done']):,}")
        planned = settings.planned_steps(graph)
        own = settings.regularised_for(graph).model_copy(
            update={"steps": planned, "batch": math.ceil(settings.batch / processes)}
        )
        knows_breaks = has_breaks(graph, settings)

        def job(rank: int) -> partial[tuple[Objective, State]]:
            share = _share(graph, rank, processes)
            return partial(_run, share, own, self.requested_device, saved or start, until, by_rows)

        distributed.run_on_workers(job)
        objective, state = job(0)(checkpoint)
        return finished_model(graph, objective.embeddings, objective.network, settings, planned, knows_breaks), state


def _share(graph: KnowledgeGraph, rank: int, processes: int) -> KnowledgeGraph:
    """Users are dealt out by the length of their histories, so that the shares are about equal."""
    lengths = np.bincount(graph.events["user"], minlength=len(graph.users))
    if processes == 1 or np.count_nonzero(lengths) < processes:
        return graph
    return graph.share(flags(np.argsort(-lengths, kind="stable")[rank::processes], len(lengths)))


def _run(
    graph: KnowledgeGraph,
    settings: TrainSettings,
    device: str | None,
    saved: State,
    until: int,
    by_rows: bool,
    checkpoint: Checkpoint | None = None,
) -> tuple[Objective, State]:
    """One process's part. It empties `saved`, which can be large."""
    fit_thread_pools()
    device = distributed.own_device(device)
    bfloat16 = fast_bfloat16(device)
    with reproducibly(settings.seed, device):
        source = Snapshot(graph)
        modules = ModuleIndex(graph.schema.walked, source.catalogue)
        objective = Objective(source, modules, settings, device).to(device)
        optimisers = _optimisers(objective, bfloat16, by_rows)
        done = restore(saved, objective, optimisers) if "done" in saved else _start_from(saved, objective)
        saved.clear()
        batches = Batches(graph, settings, device)
        schedules = [_warm_up_and_cosine(optimiser, batches.steps, done) for optimiser in optimisers]
        is_shared = distributed.size() > 1
        loss_of = DistributedDataParallel(objective, find_unused_parameters=True) if is_shared else objective
        table = objective.embeddings.transe.node_emb.weight
        dense = torch.zeros_like(table) if objective.embeddings.sparse and not by_rows else None  # for AdamW

        walk_steps = settings.walk_steps(batches.steps)
        costs = [WALK_STEP_COST if step in walk_steps else 1 for step in range(done, until)]
        own_batches = islice(batches.after(done, distributed.rank()), until - done)
        with keeping_memory():
            for step, batch in track(own_batches, sum(costs), "Training", costs):
                objective.zero_grad()
                if dense is not None:
                    table.grad = dense.zero_()
                loss_of(batch, step in walk_steps, bfloat16).backward()
                for optimiser, schedule in zip(optimisers, schedules, strict=True):
                    optimiser.step()
                    schedule.step()
                if checkpoint:
                    checkpoint.save_when_due(step + 1, objective, optimisers)
    objective.zero_grad()
    return objective, state_of(until, objective, optimisers) if until < batches.steps else {}


@torch.no_grad()
def _start_from(start: State, objective: Objective) -> int:
    """Returns the steps that are done: none."""
    if start:
        objective.network.load_state_dict({name: start[WARM + name] for name in objective.network.state_dict()})
        objective.embeddings.start_from(*(start[name] for name in ("nodes", "is_known", "bias", "relations")))
    return 0


@torch.no_grad()
def finished_model(
    graph: KnowledgeGraph,
    embeddings: GraphEmbeddings,
    network: Network,
    settings: TrainSettings,
    steps: int,
    knows_breaks: bool = False,
) -> Model:
    """In NumPy, with each item's vector composed once and for all."""
    vectors = embeddings.eval()()
    description = Description(
        dataset=graph.name,
        settings=settings,
        steps=steps,
        knows_breaks=knows_breaks,
        relations=graph.schema.walked,
        items=graph.items["id"].tolist(),
        entities=graph.entities["id"].tolist(),
    )
    return Model(
        description,
        network.frozen(),
        item_vectors=to_numpy(vectors.input),
        item_bias=to_numpy(vectors.bias),
        entity_vectors=to_numpy(vectors.entities).copy(),
        relation_vectors=to_numpy(embeddings.transe.rel_emb.weight[: 2 * len(graph.schema.walked)]).copy(),
        views=graph.views.copy(),
        exposure=np.zeros(len(graph.items), np.float32),
        factors=np.zeros((len(graph.items), 0), np.float32),
    )


def _optimisers(objective: Objective, bfloat16: bool, by_rows: bool) -> list[Optimizer]:
    """Muon for the encoder's matrices, and AdamW for the rest. With `by_rows`, the nodes' table has its own."""
    rate = objective.settings.learning_rate
    encoder = dict(objective.network.encoder.named_parameters())
    matrices = [
        encoder.pop(name) for name in list(encoder) if name.startswith(("lstm.weight", "mix.weight", "merge.weight"))
    ]
    embeddings = dict(objective.embeddings.named_parameters())
    own = [RowRMSprop(embeddings.pop("transe.node_emb.weight"), rate, BETAS[1], WEIGHT_DECAY)] if by_rows else []
    groups: list[dict[str, Any]] = [
        {"params": [*encoder.values(), *embeddings.values()]},
        {"params": list(objective.network.hops.parameters()), "lr": 2 * rate, "weight_decay": 0.01},
    ]
    return [
        torch.optim.AdamW(groups, lr=rate, betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True),
        Muon(matrices, lr=2 * rate, weight_decay=0.3, precision=torch.bfloat16 if bfloat16 else torch.float32),
        *own,
    ]


def _warm_up_and_cosine(optimiser: Optimizer, steps: int, done: int) -> lr_scheduler.LRScheduler:
    """The learning-rate schedule, as it stands after `done` steps."""
    warm_up = max(1, round(WARM_UP * steps))
    phases = [
        lr_scheduler.LinearLR(optimiser, INITIAL_RATE, total_iters=warm_up),
        lr_scheduler.CosineAnnealingLR(optimiser, max(1, steps - warm_up)),
    ]
    schedule = lr_scheduler.SequentialLR(optimiser, phases, milestones=[warm_up])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the optimiser has taken no step yet
        for _ in range(done):
            schedule.step()
    return schedule
