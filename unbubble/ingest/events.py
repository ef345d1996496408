"""Reads a table of interactions. Only the user and the item are required."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.period import DAY, LONG_SILENCE, covered_period
from unbubble.graph.records import Stored
from unbubble.graph.updates import key_of
from unbubble.ingest.event_types import usual_type
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.ratings import read_ratings
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet, are_few
from unbubble.ingest.times import read_times
from unbubble.ingest.values import is_missing, read_amounts, read_ids

ZERO_DATE = r"0000-?00-?00[0 :.T]*"
LATELY = 60 * DAY


def read_events(
    sheet: Sheet, columns: dict[str, str], options: ReadOptions, stored: Stored | None, report: LoadReport
) -> tuple[pd.DataFrame, dict[str, object]]:
    """Columns: user, item, rating, time, weight, key, and `event`, the spelling of its type.

    Also the fields of the schema that they settle."""
    for role in ("user", "item"):
        sheet = sheet.without(sheet.frame[columns[role]] == "", f"with no {role}", report)
    sheet, events, fields = _types_and_weights(sheet, columns, report)
    events = events.assign(rating=np.nan, time=0)

    column: str | None
    if clock := columns.get("clock"):
        sheet = _with_clock(sheet, columns["time"], clock)
    timed = "time" in columns and not is_missing(sheet.frame[columns["time"]]).all()
    if timed:
        column = columns["time"]
        absent = is_missing(sheet.frame[column]) | sheet.frame[column].str.fullmatch(ZERO_DATE)
        sheet = sheet.without(absent, "with no time", report)
        events["time"] = read_times(sheet, column, options.date_order)
        remedy = "Write it like 2024-12-31 18:00, or pass --column time= to go without."
        sheet = sheet.without_strays(column, events["time"].isna(), "can't be read as a time", remedy, report)
        sheet = without_mistyped_years(sheet, columns, events["time"][sheet.frame.index], stored, report)
    fields["timed"] = timed
    if column := columns.get("rating"):
        sheet, events["rating"], scale = read_ratings(sheet, column, options, stored, report)
        fields |= scale
    if sheet.frame.empty:
        reasons = "".join(f" {dropped.count:,} {dropped.what} were left out." for dropped in report.dropped)
        raise InputError(f"{sheet.name} has no usable events.{reasons}")

    ids = {role: read_ids(sheet, columns[role], report) for role in ("user", "item")}
    if (nobody := ids["user"][is_missing(ids["user"])]).size:
        report.notes.append(f"{nobody.iloc[0]!r} is taken as one user's id. If it means nobody, empty those cells.")
    events = events.loc[sheet.frame.index].astype({"time": "int64"}).assign(**ids)
    if column := columns.get("id"):
        keys = [key_of(cell) if cell else 0 for cell in read_ids(sheet, column, report).tolist()]
        events["key"] = np.array(keys, np.int64)
        again = events.duplicated(["user", "item", "event", "key"]) & (events["key"] != 0)
        sheet.without(again, f"that repeat an earlier event's {column}", report)
        events = events[~again]
    return events, fields


def _types_and_weights(
    sheet: Sheet, columns: dict[str, str], report: LoadReport
) -> tuple[Sheet, pd.DataFrame, dict[str, object]]:
    """A negative quantity makes a purchase, or an event with no type, a refund."""
    events = pd.DataFrame({"event": "", "weight": np.nan}, sheet.frame.index)
    fields: dict[str, object] = {}
    if (column := columns.get("event")) and sheet.frame[column].ne("").any():
        remedy = "Give each event a type, or pass --column event= to go without."
        sheet = sheet.without_strays(column, sheet.frame[column] == "", "is empty", remedy, report)
        events["event"] = sheet.frame[column]
    if column := columns.get("quantity"):
        quantity = read_amounts(sheet.frame[column])
        spellings = events["event"][sheet.frame.index]
        buying = [
            name for name in spellings.unique() if not name or getattr(usual_type(name), "name", "") == "purchase"
        ]
        is_bought = spellings.isin(buying)
        events.loc[quantity.index[is_bought & (quantity < 0)], "event"] = "refund"
        events["weight"] = quantity.abs().replace(0, np.nan)
        sheet = sheet.without(is_bought & (quantity == 0), f"whose {column} is 0", report)
    elif column := columns.get("count"):
        count = read_amounts(sheet.frame[column])
        odd = ~(count >= 0) & ~is_missing(sheet.frame[column])
        sheet = sheet.without_strays(
            column, odd, "can't be read as a count", "Pass --column count= to go without.", report
        )
        sheet = sheet.without(count[sheet.frame.index] == 0, f"whose {column} is 0", report)
        events["weight"] = count
        if (count > 0).any():
            fields["usual_count"] = float(count[count > 0].median())
            report.notes.append(f"{column} is read as a weight, not a rating. Its median is {fields['usual_count']:g}.")
    return sheet, events, fields


def without_mistyped_years(
    sheet: Sheet, columns: dict[str, str], times: "pd.Series[int]", stored: Stored | None, report: LoadReport
) -> Sheet:
    """Leaves out the few times that stand far from the rest of the log, or far in the future.

    An archive can gain real events after a long silence. So those of the last weeks stay, and so do those of a
    user who has several there and none elsewhere.
    """
    times, users, now = times.astype("int64"), sheet.frame[columns["user"]], time.time_ns()
    first, last = covered_period(np.asarray(times, np.int64))
    far = ~times.between(first, last) & ~times.between(now - LATELY, now + DAY)
    if far.any():
        is_newcomer = ~users[far].isin(users[~far].unique()) & (times[far].groupby(users[far]).transform("nunique") > 1)
        far[is_newcomer.index[is_newcomer & (times[far] <= now)]] = False
    if stored and stored.schema.timed:
        far |= times > max(now, stored.latest) + LONG_SILENCE
    return sheet.without_strays(columns["time"], far, "is far from the rest of the log", "Correct its year.", report)


def _with_clock(sheet: Sheet, date: str, clock: str) -> Sheet:
    cells = sheet.frame[clock]
    if not are_few(int((~cells.str.match(r"\d\d?:\d\d") & (cells != "")).sum()), len(cells)):
        raise InputError(
            f"In {sheet.name}, the time could be {date!r} or {clock!r}. Say which with --column time=NAME."
        )
    days = sheet.frame[date].str.replace(r"[ T]00:00:00(\.0+)?$", "", regex=True)
    return replace(sheet, frame=sheet.frame.assign(**{date: (days + " " + cells).str.strip()}))
