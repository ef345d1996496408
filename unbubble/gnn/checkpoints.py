"""Lets a training run that was killed go on. A checkpoint belongs to one graph and one set of settings."""

import errno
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

from unbubble.folders import replacing
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.knowledge import KnowledgeGraph

SECONDS_BETWEEN = 20.0
USUAL_WEIGHTS = 5_000_000
"""A larger model is saved that much less often."""
State = dict[str, Tensor]


class Checkpoint:
    def __init__(self, folder: Path | None, graph: KnowledgeGraph, settings: TrainSettings, by_rows: bool) -> None:
        """With no folder, nothing is kept. `by_rows` says which optimiser the nodes have."""
        self.path = folder / f"checkpoint-{_key(graph, settings, by_rows)}.safetensors" if folder else None
        self._saved = time.monotonic()

    def load(self) -> State:
        """Empty if there is no whole one."""
        try:
            return safetensors.torch.load(self.path.read_bytes()) if self.path else {}
        except (FileNotFoundError, safetensors.SafetensorError):
            return {}

    def save_when_due(self, done: int, module: nn.Module, optimisers: Sequence[Optimizer]) -> None:
        size = max(1, sum(weights.numel() for weights in module.parameters()) / USUAL_WEIGHTS)
        if self.path is None or time.monotonic() - self._saved < SECONDS_BETWEEN * size:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as draft:
            try:
                safetensors.torch.save_file(state_of(done, module, optimisers), draft.name)  # with no copy in memory
            except safetensors.SafetensorError as error:
                raise OSError(errno.EIO, str(error)) from error
        self._saved = time.monotonic()


def state_of(done: int, module: nn.Module, optimisers: Sequence[Optimizer]) -> State:
    """On a CPU it shares their memory."""
    state = {"done": torch.tensor(done)} | module.state_dict(prefix="module/")
    for number, optimiser in enumerate(optimisers):
        for parameter, own in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{parameter}/{name}": tensor for name, tensor in own.items()}
    return {name: tensor.cpu().contiguous() for name, tensor in state.items()}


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


def _key(graph: KnowledgeGraph, settings: TrainSettings, by_rows: bool) -> str:
    sizes = len(graph.items), len(graph.entities)
    digest = hashlib.sha256(f"{version('unbubble')} {settings!r} {graph.schema!r} {sizes} {by_rows}".encode())
    for table in (graph.events, graph.facts):
        for _, column in table.items():
            digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()[:16]
