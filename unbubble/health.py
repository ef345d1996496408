"""The checks behind `doctor`. Each describes what it found, or raises an error that says how to mend it."""

import os
import shutil
import sys

import torch

from unbubble import folders
from unbubble.api import Unbubble
from unbubble.cpus import fit_thread_pools
from unbubble.cypher.datasets import dataset_names, find_dataset
from unbubble.cypher.server import jars
from unbubble.cypher.source import CypherSource
from unbubble.errors import UnbubbleError
from unbubble.gnn.devices import card_fault, fast_bfloat16, usable_cards, usable_device
from unbubble.gnn.model import load_model
from unbubble.recommender.placement import PlacedModel

GB = 10**9


def home(app: Unbubble) -> str:
    existing = next(folder for folder in (app.home, *app.home.parents) if folder.exists())
    free = shutil.disk_usage(existing).free / GB
    if not (existing.is_dir() and os.access(existing, os.W_OK)) or free < 1:
        raise UnbubbleError(f"{app.home} must be a writable folder with 1 GB free. Set UNBUBBLE_HOME to one.")
    return f"{app.home}, with {free:.0f} GB free; downloads go to {folders.cache()}"


def torch_(_: Unbubble) -> str:
    fit_thread_pools()
    device = usable_device(None if usable_cards() else "cpu")
    where = f"the CPU, {torch.get_num_threads()} threads" if device == "cpu" else torch.cuda.get_device_name(device)
    precision = "bfloat16" if fast_bfloat16(device) else "float32"
    return f"{torch.__version__} on Python {sys.version.split()[0]}; training runs on {where}, in {precision}"


def gpu(_: Unbubble) -> str:
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if cards and not usable_cards():
        raise UnbubbleError(card_fault(0))
    return f"{len(usable_cards())} of {cards} can be used" if cards else "none"


def server(app: Unbubble) -> str:
    if app.database.local and not app.database.local.status():
        state = "is stopped" if jars.downloaded() else "is not downloaded yet"
        return f"the local server {state}; `unbubble db start` starts it"
    return f"{app.database.ping()} at {app.database.address.uri}"


def datasets(app: Unbubble) -> str:
    names = dataset_names(app.database)
    return ", ".join([f"{names[0]} (current)", *names[1:]]) if names else "none; run `unbubble load-kg`"


def model(app: Unbubble, name: str | None) -> str:
    if not name and not dataset_names(app.database):
        return "none"
    dataset = find_dataset(app.database, name)
    folder = folders.model_folder(app.home, dataset.name)
    if not (folder / folders.MODEL_MANIFEST).exists():
        return f"none for {dataset.name}; `unbubble train` or the first list will train it"
    why = PlacedModel(load_model(folder), CypherSource(app.database, dataset)).staleness
    return f"{folder}: " + (f"retraining is due, as {why}" if why else "up to date")
