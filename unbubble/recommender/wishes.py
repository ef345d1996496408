"""Filters and controls: what a person asks of their list."""

import difflib
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from unbubble.defaults import MAX_GENRES_NAMED, MAX_ITEMS_NAMED
from unbubble.errors import InputError
from unbubble.graph.schema import Frozen
from unbubble.graph.source import Catalogue, Floats, Ints
from unbubble.graph.spelling import simplified, spelling_key
from unbubble.graph.titles import text_ids
from unbubble.progress import log
from unbubble.recommender.past import Past

MORE, LESS_USUAL = 1.0, 4.0  # in log-probability
MOST_LEVELS = 10
LEVEL_SEPARATOR = re.compile(r">|::|/|[\u203a»→]")
Genres = Annotated[tuple[str, ...], BeforeValidator(text_ids), Field(max_length=MAX_GENRES_NAMED)]
Items = Annotated[tuple[str, ...], BeforeValidator(text_ids), Field(max_length=MAX_ITEMS_NAMED)]


class Wishes(Frozen):
    genres: Genres = ()
    """Only items that have one of these."""
    not_genres: Genres = ()
    more: Genres = ()
    """About half the list, or more, should have one of these."""
    less_usual: bool = False
    allow: Items | None = None
    """Only these items."""
    deny: Items = ()
    page: int = Field(default=1, ge=1)
    repeats: bool = False
    """Whether items that the user chose before may be listed again."""

    @property
    def filtering(self) -> bool:
        return bool(self.genres or self.not_genres or self.deny) or self.allow is not None


class Steering:
    """Wishes in a catalogue's rows and columns."""

    def __init__(self, wishes: Wishes, catalogue: Catalogue) -> None:
        self.wishes, self.catalogue = wishes, catalogue
        self.only, never, self.more = map(self._columns, (wishes.genres, wishes.not_genres, wishes.more))
        for name in wishes.genres + wishes.more:
            if never and set(self._columns([name])) <= set(never):
                raise InputError(f"{name} is both asked for and ruled out. Choose one.")
        out = [self._rows(wishes.deny)]
        if never:
            out.append(np.flatnonzero(catalogue.genres[:, never].any(1)))
        if self.only:
            out.append(np.flatnonzero(~catalogue.genres[:, self.only].any(1)))
        if wishes.allow is not None:
            out.append(np.setdiff1d(np.arange(catalogue.items), self._rows(wishes.allow)))
        self.excluded: Ints = np.concatenate(out)

    @property
    def narrowed(self) -> bool:
        """The user has asked for a narrower list, so the floor on its entropy gives way."""
        return bool(self.only or self.more)

    @cached_property
    def genres(self) -> Floats:
        """Those that the list is spread over: not the one that was asked for."""
        asked = self.more + self.only * (len(self.only) == 1)
        return (
            self.catalogue.genres * ~np.isin(range(self.catalogue.genres.shape[1]), asked)
            if asked
            else self.catalogue.genres
        )

    def boost(self, past: Past, worth: Floats, k: int) -> Floats:
        """What to add to each item's `worth`."""
        boost = np.zeros_like(worth)
        if self.wishes.less_usual and past.mix.any():
            boost -= LESS_USUAL * (self.catalogue.genres * (past.mix / past.mix.max()) ** 2).max(1) ** 0.5
        if self.more:
            has, half = self.catalogue.genres[:, self.more].any(1), -(-k // 2)
            wanted, others = (np.sort((worth + boost)[side & np.isfinite(worth)])[-half:] for side in (has, ~has))
            if len(wanted) and len(others):
                boost += has * max(MORE, others[0] - wanted[0] + 0.01)
        return boost

    def _columns(self, wanted: Iterable[str]) -> list[int]:
        """A name covers every spelling of its genre, and every genre below it: `Drinks` has `Drinks > Tea`."""
        names, what = self.catalogue.genre_names, self.catalogue.schema.genre_name
        columns = set()
        for name in wanted:
            key = _key(name)
            covered = {column for column, known in enumerate(names) if key in _levels(known)}
            if not covered:
                spellings = {known_key: spelt for known in names for known_key, spelt in _levels(known).items()}
                close = [spellings[near] for near in difflib.get_close_matches(key, spellings, 1)]
                hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {'; '.join(sorted(names)) or 'none'}."
                raise InputError(f"There is no {what} {name!r} in {self.catalogue.dataset!r}. {hint}")
            columns |= covered
        return sorted(columns)

    def _rows(self, ids: tuple[str, ...]) -> Ints:
        """A shop's stock list may well hold items that were never loaded. If none is known, it is the wrong list."""
        rows = self.catalogue.rows
        if unknown := [item for item in ids if item not in rows]:
            if len(unknown) == len(ids):
                raise InputError(f"There is no item {unknown[0]!r} in {self.catalogue.dataset!r}. Use the items' ids.")
            log.warning("%d of the listed ids, such as %r, are not in the catalogue.", len(unknown), unknown[0])
        return np.array([rows[item] for item in ids if item in rows], np.int64)


def _key(name: str) -> str:
    return spelling_key(" ".join(map(simplified, LEVEL_SEPARATOR.split(name))))


@lru_cache(maxsize=1024)
def _levels(genre: str) -> dict[str, str]:
    """By key, the names that cover a genre: each run of its levels, such as `Drinks`, `Tea` and `Drinks > Tea`."""
    levels = [level.strip() for level in LEVEL_SEPARATOR.split(genre) if level.strip()][:MOST_LEVELS]
    runs = (" > ".join(levels[first : last + 1]) for last in range(len(levels)) for first in range(last + 1))
    return {_key(name): name for name in (*runs, genre)}
