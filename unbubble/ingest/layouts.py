"""Finds the tables of a folder or zip by their file names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from unbubble.errors import InputError
from unbubble.ingest.files import Bundle, read_file
from unbubble.ingest.formats import Expected, read_sheet
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet, frame_sheet

TABLE = r"\.(csv|tsv|parquet)(\.gz)?"
ANY_TABLE = r"\.(csv|tsv|parquet|jsonl|ndjson|xlsx)(\.gz)?"
USUAL_NAMES = {
    "events": "ratings|events|interactions",
    "items": "movies|items|products|catalog|catalogue",
    "kg": "kg|triples",
    "tags": "tags",
}
"""Those of MovieLens' CSV files, and those that people usually give their own files and sheets."""


class Layout(NamedTuple):
    files: Mapping[str, str]
    """A pattern for each part's file name. Only the events are required."""
    words: tuple[str, str] | None = None


ATOMIC_GRAPH = {"kg": r".*\.kg", "links": r".*\.link"}
LAYOUTS = (
    Layout({"events": r".*\.inter", "items": r".*\.item", **ATOMIC_GRAPH}),  # RecBole
    Layout({"events": r"implicit_ratings_\w+\.csv", "items": r"items_\w+\.csv"}, ("lesson", "viewed")),  # MARS
    # A workbook beside a CSV file is most often its source, so it counts only where there is none.
    *(Layout({part: f"({names}){kind}" for part, names in USUAL_NAMES.items()}) for kind in (TABLE, ANY_TABLE)),
    *(Layout({"events": f".*{kind}"}) for kind in (TABLE, ANY_TABLE)),
)


class Member(NamedTuple):
    bundle: Bundle
    name: str


Source = Path | Member | pd.DataFrame


def parts_of(bundle: Bundle, report: LoadReport) -> tuple[dict[str, Source], tuple[str, str] | None]:
    """The files by part, and any noun and verb that the layout implies."""
    for layout in LAYOUTS:
        if bundle.matching(layout.files["events"]):
            parts = members(bundle, layout.files)
            read = {member.name for member in parts.values()}
            if unread := [name for name in bundle.matching(f".*({ANY_TABLE}|\\.user)") if name not in read]:
                report.notes.append(f"Not read: {', '.join(Path(name).name for name in unread[:10])}.")
            return dict(parts), layout.words
    raise InputError(f"{bundle.path} has no ratings.dat, and no table of events. Name the file that holds them.")


def members(bundle: Bundle, files: Mapping[str, str]) -> dict[str, Member]:
    found = {part: names for part, pattern in files.items() if (names := bundle.matching(pattern))}
    for part, names in found.items():
        if len(names) > 1:
            raise InputError(
                f"In {bundle.path}, the {part} could be {names[0]} or {names[1]}. "
                "Name the files themselves: load-kg EVENTS --items FILE --kg FILE."
            )
    return {part: Member(bundle, names[0]) for part, names in found.items()}


def open_sheet(part: str, source: Source, is_header: Callable[[list[str]], bool], encoding: str | None) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return frame_sheet(source.attrs.get("name", f"the {part} DataFrame"), source)
    content = source.bundle.member(source.name) if isinstance(source, Member) else read_file(source)
    return read_sheet(Path(source.name).name, content, Expected(is_header, USUAL_NAMES.get(part, part), encoding))
