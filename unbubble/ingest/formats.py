"""Opens a file as a sheet, by its suffix: delimited text, Parquet, a workbook or JSON."""

import io
import json
import re
import zipfile
from collections.abc import Callable
from datetime import date, time
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from unbubble.defaults import MAX_EVENTS
from unbubble.errors import InputError
from unbubble.ingest.delimited import HEADER_WITHIN, read_delimited
from unbubble.ingest.files import check_size, decoding
from unbubble.ingest.sheets import Sheet, check_width, frame_sheet, text_sheet

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")
SPREADSHEET_DIGITS = 15
CELLS_AT_ONCE = 1_000_000


class Expected(NamedTuple):
    """What is known of a table before it is opened."""

    is_header: Callable[[list[str]], bool]
    """Finds the header under any title lines."""
    names: str
    """A pattern for the usual names of such a table, which picks one of a workbook's sheets."""
    encoding: str | None


def read_sheet(name: str, content: bytes, expected: Expected) -> Sheet:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix in PARQUET:
        return _parquet(name, content)
    if suffix in WORKBOOKS:
        return _workbook(name, content, expected)
    with decoding(name, expected.encoding):
        lines = io.TextIOWrapper(io.BytesIO(content), expected.encoding or "utf-8-sig", newline="")
        return _json(name, lines) if suffix in JSON else read_delimited(name, lines, expected.is_header)


def _parquet(name: str, content: bytes) -> Sheet:
    try:
        _check_parquet_limits(name, pa.BufferReader(content))
        frame = pq.read_table(pa.BufferReader(content)).to_pandas(types_mapper=pd.ArrowDtype)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is not a whole Parquet file ({error}). Write it again.") from error
    return frame_sheet(name, frame)


def _check_parquet_limits(name: str, file: pa.BufferReader) -> None:
    """A few kilobytes of Parquet can stand for gigabytes, so its text is measured while it is still in dictionaries."""
    footer = pq.read_metadata(file)
    check_width(name, footer.num_columns)
    if footer.num_rows > MAX_EVENTS:
        raise InputError(f"{name} has {footer.num_rows:,} rows, over the limit of {MAX_EVENTS:,}.")
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    check_size(name, sum(group.total_byte_size for group in groups))
    size = sum(group.column(number).num_values for group in groups for number in range(footer.num_columns))
    check_size(name, size)
    text = [column.path for column in footer.schema if column.physical_type == "BYTE_ARRAY"]
    for batch in pq.ParquetFile(file, read_dictionary=text).iter_batches(
        CELLS_AT_ONCE // max(1, len(text)), None, text
    ):
        size += sum(map(_text_bytes, batch.columns))
        check_size(name, size)


def _text_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices), min_count=0).as_py()
    if pa.types.is_struct(cells.type):
        return sum(map(_text_bytes, cells.flatten()))
    return _text_bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes


def _workbook(name: str, content: bytes, expected: Expected) -> Sheet:
    """The one sheet that has the expected header."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            check_size(name, sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} can't be read as a workbook ({error}). Save its table as CSV.") from error
    tops = {title: [list(map(_cell, row)) for row in rows[:HEADER_WITHIN]] for title, rows in sheets.items() if rows}
    if not tops:
        raise InputError(f"{name} is empty.")
    fitting = [title for title, top in tops.items() if any(map(expected.is_header, top))] or list(tops)[:1]
    chosen, *others = [title for title in fitting if re.fullmatch(expected.names, title.lower())] or fitting
    if others:
        raise InputError(f"In {name}, the sheets {chosen!r} and {others[0]!r} both fit. Save the one to read alone.")
    top = tops[chosen]
    header = max(range(len(top)), key=lambda row: (expected.is_header(top[row]), sum(map(bool, top[row]))))
    rows = sheets[chosen][header + 1 :]
    columns = [pa.array([_cell(row[at]) for row in rows], pa.string()) for at in range(len(top[header]))]
    return text_sheet(name, top[header], columns, np.arange(len(rows)) + header + 2, "row")


def _cell(value: object) -> str:
    """A number with more digits than a spreadsheet keeps is written as rounded, so that it can't pass for an id."""
    if isinstance(value, float | int) and abs(value) >= 10**SPREADSHEET_DIGITS:
        return f"{value:.{SPREADSHEET_DIGITS - 1}E}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _json(name: str, lines: io.TextIOWrapper) -> Sheet:
    """An object on each line, or one array of them. Numbers stay text, so that no id is rounded."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    numbered = {number: line for number, line in enumerate(lines, 1) if line.strip()}
    if not numbered:
        raise InputError(f"{name} is empty.")
    is_array = next(iter(numbered.values())).lstrip().startswith("[")
    if is_array:
        lines.seek(0)
        numbered = {1: lines.read()}
    records: dict[int, object] = {}
    for number, text in numbered.items():
        try:
            records[number] = decode(text.rstrip())
        except (json.JSONDecodeError, RecursionError) as error:
            line = number + getattr(error, "lineno", 1) - 1
            why = getattr(error, "msg", "it is nested too deeply")
            raise InputError(f"{name}, line {line} is not JSON ({why}). Write one object on each line.") from error
    if is_array:
        records = dict(enumerate(records[1], 1))  # type: ignore[arg-type]
    return _records_sheet(name, records, "row" if is_array else "line")


def _records_sheet(name: str, records: dict[int, object], unit: str) -> Sheet:
    """A nested field is called by its path, as in `user.id`."""
    objects = []
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{name}, {unit} {number} is not an object such as {{"user": "ann", "item": "T1"}}.')
        objects.append(record)
    check_width(name, len(set[str]().union(*objects)))
    is_nested = any(isinstance(value, dict) for record in objects for value in record.values())
    frame = pd.json_normalize(objects) if is_nested else pd.DataFrame(objects)
    return frame_sheet(name, frame, np.array(list(records)), unit)
