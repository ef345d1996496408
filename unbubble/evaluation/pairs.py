"""Equivalent items and analogies, for validating item vectors: a user's own, or derived from titles."""

from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import Ints
from unbubble.graph.spelling import simplified
from unbubble.ingest.layouts import open_sheet
from unbubble.ingest.presets.films import SERIES, numbered_series
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import plain
from unbubble.ingest.values import read_ids
from unbubble.studies.vectors.text import words_of

MOST_ANALOGIES = 2000


class Tests(NamedTuple):
    pairs: Ints
    """Rows a, b."""
    analogies: Ints
    """Rows a, b, c, d: a is to b as c is to d."""
    rule: str
    from_titles: bool


def tests_for(graph: KnowledgeGraph, pairs: Path | None, analogies: Path | None) -> Tests:
    if pairs or analogies:
        return Tests(_read(pairs, "ab", graph), _read(analogies, "abcd", graph), "from your own files", False)
    series = numbered_series(graph)
    return _namesakes(graph) if series is None else _sequels(series, graph.schema.noun)


def without_series(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Less the facts that give a series away: those that name one, or that repeat a word of their item's title."""
    titles, labels = (
        [set(words_of(name)) for name in table["name"].tolist()] for table in (graph.items, graph.entities)
    )
    facts, relations = graph.facts, graph.schema.relations
    echoes = np.array([bool(titles[item] & labels[entity]) for item, _, entity in facts.itertuples(index=False)], bool)
    topical = facts["relation"].isin([code for code, r in enumerate(relations) if r.kind in ("topic", "feature")])
    telling = facts["entity"].map(pd.Series(echoes).groupby(facts["entity"].to_numpy()).mean()) >= 0.5
    named = graph.entities["name"].str.contains(SERIES).to_numpy()[facts["entity"]]
    by_relation = facts["relation"].isin([c for c, r in enumerate(relations) if SERIES.search(r.name)])
    return replace(graph, facts=facts[~(topical & (telling | named | by_relation))])


def _sequels(series: list[dict[int, int]], noun: str) -> Tests:
    pairs = [pair for parts in series for pair in pairwise(parts[number] for number in sorted(parts))]
    firsts = [(parts[1], parts[2]) for parts in series if parts.keys() >= {1, 2}]
    rule = f"each {noun} and the next of its numbered series; an analogy is the first two of one series and of another"
    return _tests(pairs, [(*a, *b) for a, b in combinations(firsts, 2)], rule)


def _namesakes(graph: KnowledgeGraph) -> Tests:
    keys = graph.items["name"].map(simplified)
    pairs = [pair for rows in keys.groupby(keys).groups.values() for pair in pairwise(rows.tolist())]
    codes = [code for code, relation in enumerate(graph.schema.relations) if relation.kind == "genre"]
    genres = graph.facts[graph.facts["relation"].isin(codes)].groupby("item")["entity"].min().to_dict()
    moves: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for rows in keys[keys.duplicated(keep=False) & keys.index.isin(genres)].groupby(keys).groups.values():
        for a, b in combinations(sorted(rows.tolist(), key=genres.__getitem__)[:10], 2):
            if genres[a] != genres[b]:
                moves.setdefault((genres[a], genres[b]), []).append((a, b))
    analogies = [(*a, *b) for same in moves.values() for a, b in combinations(same[:50], 2) if not set(a) & set(b)]
    over = graph.schema.genre_name
    return _tests(
        pairs, analogies, f"items with the same title; an analogy is two such pairs across the same two kinds of {over}"
    )


def _tests(pairs: list[tuple[int, int]], analogies: list[tuple[int, int, int, int]], rule: str) -> Tests:
    every = max(1, -(-len(analogies) // MOST_ANALOGIES))
    return Tests(
        np.array(pairs, np.int64).reshape(-1, 2), np.array(analogies[::every], np.int64).reshape(-1, 4), rule, True
    )


def _read(path: Path | None, columns: str, graph: KnowledgeGraph) -> Ints:
    if path is None:
        return np.empty((0, len(columns)), np.int64)
    sheet = open_sheet("pairs", path, lambda header: set(columns) <= set(map(plain, header)), encoding=None)
    header = {plain(column): column for column in sheet.frame.columns}
    if not set(columns) <= header.keys() or sheet.frame.empty:
        raise InputError(f"{path} needs a header with the columns {', '.join(columns)}, and item ids under it.")
    rows = []
    for column in map(header.__getitem__, columns):
        rows.append(pd.Index(graph.items["id"]).get_indexer(pd.Index(read_ids(sheet, column, LoadReport()))))
        if (rows[-1] < 0).any():
            raise sheet.fault(column, pd.Series(rows[-1] < 0, sheet.frame.index), f"is no item's id in {graph.name!r}.")
    return np.stack(rows, 1)
