"""Reads a column of ratings. Its scale is that of nearly all the cells, never that of the oddest."""

import math

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.records import Stored
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import MOST_STRAYS, Sheet, are_few
from unbubble.ingest.values import is_missing, read_numbers

USUAL_TOPS = (1, 5, 10, 20, 100)
YES_OR_NO = (-1, 0, 1)
NOT_RATED = (-1, 0)
"""What exports write for an event with no rating, where that lies below the scale."""
ENOUGH_TO_OUTVOTE, ENOUGH_TO_SEE_THE_TOP = 5, 100  # ratings
RARE = 0.01
"""The share of the ratings that can be strays although they lie right beside the scale."""
FEWEST_LIKED = 0.1
SPIKE = 3
"""Zeros that outnumber every other low rating so many times may not be ratings at all."""

Scale = tuple[float, float]
BINARY: Scale = (0, 1)


def read_ratings(
    sheet: Sheet, column: str, options: ReadOptions, stored: Stored | None, report: LoadReport
) -> tuple[Sheet, "pd.Series[float]", dict[str, object]]:
    """The sheet less its stray rows; their ratings, NaN for none; and the fields of the schema that these settle."""
    ratings = read_numbers(sheet.frame[column])
    unreadable = ratings.isna()
    cells = sheet.frame[column][unreadable]
    unreadable[cells.index] = ~is_missing(cells) & (cells != "NA")
    remedy = "Write it like 4.5, or pass --column rating= to go without."
    sheet = sheet.without_strays(column, unreadable, "can't be read as a rating", remedy, report)
    given = ratings.dropna()
    if given.empty:
        return sheet, ratings[sheet.frame.index], {}

    if stored and stored.rated:
        scale, binary = stored.schema.rating_scale, stored.schema.binary
    else:
        scale = options.rating_scale or _scale_of(given, f"In {sheet.name}, {column}")
        binary = scale == BINARY and are_few(int((~given.isin(YES_OR_NO)).sum()), len(given), RARE)
    if binary:
        outside = ratings.notna() & ~ratings.isin(YES_OR_NO)
        sheet = sheet.without_strays(column, outside, "is not 0 or 1", "The dataset's other ratings are.", report)
        sheet = sheet.without(ratings[sheet.frame.index].isna(), f"that say neither yes nor no in {column}", report)
        report.notes.append(f"{column} is read as yes or no.")
    else:
        sheet, ratings = _on_the_scale(sheet, column, ratings, scale, report)
    return sheet, ratings[sheet.frame.index], {"rating_scale": scale, "binary": binary}


def _on_the_scale(
    sheet: Sheet, column: str, ratings: "pd.Series[float]", scale: Scale, report: LoadReport
) -> tuple[Sheet, "pd.Series[float]"]:
    low, high = scale
    report.notes.append(f"Ratings are read on a scale of {low:g} to {high:g}. --rating-scale LOW HIGH sets another.")
    unrated = ratings.isin(NOT_RATED) & (ratings < low)
    if not are_few(int(unrated.sum()), ratings.count()):
        marks = " or ".join(f"{mark:g}" for mark in ratings[unrated].unique())
        report.notes.append(f"{unrated.sum():,} rows have {marks} in {column}, and are read as events with no rating.")
        ratings = ratings.mask(unrated)
    outside = (ratings > high) | (ratings <= low - 1) | (unrated & ratings.notna())  # half a star is on a scale from 1
    fault = f"is outside the scale of {low:g} to {high:g}"
    return sheet.without_strays(column, outside, fault, "Give every rating on the dataset's scale.", report), ratings


def _scale_of(ratings: "pd.Series[float]", where: str) -> Scale:
    """The usual scale that holds the ratings, strays apart. With many of them, a short scale ends at the highest."""
    positive = _less_strays(ratings[ratings > 0])
    highest = float(positive.max()) if len(positive) else 1
    top = next((top for top in USUAL_TOPS if highest <= top), math.inf)
    many = len(ratings) >= ENOUGH_TO_SEE_THE_TOP
    if len(positive) >= ENOUGH_TO_SEE_THE_TOP and 1 < highest <= 10 and ratings[ratings <= highest].nunique() > 2:
        top = math.ceil(highest)
    kept = ratings[ratings <= top]
    if top == 1 and are_few(int((~kept.isin(YES_OR_NO)).sum()), len(kept), RARE):
        return BINARY
    if top < math.inf:
        low = _bottom(kept, highest, top, where)
        rated = kept[kept > low - 1]
        if not many or (rated >= (low + top) / 2).mean() >= FEWEST_LIKED:
            return float(low), float(top)
    raise InputError(
        f"{where} runs from {ratings.min():g} to {ratings.max():g} and looks like a count, not a rating. "
        "Name it with --column count=NAME to take it as a weight, or give its scale with --rating-scale LOW HIGH."
    )


def _less_strays(sizes: "pd.Series[float]") -> "pd.Series[float]":
    """Without the few that lie above a usual top, or above a gap. A long tail of many values is no stray."""
    counts = sizes.value_counts().sort_index()
    values = counts.index.to_series()
    before_gaps = values[(values.diff(-1) < -1) & (values <= 10)].tolist()
    for top in sorted({*USUAL_TOPS, *before_gaps}):
        above = counts[values > top]
        share = MOST_STRAYS if top in before_gaps and len(above) == 1 else RARE if len(above) <= 3 else RARE / 5
        if len(sizes) >= ENOUGH_TO_OUTVOTE and are_few(int(above.sum()), len(sizes), share):
            return sizes[sizes <= top]
    return sizes


def _bottom(ratings: "pd.Series[float]", highest: float, top: float, where: str) -> float:
    negative = ratings[ratings < 0]
    mean_not_rated = highest > 2 and bool(negative.isin(NOT_RATED).all())
    are_strays = negative.empty or (len(ratings) >= ENOUGH_TO_OUTVOTE and are_few(len(negative), len(ratings), RARE))
    if not (mean_not_rated or are_strays):
        return -max(top, float(_less_strays(-negative).max()))
    if top == 1:
        return 0
    ratings = ratings[ratings >= 0]
    zeros = int((ratings == 0).sum())
    if top == 10:  # a scale that often does begin at 0
        zeros_are_strays = zeros == 0 or (zeros == 1 and len(ratings) >= ENOUGH_TO_SEE_THE_TOP)
    else:
        zeros_are_strays = are_few(zeros, len(ratings), RARE)
    if top <= 10 and (zeros_are_strays or 2 * zeros > len(ratings)):
        return 1
    other_lows = ratings[(ratings > 0) & (ratings <= max(2, top / 5))].value_counts().to_numpy().max(initial=1)
    if zeros > SPIKE * other_lows and not are_few(zeros, len(ratings)):
        raise InputError(
            f"{where} is 0 in {zeros / len(ratings):.0%} of the rows. If that means “not rated”, pass "
            f"--rating-scale 1 {top:g}. If it is the lowest rating, pass --rating-scale 0 {top:g}."
        )
    return 0
