"""The schema of a film catalogue."""

import pandas as pd

from unbubble.graph.schema import HAS_GENRE, Relation, Schema
from unbubble.graph.spelling import spelling_key


def role(name: str, verb: str, appeal: float) -> Relation:
    return Relation(name=name, kind="person", verb=verb, both=f"{{}} {verb} both", appeal=appeal)


FILMS = Schema(
    noun="film",
    verb="watched",
    relations=(
        role("DIRECTED_BY", "directed", 200),
        role("STARRING", "appears in", 100),
        role("WRITTEN_BY", "has a writing credit on", 80),
        role("STORY_BY", "has a story credit on", 40),
        role("PRODUCED_BY", "produced", 30),
        role("MUSIC_BY", "wrote music for", 30),
        role("FILMED_BY", "was cinematographer on", 15),
        role("EDITED_BY", "edited", 10),
        Relation(name="BASED_ON", kind="topic", both="{} is a source of both", verb="is a source of", appeal=8),
        Relation(name="HAS_THEME", kind="topic", both="both are {}", appeal=4),
        Relation(name="IN_CATEGORY", kind="topic", both="both are in Wikipedia's category “{}”", appeal=3),
        Relation(name="FROM_STUDIO", kind="topic", both="both come from {}"),
        Relation(name=HAS_GENRE, kind="genre", both="both are in the genre {}"),
        *(
            Relation(name=name, kind="feature")
            for name in (
                "RELEASED_IN",
                "IN_BROAD_CATEGORY",
                "FROM_COUNTRY",
                "OPENED",
                "NOTABLE_WORK_OF",
                "AWARD_FOR",
                "SERIES_OF",
                "HAS_TYPE",
            )
        ),
    ),
)


def listed_facts(items: "pd.Series[str]", cells: "pd.Series[str]", relation: str, prefix: str) -> pd.DataFrame:
    """Facts from cells such as `Comedy|Drama`."""
    values = cells.str.split("|").explode().dropna().astype("str").str.strip()
    return value_facts(items[values.index], values, relation, prefix)


def value_facts(items: "pd.Series[str]", values: "pd.Series[str]", relation: str, prefix: str) -> pd.DataFrame:
    """An entity's id is its name after `prefix`. Values that differ in case or punctuation take the usual spelling."""
    spellings = values.value_counts().index.to_series()
    usual = spellings.groupby([spelling_key(name) for name in spellings]).transform("first")
    names = values.map(usual).astype("str").array
    facts = pd.DataFrame({"item": items.array, "relation": relation, "name": names})
    return facts.assign(entity=prefix + facts["name"])[facts["name"] != ""]


def release_year(titles: "pd.Series[str]") -> "pd.Series[str]":
    return titles.str.extract(r"\((\d{4})\)$", expand=False)


def catalogue_facts(films: pd.DataFrame) -> pd.DataFrame:
    """What a table of `id`, `name` and `genres` says with no outside graph."""
    genres = listed_facts(films["id"], films["genres"], HAS_GENRE, "genre:")
    return pd.concat([genres, listed_facts(films["id"], release_year(films["name"]), "RELEASED_IN", "year:")])
