"""Lets a training run that was killed go on. A checkpoint belongs to one graph and one set of settings."""

import hashlib
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from unbubble.folders import write_atomically
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph

SECONDS_BETWEEN = 20.0
State = dict[str, Tensor]


class Checkpoint:
    def __init__(self, folder: Path | None, graph: KnowledgeGraph, settings: TrainSettings) -> None:
        """With no folder, nothing is kept."""
        self.path = folder / f"checkpoint-{_key(graph, settings)}.safetensors" if folder else None
        self._saved = time.monotonic()

    def load(self) -> State:
        """Empty if there is no whole one."""
        try:
            return safetensors.torch.load(self.path.read_bytes()) if self.path else {}
        except (FileNotFoundError, safetensors.SafetensorError):
            return {}

    def save_when_due(self, done: int, module: nn.Module, optimisers: Sequence[Optimizer]) -> None:
        if self.path is None or time.monotonic() - self._saved < SECONDS_BETWEEN:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, safetensors.torch.save(state_of(done, module, optimisers)))
        self._saved = time.monotonic()


def state_of(done: int, module: nn.Module, optimisers: Sequence[Optimizer]) -> State:
    state = {"done": torch.tensor(done)} | module.state_dict(prefix="module/")
    for number, optimiser in enumerate(optimisers):
        for parameter, own in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{parameter}/{name}": tensor for name, tensor in own.items()}
    return {name: tensor.cpu().contiguous().clone() for name, tensor in state.items()}


def restore(state: State, module: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """Returns the steps that are done."""
    if not state:
        return 0
    module.load_state_dict({name: state[f"module/{name}"] for name in module.state_dict()})
    for number, optimiser in enumerate(optimisers):
        own: dict[int, State] = {}
        for key in (key for key in state if key.startswith(f"{number}/")):
            _, parameter, name = key.split("/")
            own.setdefault(int(parameter), {})[name] = state[key]
        optimiser.load_state_dict(optimiser.state_dict() | {"state": own})
    return int(state["done"])


def discard_checkpoints(folder: Path) -> None:
    for path in folder.glob("checkpoint-*.safetensors"):
        path.unlink(missing_ok=True)


def _key(graph: KnowledgeGraph, settings: TrainSettings) -> str:
    sizes = len(graph.items), len(graph.entities)
    digest = hashlib.sha256(f"{version('unbubble')} {settings!r} {graph.schema!r} {sizes}".encode())
    for table in (graph.events, graph.facts):
        for _, column in table.items():
            digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()[:16]
