"""What is kept in memory for one state of a dataset. Each part is built on first use, and once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from unbubble import folders
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.export import export
from unbubble.cypher.source import CypherSource
from unbubble.errors import FormatError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.titles import Titles
from unbubble.progress import log

if TYPE_CHECKING:
    from unbubble.recommender.engine import Recommender
    from unbubble.studies.explore.explorer import Explorer
    from unbubble.studies.population import Population

T = TypeVar("T")


class ServingState:
    def __init__(self, database: Database, dataset: Dataset, home: Path) -> None:
        self.database, self.dataset, self.home = database, dataset, home
        self.source = CypherSource(database, dataset)
        self.catalogue, self.titles = self.source.catalogue, Titles(self.source.catalogue)
        self.folder = folders.model_folder(home, dataset.name)
        self._parts: dict[Hashable, tuple[Hashable, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def graph(self, events: bool = True) -> KnowledgeGraph:
        return export(self.database, self.dataset, users=None if events else ())

    def recommender(self) -> Recommender:
        """Over the model that is on disk now, whichever process put it there. Trains one if there is none."""
        return self._part("recommender", self._placed, self._model_version)

    def explorer(self, factors: tuple[str, ...] | None = None) -> Explorer:
        from unbubble.studies.explore.explorer import Explorer

        return self._part(("explorer", factors), lambda: Explorer(self.source, self.graph, self.folder, factors))

    def population(self) -> Population:
        from unbubble.studies.population import Population

        state = f"{self.dataset.copy}.{self.dataset.revision}"
        return self._part("population", lambda: Population.cached(self.folder, state, self.graph))

    def _part(self, name: Hashable, build: Callable[[], T], version: Callable[[], Hashable] = lambda: None) -> T:
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._parts or self._parts[name][0] != version():
                wanted = version()
                built = build()
                self._parts[name] = (wanted or version(), built)
            return self._parts[name][1]

    def _model_version(self) -> tuple[int, int] | None:
        try:
            manifest = (self.folder / folders.MODEL_MANIFEST).stat()
        except FileNotFoundError:
            return None
        return manifest.st_ino, manifest.st_mtime_ns

    def _placed(self) -> Recommender:
        from unbubble.offline import recommender_over, serving_model

        try:
            return recommender_over(self.source, serving_model(self.source, self.home, self.graph))
        except FormatError as error:
            if "recommender" not in self._parts:
                raise
            log.warning("%s The model in memory stays in service.", error)
            return self._parts["recommender"][1]
