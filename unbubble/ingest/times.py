"""Reads a column of times, to the nanosecond. Day and month are never guessed."""

import re
import warnings
from typing import Literal

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from unbubble.ingest.sheets import MOST_STRAYS, Sheet, are_few
from unbubble.ingest.values import ROUNDED

DateOrder = Literal["dmy", "mdy", "ymd"]
SHORT_DATE = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})\b,?"
ORDERS: dict[DateOrder, str] = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}
NUMBER = r"-?\d{1,19}([.,]\d+)?"
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?"
"""A date with no separators, and perhaps its hour, minute and second."""
SPELLED = ("%d-%b-%y", "%d-%b-%y %H:%M", "%d-%b-%y %H:%M:%S", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p")
MOST_SPELLINGS = 12
SERIAL_DAYS, SERIAL_EPOCH = (20_000, 80_000), 25_569  # a spreadsheet's days since 1900
SECOND = 10**9
UNIT_BOUNDS = (1e11, 1e14, 1e17)
"""A count since 1970 that passes each of these is in milliseconds, microseconds and nanoseconds."""
LIKELY_SECONDS = (1e8, 4.2e9)  # 1973 to 2103


def read_times(sheet: Sheet, column: str, order: DateOrder | None = None) -> "pd.Series[int]":
    """Nanoseconds since 1970, missing where a cell can't be read. A time with no zone is taken as UTC."""
    cells = sheet.frame[column]
    if (rounded := cells.str.fullmatch(ROUNDED)).any():
        raise sheet.fault(column, rounded, "has been rounded. Export the column with all its digits.")
    grouped = cells.str.fullmatch(r"\d{1,3}([,. '\xa0]\d{3}){2,}")
    cells = cells.mask(grouped, cells[grouped].str.replace(r"\D", "", regex=True))
    numeric = cells.str.fullmatch(NUMBER)
    compact = cells[numeric].str.fullmatch(COMPACT).reindex(cells.index, fill_value=False)
    if compact.any() and 2 * compact.sum() >= numeric.sum():
        cells = cells.mask(numeric, cells.str.pad(14, "right", "0").where(compact, ""))
        numeric[:] = False
    dates = cells[~numeric].drop_duplicates()
    parsed = _dates(dates, sheet, column, order).set_axis(pd.Index(dates))
    times = [_counts(cells[numeric]), parsed.reindex(cells[~numeric]).set_axis(cells.index[~numeric])]
    return pd.concat(times).reindex(cells.index)


def _counts(cells: "pd.Series[str]") -> "pd.Series[int]":
    """A spreadsheet's days, or seconds to nanoseconds since 1970, told apart by the size of nearly all the cells."""
    cells = cells.str.replace(",", ".")
    size = cells.astype("float64[pyarrow]").to_numpy(np.float64)
    serial = (SERIAL_DAYS[0] < size) & (size < SERIAL_DAYS[1])
    if are_few(int((~serial).sum()), len(size)):
        milliseconds = ((size[serial] - SERIAL_EPOCH) * 86_400_000).round().astype(np.int64)
        return pd.Series(milliseconds * 10**6, cells.index[serial], "Int64")
    unit = SECOND // 1000 ** np.searchsorted(UNIT_BOUNDS, np.abs(size))
    seconds = size * unit / SECOND
    readable = (LIKELY_SECONDS[0] <= seconds) & (seconds < LIKELY_SECONDS[1])
    if not are_few(int((~readable).sum()), len(size)):  # steps counted from a start, not dates: one unit for all
        usual = np.quantile(np.abs(size), 1 - MOST_STRAYS, method="lower")
        unit[:] = SECOND // 1000 ** np.searchsorted(LIKELY_SECONDS[1] * 1000.0 ** np.arange(3), usual)
        readable = np.abs(size) * unit < 2.0**63
    cells, size, unit = cells[readable], size[readable], unit[readable]
    whole = cells.str.replace(r"\..*", "", regex=True).astype("int64[pyarrow]").to_numpy(np.int64)
    fraction = cells.str.replace(r"^-?\d+", "0", regex=True).astype("float64[pyarrow]").to_numpy(np.float64)
    fraction = np.copysign(fraction, size)
    return pd.Series(whole * unit + (fraction * unit).round().astype(np.int64), cells.index, "Int64")


def _dates(cells: "pd.Series[str]", sheet: Sheet, column: str, order: DateOrder | None) -> "pd.Series[int]":
    cells = cells.str.replace(r"[\xa0\u202f ]+", " ", regex=True).str.replace(r" ?(UTC|GMT)$", "", regex=True)
    short = cells.str.match(SHORT_DATE)
    if not short.any():
        return _parsed(cells)
    readings = {name: _parsed(_year_first(cells[short], name)) for name in ([order] if order else ORDERS)}
    readable = pd.DataFrame(readings).notna()
    fitting = [name for name in readings if readable[name].sum() == readable.any(axis=1).sum()]
    if not fitting:
        best = readable[readable.sum().idxmax()]
        raise sheet.fault(column, ~best & readable.any(axis=1), "has day and month in another order than other rows.")
    for other in fitting[1:]:
        if (differs := (readings[other] != readings[fitting[0]]).fillna(False)).any():
            choices = " or ".join(f"--date-order {name}" for name in fitting)
            raise sheet.fault(
                column, differs, f"can be read in more than one way, and no row settles it. Pass {choices}."
            )
    return pd.concat([readings[fitting[0]], _parsed(cells[~short])]).reindex(cells.index)


def _year_first(cells: "pd.Series[str]", order: DateOrder) -> "pd.Series[str]":
    cells = cells.str.replace(SHORT_DATE, ORDERS[order], regex=True)
    cells = cells.str.replace(r"^([0-6]\d-)", r"20\1", regex=True).str.replace(r"^([7-9]\d-)", r"19\1", regex=True)
    return cells.where(cells.str.match(r"\d{4}-\d\d?-\d\d?\b"), "")


def _parsed(cells: "pd.Series[str]") -> "pd.Series[int]":
    """ISO 8601, and then any spelling that leaves no doubt about the month: it is a word, or follows the year."""
    cells = cells.str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True).str.replace(
        r"^(\d{4})[./](\d+)[./]", r"\1-\2-", regex=True
    )
    times = pd.Series(pd.NA, cells.index, "Int64")
    left, spellings = cells[cells.str.contains(r"\d")], ["ISO8601", "%Y%m%d%H%M%S", *SPELLED]
    for attempt in range(len(spellings) + MOST_SPELLINGS):
        if left.empty:
            break
        spelling = spellings[attempt] if attempt < len(spellings) else _spelling(left.iloc[0])
        if spelling is None:
            left = left.iloc[1:]
            continue
        found = pd.to_datetime(left, format=spelling, errors="coerce", utc=True)
        found = found[found.dt.year.between(1678, 2261)]
        times[found.index] = found.dt.as_unit("ns").astype("int64").astype("Int64")
        left = left.drop(found.index)
    return times


def _spelling(example: str) -> str | None:
    with warnings.catch_warnings(action="ignore"):
        spelling = guess_datetime_format(example) or ""
    return spelling if "%Y" in spelling and re.search(r"%[bB]|^%Y\W%m", spelling) else None
