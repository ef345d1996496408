"""The training loop."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from unbubble.errors import InputError
from unbubble.gnn.batches import Batches
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.hops import Numbering
from unbubble.gnn.model import Description, Model, Network
from unbubble.gnn.objective import Objective
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import ALSO_WATCHED
from unbubble.graph.snapshot import Snapshot
from unbubble.progress import log, track

WARM_UP = 0.1


def train(graph: KnowledgeGraph, settings: TrainSettings, device: str | None = None) -> Model:
    """On CUDA when there is one. The same seed gives the same model on the same hardware and number of threads."""
    device = usable_device(device)
    if graph.events.empty:
        raise InputError(f"There are no events in {graph.name!r} to train on.")
    source = Snapshot(graph)
    with reproducibly(settings.seed, device):
        objective = Objective(source, Numbering(walked_relations(graph), source.catalogue), settings, device).to(device)
        batches = Batches(graph, settings, device)
        log.info("Training on %s events: %s steps on %s", f"{len(graph.events):,}", f"{batches.steps:,}", device)
        _optimise(objective, batches, _fast_bfloat16(device))
    return finished_model(graph, objective.embeddings, objective.network, settings, batches.steps, batches.has_breaks)


def walked_relations(graph: KnowledgeGraph) -> list[str]:
    return [*graph.schema.names("person", "topic"), ALSO_WATCHED]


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
    return Model(description, network, items, bias, entities, relation_vectors, torch.tensor(graph.views), 0 * bias)


def _optimise(objective: Objective, batches: Batches, half: bool) -> None:
    rate = objective.settings.learning_rate
    encoder = dict(objective.network.encoder.named_parameters())
    matrices = [
        encoder.pop(name) for name in list(encoder) if name.startswith(("lstm.weight", "mix.weight", "merge.weight"))
    ]
    groups: list[dict[str, Any]] = [
        {"params": [*encoder.values(), *objective.embeddings.parameters()]},
        {"params": list(objective.network.hops.parameters()), "lr": 2 * rate, "weight_decay": 0.01},
    ]
    optimisers = [
        torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.98), weight_decay=0.2, fused=True),
        torch.optim.Muon(matrices, lr=2 * rate, weight_decay=0.3, adjust_lr_fn="match_rms_adamw"),
    ]
    schedules = [torch.optim.lr_scheduler.LambdaLR(o, lambda step: _pace(step / batches.steps)) for o in optimisers]
    for step, batch in enumerate(track(batches, batches.steps, "Training")):
        objective.zero_grad()
        objective(batch, step + 1 > objective.settings.walk_from * batches.steps, half).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()


def _pace(done: float) -> float:
    """A linear warm-up, then a cosine decay."""
    if done < WARM_UP:
        return 0.04 + 0.96 * done / WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))


def usable_device(device: str | None) -> str:
    cards = [f"cuda:{n}" for n in range(torch.cuda.device_count())]
    choices = ["cuda", *cards, "cpu"] if torch.cuda.is_available() else ["cpu"]
    if device is not None and device not in choices:
        raise InputError(f"There is no device {device!r} to train on here. Choose from: {', '.join(choices)}.")
    return device or choices[0]


def _fast_bfloat16(device: str) -> bool:
    if device == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def reproducibly(seed: int, device: str) -> Iterator[None]:
    """Leaves the caller's random state and determinism as they were."""
    was, on_gpu = torch.are_deterministic_algorithms_enabled(), device != "cpu"
    if on_gpu:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng(devices=[device] * on_gpu):
            torch.manual_seed(seed)
            yield
    finally:
        if on_gpu:
            torch.use_deterministic_algorithms(was)
