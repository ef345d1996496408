"""A graph saved as Parquet, for machines with no database."""

import json
import tempfile
from pathlib import Path

import pandas as pd

from unbubble.errors import FormatError, InputError, check_format
from unbubble.graph.knowledge import COLUMNS, KnowledgeGraph, table
from unbubble.graph.schema import Schema

FORMAT = 2
MANIFEST = "graph.json"


def save_graph(graph: KnowledgeGraph, folder: Path) -> None:
    """Write a new folder, whole or not at all."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder for the export.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "export")
        draft.mkdir()
        for name, frame in graph.tables.items():
            frame.to_parquet(draft / f"{name}.parquet")
        manifest = {"format": FORMAT, "name": graph.name, "schema": graph.schema.model_dump()}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        draft.replace(folder)


def load_graph(folder: Path) -> KnowledgeGraph:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        check_format(f"The export in {folder}", manifest["format"], FORMAT)
        names = [name for name in COLUMNS if name != "feedback" or manifest["format"] > 1]
        tables = {name: table(name, pd.read_parquet(folder / f"{name}.parquet")) for name in names}
        return KnowledgeGraph(manifest["name"], Schema.model_validate(manifest["schema"]), **tables)
    except (OSError, ValueError, KeyError) as error:
        raise FormatError(f"{folder} is not a whole export ({error}). Write one with `unbubble export`.") from error
