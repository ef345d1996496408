"""Reads a knowledge graph given as rows of head, relation and tail."""

import re
from collections.abc import Sequence

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.schema import HAS_GENRE, Relation
from unbubble.ingest.attributes import RelationNames, genre_relation, label_of, onward_relation, relation_for
from unbubble.ingest.presets.dbpedia import page_title
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import THINGS, plain
from unbubble.ingest.sheets import Sheet
from unbubble.ingest.values import read_ids, tidied, unescaped

PARTS = {
    "head": rf"(head|subject|source|src|from|h|s|{THINGS})(id)?",
    "relation": r"(relation|predicate|rel|relationship|property|type|edge|r|p)(id|type|name)?",
    "tail": r"(tail|object|target|dst|to|entity|value|t|o)(id)?",
}
NAMING = ("name", "label", "title")
OPAQUE = r"[mg]\.[0-9a-z_]+|/m/\w+|[A-Za-z]{0,3}[_:]?\d+"
MAX_RELATIONS = 60
MOST_PARENTS = 1.5
"""On average. A link between entities is followed only from many to one."""
MOST_LEVELS = 5


def triple_columns(header: Sequence[str]) -> list[str] | None:
    found = [next((c for c in header if re.fullmatch(pattern, plain(c))), "") for pattern in PARTS.values()]
    return found if all(found) else None


def read_triples(
    sheet: Sheet, links: Sheet | None, items: pd.DataFrame, has_genre: bool, types: RelationNames, report: LoadReport
) -> tuple[list[pd.DataFrame], dict[str, Relation]]:
    """Facts, and their relations by label. An item is known by its id, or by the entity that `links` gives it.

    Each predicate is read in the direction in which it more often starts at an item.
    """
    if not (columns := triple_columns(list(sheet.frame.columns))):
        raise InputError(f"{sheet.name} needs a header line that names its columns head, relation and tail.")
    sheet = sheet.without((sheet.frame[columns] == "").any(axis=1), "with an empty cell", report)
    sheet = sheet.without(sheet.frame[columns].duplicated(), "that repeat an earlier row", report)
    triples = pd.DataFrame({part: read_ids(sheet, c, report) for part, c in zip(PARTS, columns, strict=True)})
    triples["label"] = triples["relation"].map({name: label_of(name) for name in triples["relation"].unique()})
    naming = triples["label"].isin(NAMING)
    names = triples[naming].drop_duplicates("head").set_index("head")["tail"].pipe(unescaped).pipe(tidied)
    item_of = _item_of(links, items, report)

    found, stray = [], []
    for _, rows in triples[~naming].groupby("relation", sort=False):
        forwards = rows["head"].isin(item_of.index).sum() >= rows["tail"].isin(item_of.index).sum()
        start, end = ("head", "tail") if forwards else ("tail", "head")
        facts = pd.DataFrame({"item": rows[start].map(item_of), "entity": tidied(rows[end])})
        stray += facts.index[facts["item"].isna()].tolist()
        if len(facts := facts.dropna()):
            found.append((not forwards, -len(facts), _label(rows["relation"].iloc[0], forwards), facts))
    if not found:
        raise InputError(f"No triple in {sheet.name} has an item's id at either end. Use the ids of the events.")
    found.sort(key=lambda entry: entry[:2])
    further, followed = _between_entities(triples.loc[stray], [entry[2:] for entry in found])
    found += [(False, 0, label, facts) for label, facts in further.items()]
    report.drop_rows(pd.Index(stray).difference(followed), f"rows of {sheet.name} that lead from no item", sheet.unit)

    kept, relations, stated = [], dict[str, Relation](), set[tuple[str, str]]()
    for backwards, _, label, facts in found:
        pairs = set(zip(facts["item"], facts["entity"], strict=True))
        if backwards and pairs <= stated:
            report.drop(len(facts), f"rows of {sheet.name} that only state another backwards")
            continue
        stated |= pairs
        if label not in relations and len(relations) == MAX_RELATIONS:
            report.drop(len(facts), f"rows of {sheet.name} outside its {MAX_RELATIONS} most used relations")
            continue
        name = facts["entity"].map(names).astype("str").fillna(facts["entity"].map(_name))
        if facts["entity"].isin(item_of.index).mean() > 0.9 and links:
            name = facts["entity"].map(item_of).map(items.set_index("id")["name"]).replace("", None).fillna(name)
        named = "year" in label or name.str.fullmatch(OPAQUE).mean() < 0.5
        relation = (onward_relation if label in further else relation_for)(label, named)
        relation = genre_relation(label) if label == "genre" and named and not has_genre else relation
        if relation.name == HAS_GENRE and relation.kind != "genre":
            relation = relation.model_copy(update={"name": "HAS_GRAPH_GENRE"})
        kept.append(
            facts.assign(
                relation=relations.setdefault(label, types.named(relation)).name, name=unescaped(name.astype("str"))
            )
        )
    return kept, relations


