"""The training loop."""

from pathlib import Path
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from unbubble.cpus import fit_thread_pools
from unbubble.gnn import team
from unbubble.gnn.batches import Batches
from unbubble.gnn.checkpoints import Checkpoint, State, restore
from unbubble.gnn.devices import fast_bfloat16, keeping_memory, reproducibly, usable_device
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.hops import Numbering
from unbubble.gnn.model import Description, Model, Network
from unbubble.gnn.muon import Muon
from unbubble.gnn.objective import Objective
from unbubble.gnn.schedule import eased, pace, planned_steps
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import Snapshot
from unbubble.progress import log, track

WALKING_COST = 2
"""About how much longer a step takes once the walk has joined. It only serves to tell the time left."""


class Trainer:
    """On CUDA when there is one. The same seed gives the same model on the same hardware and number of threads.

    With a folder for `checkpoints`, a run that was killed goes on from where it was. Under torchrun, the other
    processes are called in, and share each batch.
    """

    def __init__(self, device: str | None = None, checkpoints: Path | None = None) -> None:
        self.asked, self.device, self.checkpoints = device, usable_device(device), checkpoints

    def __call__(self, graph: KnowledgeGraph, settings: TrainSettings, what: str = "the model") -> Model:
        events, steps = f"{len(graph.events):,}", planned_steps(graph, settings)
        log.info("Training %s on %s events: %s steps on %s", what, events, f"{steps:,}", self.device)
        checkpoint = Checkpoint(self.checkpoints, graph, settings)
        team.call_in(_run, graph, settings, self.asked, saved := checkpoint.load())
        return _run(graph, settings, self.asked, saved, checkpoint)


def _run(
    graph: KnowledgeGraph,
    settings: TrainSettings,
    device: str | None,
    saved: State,
    checkpoint: Checkpoint | None = None,
) -> Model:
    fit_thread_pools()
    source, device, own = Snapshot(graph), team.own_device(device), eased(graph, settings)
    with reproducibly(settings.seed, device), keeping_memory():
        objective = Objective(source, Numbering(walked_relations(graph), source.catalogue), own, device).to(device)
        batches = Batches(graph, own, device)
        half = fast_bfloat16(device)
        optimisers = _optimisers(objective, half)
        if done := restore(saved, objective, optimisers):
            log.info("Resuming from the checkpoint at step %s", f"{done:,}")
        shared = DistributedDataParallel(objective, find_unused_parameters=True) if team.size() > 1 else objective
        costs = [WALKING_COST if _walks(step, batches) else 1 for step in range(batches.steps)]
        steps = batches.after(done, team.rank(), team.size())
        for step, batch in track(steps, sum(costs[done:]), "Training", lambda numbered: costs[numbered[0]]):
            objective.zero_grad(set_to_none=not objective.embeddings.sparse)
            shared(batch, _walks(step, batches), half).backward()
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = group.setdefault("peak", group["lr"]) * pace(step / batches.steps)
                optimiser.step()
            if checkpoint:
                checkpoint.save_when_due(step + 1, objective, optimisers)
    return finished_model(graph, objective.embeddings, objective.network, settings, batches.steps, batches.has_breaks)


def _walks(step: int, batches: Batches) -> bool:
    return step + 1 > batches.settings.walk_from * batches.steps


def walked_relations(graph: KnowledgeGraph) -> list[str]:
    return [*graph.schema.names("person", "topic"), graph.schema.also]


@torch.no_grad()
def finished_model(
    graph: KnowledgeGraph,
    embeddings: GraphEmbeddings,
    network: Network,
    settings: TrainSettings,
    steps: int,
    knows_breaks: bool = False,
) -> Model:
    """On the CPU, with each item's vector composed once and for all."""
    relations = walked_relations(graph)
    items, _, bias, entities = embeddings.eval()()
    description = Description(
        dataset=graph.name,
        settings=settings,
        steps=steps,
        knows_breaks=knows_breaks,
        relations=relations,
        items=graph.items["id"].tolist(),
        entities=graph.entities["id"].tolist(),
    )
    tables = (items, bias, entities, embeddings.transe.rel_emb.weight[: 2 * len(relations)])
    items, bias, entities, relation_vectors = (table.detach().cpu().clone() for table in tables)
    network = network.cpu().eval().requires_grad_(False)
    views = torch.tensor(graph.views)
    return Model(description, network, items, bias, entities, relation_vectors, views, 0 * bias, items[:, :0])


def _optimisers(objective: Objective, half: bool) -> list[torch.optim.Optimizer]:
    rate = objective.settings.learning_rate
    encoder = dict(objective.network.encoder.named_parameters())
    matrices = [
        encoder.pop(name) for name in list(encoder) if name.startswith(("lstm.weight", "mix.weight", "merge.weight"))
    ]
    groups: list[dict[str, Any]] = [
        {"params": [*encoder.values(), *objective.embeddings.parameters()]},
        {"params": list(objective.network.hops.parameters()), "lr": 2 * rate, "weight_decay": 0.01},
    ]
    return [
        torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.98), weight_decay=0.2, fused=True),
        Muon(matrices, lr=2 * rate, weight_decay=0.3, precision=torch.bfloat16 if half else torch.float32),
    ]
