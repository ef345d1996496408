"""Which items may be listed at all."""

import difflib
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from unbubble.errors import InputError
from unbubble.graph.source import Bools, Catalogue, Floats
from unbubble.graph.spelling import simplified, spelling_key
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query
from unbubble.recommender.request import Request

MOST_LEVELS = 10
LEVEL_SEPARATOR = re.compile(r">|::|/|[\u203a»→]")


class Eligible:
    """What the request lets through, and the user has not had: unless they asked for repeats, and still like it."""

    def keep(self, query: Query, items: ItemList) -> Bools:
        is_open = ~query.context.barred  # [items]
        if query.request.repeats:
            is_open[query.context.repeatable] = True
        return (is_open & query.selection.allowed)[items.rows]


class Selection:
    """A request's genres and ids, in one catalogue's columns and rows."""

    def __init__(self, request: Request, catalogue: Catalogue) -> None:
        self.request = request
        self.catalogue = catalogue
        self.only = self._columns(request.genres)
        self.more = self._columns(request.more)
        never = self._columns(request.not_genres)
        for name in request.genres + request.more:
            if never and set(self._columns([name])) <= set(never):
                raise InputError(f"{name} is both asked for and ruled out. Choose one.")
        self.allowed = ~self._mask(request.deny)  # [items]
        if request.allow is not None:
            self.allowed &= self._mask(request.allow)
        if never:
            self.allowed &= ~catalogue.genres[:, never].any(1)
        if self.only:
            self.allowed &= catalogue.genres[:, self.only].any(1)

    @cached_property
    def spread_over(self) -> Floats:
        """[items, genres]: without the genre that was asked for."""
        asked_for = self.more + self.only if len(self.only) == 1 else self.more
        if not asked_for:
            return self.catalogue.genres
        genres = self.catalogue.genres.copy()
        genres[:, asked_for] = 0
        return genres

    def _mask(self, ids: tuple[str, ...]) -> Bools:
        self.catalogue.check_ids(ids)
        rows = self.catalogue.rows_of(ids)
        return ItemList.of(rows[rows >= 0], self.catalogue).mask()

    def _columns(self, names: Iterable[str]) -> list[int]:
        """A name covers every spelling of its genre, and every genre below it: `Drinks` has `Drinks > Tea`."""
        columns: set[int] = set()
        for name in names:
            key = _key(name)
            covered = {column for column, genre in enumerate(self.catalogue.genre_names) if key in _covering(genre)}
            if not covered:
                raise self._unknown_genre(name)
            columns |= covered
        return sorted(columns)

    def _unknown_genre(self, name: str) -> InputError:
        catalogue = self.catalogue
        spellings = {key: spelt for genre in catalogue.genre_names for key, spelt in _covering(genre).items()}
        hint = f"Choose from: {'; '.join(sorted(catalogue.genre_names)) or 'none'}."
        for close in difflib.get_close_matches(_key(name), spellings, 1):
            hint = f"Did you mean {spellings[close]!r}?"
        return InputError(f"There is no {catalogue.schema.genre_name} {name!r} in {catalogue.dataset!r}. {hint}")


def _key(name: str) -> str:
    return spelling_key(" ".join(map(simplified, LEVEL_SEPARATOR.split(name))))


@lru_cache(maxsize=1024)
def _covering(genre: str) -> dict[str, str]:
    """By key, the names that cover a genre: each run of its levels, such as `Drinks`, `Tea` and `Drinks > Tea`."""
    levels = [level.strip() for level in LEVEL_SEPARATOR.split(genre) if level.strip()][:MOST_LEVELS]
    runs = (" > ".join(levels[first : last + 1]) for last in range(len(levels)) for first in range(last + 1))
    return {_key(name): name for name in (*runs, genre)}
