"""Keeps hold of one dataset, while loads, appends and erasures change it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from unbubble import folders
from unbubble.api.warm import Warm
from unbubble.cypher.database import Address, Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.errors import GraphReplacedError, InputError, NotFoundError

T = TypeVar("T")
ATTEMPTS = 5


class Connection:
    def __init__(
        self, dataset: str | None = None, *, home: str | Path | None = None, address: Address | None = None
    ) -> None:
        if dataset is not None and not dataset.strip():
            raise InputError("A dataset's name can't be empty.")
        self.home = Path(home).expanduser().resolve() if home else folders.home()
        self.database = Database(self.home, address or Address.from_environment())
        self._named = self._name = dataset
        self._warm: Warm | None = None
        self._warming = threading.Lock()

    def dataset(self) -> Dataset:
        dataset = find_dataset(self.database, self._name)
        self._name = dataset.name
        return dataset

    def with_warm(self, work: Callable[[Warm], T], check: bool = False) -> T:
        """Does `work` again if the dataset changes under it. `check` is for work that reads no history."""

        def attempt() -> T:
            with self._warming:
                warm = self._warm = self._warm or Warm(self.database, self.dataset(), self.home)
            try:
                if check:
                    warm.source.check()
                try:
                    return work(warm)
                except (InputError, NotFoundError):
                    warm.source.check()  # what was not found may have been appended since
                    raise
            except GraphReplacedError:
                with self._warming:
                    self._warm = None if self._warm is warm else self._warm
                raise

        return self._retried(attempt)

    def close(self) -> None:
        """Close the connection. A local server keeps running."""
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @staticmethod
    def _retried(work: Callable[[], T]) -> T:
        for _ in range(ATTEMPTS - 1):
            with suppress(GraphReplacedError):
                return work()
        return work()
