"""Models on disk: safetensors weights, and a JSON manifest that names them. No pickle."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path

import safetensors.torch
import torch
from filelock import FileLock

from unbubble.errors import FormatError, check_format
from unbubble.folders import MODEL_MANIFEST, write_atomically
from unbubble.gnn.model import Description, Model, Network

FORMAT = 2
TABLES = [field.name for field in fields(Model) if field.type is torch.Tensor]
NETWORK = "network."


def save_model(model: Model, folder: Path) -> None:
    """The new weights go beside the old, and replacing the manifest switches to them."""
    weights = _serialised(model)
    checksum = hashlib.sha256(weights).hexdigest()
    manifest = {"format": FORMAT, "sha256": checksum, "model": model.description.model_dump()}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        write_atomically(_weights_file(folder, checksum), weights)
        write_atomically(folder / MODEL_MANIFEST, json.dumps(manifest).encode())
        for old in set(folder.glob("weights-*")) - {_weights_file(folder, checksum)}:
            old.unlink()


def load_model(folder: Path) -> Model:
    try:
        with FileLock(folder / "lock"):
            manifest = json.loads((folder / MODEL_MANIFEST).read_bytes())
            check_format(f"The model in {folder}", manifest["format"], FORMAT)
            weights = _weights_file(folder, manifest["sha256"]).read_bytes()
        if hashlib.sha256(weights).hexdigest() != manifest["sha256"]:
            raise ValueError("its weights do not match their checksum")
        description = Description.model_validate(manifest["model"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FormatError(f"The model in {folder} can't be read: {error}. Run `unbubble train`.") from error
    tensors = safetensors.torch.load(weights)
    tensors.setdefault("factors", torch.zeros(len(description.items), 0))  # format 1 has none
    tables = {name: tensors.pop(name) for name in TABLES}
    with torch.random.fork_rng(devices=[]):
        network = Network(len(description.relations), description.settings)
    network.load_state_dict({name.removeprefix(NETWORK): tensor for name, tensor in tensors.items()})
    return Model(description, network.eval().requires_grad_(False), **tables)


def fingerprint(model: Model) -> str:
    return hashlib.sha256(_serialised(model)).hexdigest()


def _serialised(model: Model) -> bytes:
    tensors = {name: getattr(model, name) for name in TABLES} | model.network.state_dict(prefix=NETWORK)
    return safetensors.torch.save({name: tensor.contiguous().clone() for name, tensor in tensors.items()})


def _weights_file(folder: Path, checksum: str) -> Path:
    return folder / f"weights-{checksum[:16]}.safetensors"
