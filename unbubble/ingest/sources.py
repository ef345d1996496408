"""From the source that a user names to a graph."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from unbubble.cpus import fit_thread_pools
from unbubble.defaults import MAX_EVENTS, MAX_ITEMS
from unbubble.errors import InputError
from unbubble.graph.export import read_graph
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import Records, Stored
from unbubble.ingest.diversity import with_diversity
from unbubble.ingest.files import Bundle, is_bundle, is_in_export
from unbubble.ingest.layouts import ANY_TABLE, ATOMIC_GRAPH, Source, members, parts_of
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.presets import movielens, published
from unbubble.ingest.presets.links import with_dbpedia
from unbubble.ingest.presets.sample import sample_records
from unbubble.ingest.report import LoadReport
from unbubble.ingest.tabular import TableReader
from unbubble.ingest.vectors import with_vectors

Given = str | Path | pd.DataFrame | None
NO_GRAPH = "none"
"""As `kg`, it keeps MovieLens-1M's graph from being downloaded."""


def default_name(source: Given) -> str:
    if not isinstance(source, str | Path):
        return "data"
    path = Path(source).expanduser()
    own_folder = path.is_dir() and source not in ("ml-1m", "sample")
    return path.resolve().name if own_folder else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def read_source(
    source: Given, kg: Given = None, items: Given = None, *, name: str | None = None, **options: object
) -> tuple[KnowledgeGraph, LoadReport]:
    """The `options` are the fields of `ReadOptions`.

    `source` is the text "ml-1m" or "sample", an export, a folder or zip in a known layout, or a table of events.
    """
    if exported := _exported(source):
        if kg is not None or items is not None or ReadOptions.checked(**options) != ReadOptions():
            raise InputError(f"{source} is an export, which is loaded whole. Leave out the other options.")
        graph, report = replace(exported, name=name or default_name(source)), LoadReport()
    else:
        records, report = read_records(source, kg, items, onto=None, **options)
        graph = records.graph(name or default_name(source))
    report.describe(graph)
    return graph, report


def read_records(
    source: Given, kg: Given, items: Given, *, onto: Stored | None, **options: object
) -> tuple[Records, LoadReport]:
    """`onto` is the dataset that they will be appended to, if any."""
    fit_thread_pools()
    if onto and _exported(source):
        raise InputError(f"{source} is an export, which is loaded whole. Leave out --append.")
    report = LoadReport()
    reading = ReadOptions.checked(**options)
    records = with_vectors(_read(source, kg, items, reading, onto, report), reading.embed, onto)
    if len(records.events) > MAX_EVENTS or max(len(records.items), records.events["item"].nunique()) > MAX_ITEMS:
        raise InputError(f"That is over the limit of {MAX_EVENTS:,} events or {MAX_ITEMS:,} items.")
    return records, report


def _exported(source: Given) -> KnowledgeGraph | None:
    """The graph of a folder or zip that holds one export and no other data."""
    if not isinstance(source, str | Path) or source in ("ml-1m", "sample"):
        return None
    bundle = _opened(source)
    if not isinstance(bundle, Bundle) or len(bundle.exports) != 1 or bundle.matching(rf".*({ANY_TABLE}|\.dat|\.inter)"):
        return None
    return read_graph(bundle.path, lambda name: bundle.member(str(bundle.exports[0] / name)))


def _read(
    source: Given, kg: Given, items: Given, options: ReadOptions, onto: Stored | None, report: LoadReport
) -> Records:
    if isinstance(source, str) and source == "sample":
        if kg is not None or items is not None or options != ReadOptions():
            raise InputError("The sample brings its own graph. Leave out --kg, --items and the other options.")
        report.notes.append("The films are real. The viewers and their ratings are simulated.")
        return sample_records()
    if isinstance(source, str) and source == "ml-1m":
        source, kg = published.download_ratings(), published.download_graph() if kg is None else kg
    events, graph, catalogue = map(_opened, (source, None if isinstance(kg, str) and kg == NO_GRAPH else kg, items))
    if isinstance(graph, Bundle) and graph.exports and not graph.matching(".*"):
        raise InputError(f"{graph.path} is an export. Load it as the source, with no --kg.")
    wiki = graph if isinstance(graph, Bundle) and not graph.matching(ATOMIC_GRAPH["kg"]) else None

    labels: dict[str, str] = {}
    if isinstance(events, Bundle) and (events.find("ratings.dat") or events.find("movies.dat")):
        of_tables = (options.columns, options.date_order, options.noun, options.verb, options.events, options.goal)
        if catalogue is not None or graph is not wiki or any(of_tables):
            raise InputError(
                "MovieLens-1M's layout takes only --paper, --encoding, --rating-scale and DBpedia as --kg."
            )
        records = movielens.read_movielens(events, options, onto, report)
        if kg is None and not onto and movielens.has_movielens_ids(records.items):
            wiki = published.graph_if_available(report)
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
    if options.paper and not wiki:
        raise InputError("--paper keeps only the films that are linked to DBpedia, so it needs that graph as --kg.")
    if wiki:
        records = with_dbpedia(records, wiki, options.paper, report)
    return records if onto else with_diversity(records, labels, report)


def _opened(given: Given) -> Bundle | Path | pd.DataFrame | None:
    if given is None or isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | Path):
        raise InputError(f"Can't load a {type(given).__name__}. Give a path or a pandas DataFrame.")
    path = Path(given).expanduser()
    if path.name.lower() == "ratings.dat" and path.is_file():
        return Bundle(path.parent, depth=1)
    if path.is_file() and path.suffix in (".parquet", ".json") and is_in_export(path):
        raise InputError(f"{path} is part of an export, and holds row numbers for ids. Load the folder {path.parent}.")
    return Bundle(path) if is_bundle(path) else path


def _atomic_graph(graph: Bundle | Path | pd.DataFrame) -> dict[str, Source]:
    """RecBole's triples come with a file that links items to entities."""
    if isinstance(graph, Bundle):
        return dict(members(graph, ATOMIC_GRAPH))
    if isinstance(graph, Path) and graph.suffix == ".kg" and graph.with_suffix(".link").exists():
        return {"links": graph.with_suffix(".link")}
    return {}
