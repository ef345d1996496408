"""The keywords of `Unbubble`'s methods, for editors and type checkers.

The model that each names holds the defaults, limits and meanings, and a test keeps the two alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal, TypedDict

Id = str | int
Moment = str | datetime | None


class RuleKeywords(TypedDict, total=False):
    """`recommender.request.Rules`"""

    genres: Iterable[str]
    not_genres: Iterable[str]
    allow: Iterable[Id] | None
    deny: Iterable[Id]
    where: Iterable[str]
    at_most: Mapping[str, int] | Iterable[str]
    pin: Iterable[Id]
    with_: Iterable[Id]


class FilterKeywords(RuleKeywords, total=False):
    """`recommender.request.Filters`"""

    more: Iterable[str]
    less_usual: bool
    page: int
    repeats: bool
    fallback: bool


class ReadKeywords(TypedDict, total=False):
    """`ingest.options.ReadOptions`"""

    columns: Mapping[str, str | Sequence[str]] | None
    events: Mapping[str, str] | None
    goal: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    rating_scale: tuple[float, float] | None
    noun: str | None
    verb: str | None
    encoding: str | None
    embed: str | None
    paper: bool


class SurveyKeywords(TypedDict, total=False):
    """`studies.explore.survey.Survey`"""

    id: str
    user: str | None
    favourite: str
    vectors: str
    across: str | None
    items: Sequence[Mapping[str, str | int | None]]
    diverse: int | None
    common: int | None


class AuditKeywords(TypedDict, total=False):
    """`studies.audit.settings.AuditSettings`"""

    period: float
    stay: int
    absence: int
    horizon: int
    early: tuple[int, int]
    late: tuple[int, int]
    most_active: float
    top: Sequence[float]
    block: int
    vectors: Literal["text", "graph"]
    seed: int


class SimulationKeywords(TypedDict, total=False):
    """`studies.audit.settings.LoopSettings`"""

    rounds: int
    users: int
    seed: int


class EvaluationKeywords(TypedDict, total=False):
    """`evaluation.plan.Plan`"""

    split: Literal["user", "date", "rolling", "last", "kgglm"] | None
    cut_off: str | datetime | None
    repeats: bool
    validate: bool
    preset: Literal["default", "paper"]
    only: Sequence[str]
    lists: Sequence[str | Path]
    scores: str | Path | None
    pairs: str | Path | None
    analogies: str | Path | None
    seed: int
    epochs: int | None
    device: str | None
