"""Reads a table of interactions. Only the user and the item are required."""

from dataclasses import replace

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.schema import Schema
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet
from unbubble.ingest.times import read_times
from unbubble.ingest.values import is_missing, rating_scale, read_ids, read_numbers

MOST_UNREADABLE = 0.05
"""Up to this share of rows may be left out for a bad value. More means that the column is misunderstood."""


def read_events(
    sheet: Sheet, columns: dict[str, str], options: ReadOptions, stored: Schema | None, report: LoadReport
) -> tuple[pd.DataFrame, dict[str, object]]:
    """Columns: user, item, rating, time. Also the fields of the schema that they settle."""
    for role in ("user", "item"):
        sheet = sheet.without(sheet.frame[columns[role]] == "", f"with no {role}", report)
    if column := columns.get("quantity"):
        returned = read_numbers(sheet.frame[column].str.replace(r"[., ]", "", regex=True)) <= 0
        sheet = sheet.without(returned, f"that are returns or cancellations: {column} is not above 0", report)
    events = pd.DataFrame({"rating": np.nan, "time": 0}, sheet.frame.index)

    if clock := columns.get("clock"):
        sheet = _with_clock(sheet, columns["time"], clock)
    timed = "time" in columns and not is_missing(sheet.frame[columns["time"]]).all()
    if timed:
        sheet = sheet.without(is_missing(sheet.frame[columns["time"]]), "with no time", report)
        events["time"] = read_times(sheet, columns["time"], options.date_order)
        sheet = _readable(sheet, "time", columns["time"], events["time"].isna(), report)
    fields: dict[str, object] = {"timed": timed}
    if column := columns.get("rating"):
        events["rating"] = read_numbers(sheet.frame[column])
        absent = is_missing(sheet.frame[column]) | (sheet.frame[column] == "NA")
        sheet = _readable(sheet, "rating", column, events["rating"].isna() & ~absent, report)
        fields |= _scale(sheet, column, events["rating"][sheet.frame.index], options, stored)
        if fields.get("binary") and absent.any():
            sheet = sheet.without(absent[sheet.frame.index], f"that say neither yes nor no in {column}", report)
    if sheet.frame.empty:
        reasons = "".join(f" {dropped.count:,} {dropped.what} were left out." for dropped in report.dropped)
        raise InputError(f"{sheet.name} has no usable events.{reasons}")

    ids = {role: read_ids(sheet, columns[role], report) for role in ("user", "item")}
    if (nobody := ids["user"][is_missing(ids["user"])]).size:
        report.notes.append(f"{nobody.iloc[0]!r} is taken as one user's id. If it means nobody, empty those cells.")
    return events.loc[sheet.frame.index].astype({"time": "int64"}).assign(**ids), fields


def _with_clock(sheet: Sheet, date: str, clock: str) -> Sheet:
    cells = sheet.frame[clock]
    if not (cells.str.match(r"\d\d?:\d\d") | (cells == "")).all():
        raise InputError(
            f"In {sheet.name}, the time could be {date!r} or {clock!r}. Say which with --column time=NAME."
        )
    return replace(sheet, frame=sheet.frame.assign(**{date: (sheet.frame[date] + " " + cells).str.strip()}))


def _readable(sheet: Sheet, role: str, column: str, unreadable: "pd.Series[bool]", report: LoadReport) -> Sheet:
    unreadable = unreadable[sheet.frame.index]
    if unreadable.mean() > MOST_UNREADABLE:
        example = {"time": "2024-12-31 18:00", "rating": "4.5"}[role]
        remedy = f"Write it like {example}, or pass --column {role}= to go without."
        raise sheet.fault(column, unreadable, f"can't be read as a {role}. {remedy}")
    return sheet.without(unreadable, f"whose {column} can't be read as a {role}", report)


def _scale(
    sheet: Sheet, column: str, ratings: "pd.Series[float]", options: ReadOptions, stored: Schema | None
) -> dict[str, object]:
    if not ratings.count():
        return {}
    yes_or_no = set(ratings.dropna().unique()) <= {-1, 0, 1}
    if stored and stored.binary if stored else yes_or_no and options.rating_scale in (None, (0, 1)):
        if not yes_or_no:
            raise sheet.fault(column, ~ratings.isin([-1, 0, 1, np.nan]), "is not 0 or 1, as the dataset's ratings are.")
        return {"binary": True, "rating_scale": (0, 1)}
    low, high = (stored.rating_scale if stored else options.rating_scale) or rating_scale(ratings, sheet, column)
    if (outside := (ratings > high) | (ratings <= low - 1)).any():
        raise sheet.fault(column, outside, f"is outside the dataset's scale of {low:g} to {high:g}.")
    return {"rating_scale": (low, high)}
