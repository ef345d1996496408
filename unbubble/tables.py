"""Results as tables, and tables as files that a spreadsheet opens safely."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from unbubble.folders import replacing

if TYPE_CHECKING:
    from unbubble.recommender.results import ExplainedList

LIST_COLUMNS = {
    "user": "str",
    "rank": "int64",
    "item": "str",
    "title": "str",
    "score": "float64",
    "reason": "str",
    "path": "str",
}
LISTS_AT_ONCE = 5000
FORMULA = r"\s*[=+@]|[\t\r]|\s*-(?:[^\d]|\d.*[^\d.])"


def to_frame(lists: Iterable["ExplainedList"]) -> pd.DataFrame:
    """A row for each listed item. `path` is JSON, and is missing where there is none."""
    rows = (
        (
            listed.user,
            rank,
            e.item,
            e.title,
            e.score,
            e.reason,
            e.path and json.dumps(e.path.to_dict(), ensure_ascii=False),
        )
        for listed in lists
        for rank, e in enumerate(listed.items, 1)
    )
    return pd.DataFrame(rows, columns=list(LIST_COLUMNS)).astype(LIST_COLUMNS)


def write_lists(lists: Iterable["ExplainedList"], path: Path) -> None:
    """As JSON lines, CSV or Parquet, by the suffix. The file appears whole or not at all."""
    if path.suffix.lower() != ".jsonl":
        write_table(_frames(iter(lists)), path)
        return
    with replacing(path) as file:
        file.writelines(f"{json.dumps(listed.to_dict())}\n".encode() for listed in lists)


def write_table(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """At least one part, all with the same columns."""
    with replacing(path) as file:
        {".csv": _write_csv, ".parquet": _write_parquet, ".jsonl": _write_jsonl}[path.suffix.lower()](iter(parts), file)


def _frames(lists: Iterator["ExplainedList"]) -> Iterator[pd.DataFrame]:
    yield to_frame(islice(lists, LISTS_AT_ONCE))
    while some := list(islice(lists, LISTS_AT_ONCE)):
        yield to_frame(some)


def _write_csv(parts: Iterator[pd.DataFrame], file: BinaryIO) -> None:
    """An apostrophe stops a spreadsheet running a cell as a formula. Without the byte-order mark, it garbles titles."""
    for number, part in enumerate(parts):
        text = {name: part[name] for name in part.columns if part[name].dtype == "str"}
        safe = part.assign(**{name: cells.mask(cells.str.match(FORMULA), "'" + cells) for name, cells in text.items()})
        marked = not number and "title" in part
        file.write(
            safe.to_csv(index=False, header=not number, lineterminator="\r\n").encode(
                "utf-8-sig" if marked else "utf-8"
            )
        )


def _write_parquet(parts: Iterator[pd.DataFrame], file: BinaryIO) -> None:
    first = pa.Table.from_pandas(next(parts), preserve_index=False)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(pa.Table.from_pandas(part, first.schema, preserve_index=False))


def _write_jsonl(parts: Iterator[pd.DataFrame], file: BinaryIO) -> None:
    for part in (part for part in parts if len(part)):
        file.write(part.to_json(orient="records", lines=True, date_format="iso", date_unit="ns").encode())
