"""Keeps hold of one dataset, while loads, appends and erasures change it."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from unbubble import folders
from unbubble.api.keywords import Moment
from unbubble.api.state import ServingState
from unbubble.cypher.database import SOURCE, Address, Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.cypher.export import export
from unbubble.errors import GraphReplacedError, InputError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph, nanoseconds
from unbubble.recommender.config import Config, Settings
from unbubble.recommender.extensions import Stage
from unbubble.recommender.settings import ListSettings
lazy from unbubble.offline import stored_model
lazy from unbubble.recommender.engine import saved_settings

ATTEMPTS = 5


class Connection:
    def __init__(
        self,
        dataset: str | None = None,
        *,
        home: str | Path | None = None,
        address: Address | None = None,
        source: Address | None = None,
        config: str | Path | None = None,
        settings: Settings | None = None,
        stages: Iterable[Stage] = (),
    ) -> None:
        if dataset is not None and not dataset.strip():
            raise InputError("A dataset's name can't be empty.")
        self.config = Config.read(config).updated(settings, stages)
        self.may_train = True
        self.home = Path(home).expanduser().resolve() if home else folders.home()
        self.database = Database(self.home, address or Address.from_environment())
        source = source or Address.from_environment(SOURCE)
        self.source = Database(self.home, source) if source else self.database
        """Where the user's own graph is."""
        self._named = self._name = dataset
        self._state: ServingState | None = None
        self._state_lock = threading.Lock()

    def dataset(self) -> Dataset:
        dataset = find_dataset(self.database, self._name)
        self._name = dataset.name
        return dataset

    @property
    def settings(self) -> ListSettings:
        """Those that shape a list now: the model's, under this object's own. Assign a dictionary to change some."""
        model = self.with_state(lambda state: stored_model(state.catalogue, self.home), check=True)
        return saved_settings(model if self.config.needs_model else None).overridden_by(self.config.settings)

    @settings.setter
    def settings(self, changes: Settings) -> None:
        with self._state_lock:
            self.config = self.config.updated(changes)
            self._state = None

    @property
    def last_state(self) -> ServingState | None:
        """Whatever is in memory, with no question to Neo4j."""
        return self._state

    @contextmanager
    def never_training(self) -> Iterator[None]:
        self.may_train = False
        self._state = None
        try:
            yield
        finally:
            self.may_train = True
            self._state = None

    def export(self, relations: Collection[str] | None = None, before: Moment = None) -> KnowledgeGraph:
        """The graph, or only the links of `relations` and what happened before an ISO date or time (by default UTC)."""
        cut_off = None if before is None else nanoseconds(before)
        return self._retried(lambda: export(self.database, self.dataset(), relations, cut_off))

    def with_state[T](self, work: Callable[[ServingState], T], check: bool = False) -> T:
        """Does `work` again if the catalogue changed before it began. `check` is for work that reads no history."""
        asked = time.monotonic()

        def confirm(state: ServingState) -> None:
            if state.begun < asked and state.is_behind:
                raise state.dataset.changed

        def attempt() -> T:
            with self._state_lock:
                state = self._state = self._state or self._new_state()
            try:
                if check:
                    state.source.check()
                    confirm(state)
                try:
                    result = work(state)
                except InputError, NotFoundError:
                    state.source.check()  # what was not found may have been added since
                    if state.begun < asked and state.has_news:
                        raise state.dataset.changed from None
                    raise
                confirm(state)
                return result
            except GraphReplacedError:
                with self._state_lock:
                    self._state = None if self._state is state else self._state
                raise

        return self._retried(attempt)

    def renew(self) -> bool:
        """Reads a changed catalogue beside the one in service, and switches to it. Returns whether there was one."""
        old = self.with_state(lambda state: state)
        with suppress(GraphReplacedError):
            old.source.check()
            if not old.has_news:
                return False
        state = self._new_state()
        for arm in (None, *(state.experiment.arms if state.experiment else ())):
            state.recommender(arm=arm)
        with self._state_lock:
            self._state = state if self._state is old else self._state
        return True

    def _new_state(self) -> ServingState:
        begun = time.monotonic()
        return ServingState(self.database, self.dataset(), self.home, self.config, self.may_train, begun)

    def close(self) -> None:
        """Close the connection. A local server keeps running."""
        self.database.close()
        self.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @staticmethod
    def _retried[T](work: Callable[[], T]) -> T:
        for _ in range(ATTEMPTS - 1):
            with suppress(GraphReplacedError):
                return work()
        return work()
