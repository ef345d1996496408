"""Which items may be listed at all."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from unbubble.errors import AmbiguousError, InputError, NotFoundError
from unbubble.graph.arrays import flags
from unbubble.graph.source import Bools, Catalogue, Floats, Ints
from unbubble.graph.spelling import simplified, spelling_key
from unbubble.graph.titles import titles_of
from unbubble.recommender.conditions import groups_of, passing
from unbubble.recommender.query import Query
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.caps import Cap

MOST_LEVELS = 10
LEVEL_SEPARATOR = re.compile(r">|::|/|[\u203a»→]")


def eligible(query: Query) -> Bools:
    """[items]: what the request lets through and the user has not had, unless they asked for repeats and like it."""
    is_open = ~query.context.barred
    if query.request.repeats:
        is_open[query.context.repeatable] = True
    if len(pins := query.selection.pins):
        is_open[np.setdiff1d(pins, query.context.rejected)] = True
    is_open &= query.selection.allowed
    return is_open


class Selection:
    """A request's genres, ids and rules, in one catalogue's columns and rows."""

    def __init__(self, request: Request, catalogue: Catalogue) -> None:
        self.request = request
        self.catalogue = catalogue
        self.only = self._columns(request.genres)
        self.more = self._columns(request.more)
        never = self._columns(request.not_genres)
        for name in request.genres + request.more:
            if never and set(self._columns([name])) <= set(never):
                raise InputError(f"{name} is both asked for and ruled out. Choose one.")
        self.notes: list[str] = []
        """For the list, on what was asked for and could not be found."""
        self.pins = self._found(request.pin, "pin")
        self.basket = self._found(request.with_, "with")
        self.caps = list(map(self._cap, request.at_most))

        self.allowed = catalogue.values.available & ~self._mask(request.deny)  # [items]
        if unknown := [item for item in request.deny if item not in catalogue.rows]:
            self.notes.append(f"`deny` names ids that are not in the catalogue, such as {unknown[0][:80]!r}.")
        if len(self.basket):
            self.allowed &= ~catalogue.with_variants(flags(self.basket, catalogue.items))
        for condition in request.where:
            self.allowed &= passing(condition, catalogue, self.notes)
        if request.allow is not None:
            catalogue.check_ids(request.allow)
            self.allowed &= self._mask(request.allow)
        if never:
            self.allowed &= ~catalogue.in_genres(never)
        if self.only:
            self.allowed &= catalogue.in_genres(self.only)

    def spread_over(self, rows: Ints) -> Floats:
        """[rows, genres]: without the genre that was asked for."""
        genres = self.catalogue.genres.take(rows, 0)
        if asked_for := self.more + self.only if len(self.only) == 1 else self.more:
            genres[:, asked_for] = 0
        return genres

    def why_unpinned(self, pinned: Iterable[int]) -> str | None:
        left = [self.catalogue.names[row] for row in sorted(set(self.pins.tolist()) - set(pinned))]
        if left and self.request.page == 1:
            return f"Not promoted, as it is unavailable, is ruled out or does not fit: {'; '.join(left)}."
        return None

    def _found(self, items: tuple[str, ...], option: str) -> Ints:
        """By id or whole title. One that is unknown is left out with a note, as a shop's page must still show."""
        rows = []
        for item in items:
            try:
                rows.append(titles_of(self.catalogue).find(item, forgiving=False))
            except (NotFoundError, AmbiguousError):
                self.notes.append(
                    f"No one {self.catalogue.schema.noun} is called {item[:80]!r}, so `{option}` left it out."
                )
        return np.array(list(dict.fromkeys(rows)), np.int64)

    def _cap(self, rule: str) -> Cap:
        name, _, most = rule.rpartition("=")
        if not (name and re.fullmatch(r"[0-9]{1,6}", most.strip())):
            raise InputError(f"Can't read the cap {rule[:80]!r}. Write an attribute and a whole number, as in brand=2.")
        return Cap(*groups_of(name, self.catalogue), int(most))

    def _mask(self, ids: tuple[str, ...]) -> Bools:
        rows = self.catalogue.rows_of(ids)
        return flags(rows[rows >= 0], self.catalogue.items)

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
