"""Splits events by time. Systems are given `train`, a whole graph rebuilt from the early events alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.source import Ints

HELD_OUT_FROM = 0.8  # of a history
HIDDEN_FROM = 0.6
FEWEST_TUNING_USERS = 30
MOST_TUNING_USERS = 1500
MOST_TUNING_CELLS = 16_000_000  # users x items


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

    @cached_property
    def relevant(self) -> pd.DataFrame:
        """The held-out events that a list could hit: one for each new item of a user who has an early history."""
        before = pd.concat([self.train.events, self.hidden])
        late, early = (events["user"] * len(self.train.items) + events["item"] for events in (self.held_out, before))
        known = self.held_out["user"].isin(self.train.events["user"].unique())
        return self.held_out[~late.isin(early) & known].drop_duplicates(["user", "item"], keep="last")

    @cached_property
    def users(self) -> Ints:
        """The rows of the users who are scored. Every matrix of lists has a row for each."""
        return np.unique(self.relevant["user"])

    @cached_property
    def barred(self) -> sparse.csr_array:
        """Scored users x items."""
        return self.train.interactions(pd.concat([self.train.events, self.hidden]))[self.users]

    @cached_property
    def validation(self) -> "Split":
        """The same kind of split, made from the early part alone."""
        return split_events(self.train, self.kind)


def _is_late(graph: KnowledgeGraph, share: float, most_each: int | None = None) -> "pd.Series[bool]":
    """For each of the graph's choices, whether it comes after this share of its user's history.

    With no times the order is a fixed random one, as the file's may well be that of the ids.
    """
    events = graph.choices
    ordered = events if graph.schema.timed else events.sample(frac=1, random_state=0)
    position = ordered.groupby("user").cumcount().sort_index()
    length = events.groupby("user")["item"].transform("size")
    is_late = position >= (length * share).astype(int)
    return is_late if most_each is None else is_late & (position >= length - most_each)


def split_events(graph: KnowledgeGraph, kind: str, cut_off: int | None = None) -> Split:
    events = graph.choices
    if kind == "date":
        if not graph.schema.timed:
            raise InputError(f"{graph.name!r} has no times, so it can't be split by date.")
        if cut_off is None:
            cut_off = int(np.sort(events["time"])[int(HELD_OUT_FROM * len(events))])
        early = before = events["time"] < cut_off
        description = f"everything from {pd.Timestamp(cut_off):%Y-%m-%d %H:%M} UTC on is held out"
    else:
        early = before = ~_is_late(graph, HELD_OUT_FROM)
        description = f"each user's {'last' if graph.schema.timed else 'random'} 20% of events is held out"
        if kind == "kgglm":
            early = ~_is_late(graph, HIDDEN_FROM)
            description += ", and the 20% before that is hidden"
    known = replace(
        graph.all_available().with_events(events[early]), feedback=_early_feedback(graph, events[~early], cut_off)
    )
    split = Split(kind, description, known, events[before & ~early], events[~before], cut_off)
    if not len(split.users):
        raise InputError(f"No user has events on both sides when {description}. Use more data or another split.")
    return split


def tuning_split(graph: KnowledgeGraph, most_each: int | None) -> Split | None:
    """Holds out the last fifth of some users' events. None where too few users have any to tell settings apart."""
    events = graph.choices
    is_late = _is_late(graph, HELD_OUT_FROM, most_each) & events["user"].duplicated(keep=False)
    count = min(MOST_TUNING_USERS, max(FEWEST_TUNING_USERS, MOST_TUNING_CELLS // len(graph.items)))
    is_late &= events["user"].isin(np.random.default_rng(0).permutation(events["user"][is_late].unique())[:count])
    split = Split("user", "", graph.with_events(events[~is_late], keep_clusters=True), events[:0], events[is_late])
    return split if len(split.users) >= FEWEST_TUNING_USERS else None


def _early_feedback(graph: KnowledgeGraph, withheld: pd.DataFrame, cut_off: int | None) -> pd.DataFrame:
    """What was said before the cut-off, or else before that user's first withheld event. With no times, nothing."""
    feedback = graph.feedback
    if cut_off is not None:
        return table("feedback", feedback[feedback["time"] < cut_off])
    firsts = withheld.groupby("user")["time"].min()
    until = firsts.set_axis(pd.Index(graph.users["id"].iloc[firsts.index])).reindex(feedback["user"], fill_value=0)
    return table("feedback", feedback[feedback["time"].to_numpy() < until.to_numpy()])
