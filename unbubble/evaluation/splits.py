"""Splits events by time. Systems are given `early`, a whole graph rebuilt from the early events alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.source import Ints

HELD_OUT_FROM, HIDDEN_FROM = 0.8, 0.6


@dataclass(frozen=True, eq=False)
class Split:
    kind: str
    description: str
    early: KnowledgeGraph
    hidden: pd.DataFrame
    """Events that no system learns from or reads. Their items are only kept out of that user's list."""
    held_out: pd.DataFrame
    now: int | None = None
    """When the lists are asked for, where that is one moment for everyone: the cut-off."""

    @cached_property
    def wanted(self) -> pd.DataFrame:
        """The held-out events that a list could hit: one for each new item of a user who has an early history."""
        before = pd.concat([self.early.events, self.hidden])
        late, early = (events["user"] * len(self.early.items) + events["item"] for events in (self.held_out, before))
        known = self.held_out["user"].isin(self.early.events["user"].unique())
        return self.held_out[~late.isin(early) & known].drop_duplicates(["user", "item"], keep="last")

    @cached_property
    def users(self) -> Ints:
        """The rows of the users who are scored. Every matrix of lists has a row for each."""
        return np.unique(self.wanted["user"])

    @cached_property
    def barred(self) -> sparse.csr_array:
        """Scored users x items."""
        return self.early.interactions(pd.concat([self.early.events, self.hidden]))[self.users]

    @cached_property
    def validation(self) -> "Split":
        """The same kind of split, made from the early part alone."""
        return split_events(self.early, self.kind)


def positions(events: pd.DataFrame, timed: bool) -> tuple["pd.Series[int]", "pd.Series[int]"]:
    """Each event's place in its user's history, and that history's length.

    With no times the order is a fixed random one, as the file's may well be that of the ids.
    """
    order = events if timed else events.sample(frac=1, random_state=0)
    return order.groupby("user").cumcount().sort_index(), events.groupby("user")["item"].transform("size")


def split_events(graph: KnowledgeGraph, kind: str, cut_off: int | None = None) -> Split:
    events = graph.choices
    position, length = positions(events, graph.schema.timed)
    if kind == "date":
        if not graph.schema.timed:
            raise InputError(f"{graph.name!r} has no times, so it can't be split by date.")
        if cut_off is None:
            cut_off = int(np.sort(events["time"])[int(HELD_OUT_FROM * len(events))])
        early = before = events["time"] < cut_off
        description = f"everything from {pd.Timestamp(cut_off):%Y-%m-%d %H:%M} UTC on is held out"
    else:
        early = before = position < (length * HELD_OUT_FROM).astype(int)
        description = f"each user's {'last' if graph.schema.timed else 'random'} 20% of events is held out"
        if kind == "kgglm":
            early = position < (length * HIDDEN_FROM).astype(int)
            description += ", and the 20% before that is hidden"
    known = replace(graph.with_events(events[early]), feedback=_early_feedback(graph, events[~early], cut_off))
    split = Split(kind, description, known, events[before & ~early], events[~before], cut_off)
    if not len(split.users):
        raise InputError(f"No user has events on both sides when {description}. Use more data or another split.")
    return split


def _early_feedback(graph: KnowledgeGraph, withheld: pd.DataFrame, cut_off: int | None) -> pd.DataFrame:
    """What was said before the cut-off, or else before that user's first withheld event. With no times, nothing."""
    feedback = graph.feedback
    if cut_off is not None:
        return table("feedback", feedback[feedback["time"] < cut_off])
    firsts = withheld.groupby("user")["time"].min()
    until = firsts.set_axis(pd.Index(graph.users["id"].iloc[firsts.index])).reindex(feedback["user"], fill_value=0)
    return table("feedback", feedback[feedback["time"].to_numpy() < until.to_numpy()])
