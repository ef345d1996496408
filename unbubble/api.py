"""The Python API. The command line is a thin layer over it.

torch is imported only once a model is needed, so that a mistake or an unreachable server is reported at once.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from unbubble import folders
from unbubble.cypher.browser import browser_link
from unbubble.cypher.database import Address, Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.cypher.export import export
from unbubble.cypher.load import load
from unbubble.cypher.source import CypherSource
from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K, MAX_K, VIEWS
from unbubble.errors import GraphReplacedError, InputError
from unbubble.graph.knowledge import KnowledgeGraph, nanoseconds
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import GraphSource
from unbubble.progress import log, track

if TYPE_CHECKING:
    from unbubble.ingest.report import LoadReport
    from unbubble.recommender.engine import Recommender
    from unbubble.recommender.results import ExplainedList

T = TypeVar("T")


class Unbubble:
    """One dataset in Neo4j, and its model.

    `dataset` defaults to the one loaded last, and stays that one until this object loads another. `home` and
    `address` default to `UNBUBBLE_HOME` and the `NEO4J_*` variables; with no address, a local server is used.
    """

    def __init__(
        self, dataset: str | None = None, *, home: str | Path | None = None, address: Address | None = None
    ) -> None:
        if dataset is not None and not dataset.strip():
            raise InputError("A dataset's name can't be empty.")
        self.home = Path(home).expanduser().resolve() if home else folders.home()
        self.database = Database(self.home, address or Address.from_environment())
        self._named = self._name = dataset
        self._source: CypherSource | None = None
        self._recommender: Recommender | None = None

    def load(self, source: str | Path = "ml-1m", kg: str | Path | None = None, *, paper: bool = False) -> LoadReport:
        """Read "ml-1m", "sample", or a folder or zip into Neo4j. The previous graph serves until this one is whole."""
        from unbubble.ingest.sources import read_source

        if not self.database.local:
            self.database.ping()
        graph, report = read_source(source, kg, name=self._named, paper=paper)
        load(self.database, graph)
        self._name, self._source, self._recommender = graph.name, None, None
        return report

    def export(self, relations: Collection[str] | None = None, before: str | datetime | None = None) -> KnowledgeGraph:
        """The graph, or only the links of `relations` and the events before an ISO date or time (by default UTC)."""
        cut_off = None if before is None else nanoseconds(before)
        return self._following_reloads(lambda: export(self.database, self._dataset(), relations, cut_off))

    def train(self, seed: int = 0, epochs: int | None = None, device: str | None = None) -> None:
        """Train on an export of the graph, and put the model in service."""
        graph = self.export()
        from unbubble.offline import train_and_save

        train_and_save(graph, self.home, seed, epochs, device)
        self._recommender = None

    def recommend(
        self,
        user: str | int,
        k: int = DEFAULT_K,
        diversity: float = DEFAULT_DIVERSITY,
        at: str | datetime | None = None,
    ) -> ExplainedList:
        """`k` unseen items, each with its reason, from paths expanded in Neo4j. Trains first if there is no model.

        `at` is when the list will be seen. By default that is now or, in an archive, just after the user's last event.
        """
        _check_list(k, diversity)
        now = None if at is None else nanoseconds(at)

        def attempt() -> ExplainedList:
            if self._recommender is None:
                self._cypher().history(str(user))  # refuse an unknown user before any training
                self._recommender = self._recommender_over(self._cypher())
            return self._recommender.recommend(str(user), k, diversity, now)

        return self._following_reloads(attempt)

    def recommend_all(
        self, k: int = DEFAULT_K, diversity: float = DEFAULT_DIVERSITY, at: str | datetime | None = None
    ) -> Iterator[ExplainedList]:
        """The same lists for every user, from one export."""
        _check_list(k, diversity)
        now = None if at is None else nanoseconds(at)
        graph = self.export()
        recommender, users = self._recommender_over(Snapshot(graph)), graph.users["id"].tolist()
        return (recommender.recommend(user, k, diversity, now) for user in track(users, len(users), "Recommending"))

    def evaluate(self, out: str | Path, **plan: object) -> dict[str, Any]:
        """Split the data, train on the early part, and write a report in `out`. The serving model is left alone.

        The keywords are the fields of `unbubble.evaluation.plan.Plan`. Returns what `metrics.json` holds.
        """
        from unbubble.evaluation.plan import Plan

        checked, graph = Plan.checked(**plan), self.export()
        from unbubble.evaluation.run import evaluate

        return evaluate(graph, checked, Path(out))

    def browse(self, shown: ExplainedList | str | int, view: str = "paths") -> str:
        """A link to Neo4j Browser: the paths of a list, or of a user's default list, or another of the saved views."""
        if view not in VIEWS:
            raise InputError(f"There is no view {view!r}. Choose from {', '.join(VIEWS)}.")
        user = str(getattr(shown, "user", shown))
        if view != "paths":
            self._following_reloads(lambda: self._cypher().history(user))
            return browser_link(self.database.address, view, dataset=self._name, user=user)
        listed = self.recommend(user) if isinstance(shown, str | int | Integral) else shown
        return browser_link(self.database.address, view, dataset=listed.dataset, user=user, steps=listed.steps)

    def close(self) -> None:
        """Close the connection. A local server keeps running."""
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dataset(self) -> Dataset:
        dataset = find_dataset(self.database, self._name)
        self._name = dataset.name
        return dataset

    def _cypher(self) -> CypherSource:
        self._source = self._source or CypherSource(self.database, self._dataset())
        return self._source

    def _following_reloads(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except GraphReplacedError:
            self._source = self._recommender = None
            return work()

    def _recommender_over(self, source: GraphSource) -> Recommender:
        from unbubble.gnn.storage import load_model
        from unbubble.recommender.engine import Recommender

        name = source.catalogue.dataset
        folder = folders.model_folder(self.home, name)
        recommender = Recommender(load_model(folder), source) if (folder / folders.MODEL_MANIFEST).exists() else None
        if recommender is None or recommender.model.useless:
            log.info("There is no model for %s%s, so training comes first", name, " as it is now" * bool(recommender))
            self.train()
            return Recommender(load_model(folder), source)
        if why := recommender.model.staleness:
            log.warning("Retraining is due: %s. Run `unbubble train`.", why)
        return recommender


def _check_list(k: object, diversity: object) -> None:
    if not (isinstance(k, Integral) and 1 <= int(k) <= MAX_K):
        raise InputError(f"k must be a whole number from 1 to {MAX_K}, not {k!r}.")
    if not (isinstance(diversity, Real) and 0 <= float(diversity) <= 1):
        raise InputError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
