"""Reads a film fan's own export from Letterboxd or IMDb, or a plain list, as what a guest liked and disliked."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from unbubble.defaults import MAX_LIKED
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.titles import Titles
from unbubble.ingest.files import Bundle, is_bundle, read_file
from unbubble.ingest.formats import Expected, read_sheet
from unbubble.ingest.roles import plain
from unbubble.ingest.sheets import Sheet
from unbubble.ingest.values import read_numbers

BEST = {"yourrating": 10, "rating10": 10, "rating": 5}
"""By its column: IMDb's, and Letterboxd's two."""
LIKED_FROM, DISLIKED_UP_TO = 0.7, 0.4  # of the best rating
MOST_DISLIKED = 20
MOST_ROWS = 20_000


def read_favourites(file: str | Path | bytes, titles: Titles) -> tuple[list[int], list[int], list[str]]:
    """The rows of the liked and of the disliked items, and the titles that match none. With no rating, one is liked."""
    name, content = _opened(file)
    try:
        lines = [line.strip() for line in content.decode("utf-8-sig").splitlines() if line.strip()]
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text. Give the export as it was downloaded.") from error
    if not 0 < len(lines) <= MOST_ROWS:
        raise InputError(f"{name} has {len(lines):,} lines, and needs 1 to {MOST_ROWS:,}.")
    if any(_is_header(re.split(r"[,;\t]", line)) for line in lines[:10]):
        films = _exported(read_sheet("export.csv", content, Expected(_is_header, "ratings", None)), titles)
    else:
        films = pd.DataFrame({"title": lines, "row": [_found(line, titles) for line in lines], "share": np.nan})
    unmatched = films["title"][films["row"] < 0].drop_duplicates().tolist()
    films = films[films["row"] >= 0].drop_duplicates("row", keep="last").fillna({"share": LIKED_FROM})
    disliked = films[films["share"] <= DISLIKED_UP_TO].nsmallest(MOST_DISLIKED, "share", keep="last")
    liked = films[films["share"] >= LIKED_FROM].nlargest(MAX_LIKED - 4 * MOST_DISLIKED, "share", keep="last")
    if liked.empty:
        example = f", such as {unmatched[0][:80]!r}" if unmatched else ""
        raise NotFoundError(
            f"{name} names no favourite that is here. {len(unmatched):,} titles match nothing{example}."
        )
    return liked["row"].sort_index().tolist(), disliked["row"].sort_index().tolist(), unmatched


def _opened(file: str | Path | bytes) -> tuple[str, bytes]:
    if isinstance(file, bytes):
        return "The file", file
    if not is_bundle(path := Path(file).expanduser()):
        return path.name, read_file(path)
    bundle = Bundle(path)
    for name in ("ratings.csv", "watched.csv"):
        if found := sorted(bundle.matching(name), key=len):
            return name, bundle.member(found[0])
    raise InputError(f"{path} has no ratings.csv. Give Letterboxd's zip, or IMDb's CSV file.")


def _is_header(header: list[str]) -> bool:
    names = set(map(plain, header))
    return len(names) > 1 and bool(names & {"name", "title"}) and bool(names & {"year", *BEST})


def _exported(sheet: Sheet, titles: Titles) -> pd.DataFrame:
    """Columns: title, row, and the rating as a share of the best."""
    frame = sheet.frame.rename(columns=plain)
    spellings = frame[[name for name in ("name", "title", "originaltitle") if name in frame]].to_numpy().tolist()
    given = read_numbers(frame["year"]) if "year" in frame else [np.nan] * len(frame)
    years = [int(year) if np.isfinite(year) else None for year in given]
    rows = [
        next((row for name in names if (row := titles.released(name, year)) is not None), -1)
        for names, year in zip(spellings, years, strict=True)
    ]
    shown = [f"{names[0]} ({year})" if year else names[0] for names, year in zip(spellings, years, strict=True)]
    share = np.full(len(frame), np.nan)
    if column := next((name for name in BEST if name in frame), None):
        ratings = read_numbers(frame[column])
        is_out_of_ten = (ratings[np.array(rows, int) >= 0] > BEST[column]).any()  # of films, unlike a row of totals
        share = ratings.to_numpy() / (10 if is_out_of_ten else BEST[column])
    return pd.DataFrame({"title": shown, "row": rows, "share": share.round(6)}).query("title != ''")


def _found(line: str, titles: Titles) -> int:
    with suppress(InputError, NotFoundError):
        return titles.find(line, forgiving=False)
    return -1
