"""Moments in a log's past, each with what the user went on to. The ranker learns from these.

A *course* is a graph as it stood at some point, and lessons whose futures it does not hold. Its tables and any network
are built from that graph alone, so no signal has seen the answer.

    sequel    the last events of some users, asked for in mid-session with no date, as an archive is served
    window    everything after a cut-off, asked for at the cut-off or just after an event, as a live log is served
    guest     either of these, with a few favourites in place of the history
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph, rows_where, table
from unbubble.graph.schema import LOVED_LEVEL
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Catalogue, Floats, History, Ints
from unbubble.recommender.query import UserContext

TURNOVER = 0.1
"""A log moves if this share of its last tenth of events is on items that its first half did not have."""
WINDOWS = {True: (6, 0.06), False: (2, 0.02)}
"""By whether the log moves: their number, and each one's share of the events."""
HORIZON = 3  # windows
MOST_IN_A_WINDOW = 1200  # users
MOST_SEQUELS = 7000
MOST_HELD_OUT, HELD_OUT_SHARE = 16, 0.2  # of one history
MOST_WITHHELD = 0.06  # of the events, for sequels
SEQUEL_STEP = 4  # events between two lessons of one history
NEXT_POWER = 0.3
"""The n-th next event weighs 1 / n to this power."""
GUEST_SHARE, MID_SESSION_SHARE = 0.35, 0.25
GUEST_SIZES = (0, 1, 1, 1, 2, 3, 3, 5, 10, 10, 20)
GUEST_DISCOUNT = 0.5
"""A guest's targets are divided by their popularity to this power, so that lists are about the favourites."""
LEVEL_WEIGHTS = np.array([0, 0.2, 0.3, 0.7, 1, 1.1])
INTEREST_WEIGHT = 0.1  # where there is a goal
MOST_TARGETS = 32
FEWEST_LESSONS = 60


class Lesson(NamedTuple):
    kind: str
    context: UserContext
    repeats: bool
    targets: Ints
    weights: Floats
    """They sum to the lesson's own weight."""


@dataclass(frozen=True, eq=False)
class Course:
    graph: KnowledgeGraph
    cut_off: int | None
    """None for the sequels."""
    has_network: bool

    @cached_property
    def source(self) -> Snapshot:
        return Snapshot(self.graph)


@dataclass(frozen=True, eq=False)
class Curriculum:
    graph: KnowledgeGraph
    moves: bool
    cut_offs: list[int]
    """The latest first."""
    held_out: "pd.Series[int]"
    """By user: how many of their last events before the latest cut-off are a sequel."""
    past: KnowledgeGraph
    """Without the latest window and the sequels."""

    @classmethod
    def of(cls, graph: KnowledgeGraph) -> Self | None:
        """None where there is too little to learn from. All the graph's events are choices."""
        events = graph.events
        moves = log_moves(graph)
        count, share = WINDOWS[moves]
        times = np.sort(events["time"].to_numpy())
        cut_offs = {int(times[int((1 - share * n) * len(times))]) for n in range(1, count + 1)}
        cut_offs = {cut for cut in cut_offs if graph.schema.timed and np.searchsorted(times, cut) > len(times) / 2}
        early = rows_where(events, events["time"] < max(cut_offs)) if cut_offs else events

        lengths = early.groupby("user").size().sample(frac=1, random_state=0)
        held_out = (HELD_OUT_SHARE * lengths[lengths > 1]).astype(int).clip(1, MOST_HELD_OUT)
        each = np.ceil(held_out / SEQUEL_STEP) if graph.schema.timed else held_out.clip(upper=1)
        is_taken = (each.cumsum() <= MOST_SEQUELS) & (held_out.cumsum() <= max(MOST_WITHHELD * len(events), 2000))
        if each[is_taken].sum() < FEWEST_LESSONS:
            return None
        held_out = held_out[is_taken]
        if not graph.schema.timed:  # the file's order may be that of the ids
            early = early.sample(frac=1, random_state=0).sort_values("user", kind="stable")
            graph = replace(graph, events=table("events", early))
        is_sequel = early.groupby("user").cumcount(ascending=False) < early["user"].map(held_out).fillna(0)
        past = graph.with_events(rows_where(early, ~is_sequel), keep_clusters=True)
        return cls(graph, moves, sorted(cut_offs, reverse=True), held_out, past)

    @cached_property
    def shortest_history(self) -> int:
        """In events, but for a few users."""
        lengths = self.past.events.groupby("user").size()
        return int(lengths.quantile(0.02, "lower"))

    def courses(self) -> Iterator[Course]:
        """The earliest window first, and the sequels last."""
        events = self.graph.events
        for cut_off in reversed(self.cut_offs):
            has_network = cut_off == self.cut_offs[0] and not self.moves
            yield Course(replace(self.past, events=rows_where(events, events["time"] < cut_off)), cut_off, has_network)
        yield Course(self.past, None, has_network=True)

    def lessons(self, course: Course) -> Iterator[Lesson]:
        teacher = _Teacher(course.source.catalogue, np.random.default_rng(abs(course.cut_off or 0)))
        if course.cut_off is None:
            yield from self._sequels(teacher)
        else:
            yield from self._window(teacher, course.cut_off)

    @cached_property
    def _whole(self) -> Snapshot:
        return Snapshot(self.graph)

    def _histories(self, users: Ints) -> Iterator[tuple[str, History]]:
        return ((user, self._whole.history(user)) for user in self.graph.users["id"].iloc[users].tolist())

    def _sequels(self, teacher: "_Teacher") -> Iterator[Lesson]:
        timed = self.graph.schema.timed
        for (user, history), count in zip(self._histories(self.held_out.index.to_numpy()), self.held_out, strict=True):
            history = history.take(history.time < self.cut_offs[0]) if self.cut_offs else history
            first = len(history.item) - count
            for at in range(first, len(history.item), SEQUEL_STEP if timed else count):
                future = history.take(slice(at, None))
                nearness = np.arange(1, len(future.item) + 1) ** -(NEXT_POWER * timed)
                yield from teacher.lesson("sequel", user, history.take(slice(at)), future, nearness, None)
            if not self.moves and teacher.random.random() < GUEST_SHARE:
                future = history.take(slice(first, None))
                yield from teacher.guest(history.take(slice(first)), future, np.ones(count), None)

    def _window(self, teacher: "_Teacher", cut_off: int) -> Iterator[Lesson]:
        events, random = self.graph.events, teacher.random
        end = min([cut for cut in self.cut_offs if cut > cut_off], default=int(events["time"].max()) + 1)
        length = end - cut_off
        is_ahead = events["time"].between(cut_off, cut_off + HORIZON * length)
        users = np.intersect1d(events["user"][is_ahead], events["user"][events["time"] < cut_off])
        for user, history in self._histories(random.permutation(users)[:MOST_IN_A_WINDOW]):
            past = history.take(history.time < cut_off)
            future = history.take((history.time >= cut_off) & (history.time <= cut_off + HORIZON * length))
            nearness = np.exp2(-(future.time - cut_off) / length)
            yield from teacher.lesson("window", user, past, future, nearness, cut_off)
            if random.random() < GUEST_SHARE:
                yield from teacher.guest(past, future, nearness, cut_off)
            early = min(len(future.item) - 1, int((future.time < cut_off + length / 2).sum()))
            if early and random.random() < MID_SESSION_SHARE:
                at = len(past.item) + int(random.integers(early)) + 1
                ahead = history.take(slice(at, len(past.item) + len(future.item)))
                nearness = np.arange(1, len(ahead.item) + 1) ** -NEXT_POWER
                yield from teacher.lesson(
                    "session", user, history.take(slice(at)), ahead, nearness, int(history.time[at - 1])
                )


