"""Reads MovieLens-1M's `movies.dat`, `ratings.dat` and `users.dat`."""

import html
import re

import pandas as pd

from unbubble.errors import InputError
from unbubble.ingest.files import Bundle
from unbubble.ingest.report import LoadReport

ARTICLES = "The|A|An|La|Le|Les|L'|Il|El|Der|Die|Das|Un|Una|Une|Los|Las|I"
TRAILING_ARTICLE = re.compile(rf"(^|(?<=\())(?P<title>[^()]+), (?P<article>{ARTICLES})(?= ?\(|\)|$)")
UTF8_READ_AS_LATIN1 = "[\xc2\xc3][\x80-\xbf]|\xe2\x80"


def readable_title(title: str) -> str:
    """`Matrix, The (1999)` as people say it: `The Matrix (1999)`."""

    def move_article(match: re.Match[str]) -> str:
        return match["article"] + " " * (not match["article"].endswith("'")) + match["title"]

    return TRAILING_ARTICLE.sub(move_article, " ".join(html.unescape(title).split()))


def read_films(bundle: Bundle, report: LoadReport) -> pd.DataFrame:
    """Columns: id, name, genres."""
    table = bundle.table("movies.dat", ["id", "title", "genres"], "::", "latin-1")
    table.require_match("id", r"\d+", "a whole number; the file must be Latin-1 text with no header")
    table.require_match("title", r".+", "a title")
    table.require_match("genres", r"[^;,\t]*", "a list separated by |")
    garbled = table.frame["title"].str.contains(UTF8_READ_AS_LATIN1)
    table.require("title", ~garbled, "Latin-1 text; save the file as Latin-1, as MovieLens does")
    repeated = table.frame.duplicated()
    report.drop(repeated.sum(), "repeated lines of movies.dat")
    table.require("id", ~table.frame["id"].duplicated() | repeated, "unique: an earlier line gives it to another film")
    films = table.frame[~repeated]
    genres = films["genres"].replace("(no genres listed)", "")
    return pd.DataFrame({"id": films["id"], "name": films["title"].map(readable_title), "genres": genres})


def read_ratings(bundle: Bundle, films: pd.DataFrame, report: LoadReport) -> pd.DataFrame:
    """Columns: user, item, rating, time."""
    table = bundle.table("ratings.dat", ["user", "item", "rating", "time"], "::", "latin-1")
    table.require_match("user", r"\d+", "a whole number; the file must be Latin-1 text with no header")
    table.require_match("item", r"\d+", "a whole number")
    table.require_match("rating", r"0\.50*|[1-4](\.\d+)?|5(\.0+)?", "a number of stars up to 5")
    table.require_match("time", r"\d{1,9}|[1-8]\d{9}", "a whole number of seconds since 1970")
    known = table.frame["item"].isin(films["id"])
    if not known.any():
        raise InputError("No rating in ratings.dat is of a film in movies.dat. Use two files that belong together.")
    report.drop(
        (~known).sum(), "ratings of films that movies.dat lacks", [f"line {n}" for n in known.index[~known][:9]]
    )
    ratings = table.frame[known].astype({"rating": "float64[pyarrow]", "time": "int64[pyarrow]"})
    return ratings.astype({"rating": "float64", "time": "int64"}).assign(time=lambda frame: frame["time"] * 10**9)


def read_genders(bundle: Bundle) -> dict[str, str]:
    """By user. The file is optional, and the rest of what it says about people is not read."""
    if not bundle.find("users.dat"):
        return {}
    table = bundle.table("users.dat", ["user", "gender", "age", "occupation", "zip"], "::", "latin-1")
    table.require_match("user", r"\d+", "a whole number; the file must be Latin-1 text with no header")
    return dict(zip(table.frame["user"], table.frame["gender"].str.upper(), strict=True))
