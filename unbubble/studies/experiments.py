"""What each arm of an experiment led to. The user is the unit: each has one figure, and intervals are over users."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from unbubble.errors import InputError
from unbubble.graph.experiments import Experiment
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.period import DAY
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import BREAK, Floats
from unbubble.graph.trends import NEVER
from unbubble.recommender.results import Result
from unbubble.studies.audit.statistics import FEWEST
from unbubble.studies.population import measures_of

METRICS = {
    "click": "the share of a user's lists that led, within a day, to interest in a listed item",
    "goal": "the same, for the goal, such as a purchase",
    "return": "the share of users who came back 12 hours or more after their first list",
    "entropy": "how evenly what they then chose is spread over genres, in bits; more is broader",
    "apd": "how far apart those items are in content; more is broader",
    "ppi": "the share of them that are among the very most popular; less is broader",
}
DECIDING = ("click", "goal", "return")
FOLLOWS_WITHIN = DAY
LEVEL, POWER = 0.05, 0.8
UNEVEN = 0.001
"""Sizes as unlikely as this mean that assignment or logging is broken."""
SMALLEST_LIFT = 0.1
"""Of the control's figure: the difference that the users still needed would show, unless a larger is seen."""


@dataclass(frozen=True)
class Figure(Result):
    metric: str
    mean: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Arm(Result):
    name: str
    settings: dict[str, float]
    users: int
    lists: int
    figures: tuple[Figure, ...]


@dataclass(frozen=True)
class Findings(Result):
    name: str
    is_running: bool
    metric: str
    """The one that decides."""
    verdict: str
    winner: str | None
    more_users: int | None
    arms: tuple[Arm, ...]


def per_user(
    experiment: Experiment, shown: pd.DataFrame, graph: KnowledgeGraph, vectors: Floats, popular: NDArray[np.bool_]
) -> pd.DataFrame:
    """By user: the arm of their first list, their number of lists, and `METRICS`. A like counts as interest."""
    shown = shown.sort_values("time")
    users = shown.groupby("user").agg(
        arm=("arm", "first"), lists=("time", "size"), first=("time", "min"), last=("time", "max")
    )
    choices = graph.choices[graph.choices["time"] >= experiment.started]
    events = graph.named(choices).assign(goal=graph.schema.means("goal")[choices["type"]])
    likes = graph.feedback[graph.feedback["kind"] == "like"].assign(goal=False)
    events = pd.concat([events, likes])[["user", "item", "time", "goal"]].merge(users["first"].reset_index())
    until = experiment.stopped + FOLLOWS_WITHIN if experiment.stopped else NEVER
    events = events[events["time"].between(events["first"], until)]

    listed = shown.explode("items").rename(columns={"items": "item", "time": "shown"}).astype({"item": "str"})
    followed = listed.merge(events, on=["user", "item"])
    followed = followed[(followed["time"] - followed["shown"]).between(0, FOLLOWS_WITHIN)]
    followed = followed.sort_values("shown").drop_duplicates(["user", "item", "time", "goal"], keep="last")
    for name, own in (("click", followed), ("goal", followed[followed["goal"]])):
        users[name] = own.groupby("user")["list_id"].nunique().reindex(users.index, fill_value=0) / users["lists"]
    if not graph.schema.means("goal").any():
        users["goal"] = np.nan
    latest = np.maximum(users["last"], events.groupby("user")["time"].max().reindex(users.index, fill_value=0))
    users["return"] = (latest - users["first"] >= BREAK).astype(float)

    rows = pd.Index(graph.items["id"][: len(vectors)]).get_indexer(pd.Index(events["item"]))
    chosen = events.assign(item=rows)[rows >= 0]
    if chosen.empty:
        return users.assign(entropy=np.nan, apd=np.nan, ppi=np.nan)
    breadth, _ = measures_of(chosen, vectors, popular, catalogue_of(graph).genres)
    return users.join(breadth.set_index("user")[["entropy", "apd", "ppi"]])


def findings(experiment: Experiment, users: pd.DataFrame, metric: str | None = None) -> Findings:
    """`users` are from `per_user`. By default the goal decides, or with none, interest."""
    metric = metric or ("goal" if users["goal"].count() else "click")
    if metric not in DECIDING or (len(users) and not users[metric].count()):
        raise InputError(f"{metric!r} can't decide here. Choose from {', '.join(DECIDING)}; goal needs a goal event.")
    groups = {name: users[users["arm"] == name] for name in experiment.arms}
    arms = tuple(
        Arm(name, experiment.arms[name], len(own), int(own["lists"].sum()), tuple(_figure(own[m]) for m in METRICS))
        for name, own in groups.items()
    )
    verdict = _verdict({name: own[metric].to_numpy(np.float64) for name, own in groups.items()}, metric)
    return Findings(experiment.name, experiment.stopped is None, metric, *verdict, arms)


def _figure(values: "pd.Series[float]") -> Figure:
    known = values.dropna().to_numpy(np.float64)
    if len(known) < 2:
        return Figure(str(values.name), None, None, None)
    mean = float(known.mean())
    reach = float(stats.t.isf(LEVEL / 2, len(known) - 1) * known.std(ddof=1) / math.sqrt(len(known)))
    return Figure(str(values.name), mean, max(0, mean - reach), mean + reach)


def _verdict(arms: dict[str, np.ndarray], metric: str) -> tuple[str, str | None, int | None]:
    """The words, any winner, and the users still needed. The best arm must beat every other, by Welch's test."""
    sizes = [len(values) for values in arms.values()]
    if sum(sizes) and stats.chisquare(sizes).pvalue < UNEVEN:
        counts = ", ".join(f"{name} {len(values):,}" for name, values in arms.items())
        return f"No verdict: the arms' sizes ({counts}) are too uneven for chance. Look for lost lists.", None, None
    if min(sizes) < FEWEST:
        more = sum(max(0, FEWEST - size) for size in sizes)
        return f"It is too early: at least {more:,} more users are needed to say anything.", None, more
    level = LEVEL / math.comb(len(arms), 2)
    best, *others = sorted(arms, key=lambda name: -arms[name].mean())
    means = {name: float(values.mean()) for name, values in arms.items()}
    variances = {name: float(values.var(ddof=1)) for name, values in arms.items()}

    def chance(other: str) -> float:
        summaries = [(means[name], math.sqrt(variances[name] + 1e-12), len(arms[name])) for name in (best, other)]
        return float(stats.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=False).pvalue)

    second = max(others, key=chance)
    against = f"{metric} rate of {means[best]:.1%}, against {means[second]:.1%} for {second}"
    if chance(second) < level:
        return f"{best} wins, with a {against}. That is unlikely to be chance (p = {chance(second):.2g}).", best, None
    if not means[best]:
        return f"There is no winner yet: the {metric} rate is 0 in every arm. Are events being sent?", None, None
    gap = max(means[best] - means[second], SMALLEST_LIFT * means[next(iter(arms))], 1e-6)
    each = (stats.norm.isf(level / 2) + stats.norm.ppf(POWER)) ** 2 * (variances[best] + variances[second]) / gap**2
    more = max(0, math.ceil(each) * len(arms) - sum(sizes))
    said = f"There is no winner: {best} has a {against}, which could be chance."
    if not more:
        return f"{said} There are users enough to have shown a difference of {100 * gap:.1f} points.", None, 0
    return f"{said} About {more:,} more users would show a difference of {100 * gap:.1f} points.", None, more
