"""The bundled sample: real films, with simulated viewers."""

from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np
import pandas as pd

from unbubble.graph.records import Records
from unbubble.ingest.facts import listed_facts
from unbubble.ingest.presets.films import FILMS, catalogue_facts

CREDITS = {"directors": "DIRECTED_BY", "stars": "STARRING"}
VIEWERS = 500
HISTORY_LENGTHS = (12, 45)
TASTE_PULL, LAST_FILM_PULL = 6.0, 4.0
FIRST_DAY = pd.Timestamp("2001-01-01")


@cache
def _films() -> pd.DataFrame:
    with (resources.files(__package__) / "sample_films.csv").open("rb") as file:
        return pd.read_csv(file, dtype=str, keep_default_na=False)


def has_simulated_users(ids: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a catalogue begins as the sample's does, under whatever name it was loaded."""
    own = set(zip(_films()["id"], _films()["name"], strict=True))
    return len(own.intersection(zip(ids[: len(own)], names, strict=False))) > 0.9 * len(own)


def sample_records() -> Records:
    films = _films()
    credits = [listed_facts(films["id"], films[column], relation, "person:") for column, relation in CREDITS.items()]
    facts = pd.concat([catalogue_facts(films), *credits], ignore_index=True)
    return Records(FILMS, films[["id", "name"]], _simulate_viewers(films["id"].to_numpy(), facts), facts)


def _simulate_viewers(ids: np.ndarray, facts: pd.DataFrame) -> pd.DataFrame:
    """Each viewer has two favourites, and drifts among films that share genres and people with them or the last one."""
    random = np.random.RandomState(0)  # unlike a Generator's, its stream is the same in every NumPy version
    traits = pd.crosstab(facts["item"], facts["entity"]).loc[ids].to_numpy().clip(max=1).astype(float)
    traits *= traits.sum(0) > 1
    traits /= np.linalg.norm(traits, axis=1, keepdims=True)
    alike = traits @ traits.T
    popularity = random.normal(0, 0.5, len(ids))

    events = []
    for user in range(1, VIEWERS + 1):
        favourites = random.choice(len(ids), 2, replace=False)
        taste, film = alike[favourites].max(0), favourites[0]
        unseen, day = np.ones(len(ids), bool), random.randint(365)
        for _ in range(random.randint(*HISTORY_LENGTHS)):
            appeal = popularity + TASTE_PULL * taste + LAST_FILM_PULL * alike[film] + random.gumbel(size=len(ids))
            film = np.where(unseen, appeal, -np.inf).argmax()
            unseen[film], day = False, day + random.randint(1, 15)
            stars = np.clip(round(3.0 + 2.5 * taste[film] + random.normal(0, 0.8)), 1, 5)
            events.append((str(user), ids[film], stars, FIRST_DAY.value + day * 86_400 * 10**9))
    return pd.DataFrame(events, columns=["user", "item", "rating", "time"])
