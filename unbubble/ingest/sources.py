"""From the source that a user names to a graph."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.ingest import dbpedia, movielens, published
from unbubble.ingest import paper as paper_rules
from unbubble.ingest.files import Bundle
from unbubble.ingest.films import FILMS, catalogue_facts
from unbubble.ingest.links import checked_links
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sample import sample_graph


def read_source(
    source: str | Path, kg: str | Path | None = None, *, name: str | None = None, paper: bool = False
) -> tuple[KnowledgeGraph, LoadReport]:
    """`source` is the text "ml-1m" or "sample", or the path of a folder or zip in MovieLens-1M's layout."""
    report = LoadReport()
    if source == "sample":
        if kg or paper:
            raise InputError("The sample brings its own graph. Leave out --kg and --paper.")
        graph = sample_graph(name or "sample")
        report.notes.append("The films are real. The viewers and their ratings are simulated.")
    else:
        if source == "ml-1m":
            source, kg = published.download_ratings(), kg or published.download_graph()
        path = Path(source).expanduser()
        name = name or (path.resolve().name if path.is_dir() else path.stem)
        graph = _read_movielens(name, Bundle(path), Bundle(Path(kg).expanduser()) if kg else None, paper, report)
    report.describe(graph)
    return graph, report


def _read_movielens(name: str, bundle: Bundle, kg: Bundle | None, paper: bool, report: LoadReport) -> KnowledgeGraph:
    if paper and not kg:
        raise InputError("--paper keeps only the films that are linked to the graph, so it needs --kg.")
    films = movielens.read_films(bundle, report)
    ratings = movielens.read_ratings(bundle, films, report)
    facts = []
    if kg:
        source = dbpedia.read_dbpedia(kg, report)
        if paper:
            films, ratings = paper_rules.preprocess(films, ratings, source, report)
        links = checked_links(films, source, report)
        facts.append(
            dbpedia.film_facts(links, source.triples, paper_rules.PREDICATES if paper else dbpedia.TELLING, report)
        )
        report.notes.append(
            f"{len(links):,} films are linked to DBpedia. The other {len(films) - len(links):,} are kept, "
            "and are reached by genre and co-viewing."
        )
    else:
        report.notes.append("With no --kg, the graph holds only genres, years and co-viewing.")
    graph = KnowledgeGraph.from_ids(name, FILMS, films, ratings, pd.concat([catalogue_facts(films), *facts]))
    genders = movielens.read_genders(bundle)
    groups = [genders.get(user, "") for user in graph.users["id"]]
    return replace(graph, users=table("users", graph.users.assign(group=groups)))
