"""From the source that a user names to a graph."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import Records
from unbubble.ingest import dbpedia, movielens, published
from unbubble.ingest import paper as paper_rules
from unbubble.ingest.diversity import with_diversity
from unbubble.ingest.files import Bundle, is_bundle
from unbubble.ingest.films import FILMS, catalogue_facts
from unbubble.ingest.layouts import ATOMIC_GRAPH, Source, members, parts_of
from unbubble.ingest.links import checked_links
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sample import sample_records
from unbubble.ingest.tabular import TableReader

Given = str | Path | pd.DataFrame | None
MAX_ITEMS, MAX_EVENTS = 1_000_000, 200_000_000


def default_name(source: Given) -> str:
    if not isinstance(source, str | Path):
        return "data"
    path = Path(source).expanduser()
    own_folder = path.is_dir() and source not in ("ml-1m", "sample")
    return path.resolve().name if own_folder else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def read_source(
    source: Given,
    kg: Given = None,
    items: Given = None,
    *,
    name: str | None = None,
    onto: KnowledgeGraph | None = None,
    **options: object,
) -> tuple[KnowledgeGraph, LoadReport]:
    """A new graph, or the graph `onto` with these files appended. The `options` are the fields of `ReadOptions`.

    `source` is the text "ml-1m" or "sample", a folder or zip in a known layout, or a table of events.
    """
    report = LoadReport()
    records = _read(source, kg, items, ReadOptions.checked(**options), onto, report)
    if len(records.events) > MAX_EVENTS or max(len(records.items), records.events["item"].nunique()) > MAX_ITEMS:
        raise InputError(f"That is over the limit of {MAX_EVENTS:,} events or {MAX_ITEMS:,} items.")
    graph = records.appended_to(onto) if onto else records.graph(name or default_name(source))
    if onto:
        report.drop(len(onto.events) + len(records.events) - len(graph.events), "events that were already loaded")
    report.describe(graph, onto)
    return graph, report


def _read(
    source: Given, kg: Given, items: Given, options: ReadOptions, onto: KnowledgeGraph | None, report: LoadReport
) -> Records:
    if isinstance(source, str) and source == "sample":
        if kg is not None or items is not None or options != ReadOptions():
            raise InputError("The sample brings its own graph. Leave out --kg, --items and the other options.")
        report.notes.append("The films are real. The viewers and their ratings are simulated.")
        return sample_records()
    if isinstance(source, str) and source == "ml-1m":
        source, kg = published.download_ratings(), published.download_graph() if kg is None else kg
    events, graph, catalogue = map(_opened, (source, kg, items))
    wiki = graph if isinstance(graph, Bundle) and not graph.matching(ATOMIC_GRAPH["kg"]) else None
    if options.paper and not wiki:
        raise InputError("--paper keeps only the films that are linked to DBpedia, so it needs that graph as --kg.")

    labels: dict[str, str] = {}
    if isinstance(events, Bundle) and (events.find("ratings.dat") or events.find("movies.dat")):
        if catalogue is not None or graph is not wiki or options != ReadOptions(paper=options.paper):
            raise InputError("MovieLens-1M's layout takes only --paper, and the DBpedia graph as --kg.")
        records = _movielens(events, report)
        if not wiki:
            report.notes.append("With no --kg, the graph holds only genres, years and co-viewing.")
    else:
        parts, words = parts_of(events, report) if isinstance(events, Bundle) else ({}, None)
        if isinstance(catalogue, Bundle):
            raise InputError(f"--items takes one table, and {catalogue.path} is a folder or zip.")
        given = {"events": events, "items": catalogue, "kg": graph}
        parts |= {part: table for part, table in given.items() if table is not None and not isinstance(table, Bundle)}
        if graph is not None and not wiki:
            parts.pop("links", None)
            parts |= _atomic_graph(graph)
        reader = TableReader(options, onto, report)
        records, labels = reader.read(parts, words), reader.labels
    if wiki:
        records = _with_dbpedia(records, wiki, options.paper, report)
    return records if onto else with_diversity(records, labels, report)


def _opened(given: Given) -> Bundle | Path | pd.DataFrame | None:
    if given is None or isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | Path):
        raise InputError(f"Can't load a {type(given).__name__}. Give a path or a pandas DataFrame.")
    path = Path(given).expanduser()
    if path.name.lower() == "ratings.dat" and path.is_file():
        return Bundle(path.parent, depth=1)
    return Bundle(path) if is_bundle(path) else path


def _atomic_graph(graph: Bundle | Path | pd.DataFrame) -> dict[str, Source]:
    """RecBole's triples come with a file that links items to entities."""
    if isinstance(graph, Bundle):
        return dict(members(graph, ATOMIC_GRAPH))
    if isinstance(graph, Path) and graph.suffix == ".kg" and graph.with_suffix(".link").exists():
        return {"links": graph.with_suffix(".link")}
    return {}


def _movielens(bundle: Bundle, report: LoadReport) -> Records:
    films = movielens.read_films(bundle, report)
    ratings = movielens.read_ratings(bundle, films, report)
    return Records(FILMS, films[["id", "name"]], ratings, catalogue_facts(films), movielens.read_genders(bundle))


def _with_dbpedia(records: Records, kg: Bundle, paper: bool, report: LoadReport) -> Records:
    source, films, ratings = dbpedia.read_dbpedia(kg, report), records.items, records.events
    if paper:
        films, ratings = paper_rules.preprocess(films, ratings, source, report)
    links = checked_links(films, source, report)
    facts = dbpedia.film_facts(links, source.triples, paper_rules.PREDICATES if paper else dbpedia.TELLING, report)
    report.notes.append(
        f"{len(links):,} films are linked to DBpedia. The other {len(films) - len(links):,} are kept, "
        "and are reached by genre and co-viewing."
    )
    own = [relation for relation in records.schema.relations if relation.name not in FILMS.link_types]
    schema = records.schema.model_copy(update={"relations": (*FILMS.relations, *own)})
    facts = pd.concat([records.facts[records.facts["item"].isin(films["id"])], facts])
    return replace(records, schema=schema, items=films, events=ratings, facts=facts)