def onward(facts: pd.DataFrame, edges: pd.DataFrame, repeats: bool) -> pd.DataFrame:
    """Each item with what its entities lead to. `edges` have `start`, `entity` and any other columns."""
    reached: list[pd.DataFrame] = []
    for _ in range(MOST_LEVELS if repeats else 1):
        facts = facts[["item", "entity"]].rename(columns={"entity": "start"}).merge(edges).drop(columns="start")
        reached.append(facts := facts.drop_duplicates())
    return pd.concat(reached).drop_duplicates()


def _between_entities(
    triples: pd.DataFrame, direct: Sequence[tuple[str, pd.DataFrame]]
) -> tuple[dict[str, pd.DataFrame], "pd.Index[int]"]:
    """Facts by label, and the rows that they come from. A person's own links say nothing of their work."""
    further: dict[str, pd.DataFrame] = {}
    followed = triples.index[:0]
    for predicate, rows in triples.groupby("label", sort=False):
        ends = ["head", "tail"] if rows["head"].nunique() >= rows["tail"].nunique() else ["tail", "head"]
        edges = rows[ends].apply(tidied).set_axis(["start", "entity"], axis=1)
        if len(edges) > MOST_PARENTS * edges["start"].nunique():
            continue
        is_hierarchy = bool(re.search("parent|broader|sub|child|part of", str(predicate)))
        for label, facts in direct:
            if relation_for(label).kind != "person" and len(more := onward(facts, edges, is_hierarchy)):
                further.setdefault(f"broader {label}" if is_hierarchy else f"{label}'s {predicate}", more)
                is_used = edges["start"].isin(pd.concat([facts["entity"], more["entity"]]))
                followed = followed.union(edges.index[is_used])
    return {label: facts.reset_index(drop=True) for label, facts in further.items()}, followed


def _item_of(links: Sheet | None, items: pd.DataFrame, report: LoadReport) -> "pd.Series[str]":
    if links is None:
        return pd.Series(items["id"].array, pd.Index(items["id"]))
    if links.frame.shape[1] != 2:
        raise InputError(f"{links.name} must have two columns: the item and its entity.")
    item, entity = (
        read_ids(links, column, report) for column in sorted(links.frame.columns, key=lambda c: "entity" in c)
    )
    linked = pd.Series(item.array, pd.Index(entity))
    return linked[linked.isin(items["id"]) & ~linked.index.duplicated(keep=False)]


def _label(predicate: str, forwards: bool) -> str:
    """Read backwards, Freebase's `film.director.film` is about the director, and so is `director_of`."""
    parts = predicate.split(".")
    if not forwards and len(parts) == 3 and "/" not in predicate:
        return label_of(parts[1])
    label = label_of(predicate)
    return label if forwards else {"directed": "director", "acted in": "actor"}.get(label, label.removesuffix(" of"))


def _name(entity: str) -> str:
    return re.split(r"[/#]", page_title(entity).rstrip("/"))[-1] if "://" in entity else entity
