"""Reads a CSV, TSV or Parquet file, or a DataFrame, as a sheet of text. Nothing is interpreted yet."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from unbubble.errors import InputError
from unbubble.ingest.report import LoadReport

SEPARATORS = "\t,;|"
HEADER_WITHIN = 30  # lines
MAX_COLUMNS, MAX_CELL = 1000, 1_000_000
CHUNK = 2000
LIST_SEPARATOR = "\x1f"
"""Joins the values of a cell that was a real list in Parquet or a DataFrame."""
ATOMIC_TYPE = re.compile(r":(token|float)(_seq)?$")
PARQUET = (".parquet", ".pq")
IsHeader = Callable[[Sequence[str]], bool]


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    frame: pd.DataFrame
    """Trimmed text with no missing values, indexed by line, or by row from 1 where there are no lines."""
    unit: str = "line"

    def fault(self, column: str, wrong: "pd.Series[bool]", complaint: str) -> InputError:
        """About the first wrong cell."""
        at = wrong.index[int(wrong.argmax())]
        return InputError(f"{self.name}, {self.unit} {at}: {self.frame[column][at][:80]!r} in {column} {complaint}")

    def without(self, rows: "pd.Series[bool]", why: str, report: LoadReport) -> Self:
        report.drop_rows(self.frame.index[rows], f"rows of {self.name} {why}", self.unit)
        return replace(self, frame=self.frame[~rows]) if rows.any() else self


def read_sheet(name: str, content: bytes, is_header: IsHeader) -> Sheet:
    """`is_header` finds the header under any title lines, and with it the separator."""
    if name.lower().removesuffix(".gz").endswith(PARQUET):
        try:
            frame = pq.read_table(pa.BufferReader(content)).to_pandas(types_mapper=pd.ArrowDtype)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{name} is not a whole Parquet file ({error}). Write it again.") from error
        return frame_sheet(name, frame)
    try:
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
        top = list(islice(lines, HEADER_WITHIN))
        skipped, separator = _find_header(name, top, is_header)
        lines.seek(0)
        return _delimited(name, islice(lines, skipped, None), skipped, separator)
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, “CSV UTF-8”).") from error


def frame_sheet(name: str, frame: pd.DataFrame) -> Sheet:
    if any(level and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    columns = [_text(frame.iloc[:, at]) for at in range(frame.shape[1])]
    return _sheet(name, [str(column) for column in frame.columns], columns, np.arange(1, len(frame) + 1), "row")


def _text(values: pd.Series) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # a mixture of types
        return pa.array(values.map(_cell, na_action="ignore"), pa.string(), from_pandas=True)
    if pa.types.is_nested(array.type):
        return pa.array([None if cell is None else _cell(cell) for cell in array.to_pylist()], pa.string())
    if pa.types.is_floating(array.type):
        numbers = array.to_numpy(zero_copy_only=False)
        known = numbers[~np.isnan(numbers)]
        if (np.abs(known) <= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).all() and (known == known.round()).all():
            return pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
        return pa.array(numbers.astype(np.float64).astype(str), mask=np.isnan(numbers))
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp(array.type.unit))  # UTC
    return array.cast(pa.string())


def _cell(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return "".join(f"{part}{LIST_SEPARATOR}" for part in value if part is not None)
    return str(value)


def _find_header(name: str, top: list[str], is_header: IsHeader) -> tuple[int, str]:
    """Failing that, the first of the widest lines, so that the error about its columns can list them."""
    if not any(line.strip() for line in top):
        raise InputError(f"{name} is empty.")
    if "\0" in top[0] or len(top[0]) > MAX_CELL:
        raise InputError(f"{name} is not a table in UTF-8 text. Save it as CSV (in a spreadsheet, “CSV UTF-8”).")
    csv.field_size_limit(MAX_CELL)
    cells = {
        (at, separator): next(csv.reader([line[:MAX_CELL]], delimiter=separator, skipinitialspace=True), [])
        for at, line in enumerate(top)
        for separator in SEPARATORS
    }
    found = [place for place, header in cells.items() if is_header(header)] or list(cells)
    return max(
        found, key=lambda place: sum(map(bool, cells[place])) * (place[0] == found[0][0] or len(found) == len(cells))
    )


def _delimited(name: str, lines: Iterator[str], skipped: int, separator: str) -> Sheet:
    first = next(lines)
    header = next(csv.reader([first], delimiter=separator, skipinitialspace=True))
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns, over the limit of {MAX_COLUMNS:,}. Give an event a row.")
    quote = None if ATOMIC_TYPE.search(header[0]) else '"'
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True, quotechar=quote)
    width, chunks, starts, rows = len(header), [], [], []
    line = skipped + 2
    try:
        for row in reader:
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise csv.Error(f"it has {len(row)} fields and the header has {width}")
                row = (row + [""] * width)[:width]
            rows.append(row)
            starts.append(line)
            line = skipped + 2 + reader.line_num
            if len(rows) == CHUNK:
                chunks.append([pa.array(column, pa.string()) for column in zip(*rows, strict=True)])
                rows = []
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line} can't be read: {error}. "
            f'Put a value that holds {separator!r} or a quote between quotes, and write a quote as "".'
        ) from error
    chunks.append([pa.array([row[at] for row in rows], pa.string()) for at in range(width)])
    return _sheet(
        name, header, [pa.chunked_array(parts) for parts in zip(*chunks, strict=True)], np.array(starts), "line"
    )


def _sheet(name: str, header: list[str], columns: list[pa.Array], index: np.ndarray, unit: str) -> Sheet:
    """Less its empty rows, its unnamed columns and any repeats of its header."""
    named = [(title.strip(), column) for title, column in zip(header, columns, strict=True) if title.strip()]
    cells = {title: pc.utf8_trim(column.fill_null(""), " \t\r\n\xa0\u200b\ufeff") for title, column in named}
    if len(cells) < len(named):
        twice = next(title for at, (title, _) in enumerate(named) if title in dict(named[:at]))
        raise InputError(f"{name} has two columns called {twice!r}. Rename one, or add a header if it has none.")
    frame = pa.table(cells).to_pandas().reindex(range(len(index))).set_axis(index)
    blank = (frame == "").all(axis=1) | (frame == frame.columns).all(axis=1)
    return Sheet(name, frame[~blank], unit)
