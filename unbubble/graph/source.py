"""What the recommender may ask of a graph. Neo4j answers by default; an exported snapshot can too."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from unbubble.errors import InputError, UnknownUserError
from unbubble.graph.schema import Schema
from unbubble.graph.spelling import says_nothing
from unbubble.graph.trends import Trends
from unbubble.graph.values import ItemValues
from unbubble.progress import log

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Bools = NDArray[np.bool_]

ARCHIVE_AGE = 365 * 86_400 * 10**9
BREAK = 12 * 3600 * 10**9
"""A pause of this many nanoseconds ends a session."""
HUB = 100
"""An entity on more items than this explains little, so paths are not grown through it."""


class Feedback(NamedTuple):
    item: int
    kind: str
    """like, dislike or hide"""
    time: int


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The nodes that a path can visit, numbered together: first the items, then the entities."""

    dataset: str
    schema: Schema
    ids: list[str]
    names: list[str]
    views: Ints
    """The people who chose each item."""
    reach: Ints
    """Items linked to each entity."""
    links: Callable[[str], tuple[Ints, Ints]]
    """The item and entity rows of one relation's facts."""
    latest: int
    """When all but the last few events had happened."""
    values: ItemValues
    parents: list[str]
    """For each item, the id of the product that it is a variant of, or nothing."""
    vectors: Callable[[Ints], list[str]]
    """Those of some items, packed."""
    trends: Callable[[], Trends]
    """As they are now."""

    @cached_property
    def items(self) -> int:
        return len(self.views)

    @cached_property
    def genre_links(self) -> tuple[Ints, Ints]:
        return next(map(self.links, self.schema.names("genre")), (NO_EDGES.head, NO_EDGES.tail))

    @cached_property
    def products(self) -> Ints | None:
        """[items]: a number below `items` that the variants of a product share. None where nothing has variants."""
        if not any(self.parents):
            return None
        first: dict[str, int] = {}
        return np.array([first.setdefault(parent or self.ids[row], row) for row, parent in enumerate(self.parents)])

    def with_variants(self, flags: Bools) -> Bools:
        """[items] -> [items]: true as well for every variant of a flagged item."""
        return flags if self.products is None else np.isin(self.products, self.products[flags], kind="table")

    @cached_property
    def genres(self) -> Floats:
        """Items x genres. An item's weight is shared equally among its genres."""
        item, entity = self.genre_links
        member = np.zeros((self.items, max(1, len(self.genre_entities))), np.float32)
        member[item, self.genre_entities.searchsorted(entity)] = 1
        return member / member.sum(1, keepdims=True).clip(min=1)

    def in_genres(self, columns: Iterable[int]) -> Bools:
        """[items]: true for those with any of these columns of `genres`."""
        return self._members[list(columns)].any(0)

    @cached_property
    def _members(self) -> Bools:
        """[genres, items]"""
        return np.ascontiguousarray(self.genres.T > 0)

    @cached_property
    def genre_entities(self) -> Ints:
        """The entity of each column of `genres`."""
        return np.flatnonzero(np.bincount(self.genre_links[1]))

    @cached_property
    def genre_names(self) -> list[str]:
        """Those of the columns of `genres`."""
        return [self.names[self.items + entity] for entity in self.genre_entities.tolist()]

    @cached_property
    def telling_genres(self) -> Bools:
        """For each column of `genres`, whether it could be a reason. `Other` can't."""
        return np.array([not says_nothing(name) for name in self.genre_names] or [False])

    def genres_of(self, item: int) -> tuple[str, ...]:
        if item not in self._genres_of:
            self._genres_of[item] = tuple(self.genre_names[column] for column in self.genres[item].nonzero()[0])
        return self._genres_of[item]

    @cached_property
    def _genres_of(self) -> dict[int, tuple[str, ...]]:
        return {}

    @cached_property
    def rows(self) -> dict[str, int]:
        """Each item's, by id."""
        return {item: row for row, item in enumerate(self.ids[: self.items])}

    def rows_of(self, ids: Sequence[str]) -> Ints:
        """-1 for an unknown id."""
        return np.array([self.rows.get(item, -1) for item in ids], np.int64)

    def check_ids(self, ids: Sequence[str]) -> None:
        """A shop's stock list may well hold items that were never loaded. If none is known, it is the wrong list."""
        if unknown := [item for item in ids if item not in self.rows]:
            if len(unknown) == len(ids):
                raise InputError(f"There is no item {unknown[0]!r} in {self.dataset!r}. Use the items' ids.")
            log.warning("%d of the listed ids, such as %r, are not in the catalogue.", len(unknown), unknown[0])

    def feedback(self, stored: Iterable[tuple[int, str, str]]) -> tuple[Feedback, ...]:
        """From (time, item id, kind). Feedback on an item that has left the catalogue waits for its return."""
        return tuple(Feedback(self.rows[item], kind, at) for at, item, kind in sorted(stored) if item in self.rows)

    @cached_property
    def passable(self) -> Bools:
        """The nodes that a path may be grown to."""
        return np.concatenate([np.ones(self.items, bool), (self.reach > 1) & (self.reach <= HUB)])

    def clock(self) -> int | None:
        """The time now, or None for an archive, whose users are each served as at their own latest event."""
        now = time.time_ns()
        return now if now - self.latest < ARCHIVE_AGE else None

    def unknown_user(self, user: str) -> UnknownUserError:
        return UnknownUserError(
            f"There is no user {user!r} in the dataset {self.dataset!r}. Use an id from its events, "
            "or serve a newcomer from their favourites: recommend --liked TITLE --liked TITLE."
        )


