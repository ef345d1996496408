"""One file with all that is kept of a dataset: an export, what lies outside one, the model, and the erasures' key."""

import json
import tempfile
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unbubble import folders
from unbubble.api import mutations
from unbubble.cypher import experiments, surveys
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.load import stored_dataset
from unbubble.errors import FormatError, InputError, check_format
from unbubble.gnn import versions
from unbubble.graph.experiments import Experiment
from unbubble.graph.export import read_graph, save_graph
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.ingest.report import LoadReport

FORMAT = 1
MANIFEST, WEIGHTS = "backup.json", "weights.safetensors"


@dataclass(frozen=True, eq=False)
class Backup:
    graph: KnowledgeGraph
    about: dict[str, Any]
    weights: bytes

    @classmethod
    def of(cls, database: Database, graph: KnowledgeGraph) -> Self:
        folder = folders.model_folder(database.home, graph.name)
        has_model = (folder / folders.MODEL_MANIFEST).exists()
        manifest, weights = versions.serving_files(folder) if has_model else (None, b"")
        about = {
            "format": FORMAT,
            "surveys": surveys.read(database, graph.name),
            "experiments": [experiment.model_dump() for experiment in experiments.read(database, graph.name)],
            "shown": experiments.read_shown(database, graph.name).to_dict("list"),
            "erasure_key": Erasures(database, graph.name).secret(),
            "model": manifest,
        }
        return cls(graph, about, weights)

    def write(self, path: Path) -> None:
        with folders.replacing(path) as file, tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            Path(file.name).chmod(0o600)
            save_graph(self.graph, Path(scratch))
            with zipfile.ZipFile(file, "w") as archive:
                for part in sorted(Path(scratch).iterdir()):
                    archive.write(part, part.name)
                archive.writestr(WEIGHTS, self.weights)
                archive.writestr(MANIFEST, json.dumps(self.about), zipfile.ZIP_DEFLATED)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Every part is checked against its checksum."""
        try:
            with zipfile.ZipFile(path := Path(path).expanduser()) as archive:
                about = json.loads(archive.read(MANIFEST))
                check_format(f"The backup {path}", about["format"], FORMAT)
                return cls(read_graph(path, archive.read), about, archive.read(WEIGHTS))
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError) as error:
            raise FormatError(f"{path} is not a whole backup ({error}), so nothing was changed.") from error

    def restore(self, database: Database, name: str | None, over: bool, later: Self | None) -> LoadReport:
        """Leaves out whoever the server, this home or a `later` backup knows to have been erased."""
        graph = replace(self.graph, name=name or self.graph.name)
        if not over and stored_dataset(database, graph.name):
            raise InputError(
                f"{graph.name!r} is loaded, and its events since the backup would be lost, so nothing was changed. "
                "Pass --replace to go on, or --dataset to restore it under another name."
            )
        erasures = Erasures(database, graph.name)
        erasures.adopt(self.about["erasure_key"] or (later or self).about["erasure_key"])
        original = Erasures(database, self.graph.name)
        original.secret()  # refuses a home that can't tell who was erased there
        known = [graph.erasures, (later or self).graph.erasures, original.noted(), original.keyed(), erasures.noted()]
        erasures.restore(pd.concat(known).drop_duplicates())

        mutations.replace_graph(database, graph, report := LoadReport(), named=True, drop_appended=True)
        answers, shown = self.about["surveys"], pd.DataFrame(self.about["shown"], columns=experiments.SHOWN)
        erased = erasures.among(list({*shown["user"], *(one["user"] for one in answers if "user" in one)}))
        surveys.restore(database, graph.name, [one for one in answers if one.get("user") not in erased])
        tried = list(map(Experiment.model_validate, self.about["experiments"]))
        experiments.restore(database, find_dataset(database, graph.name), tried, shown[~shown["user"].isin(erased)])
        if self.about["model"]:
            versions.add(folders.model_folder(database.home, graph.name), self.about["model"], self.weights, True)
        return report
