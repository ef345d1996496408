"""Reads ids, numbers and ratings from a sheet's text."""

import numpy as np
import pandas as pd

from unbubble.defaults import MAX_ID
from unbubble.errors import InputError
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet

YES_OR_NO = {"true": "1", "yes": "1", "y": "1", "like": "1", "false": "0", "no": "0", "n": "0", "dislike": "0"}
MISSING = ("", "n/a", "#n/a", "nan", "null", "none", "nat", "\\n", "-", "?", "<na>")
ENOUGH_TO_SEE_THE_TOP = 100  # ratings
FEWEST_LIKED = 0.1


def read_ids(sheet: Sheet, column: str, report: LoadReport) -> "pd.Series[str]":
    """Ids stay text. Only the `.0` that a spreadsheet or pandas puts after a whole number is taken off."""
    ids = sheet.frame[column]
    distinct = ids.drop_duplicates()
    for wrong, complaint in (
        (distinct.str.fullmatch(r"\d[.,]\d+[eE]\+\d+"), "has been rounded. Export the column as text, not numbers."),
        (distinct.str.contains(r"[\r\n]"), "runs over several lines. Look for a quote that is not closed."),
        (distinct.str.len() > MAX_ID, f"is too long for an id: the limit is {MAX_ID} characters."),
    ):
        if wrong.any():
            raise sheet.fault(column, wrong, complaint)
    padded = distinct.str.fullmatch(r"-?\d+[.,]0{1,2}")
    if not padded.any():
        return ids
    if not (distinct.str.fullmatch(r"-?\d+[.,]\d+") & ~padded).any():
        report.notes.append(f"In {sheet.name}, ids such as {distinct[padded].iloc[0]} in {column} lost their decimals.")
        return ids.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)
    if (twice := padded & distinct.str.replace(r"[.,]0+$", "", regex=True).isin(distinct)).any():
        raise sheet.fault(column, twice, "also appears without its decimals. If the two are one id, write it one way.")
    return ids


def tidied(names: "pd.Series[str]") -> "pd.Series[str]":
    """On one line, with single plain spaces and no control characters."""
    return names.str.replace(r"[\s\x00-\x1f\x7f-\xa0]+", " ", regex=True).str.strip()


def is_missing(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.str.lower().isin(MISSING)


def read_numbers(cells: "pd.Series[str]") -> "pd.Series[float]":
    """NaN where a cell is not one. A decimal comma is read as a point."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct).str.lower().replace(YES_OR_NO).str.replace("\N{MINUS SIGN}", "-").str.rstrip("% ")
    text = text.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True).str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan)[codes], cells.index)


def rating_scale(ratings: "pd.Series[float]", sheet: Sheet, column: str) -> tuple[float, float]:
    """The usual scale that holds the ratings. With many of them, a short scale ends at the highest."""
    low, high = float(ratings.min()), float(ratings.max())
    many = ratings.count() >= ENOUGH_TO_SEE_THE_TOP
    top = next((float(top) for top in (1, 5, 10, 20, 100) if high <= top), None)
    if many and 1 < high <= 10 and ratings.nunique() > 2:
        top = float(np.ceil(high))
    if top is not None:
        scale = (-max(top, -low) if low < 0 else 1 if low > 0 and 1 < top <= 10 else 0), top
        if not many or (ratings >= sum(scale) / 2).sum() >= FEWEST_LIKED * ratings.count():
            return scale
    raise InputError(
        f"In {sheet.name}, {column} runs from {low:g} to {high:g} and looks like a count, not a rating. "
        "Pass --column rating= to take every row as a positive, or give its scale with --rating-scale LOW HIGH."
    )
