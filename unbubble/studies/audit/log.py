"""A log, week by week since each user joined, and who withdrew from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.period import DAY, covered_period
from unbubble.graph.source import Floats
from unbubble.studies.audit.measures import measure, most_consumed
from unbubble.studies.audit.settings import AuditSettings


@dataclass(frozen=True, eq=False)
class Log:
    weekly: pd.DataFrame
    """A row for each user and week with events. Beside the measures:

    `ppi_then` is PPI by popularity as it stood at the end of that week. `leaves` is the first week of the user's next
    absence that is long enough to be a withdrawal, and is missing if the log shows none.
    """
    blocks: pd.DataFrame
    """The same measures over whole blocks of a fixed number of events."""
    users: pd.DataFrame
    """By user. `observed` counts their whole weeks within the log, and `left` is the week of their first withdrawal.

    Someone who came back after it, and is not away again, has the `status` returned.
    """
    settings: AuditSettings

    @classmethod
    def of(cls, graph: KnowledgeGraph, vectors: Floats, settings: AuditSettings) -> Self:
        events = graph.choices
        # One event long after the others would make everyone look withdrawn.
        events = events[events["time"].between(*covered_period(events["time"].to_numpy()))]
        period = round(settings.period * DAY)
        joined = events.groupby("user")["time"].min()
        week = (events["time"] - events["user"].map(joined)) // period + 1
        events = events.assign(week=week, block=events.groupby("user").cumcount() // settings.block + 1)
        popular = {name: most_consumed(graph.views, top) for name, top in settings.tops.items()}
        observed = (events["time"].max() - joined) // period

        weekly = measure(events, ["user", "week"], vectors, popular)
        weekly["ppi_then"] = _ppi_then(events, joined, period, next(iter(settings.tops.values())), len(vectors))
        following = weekly.groupby("user")["week"].shift(-1).fillna(weekly["user"].map(observed) + 1)
        weekly["leaves"] = (weekly["week"] + 1).where(following - weekly["week"] - 1 > settings.absence)
        weekly["leaves"] = weekly.groupby("user")["leaves"].bfill()

        blocks = measure(events, ["user", "block"], vectors, popular)
        users = measure(events, ["user"], vectors, popular).set_index("user")
        by_user = weekly.groupby("user")
        users = users.assign(joined=joined, observed=observed, last=by_user["week"].max(), left=by_user["leaves"].min())
        users["stayed"] = (users["left"] - 1).fillna(users["last"])
        silent = users["last"] < users["observed"]
        is_away = users["observed"] - users["last"] > settings.absence
        cases = {"withdrawn": is_away, "returned": users["left"].notna(), "unknown": silent}
        users["status"] = np.select(list(cases.values()), list(cases), "active")
        users["most_active"] = most_consumed(users["events"].to_numpy(), settings.most_active)
        users["cohort"] = ~users["most_active"] & (users["stayed"] >= settings.stay)
        return cls(weekly, blocks[blocks["events"] == settings.block], users, settings)

    @property
    def cohort_weeks(self) -> pd.DataFrame:
        """The cohort's weeks before any withdrawal."""
        users = self.users.loc[self.weekly["user"]]
        return self.weekly[users["cohort"].to_numpy() & (self.weekly["week"].to_numpy() <= users["stayed"].to_numpy())]

    def means(self, first: int, last: int) -> pd.DataFrame:
        """For each of the cohort: total events, and the mean of each metric, over those weeks."""
        weeks = self.cohort_weeks[self.cohort_weeks["week"].between(first, last)].groupby("user")
        return weeks[list(self.settings.metrics)].mean().assign(events=weeks["events"].sum())

    def outcomes(self) -> pd.DataFrame:
        """The first weeks' means, and whether the user `withdrew` within the horizon.

        Only users whom the log follows long enough to tell are included. Of the rest, keeping just those who happened
        to come back would flatter the rate.
        """
        settings = self.settings
        last = settings.stay + settings.horizon
        table = self.means(1, settings.stay).join(self.users[["left", "observed"]])
        return table.assign(withdrew=table["left"] <= last)[table["observed"] >= last + settings.absence]


def _ppi_then(events: pd.DataFrame, joined: "pd.Series[int]", period: int, percent: float, items: int) -> np.ndarray:
    """Popularity is counted up to the last of the log's own period boundaries that the user's week has reached."""
    start = events["time"].min()
    distinct = events[["user", "week", "item"]].drop_duplicates()
    boundary = ((distinct["user"].map(joined) - start) // period + distinct["week"]).to_numpy()
    elapsed = ((events["time"] - start) // period).to_numpy()
    order, chosen = np.argsort(elapsed, kind="stable"), distinct["item"].to_numpy()
    elapsed, in_order = elapsed[order], events["item"].to_numpy()[order]
    views, counted, popular = np.zeros(items, np.int64), 0, np.zeros(len(distinct), bool)
    for at, rows in pd.Series(boundary).groupby(boundary).indices.items():
        until = int(np.searchsorted(elapsed, at))  # type: ignore[call-overload]
        views += np.bincount(in_order[counted:until], minlength=items)
        popular[rows], counted = most_consumed(views, percent)[chosen[rows]], until
    return distinct.assign(popular=popular).groupby(["user", "week"])["popular"].mean().to_numpy()
