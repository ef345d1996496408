"""Reads a table of items: their titles, their text, and a relation for each categorical column."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from unbubble.graph.schema import Relation
from unbubble.ingest.attributes import genre_relation, label_of, relation_for
from unbubble.ingest.films import value_facts
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import LIST_SEPARATOR, Sheet
from unbubble.ingest.values import MISSING, read_ids, tidied

NO_VALUE = {*MISSING, "unknown", "(no genres listed)"}
NUMBER_OR_DATE = (
    r"[-+$€£]? ?\d[\d.,:/ TZ+-]*(%|[$€£]|[eE][+-]\d+|[a-zA-Z]{1,4})?|"
    r"\d\d?[ -][A-Za-z]{3,9}[ -]\d+|[A-Za-z]{3,9} \d+,? \d{4}"
)
MOST_WORDS = 5  # on average, in a value
ENOUGH_TO_JUDGE = 30  # items
CONSISTENT = 0.8


class Catalogue(NamedTuple):
    items: pd.DataFrame
    facts: list[pd.DataFrame]
    relations: dict[str, Relation]
    """By label."""


def read_catalogue(sheet: Sheet, columns: dict[str, str], known: Collection[str], report: LoadReport) -> Catalogue:
    """A column that is one of the `known` relations stays one, however it looks in these few rows."""
    sheet = sheet.without(sheet.frame[columns["item"]] == "", "with no item", report)
    sheet = sheet.without(sheet.frame.duplicated(), "that repeat an earlier row", report)
    ids = read_ids(sheet, columns["item"], report)
    described = {
        field: sheet.frame[columns[role]] if role in columns else ""
        for role, field in (("title", "name"), ("text", "text"))
    }
    items = pd.DataFrame({"id": ids, **described})
    items["name"] = tidied(items["name"])
    named = items[items["name"] != ""].drop_duplicates(["id", "name"])
    if (clash := named["id"].duplicated()).any():
        raise sheet.fault(columns["item"], clash, "has another title on an earlier row. Give each item one.")
    items = items.replace({"name": "", "text": ""}, None).groupby("id", sort=False).first().fillna("").reset_index()

    facts, relations, skipped = [], {}, []
    for column in sheet.frame.columns.difference([c for role, c in columns.items() if role != "genre"], sort=False):
        label, is_genre = label_of(column), column == columns.get("genre")
        label = "genre" if is_genre and re.search("genre|class", label) else label
        relation = genre_relation(label) if is_genre else relation_for(label)
        values = _values(sheet.frame[column], column, is_genre)
        if why := None if is_genre or relation.name in known else _not_categorical(values, len(items)):
            skipped.append(f"{column} ({why})")
        elif len(values) and (is_genre or "genre" not in columns or relation.name != genre_relation("").name):
            prefix = "genre" if is_genre else "person" if relation.kind == "person" else label
            facts.append(value_facts(ids[values.index], values, relation.name, f"{prefix}:"))
            relations[label] = relation
    if skipped:
        report.notes.append(f"Not made into relations: {', '.join(skipped)}.")
    return Catalogue(items, facts, relations)


def item_columns(sheet: Sheet, columns: dict[str, str], insisted: Collection[str]) -> tuple[Sheet, dict[str, str]]:
    """The catalogue that a table of events carries along: each item's most usual title, genre and text.

    A column that varies within an item describes something else, such as the customer or their review.
    """
    item = columns["item"]
    rows = sheet.frame[sheet.frame[item] != ""]
    frame, kept = rows[[item]].drop_duplicates(), {"item": item}
    for role in ("title", "genre", "text"):
        if (column := columns.get(role)) and column != item:
            filled = rows[rows[column] != ""]
            counts = filled.groupby([item, column], sort=False).size().sort_values(ascending=False, kind="stable")
            usual = counts[~counts.index.get_level_values(0).duplicated()]
            if role in insisted or (usual - 1).sum() >= CONSISTENT * (len(filled) - len(usual)):
                frame[column] = frame[item].map(usual.index.to_frame().set_index(item)[column]).fillna("")
                kept[role] = column
    return Sheet(sheet.name, frame, sheet.unit), kept


def _values(cells: "pd.Series[str]", column: str, is_genre: bool) -> "pd.Series[str]":
    """One a row, under its cell's index."""
    lists: pd.Series
    if column.endswith(":token_seq") and not re.search("title|name|desc|text", column):
        lists = cells.str.split()
    elif cells.str.contains(LIST_SEPARATOR).any():
        lists = cells.str.split(LIST_SEPARATOR)
    elif cells.str.fullmatch(r"\[.*\]").any():
        lists = cells.map(_bracketed)
    else:
        separator = next((mark for mark in "|;" if cells.str.contains(mark, regex=False).any()), ",")
        lists = cells.str.split(separator, regex=False)
        plural = column.lower().endswith(("s", "cast")) and lists.map(len).ne(2).any()
        # "Smith, John" is one value. Commas make a list only where a part also stands alone.
        parts = lists[lists.map(len) > 1].explode().astype("str").str.strip()
        if separator == "," and not (is_genre or plural or parts.isin(cells[cells != ""]).mean() > 0.3):
            lists = cells
    values = tidied(lists.explode().dropna().astype("str"))
    return values[~values.str.lower().isin(NO_VALUE) & (values != "[]")]


def _bracketed(cell: str) -> list[str]:
    """`['A', 'B']`, as pandas writes a list, or JSON's `["A", "B"]`."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        parsed = ast.literal_eval(re.sub(r"'\s+'", "', '", cell))
        if isinstance(parsed, list):
            return [str(part.get("name", "") if isinstance(part, dict) else part) for part in parsed]
    return cell[1:-1].split(",") if cell.startswith("[") and cell.endswith("]") else [cell]


def _not_categorical(values: "pd.Series[str]", items: int) -> str | None:
    if values.empty:
        return "empty"
    if values.str.fullmatch(NUMBER_OR_DATE).mean() > 0.6:
        return "numbers or dates"
    if values.str.match(r"https?://|/\S+\.\w+$").mean() > 0.9 and values.is_unique:
        return "addresses"
    if values.str.count(" ").mean() + 1 > MOST_WORDS:
        return "free text"
    if items >= ENOUGH_TO_JUDGE and values.nunique() == 1 and len(values) >= items:
        return "the same for every item"
    if items >= ENOUGH_TO_JUDGE and values.duplicated(keep=False).mean() < 0.05:
        return "hardly any two items share a value"
    return None