def log_moves(graph: KnowledgeGraph) -> bool:
    if not graph.schema.timed or graph.events.empty:
        return False
    item = graph.events["item"].to_numpy()[np.argsort(graph.events["time"].to_numpy(), kind="stable")]
    return bool(1 - np.isin(item[-len(item) // 10 :], item[: len(item) // 2]).mean() >= TURNOVER)


class _Teacher:
    def __init__(self, catalogue: Catalogue, random: np.random.Generator) -> None:
        self.catalogue = catalogue
        self.random = random
        goal = catalogue.schema.means("goal")
        self.worth = np.where(goal | (not goal.any()), 1, INTEREST_WEIGHT)  # [types]

    def lesson(
        self, kind: str, user: str, past: History, future: History, nearness: np.ndarray, now: int | None
    ) -> Iterator[Lesson]:
        """One for what was new to the user, and where they also had something again, one that allows repeats."""
        context = UserContext(user, past, self.catalogue, now=now)
        is_new = ~context.barred[future.item]
        weights = self._weights(future, nearness)
        yield from self._made(kind, context, False, future.item[is_new], weights[is_new])
        is_repeat = np.isin(future.item, context.repeatable)
        if is_repeat.any():
            yield from self._made(kind, context, True, future.item[is_new | is_repeat], weights[is_new | is_repeat])

    def guest(self, past: History, future: History, nearness: np.ndarray, now: int | None) -> Iterator[Lesson]:
        """People name favourites, and seldom the ones that everybody has."""
        views = self.catalogue.views
        levels = self.catalogue.schema.levels(past.rating, past.type, past.weight)
        liked = np.unique(past.item[(levels >= LOVED_LEVEL) | np.isnan(past.rating)])
        keys = self.random.gumbel(size=len(liked)) - GUEST_DISCOUNT * np.log1p(views[liked])
        named = liked[np.argsort(-keys)[: self.random.choice(GUEST_SIZES)]]
        guest = UserContext.of_guest(named.tolist(), [], self.catalogue, now)
        context = UserContext(guest.user, guest.stored, self.catalogue, past.item, now)
        is_new = ~context.barred[future.item]
        weights = self._weights(future, nearness)
        discount = (1 + views[future.item]) ** -(GUEST_DISCOUNT * bool(len(named)))
        weights *= discount / discount.mean()
        yield from self._made("guest", context, False, future.item[is_new], weights[is_new])

    def _weights(self, future: History, nearness: np.ndarray) -> np.ndarray:
        levels = self.catalogue.schema.levels(future.rating, future.type, future.weight)
        enjoyed = np.where(np.isnan(future.rating), 1, LEVEL_WEIGHTS[levels])
        return nearness * enjoyed * self.worth[future.type] * (self.catalogue.views[future.item] > 0)

    def _made(
        self, kind: str, context: UserContext, repeats: bool, item: Ints, weights: np.ndarray
    ) -> Iterator[Lesson]:
        """An item counts once, by its weightiest event. A lesson weighs what its weightiest item does."""
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        kept = order[np.sort(np.unique(item[order], return_index=True)[1])[:MOST_TARGETS]]
        if len(kept):
            own = weights[kept] * min(1, weights[kept[0]]) / weights[kept].sum()
            yield Lesson(kind, context, repeats, item[kept], own.astype(np.float32))
