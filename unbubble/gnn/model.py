"""A trained model, and its files: safetensors weights, and a JSON manifest that names them. No pickle.

It knows items and entities by id, so it outlives the copy of the graph that trained it.
"""

import hashlib
import json
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from torch import Tensor, nn

from unbubble.errors import FormatError, check_format
from unbubble.folders import MODEL_MANIFEST
from unbubble.gnn import versions
from unbubble.gnn.encoder import HistoryEncoder
from unbubble.gnn.hops import HopScorer
from unbubble.gnn.ranker import RankerNet
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.tables import ItemTables
from unbubble.graph.schema import Frozen

FORMAT = 4
NETWORK, RANKER, ITEM_TABLES = "network.", "ranker.", "tables."


class Network(nn.Module):
    """The weights that belong to no one node."""

    def __init__(self, relations: int, settings: TrainSettings) -> None:
        super().__init__()
        self.encoder = HistoryEncoder(settings.width, settings.dropout)
        self.hops = HopScorer(relations, settings.width, settings.hop_width, settings.entropy_input)


class Description(Frozen):
    dataset: str
    settings: TrainSettings
    steps: int
    knows_breaks: bool
    """Whether enough users came back after a break to learn what they choose then."""
    relations: list[str]
    """Those that have modules, in the modules' order."""
    items: list[str]
    entities: list[str]
    listing: dict[str, float] = {}  # noqa: RUF012
    """The settings of a list."""
    moves: bool = False
    """Whether the log's items come and go, so that a newcomer's list should follow the trends."""
    shortest_history: int = 0
    """In events. The ranker saw hardly any user with fewer, so it serves such a user as a guest."""


@dataclass(frozen=True, eq=False)
class Model:
    description: Description
    network: Network
    item_vectors: Tensor  # [items, width]
    item_bias: Tensor  # [items]
    entity_vectors: Tensor  # [entities, width]
    relation_vectors: Tensor  # [modules, width]
    views: Tensor  # [items]: events in training, against which drift is measured
    exposure: Tensor  # [items]: a bonus for those that would otherwise reach almost nobody
    factors: Tensor  # [items, rank]: EASE's, with a rank of 0 where it was not worth keeping
    cells: Tensor = field(default_factory=lambda: torch.zeros(0, dtype=torch.int32))
    """[items]: each one's cell in the approximate index. Empty for a small catalogue."""
    tables: ItemTables | None = None
    ranker: RankerNet | None = None
    """With none, as on very little data, the signals are added up with the weights of the settings."""
    provenance: versions.Provenance = field(default_factory=versions.Provenance)
    version: str | None = None
    """Once it has been saved."""


TABLES = [own.name for own in fields(Model) if own.type is Tensor]


def save_model(model: Model, folder: Path, in_service: bool = True) -> str:
    """Returns its version."""
    weights = _serialised(model)
    checksum = hashlib.sha256(weights).hexdigest()
    manifest = {"format": FORMAT, "sha256": checksum, "model": model.description.model_dump()}
    versions.add(folder, manifest | {"provenance": model.provenance.model_dump(mode="json")}, weights, in_service)
    return checksum[: versions.DIGITS]


def load_model(folder: Path) -> Model:
    """The one in service."""
    try:
        check_format(f"The model in {folder}", json.loads((folder / MODEL_MANIFEST).read_bytes())["format"], FORMAT)
        manifest, weights = versions.serving_files(folder)
        provenance = versions.provenance_of(manifest, folder / MODEL_MANIFEST)
        if hashlib.sha256(weights).hexdigest() != manifest["sha256"]:
            raise ValueError("its weights do not match their checksum")
        description = Description.model_validate(manifest["model"])
        if "shift_share" in description.listing:  # its name in format 2
            description.listing["long_tail_share"] = description.listing.pop("shift_share")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FormatError(
            f"The model in {folder} can't be read: {error}. Run `unbubble train`, or `unbubble models use`."
        ) from error
    tensors = safetensors.torch.load(weights)
    tensors.setdefault("factors", torch.zeros(len(description.items), 0))  # format 1 has none
    tables = {name: tensors.pop(name) for name in TABLES if name in tensors}

    def part(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

    with torch.random.fork_rng(devices=[]):
        network = Network(len(description.relations), description.settings).eval().requires_grad_(False)
        ranker = RankerNet(*part(RANKER)["linear.weight"].shape).eval().requires_grad_(False) if part(RANKER) else None
    network.load_state_dict(part(NETWORK))
    if ranker:
        ranker.load_state_dict(part(RANKER))
    arrays = {name: tensor.numpy() for name, tensor in part(ITEM_TABLES).items()}
    return Model(
        description,
        network,
        **tables,
        tables=ItemTables.from_arrays(arrays) if arrays else None,
        ranker=ranker,
        provenance=provenance,
        version=manifest["sha256"][: versions.DIGITS],
    )


def fingerprint(model: Model) -> str:
    return hashlib.sha256(_serialised(model)).hexdigest()


def _serialised(model: Model) -> bytes:
    tensors = {name: getattr(model, name) for name in TABLES if name != "cells" or len(model.cells)}
    tensors |= model.network.state_dict(prefix=NETWORK)
    if model.ranker:
        tensors |= model.ranker.state_dict(prefix=RANKER)
    arrays = {name: np.ascontiguousarray(tensor.numpy()) for name, tensor in tensors.items()}
    if model.tables:
        arrays |= {ITEM_TABLES + name: np.ascontiguousarray(array) for name, array in model.tables.to_arrays().items()}
    return safetensors.numpy.save(arrays)
