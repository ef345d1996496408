"""Reads `movies.dat`, `ratings.dat` and `users.dat`: MovieLens-1M, or other data in its layout."""

import html
import re

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.records import Records, Stored
from unbubble.ingest.catalogue import Catalogue
from unbubble.ingest.delimited import read_headerless
from unbubble.ingest.events import without_mistyped_years
from unbubble.ingest.facts import listed_facts
from unbubble.ingest.files import Bundle
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.presets.films import FILMS, catalogue_facts, release_year
from unbubble.ingest.ratings import read_ratings
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet

ARTICLES = "The|A|An|La|Le|Les|L'|Il|El|Der|Die|Das|Un|Una|Une|Los|Las|I"
TRAILING_ARTICLE = re.compile(rf"(^|(?<=\())(?P<title>[^()]+), (?P<article>{ARTICLES})(?= ?\(|\)|$)")
UTF8_READ_AS_LATIN1 = "[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}"
AN_ID = "a whole number; the file must have no header, and be Latin-1 unless --encoding is given"
LANDMARKS = {"1": "Toy Story", "50": "The Usual Suspects", "260": "Star Wars", "608": "Fargo", "2571": "The Matrix"}
"""How some of MovieLens-1M's titles begin, by id."""


def read_movielens(bundle: Bundle, options: ReadOptions, stored: Stored | None, report: LoadReport) -> Records:
    encoding = options.encoding or "latin-1"
    films = _films(bundle, options.encoding, report)
    sheet = _rating_lines(bundle, films, encoding, report)
    times = sheet.frame["time"].astype("int64[pyarrow]").astype("int64") * 10**9
    sheet = without_mistyped_years(sheet, {"user": "user", "time": "time"}, times, stored, report)
    sheet, ratings, scale = read_ratings(sheet, "rating", options, stored, report)
    events = sheet.frame.assign(rating=ratings, time=times[sheet.frame.index])
    schema = FILMS.model_copy(update=scale)
    return Records(schema, films[["id", "name"]], events, catalogue_facts(films), _genders(bundle, encoding))


def has_movielens_ids(films: pd.DataFrame) -> bool:
    """Whether the DBpedia graph, which knows films by MovieLens-1M's ids, is about these films."""
    names = films.set_index("id")["name"]
    return 2 * sum(names.get(film, "").startswith(title) for film, title in LANDMARKS.items()) > len(LANDMARKS)


def readable_title(title: str) -> str:
    """`Matrix, The (1999)` as people say it: `The Matrix (1999)`."""

    def move_article(match: re.Match[str]) -> str:
        return match["article"] + " " * (not match["article"].endswith("'")) + match["title"]

    return TRAILING_ARTICLE.sub(move_article, " ".join(html.unescape(title).split()))


def with_conventions(catalogue: Catalogue, noun: str) -> Catalogue:
    """Any table of films may write its titles as MovieLens does, with the article last and then the year."""
    if noun != FILMS.noun:
        return catalogue
    items = catalogue.items.assign(name=catalogue.items["name"].map(readable_title).astype("str"))
    years = listed_facts(items["id"], release_year(items["name"]), "RELEASED_IN", "year:")
    return Catalogue(items, [*catalogue.facts, years], catalogue.relations | {"year": FILMS.relation("RELEASED_IN")})


def _films(bundle: Bundle, encoding: str | None, report: LoadReport) -> pd.DataFrame:
    """Columns: id, name, genres."""
    table = read_headerless(bundle, "movies.dat", ["id", "title", "genres"], "::", encoding or "latin-1")
    table.require_match("id", r"\d+", AN_ID)
    table.require_match("title", r".+", "a title")
    table.require_match("genres", r"[^;,\t]*", "a list separated by |")
    for column in () if encoding else ("title", "genres"):
        garbled = table.frame[column].str.contains(UTF8_READ_AS_LATIN1)
        table.require(column, ~garbled, "Latin-1 text, as MovieLens' is. Pass --encoding utf-8")
    repeated = table.frame.duplicated()
    report.drop(repeated.sum(), "repeated lines of movies.dat")
    table.require("id", ~table.frame["id"].duplicated() | repeated, "unique: an earlier line gives it to another film")
    films = table.frame[~repeated]
    genres = films["genres"].replace("(no genres listed)", "")
    return pd.DataFrame({"id": films["id"], "name": films["title"].map(readable_title), "genres": genres})


def _rating_lines(bundle: Bundle, films: pd.DataFrame, encoding: str, report: LoadReport) -> Sheet:
    """Columns: user, item, rating, time."""
    table = read_headerless(bundle, "ratings.dat", ["user", "item", "rating", "time"], "::", encoding)
    table.require_match("user", r"\d+", AN_ID)
    table.require_match("item", r"\d+", "a whole number")
    table.require_match("rating", r"-?\d+(\.\d+)?", "a number")
    table.require_match("time", r"\d{1,9}|[1-8]\d{9}", "a whole number of seconds since 1970")
    known = table.frame["item"].isin(films["id"])
    if not known.any():
        raise InputError("No rating in ratings.dat is of a film in movies.dat. Use two files that belong together.")
    report.drop(
        (~known).sum(), "ratings of films that movies.dat lacks", [f"line {n}" for n in known.index[~known][:9]]
    )
    return Sheet(table.name, table.frame[known])


def _genders(bundle: Bundle, encoding: str) -> dict[str, str]:
    """By user. The file is optional, other sets put other things in it, and the rest of what it says is not read."""
    if not bundle.find("users.dat") or bundle.read("users.dat").lstrip().partition(b"\n")[0].count(b"::") < 4:
        return {}
    table = read_headerless(bundle, "users.dat", ["user", "gender", "age", "occupation", "zip"], "::", encoding)
    table.require_match("user", r"\d+", AN_ID)
    return dict(zip(table.frame["user"], table.frame["gender"].str.upper(), strict=True))
