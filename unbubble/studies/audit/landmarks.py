"""Users as they stood at the end of one of their weeks, and what they did next.

A feature comes from that week or earlier: its events, its APD on vectors that no event shaped, and its PPI by the
popularity of the time. Who is included is decided by those weeks too.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from unbubble.graph.source import Ints
from unbubble.studies.audit.log import Log

COLUMNS = {"events": "events", "APD": "apd", "PPI": "ppi_then"}
MOST_LANDMARKS = 200_000


class Landmarks(NamedTuple):
    user: Ints
    week: Ints
    features: dict[str, np.ndarray]
    """By kind: a column for each of the last `stay` weeks."""
    leaves: np.ndarray
    """The first week of the next withdrawal, or infinity."""
    observed: Ints

    def known(self, ahead: int, absence: int) -> np.ndarray:
        """Whether the log is long enough to show a withdrawal that begins within `ahead` weeks."""
        return self.observed >= self.week + ahead + absence

    def withdrew(self, ahead: int) -> np.ndarray:
        return self.leaves <= self.week + ahead


def landmarks(log: Log, user: Ints, week: Ints) -> Landmarks:
    """Those of the (user, week) pairs at which the user's silence is not yet a withdrawal."""
    weekly, settings = log.weekly, log.settings
    span = int(max(weekly["week"].max(), week.max(initial=0))) + settings.stay + 1
    keys = (weekly["user"] * span + weekly["week"]).to_numpy()
    latest = np.searchsorted(keys, user * span + week, "right") - 1
    present = week - weekly["week"].to_numpy()[latest] <= settings.absence
    user, week, latest = user[present], week[present], latest[present]

    wanted = (user * span + week)[:, None] + np.arange(1 - settings.stay, 1)
    row = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    values = {
        kind: np.where(keys[row] == wanted, weekly[column].to_numpy()[row], np.nan) for kind, column in COLUMNS.items()
    }
    features = {"events": np.log1p(np.nan_to_num(values.pop("events")))}
    for kind, table in values.items():  # a gap takes the user's own mean, so that it does not give activity away
        features[kind] = np.where(np.isnan(table), pd.DataFrame(table).mean(axis=1).to_numpy()[:, None], table)
    leaves = weekly["leaves"].fillna(np.inf).to_numpy()[latest]
    return Landmarks(user, week, features, leaves, log.users["observed"].reindex(user).to_numpy())


def at_end_of_stay(log: Log) -> Landmarks:
    """Everyone who had not withdrawn by then, less the most active of those weeks."""
    settings, users = log.settings, log.users
    withdrawn = users["left"] + settings.absence <= settings.stay
    events = log.weekly[log.weekly["week"] <= settings.stay].groupby("user")["events"].sum()
    user = users.index[~withdrawn & (events <= events.quantile(1 - settings.most_active / 100))].to_numpy()
    return landmarks(log, user, np.full(len(user), settings.stay))


def every_week(log: Log) -> Landmarks:
    """Each active week, and each silent one after it that is not yet a withdrawal."""
    later = np.arange(log.settings.absence + 1)
    pairs = pd.DataFrame(
        {
            "user": log.weekly["user"].to_numpy().repeat(len(later)),
            "week": (log.weekly["week"].to_numpy()[:, None] + later).ravel(),
        }
    ).drop_duplicates()
    pairs = pairs.sample(min(len(pairs), MOST_LANDMARKS), random_state=0)
    return landmarks(log, pairs["user"].to_numpy(), pairs["week"].to_numpy())


def now(log: Log) -> Landmarks:
    """The current users, at their last whole week, or their latest one if it has events."""
    return landmarks(log, log.users.index.to_numpy(), log.users[["observed", "last"]].max(axis=1).to_numpy())
