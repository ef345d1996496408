"""The schema of a film catalogue, and what its titles say."""

import re

import numpy as np
import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import HAS_GENRE, Relation, Schema
from unbubble.graph.spelling import simplified
from unbubble.ingest.facts import listed_facts, role

NUMERALS = {numeral: n for n, numeral in enumerate(("ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"), 2)}
SEQUEL = re.compile(rf"(?:the )?(?P<stem>.+?) (?:part )?(?P<number>[2-9]|{'|'.join(NUMERALS)})(?: .*)?")
SERIES = re.compile(r"series|franchise|sequel|prequel|trilogy|remake|^based_on$", re.IGNORECASE)
"""In the name of an entity or a relation, it gives a series away."""


FILMS = Schema(
    noun="film",
    verb="watched",
    relations=(
        role("DIRECTED_BY", "directed", 30),
        role("STARRING", "appears in", 10),
        role("WRITTEN_BY", "has a writing credit on", 5),
        role("STORY_BY", "has a story credit on", 3),
        role("PRODUCED_BY", "produced", 0.02),
        role("MUSIC_BY", "wrote music for", 0.02),
        role("FILMED_BY", "was cinematographer on", 0.01),
        role("EDITED_BY", "edited", 0.01),
        Relation(name="BASED_ON", kind="topic", both="{} is a source of both", verb="is a source of", appeal=8),
        Relation(name="HAS_THEME", kind="topic", both="both are {}", appeal=2),
        Relation(name="IN_CATEGORY", kind="topic", both="both are in Wikipedia's category “{}”", appeal=0.1),
        Relation(name="FROM_STUDIO", kind="topic", both="both come from {}", appeal=0.5),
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


def release_year(titles: "pd.Series[str]") -> "pd.Series[str]":
    return titles.str.extract(r"\((\d{4})\)$", expand=False)


def catalogue_facts(films: pd.DataFrame) -> pd.DataFrame:
    """What a table of `id`, `name` and `genres` says with no outside graph."""
    genres = listed_facts(films["id"], films["genres"], HAS_GENRE, "genre:")
    return pd.concat([genres, listed_facts(films["id"], release_year(films["name"]), "RELEASED_IN", "year:")])


CREDITS = {
    r"director|directed by": ("director", FILMS.relation("DIRECTED_BY")),
    r"act(or|ress)|cast|star|starring": ("actor", FILMS.relation("STARRING")),
    r"(screen)?writer|written by": ("writer", FILMS.relation("WRITTEN_BY")),
    r"producer|produced by": ("producer", FILMS.relation("PRODUCED_BY")),
    r"composer|music by": ("composer", FILMS.relation("MUSIC_BY")),
    r"cinematograph(y|er)": ("cinematographer", FILMS.relation("FILMED_BY")),
}
"""The label and the relation for a column or a predicate, by a pattern for its name."""


def numbered_series(graph: KnowledgeGraph) -> list[dict[int, int]] | None:
    """For each series, its items by their number. None for a catalogue of other things.

    A sequel's title is another film's with a number from 2 to 9, in digits or Roman, and any subtitle.
    """
    if graph.schema.noun != FILMS.noun:
        return None
    keys = [simplified(re.sub(r"\(.*\)", "", name)).removeprefix("the ") for name in graph.items["name"].tolist()]
    series: dict[str, dict[int, int]] = {}
    for row, key in enumerate(keys):
        if match := SEQUEL.fullmatch(key):
            series.setdefault(match["stem"], {})[NUMERALS.get(match["number"]) or int(match["number"])] = row
    for row in np.argsort(graph.views, kind="stable").tolist():  # of a film and its remake, the better known
        series.get(keys[row], {})[1] = row
    return list(series.values())
