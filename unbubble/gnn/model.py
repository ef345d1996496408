"""A trained model, and its files: safetensors weights, and a JSON manifest that names them. No pickle.

It knows items and entities by id, so it outlives the copy of the graph that trained it.
"""

import hashlib
import json
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
import safetensors.numpy

from unbubble.errors import FormatError, check_format
from unbubble.folders import MODEL_MANIFEST
from unbubble.gnn import versions
from unbubble.gnn.frozen import FrozenNetwork, FrozenRanker, part
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.tables import ItemTables
from unbubble.graph.schema import Frozen

FORMAT = 4
NETWORK, RANKER, ITEM_TABLES = "network.", "ranker.", "tables."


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
    network: FrozenNetwork
    item_vectors: np.ndarray  # [items, width]
    item_bias: np.ndarray  # [items]
    entity_vectors: np.ndarray  # [entities, width]
    relation_vectors: np.ndarray  # [modules, width]
    views: np.ndarray  # [items]: events in training, against which drift is measured
    exposure: np.ndarray  # [items]: a bonus for those that would otherwise reach almost nobody
    factors: np.ndarray  # [items, rank]: EASE's, with a rank of 0 where it was not worth keeping
    cells: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    """[items]: each one's cell in the approximate index. Empty for a small catalogue."""
    tables: ItemTables | None = None
    ranker: FrozenRanker | None = None
    """With none, as on very little data, the signals are added up with the weights of the settings."""
    provenance: versions.Provenance = field(default_factory=versions.Provenance)
    version: str | None = None
    """Once it has been saved."""


TABLES = [own.name for own in fields(Model) if own.type is np.ndarray]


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
    arrays = safetensors.numpy.load(weights)
    arrays.setdefault("factors", np.zeros((len(description.items), 0), np.float32))  # format 1 has none
    tables, ranker = part(arrays, ITEM_TABLES), part(arrays, RANKER)
    return Model(
        description,
        FrozenNetwork(part(arrays, NETWORK), description.settings.entropy_input),
        **{name: arrays[name] for name in TABLES if name in arrays},
        tables=ItemTables.from_arrays(tables) if tables else None,
        ranker=FrozenRanker(ranker) if ranker else None,
        provenance=provenance,
        version=manifest["sha256"][: versions.DIGITS],
    )


def fingerprint(model: Model) -> str:
    return hashlib.sha256(_serialised(model)).hexdigest()


def _serialised(model: Model) -> bytes:
    parts = {
        "": {name: getattr(model, name) for name in TABLES if name != "cells" or len(model.cells)},
        NETWORK: model.network.state_dict,
        RANKER: model.ranker.state_dict if model.ranker else {},
        ITEM_TABLES: model.tables.to_arrays() if model.tables else {},
    }
    return safetensors.numpy.save(
        {prefix + name: np.ascontiguousarray(array) for prefix, own in parts.items() for name, array in own.items()}
    )
