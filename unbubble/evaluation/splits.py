"""Splits events by time. Systems are given `train`, a whole graph rebuilt from the early events alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.period import DAY
from unbubble.graph.source import Ints
from unbubble.graph.trends import NEVER

HELD_OUT_FROM = 0.8  # of a history
HIDDEN_FROM = 0.6
ROLLING_DATES = 3


@dataclass(frozen=True, eq=False)
class Split:
    kind: str
    description: str
    train: KnowledgeGraph
    hidden: pd.DataFrame
    """Events that no system learns from or reads. Their items are only kept out of that user's list."""
    held_out: pd.DataFrame
    now: int | None = None
    """When the lists are asked for, where that is one moment for everyone: the cut-off."""
    repeats: bool = False
    """Whether an item that the user had before can be listed, and counts."""
    until: int | None = None
    """Where the held-out events end, if before the log does."""

    @cached_property
    def _had(self) -> pd.DataFrame:
        """The earlier events that keep an item out of the user's list."""
        before = pd.concat([self.train.events, self.hidden])
        return before[self.train.schema.uses_up[before["type"]] & (not self.repeats)]

    @cached_property
    def relevant(self) -> pd.DataFrame:
        """The held-out events that a list could hit: one for each new item of a user who has an early history.

        Where there is a goal, only events of the goal count.
        """
        late, early = (events["user"] * len(self.train.items) + events["item"] for events in (self.held_out, self._had))
        known = self.held_out["user"].isin(self.train.events["user"].unique())
        counts = self.train.schema.uses_up[self.held_out["type"]]
        return self.held_out[~late.isin(early) & known & counts].drop_duplicates(["user", "item"], keep="last")

    @cached_property
    def users(self) -> Ints:
        """The rows of the users who are scored. Every matrix of lists has a row for each."""
        return np.unique(self.relevant["user"])

    @cached_property
    def barred(self) -> sparse.csr_array:
        """Scored users x items."""
        return self.train.interactions(self._had)[self.users]

    @cached_property
    def validation(self) -> "Split":
        """The same kind of split, made from the early part alone."""
        if self.now is not None and self.until is not None:
            return split_events(self.train, "date", 2 * self.now - self.until, self.repeats, self.now)
        return split_events(self.train, self.kind, repeats=self.repeats)


def _is_late(graph: KnowledgeGraph, share: float) -> "pd.Series[bool]":
    """For each of the graph's choices, whether it comes after this share of its user's history.

    With no times the order is a fixed random one, as the file's may well be that of the ids.
    """
    events = graph.choices
    ordered = events if graph.schema.timed else events.sample(frac=1, random_state=0)
    position = ordered.groupby("user").cumcount().sort_index()
    length = events.groupby("user")["item"].transform("size")
    return position >= (length * share).astype(int)


def split_events(
    graph: KnowledgeGraph, kind: str, cut_off: int | None = None, repeats: bool = False, until: int | None = None
) -> Split:
    events = graph.choices
    if kind == "date":
        if not graph.schema.timed:
            raise InputError(f"{graph.name!r} has no times, so it can't be split by date.")
        if cut_off is None:
            cut_off = int(np.sort(events["time"])[int(HELD_OUT_FROM * len(events))])
        early = before = events["time"] < cut_off
        description = f"everything from {pd.Timestamp(cut_off):%Y-%m-%d %H:%M} UTC on is held out"
        if until is not None:
            description = (
                f"the {(until - cut_off) / DAY:.3g} days from {pd.Timestamp(cut_off):%Y-%m-%d %H:%M} UTC are held out"
            )
    elif kind == "last":
        early = before = ~_is_late(graph, 1 - 1e-9)
        description = f"each user's {'last' if graph.schema.timed else 'random'} event is held out"
    else:
        early = before = ~_is_late(graph, HELD_OUT_FROM)
        description = f"each user's {'last' if graph.schema.timed else 'random'} 20% of events is held out"
        if kind == "kgglm":
            early = ~_is_late(graph, HIDDEN_FROM)
            description += ", and the 20% before that is hidden"
    known = replace(
        graph.all_available().with_events(events[early]), feedback=_early_feedback(graph, events[~early], cut_off)
    )
    is_held_out = ~before & (events["time"] < (NEVER if until is None else until))
    split = Split(kind, description, known, events[before & ~early], events[is_held_out], cut_off, repeats, until)
    if not len(split.users):
        raise InputError(f"No user has events on both sides when {description}. Use more data or another split.")
    return split


def rolling_splits(graph: KnowledgeGraph, repeats: bool) -> Iterator[Split]:
    """Equal spans of time that end the log, the latest first. Each is judged with only what came before it."""
    if not graph.schema.timed:
        raise InputError(f"{graph.name!r} has no times, so it can't be split by date.")
    times = np.sort(graph.choices["time"])
    end = graph.latest + 1
    span = (end - int(times[int(HELD_OUT_FROM * len(times))])) // ROLLING_DATES
    for number in range(ROLLING_DATES):
        yield split_events(graph, "date", end - (number + 1) * span, repeats, end - number * span)


def _early_feedback(graph: KnowledgeGraph, withheld: pd.DataFrame, cut_off: int | None) -> pd.DataFrame:
    """What was said before the cut-off, or else before that user's first withheld event. With no times, nothing."""
    feedback = graph.feedback
    if cut_off is not None:
        return table("feedback", feedback[feedback["time"] < cut_off])
    firsts = withheld.groupby("user")["time"].min()
    until = firsts.set_axis(pd.Index(graph.users["id"].iloc[firsts.index])).reindex(feedback["user"], fill_value=0)
    return table("feedback", feedback[feedback["time"].to_numpy() < until.to_numpy()])
