"""A graph's relations, by the names that people give them."""

import re

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.schema import Relation, Schema

ALSO_CALLED = {
    "DIRECTED_BY": "director",
    "STARRING": "actor",
    "WRITTEN_BY": "writer",
    "PRODUCED_BY": "producer",
    "MUSIC_BY": "composer",
    "FILMED_BY": "cinematographer",
    "EDITED_BY": "editor",
    "RELEASED_IN": "year",
    "TAUGHT_BY": "instructor",
}
"""The labels of these types of edge, which stored graphs do not carry."""


def label(relation: Relation) -> str:
    from_name = re.sub(r"^(HAS|IN|FROM)_", "", relation.name).replace("_", " ").lower()
    return relation.label or ALSO_CALLED.get(relation.name) or from_name


def relation_named(schema: Schema, name: str) -> int:
    """Its position. "genre" is whatever stands for genres in this data."""
    wanted = name.strip().casefold()
    for code, relation in enumerate(schema.relations):
        if wanted in (
            relation.name.casefold(),
            label(relation).casefold(),
            *["genre", schema.genre_name.casefold()] * (relation.kind == "genre"),
        ):
            return code
    choices = ", ".join(label(relation) for relation in schema.relations) or "none"
    raise InputError(f"There is no attribute {name!r}. Choose from: {choices}.")


def spread(facts: pd.DataFrame, items: int) -> float:
    """How well one relation's facts divide a catalogue: their entropy, times the share of the items that have one."""
    shares = facts["entity"].value_counts(normalize=True)
    return float(-(shares * np.log2(shares)).sum() * facts["item"].nunique() / items)