class History(NamedTuple):
    """One user's events and feedback, each oldest first."""

    item: Ints
    rating: NDArray[np.float64]
    time: Ints
    type: NDArray[np.int16]
    weight: Floats
    feedback: tuple[Feedback, ...] = ()

    def take(self, which: Ints | Bools | slice) -> Self:
        item, rating, moment, kind, weight, feedback = self
        return type(self)(item[which], rating[which], moment[which], kind[which], weight[which], feedback)

    def extended(self, item: Ints, time: Ints) -> Self:
        """With more events at its end, unrated and of the first type."""
        nothing = np.full(len(item), np.nan, np.float32)
        more = History(item, nothing.astype(np.float64), time, np.zeros(len(item), np.int16), nothing)
        longer: dict[str, Any] = {name: np.append(getattr(self, name), getattr(more, name)) for name in EVENT_FIELDS}
        return self._replace(**longer)

    def without(self, item: int) -> Self:
        return self.take(self.item != item)._replace(feedback=tuple(f for f in self.feedback if f.item != item))


EVENT_FIELDS = History._fields[:-1]
NO_HISTORY = History(
    np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), np.empty(0, np.int16), np.empty(0, np.float32)
)


class Edges(NamedTuple):
    """Edges between catalogue nodes. `relation` is a position in `Schema.link_types`.

    `strength` and `viewers` describe "also watched" edges, and are 0 on the others.
    """

    head: Ints
    relation: Ints
    tail: Ints
    strength: Floats
    viewers: Ints

    def take(self, which: Ints | Bools) -> Self:
        index = which.nonzero()[0] if which.dtype == bool else which
        return type(self)(*[column[index] for column in self])  # type: ignore[arg-type]

    def sorted(self) -> Self:
        """In the one order that every source answers in, so that sums and ties come out alike."""
        return self.take(edge_order(self.head, self.relation, self.tail))


def edge_order(head: np.ndarray, relation: np.ndarray, tail: np.ndarray) -> Ints:
    """By head, relation and tail. One key sorts many times faster than three."""
    key = head.astype(np.int64)
    for column in (relation, tail):
        key *= int(column.max(initial=0)) + 1
        key += column
    return key.argsort()


NO_EDGES = Edges._make(np.empty(0, kind) for kind in (np.int64, np.int64, np.int64, np.float32, np.int64))


class GraphSource(Protocol):
    @property
    def catalogue(self) -> Catalogue: ...

    def history(self, user: str) -> History:
        """Raises `NotFoundError` for an unknown user."""

    def expand(self, nodes: Ints, relations: Sequence[str]) -> Edges:
        """The edges that leave `nodes` along `relations`, sorted. A fact is followed from either end.

        `nodes` are distinct and ascending, and either all items or all entities.
        """


def ranges(starts: Ints, counts: Ints) -> Ints:
    """The runs `start .. start + count`, joined end to end."""
    offsets = (starts - counts.cumsum() + counts).repeat(counts)
    return np.arange(len(offsets)) + offsets


def passable_edges(source: GraphSource, nodes: Ints, relations: Sequence[str]) -> Edges:
    """The expansion of `nodes`, less the edges to hubs and dead ends."""
    edges = source.expand(nodes, relations)
    return edges.take(source.catalogue.passable[edges.tail])
