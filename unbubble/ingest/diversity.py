"""Chooses what lists are spread over when the data names no genre."""

from dataclasses import replace

import pandas as pd

from unbubble.graph.attributes import spread
from unbubble.graph.records import Records
from unbubble.graph.schema import IN_CLUSTER, Relation
from unbubble.ingest.report import LoadReport

FEWEST_VALUES, MOST_VALUES, FEWEST_ITEMS = 4, 100, 0.6
MAX_GENRES = 200
CLUSTERS = Relation(name=IN_CLUSTER, kind="genre", both="both are in the learnt cluster “{}”")


def with_diversity(records: Records, labels: dict[str, str], report: LoadReport) -> Records:
    """The genre if there is one; else the attribute that divides the catalogue best; else learnt clusters.

    `labels` gives each relation's name in the data's own words.
    """
    items = pd.concat([records.items["id"], records.events["item"].drop_duplicates()]).nunique()
    relations = {relation.name: relation for relation in records.schema.relations}
    by_relation = {str(name): facts for name, facts in records.facts.groupby("relation", sort=False)}
    chosen = next((name for name in records.schema.names("genre") if name in by_relation), None)
    why = "There is no genre column"
    if chosen and (count := by_relation[chosen]["entity"].nunique()) > MAX_GENRES:
        why = f"{count:,} values of {labels.get(chosen, 'genre')} are over the limit of {MAX_GENRES} for genres"
        relations[chosen], chosen = relations[chosen].model_copy(update={"kind": "topic"}), None
    if chosen is None:
        named = {name: facts for name, facts in by_relation.items() if "{}" in relations[name].both}
        merit = {name: _merit(facts, items) for name, facts in named.items() if relations[name].kind != "feature"}
        chosen = max(merit, key=merit.__getitem__) if any(merit.values()) else IN_CLUSTER
        relations[chosen] = relations.get(chosen, CLUSTERS).model_copy(update={"kind": "genre"})
        over = labels.get(chosen, "clusters learnt from the events and titles")
        report.notes.append(f"{why}, so lists are diversified over {over}. Choose a column with --column genre=NAME.")
    name = "cluster" if chosen == IN_CLUSTER else labels.get(chosen, "genre")
    kept = tuple(r for r in relations.values() if r.kind != "genre" or r.name == chosen)
    return replace(records, schema=records.schema.model_copy(update={"relations": kept, "genre_name": name}))


def _merit(facts: pd.DataFrame, items: int) -> float:
    """0 for an attribute that could not stand for genres."""
    values, covered = facts["entity"].nunique(), facts["item"].nunique() / items
    return spread(facts, items) * (FEWEST_VALUES <= values <= min(MOST_VALUES, items / 2) and covered >= FEWEST_ITEMS)
