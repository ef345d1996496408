"""What is kept in memory for one state of a dataset. Each part is built on first use, and once."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from unbubble import folders
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.experiments import running
from unbubble.cypher.export import export
from unbubble.cypher.source import CypherSource
from unbubble.errors import FormatError, InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.titles import titles_of
from unbubble.progress import log
from unbubble.recommender.config import Config
from unbubble.recommender.ranker import Scorer
lazy from unbubble.offline import recommender_over, serving_model, stored_model
lazy from unbubble.recommender.engine import Recommender
lazy from unbubble.studies.explore.explorer import Explorer
lazy from unbubble.studies.population import Population


class ServingState:
    def __init__(
        self, database: Database, dataset: Dataset, home: Path, config: Config, may_train: bool, begun: float
    ) -> None:
        """Without `may_train`, nothing is learnt: what is on disk serves, however old it is.

        `begun` is the monotonic time before `dataset` was read.
        """
        self.begun = begun
        self.database = database
        self.dataset = dataset
        self.home = home
        self.config = config
        self.may_train = may_train
        self.experiment = running(dataset)
        self.source = CypherSource(database, dataset)
        self.catalogue = self.source.catalogue
        self.titles = titles_of(self.catalogue)
        self.folder = folders.model_folder(home, dataset.name)
        self._parts: dict[Hashable, tuple[Hashable, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    @property
    def has_news(self) -> bool:
        """Whether a query has seen a catalogue, or derived data, that is newer than this state's."""
        seen = self.source.latest_version
        return seen.revision > self.dataset.revision or seen.refreshed > self.dataset.refreshed

    @property
    def is_behind(self) -> bool:
        """Whether it must not answer. A service takes up new derived data in the background."""
        is_revised = self.source.latest_version.revision > self.dataset.revision
        return is_revised or self.source.lacks_items or (self.may_train and self.has_news)

    def graph(self, events: bool = True) -> KnowledgeGraph:
        """With this state's items and entities, whatever has been added since."""
        graph = export(self.database, self.dataset, users=None if events else ())
        return graph.up_to(self.catalogue.items, len(self.catalogue.reach))

    def recommender(self, scorer: Scorer | None = None, arm: str | None = None) -> Recommender:
        """Over the model that is in service now, whichever process put it there; or with no model, over a scorer.

        `arm` is one of the running experiment's.
        """
        config = self.config.updated(self.experiment.arms[arm]) if self.experiment and arm else self.config
        if scorer:
            return Recommender(None, self.source, config.settings, config.scored_by(scorer).stages)
        name = "recommender", arm
        return self._part(name, lambda: self._placed(name, config), lambda: self._version(folders.MODEL_MANIFEST))

    def explorer(self, factors: tuple[str, ...] | None = None) -> Explorer:
        def build() -> Explorer:
            return Explorer(self.source, self.graph, self.folder, factors, self.may_train)

        return self._part(
            ("explorer", factors), build, lambda: self.may_train or self._version("vectors-*.safetensors")
        )

    def population(self) -> Population:
        state = f"{self.dataset.copy}.{self.dataset.derived}"
        return self._part(
            "population", lambda: Population.cached(self.folder, state, self.catalogue, self.graph, self.may_train)
        )

    def _part[T](self, name: Hashable, build: Callable[[], T], version: Callable[[], Hashable] = lambda: None) -> T:
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._parts or self._parts[name][0] != version():
                wanted = version()
                built = build()
                self._parts[name] = (wanted or version(), built)
            return self._parts[name][1]

    def _version(self, files: str) -> tuple[tuple[int, int], ...]:
        return tuple(sorted((file.st_ino, file.st_mtime_ns) for file in map(Path.stat, self.folder.glob(files))))

    def _placed(self, name: Hashable, config: Config) -> Recommender:
        if not config.needs_model:
            return Recommender(None, self.source, config.settings, config.stages)
        try:
            if self.may_train:
                model = serving_model(self.catalogue, self.home, config, self.graph)
            elif not (model := stored_model(self.catalogue, self.home)):
                log.warning(
                    "No model fits %s, so lists are only popular ones. Run `unbubble train`.", self.dataset.name
                )
            return recommender_over(self.source, model, config)
        except (FormatError, InputError) as error:
            if name not in self._parts:
                raise
            log.warning("%s The model in memory stays in service.", error)
            _, in_service = self._parts[name]
            return in_service
