"""A table as a sheet of text, whatever it came from. Nothing is interpreted yet."""

import re
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unbubble.errors import InputError
from unbubble.ingest.report import LoadReport

MAX_COLUMNS = 1000
MOST_STRAYS = 0.05
LIST_SEPARATOR = "\x1f"
"""Joins the values of a cell that was a real list in Parquet, JSON or a DataFrame."""
ATOMIC_TYPE = re.compile(r":(token|float)(_seq)?$")


def are_few(odd: int, cells: int, share: float = MOST_STRAYS) -> bool:
    """Whether so many odd cells are strays, which have no say in how their column is read. One outvoted cell is."""
    return not odd or (odd <= max(1, share * cells) and 2 * odd < cells)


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

    def require(self, column: str, valid: "pd.Series[bool]", expected: str) -> None:
        if not valid.all():
            raise self.fault(column, ~valid, f"is not {expected}.")

    def require_match(self, column: str, pattern: str, expected: str) -> None:
        self.require(column, self.frame[column].str.fullmatch(pattern), expected)

    def without(self, rows: "pd.Series[bool]", why: str, report: LoadReport) -> Self:
        report.drop_rows(self.frame.index[rows], f"rows of {self.name} {why}", self.unit)
        return replace(self, frame=self.frame[~rows]) if rows.any() else self

    def without_strays(self, column: str, odd: "pd.Series[bool]", fault: str, remedy: str, report: LoadReport) -> Self:
        """A few rows with an odd cell are left out and counted. More mean that the column is misunderstood."""
        odd = odd[self.frame.index]
        if not are_few(int(odd.sum()), len(odd)):
            raise self.fault(column, odd, f"{fault}. {remedy}")
        return self.without(odd, f"whose {column} {fault}", report)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Give an event a row.")


def frame_sheet(name: str, frame: pd.DataFrame, numbers: np.ndarray | None = None, unit: str = "row") -> Sheet:
    """By default its rows are numbered from 1."""
    check_width(name, frame.shape[1])
    if any(level and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    columns = [_text(frame.iloc[:, at]) for at in range(frame.shape[1])]
    numbers = np.arange(1, len(frame) + 1) if numbers is None else numbers
    return text_sheet(name, [str(column) for column in frame.columns], columns, numbers, unit)


def _text(values: pd.Series) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, UnicodeError):  # a mixture of types, or bytes that are not text
        array = pa.array(values, from_pandas=True)
        if pa.types.is_floating(array.type):
            return _float_text(array.to_numpy(zero_copy_only=False))
        if pa.types.is_timestamp(array.type):
            array = array.cast(pa.timestamp(array.type.unit))  # UTC
        if not isinstance(array.type, pa.BaseExtensionType | pa.FixedSizeBinaryType):
            return array.cast(pa.string())
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return pa.array([None if missing else _cell(cell) for cell, missing in cells], pa.string())


def _float_text(numbers: np.ndarray) -> pa.Array:
    """Whole numbers lose their `.0`, as pandas turns a column of ids into floats once one is missing."""
    known = numbers[~np.isnan(numbers)]
    if (np.abs(known) <= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).all() and (known == known.round()).all():
        return pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
    return pa.array(numbers.astype(np.float64).astype(str), mask=np.isnan(numbers))


def _cell(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        parts = (part.get("name", "") if isinstance(part, dict) else part for part in value if part is not None)
        return "".join(f"{_cell(part)}{LIST_SEPARATOR}" for part in parts)
    if isinstance(value, bytes):
        return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()
    return str(value).encode(errors="replace").decode()  # JSON can hold half a surrogate pair


def text_sheet(name: str, header: list[str], columns: list[pa.Array], index: np.ndarray, unit: str) -> Sheet:
    """Less its empty rows, its unnamed columns and any repeats of its header."""
    header = [title.strip().lstrip("\ufeff") for title in header]
    named = [(title, column) for title, column in zip(header, columns, strict=True) if title]
    check_width(name, len(named))
    cells = {title: pc.utf8_trim(column.fill_null(""), " \t\r\n\xa0\u200b\ufeff") for title, column in named}
    if len(cells) < len(named):
        twice = next(title for at, (title, _) in enumerate(named) if title in dict(named[:at]))
        raise InputError(f"{name} has two columns called {twice!r}. Rename one, or add a header if it has none.")
    frame = pa.table(cells).to_pandas().reindex(range(len(index))).set_axis(index)
    blank = (frame == "").all(axis=1) | (frame == frame.columns).all(axis=1)
    return Sheet(name, frame[~blank], unit)
