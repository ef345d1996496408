"""A graph saved as Parquet, for machines with no database."""

import json
import tempfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow

from unbubble.errors import FormatError, InputError, check_format
from unbubble.graph.knowledge import COLUMNS, KnowledgeGraph, table
from unbubble.graph.schema import Schema

FORMAT = 4
ADDED_IN_FORMAT = {"feedback": 2, "erasures": 3, "joins": 4}
MANIFEST = "graph.json"


def save_graph(graph: KnowledgeGraph, folder: Path) -> None:
    """Write a new folder, whole or not at all."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder for the export.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    exists = folder.exists()
    with tempfile.TemporaryDirectory(prefix=".", dir=folder if exists else folder.parent) as scratch:
        draft = Path(scratch, "export")
        draft.mkdir()
        for name, frame in graph.tables.items():
            frame.to_parquet(draft / f"{name}.parquet")
        manifest = {"format": FORMAT, "name": graph.name, "schema": graph.schema.model_dump()}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        if exists:  # Windows, a mount point or a shell that is in it won't let the folder be replaced
            for name in (*(f"{name}.parquet" for name in COLUMNS), MANIFEST):
                (draft / name).rename(folder / name)
        else:
            draft.rename(folder)


def load_graph(folder: Path) -> KnowledgeGraph:
    return read_graph(folder, lambda name: (folder / name).read_bytes())


def read_graph(where: Path, read: Callable[[str], bytes]) -> KnowledgeGraph:
    """`read` gives the content of each of the export's files."""
    try:
        manifest = json.loads(read(MANIFEST))
        check_format(f"The export in {where}", manifest["format"], FORMAT)
        names = [name for name in COLUMNS if manifest["format"] >= ADDED_IN_FORMAT.get(name, 1)]
        tables = {name: table(name, pd.read_parquet(BytesIO(read(f"{name}.parquet")))) for name in names}
        graph = KnowledgeGraph(manifest["name"], Schema.model_validate(manifest["schema"]), **tables)
        _check_rows(graph)
        pyarrow.default_memory_pool().release_unused()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FormatError(f"{where} is not a whole export ({error}). Write one with `unbubble export`.") from error
    return graph


def _check_rows(graph: KnowledgeGraph) -> None:
    sizes = {
        "user": len(graph.users),
        "item": len(graph.items),
        "neighbour": len(graph.items),
        "entity": len(graph.entities),
        "type": len(graph.schema.types),
        "relation": len(graph.schema.relations),
    }
    for edges in (graph.events, graph.facts, graph.coviews):
        for column in edges.columns.intersection(list(sizes)):
            if not edges[column].between(0, sizes[column] - 1).all():
                raise ValueError(f"an edge's {column} is not among its nodes")
