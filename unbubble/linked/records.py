"""From what was read of a graph to records, through the reader of tables."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.records import Records, Stored
from unbubble.graph.schema import Relation
from unbubble.ingest.attributes import genre_relation, onward_relation, relation_for
from unbubble.ingest.diversity import with_diversity
from unbubble.ingest.event_types import usual_type
from unbubble.ingest.layouts import Source
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import frame_sheet
from unbubble.ingest.tabular import TableReader
from unbubble.ingest.times import read_times
from unbubble.ingest.values import tidied
from unbubble.ingest.vectors import with_vectors
from unbubble.linked.mapping import Link, Mapping
from unbubble.linked.reading import Catalogue

EVENTS, ITEMS = "the graph's events", "the graph's items"


def joined(frames: Sequence[pd.DataFrame], mapping: Mapping) -> tuple[pd.DataFrame, int | None]:
    """The events of every pattern in one table. Also the time given to those that have none, where others do."""
    first = mapping.events[0]
    kind = usual_type(first.name)
    is_plain = not (mapping.options.get("events") or mapping.options.get("goal"))
    if len(frames) == 1 and is_plain and (not kind or kind.meaning in ("interest", "goal")):
        return frames[0], None
    tables = []
    for frame, events in zip(frames, mapping.events, strict=True):
        if "event" not in frame and not events.name:
            raise InputError(f"Beside other patterns, a query must name its type, as in 'view' AS event: {events}")
        if "time" in frame:  # each may write it in its own way
            sheet = frame_sheet(EVENTS, frame[["item", "time"]])
            times = read_times(sheet, "time", mapping.options.get("date_order")).reindex(frame.index + 1)
            frame = frame.assign(time=times.astype("Int64").array)
        tables.append(frame if "event" in frame else frame.assign(event=events.name))
    timed = [table["time"] for table in tables if "time" in table]
    undated = None
    if 0 < len(timed) < len(tables):
        undated = mapping.undated or int(pd.concat(timed).min())
        tables = [
            table if "time" in table else table.assign(time=undated).astype({"time": "Int64"}) for table in tables
        ]
    return pd.concat(tables, ignore_index=True), undated


def records_of(
    events: pd.DataFrame | None, catalogue: Catalogue | None, mapping: Mapping, onto: Stored | None, report: LoadReport
) -> Records:
    columns = mapping.options["columns"] if catalogue else {}
    options = ReadOptions.checked(**mapping.options | {"columns": columns | {"item": "item"}})
    parts: dict[str, Source] = {}
    if events is not None:
        parts["events"] = _called(events, EVENTS)
    if catalogue:
        assert mapping.items
        is_title = mapping.items.id.casefold() in ("name", "title") or mapping.items.id in columns.get("title", ())
        repeated_id = [] if is_title or mapping.items.id == "item" else [mapping.items.id]
        parts["items"] = _called(catalogue.items.drop(columns=repeated_id, errors="ignore"), ITEMS)
    reader = TableReader(options, onto, report)
    records = reader.read(parts)
    report.notes[:] = [note for note in report.notes if not note.startswith(f"In {EVENTS}:")]

    if catalogue:
        relations = {relation.name: relation for relation in records.schema.relations}
        named = [reader.types.named(_relation(link, mapping)) for link in mapping.links]
        for link, relation in zip(mapping.links, named, strict=True):
            relations.setdefault(relation.name, relation)
            reader.labels.setdefault(relation.name, link.label)
        facts = catalogue.facts.assign(name=tidied(catalogue.facts["name"]))
        facts = facts[(facts["name"] != "") & facts["item"].isin(records.items["id"])]
        facts["relation"] = pd.array([relation.name for relation in named], "str").take(facts.pop("link").to_numpy())
        records = replace(
            records,
            schema=records.schema.model_copy(update={"relations": tuple(relations.values())}),
            facts=pd.concat([records.facts, facts], ignore_index=True),
        )
    return with_vectors(records if onto else with_diversity(records, reader.labels, report), options.embed, onto)


def relation_names(mapping: Mapping, stored: Stored) -> list[str]:
    """That of each link."""
    types = TableReader(ReadOptions(), stored, LoadReport()).types
    return [types.named(_relation(link, mapping)).name for link in mapping.links]


def _relation(link: Link, mapping: Mapping) -> Relation:
    if link.label == mapping.genre:
        return genre_relation(link.label)
    return (relation_for if link.after is None else onward_relation)(link.label, link.name is not None)


def _called(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    frame = frame.reset_index(drop=True)
    frame.attrs["name"] = name
    return frame
