"""The preprocessing of "Mitigating filter bubbles: Diverse and explainable recommender systems"."""

import pandas as pd

from unbubble.errors import InputError
from unbubble.ingest.presets.dbpedia import Dbpedia
from unbubble.ingest.report import LoadReport

PREDICATES = {
    "cinematography",
    "productionCompanies",
    "composer",
    "subject",
    "type",
    "starring",
    "editing",
    "producers",
    "allWriting",
    "director",
}
CORE = 5  # the paper names no threshold


def preprocess(
    films: pd.DataFrame, ratings: pd.DataFrame, dbpedia: Dbpedia, report: LoadReport
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep the films that have a link, and then the largest part in which every user and film has `CORE` ratings."""
    linked = films["id"].isin(dbpedia.links["item"])
    kept = ratings[ratings["item"].isin(films.loc[linked, "id"])]
    report.drop((~linked).sum(), f"films with no link to the graph, and their {len(ratings) - len(kept):,} ratings")

    core = kept
    while not (dense := _count(core, "user").ge(CORE) & _count(core, "item").ge(CORE)).all():
        core = core[dense]
    if core.empty:
        raise InputError(
            f"--paper leaves nothing: no linked films and users have {CORE} ratings each. Load without it."
        )
    rated = films["id"].isin(core["item"])
    report.drop((linked & ~rated).sum(), f"films with under {CORE} ratings")
    report.drop(ratings["user"].nunique() - core["user"].nunique(), f"users with under {CORE} ratings")
    report.drop(len(kept) - len(core), "ratings by those users or of those films")
    return films[rated], core


def _count(ratings: pd.DataFrame, column: str) -> "pd.Series[int]":
    return ratings.groupby(column)["time"].transform("size")
