"""Reads a table of items: their titles, their text, a relation for each categorical column, and typed attributes."""

import ast
import re
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from unbubble.graph.schema import Attribute, Relation
from unbubble.graph.spelling import FLAGS, is_placeholder
from unbubble.graph.values import AVAILABLE, UNAVAILABLE, Value, packed
from unbubble.ingest.attributes import RelationNames, genre_relation, label_of, relation_for
from unbubble.ingest.facts import value_facts
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import plain
from unbubble.ingest.sheets import LIST_SEPARATOR, Sheet, are_few
from unbubble.ingest.typed_values import Attributes, is_available
from unbubble.ingest.values import MISSING, is_among, is_missing, read_ids, tidied, unescaped
from unbubble.ingest.vectors import read_vectors

NO_VALUE = {*MISSING, "unknown", "(no genres listed)"}
NUMBER_OR_DATE = (
    r"[-+$€£]? ?\d[\d.,:/ TZ+-]*(%|[$€£]|[eE][+-]\d+|[a-zA-Z]{1,4})?|"
    r"\d\d?[ -][A-Za-z]{3,9}[ -]\d+|[A-Za-z]{3,9} \d+,? \d{4}"
)
NOT_ABOUT_TASTE = {
    "about stock or sale": r"(is|in|outof)?stock(status|level)?|.*availab(le|ility).*|currency(code)?|warehouse|"
    r"(is)?(active|visible|enabled)|visibility|(listing|product|item|tax|inventory)?status|taxclass",
    "about people": r"(user|customer|client|buyer|shopper|visitor)(id|name|email)?|email",
}
"""Columns that their names rule out."""
KEPT = (
    "about stock or sale",
    "yes or no",
    "numbers or dates",
    "addresses",
    "the same for every item",
    "hardly any two items share a value",
)
"""A column that is no relation for one of these reasons is an attribute."""
MOST_WORDS = 5  # on average, in a value
ENOUGH_TO_JUDGE = 30  # items


class Catalogue(NamedTuple):
    items: pd.DataFrame
    facts: list[pd.DataFrame]
    relations: dict[str, Relation]
    """By label."""


def read_catalogue(
    sheet: Sheet, columns: dict[str, str], types: RelationNames, attributes: Attributes, report: LoadReport
) -> Catalogue:
    """A column that is one of the stored relations stays one, however it looks in these few rows."""
    sheet = sheet.without(sheet.frame[columns["item"]] == "", "with no item", report)
    sheet = sheet.without(sheet.frame.duplicated(), "that repeat an earlier row", report)
    ids = read_ids(sheet, columns["item"], report)
    described = {
        field: unescaped(sheet.frame[columns[role]]) if role in columns else ""
        for role, field in (("title", "name"), ("text", "text"))
    }
    items = pd.DataFrame({"id": ids, **described})
    items["name"] = tidied(items["name"])
    items["parent"] = read_ids(sheet, columns["parent"], report) if "parent" in columns else ""
    items["parent"] = items["parent"].mask(is_missing(items["parent"]) | (items["parent"] == "0"), "")
    items["vector"] = read_vectors(sheet, columns["vector"]) if "vector" in columns else ""
    named = items[items["name"] != ""].drop_duplicates(["id", "name"])
    if (clash := named["id"].duplicated()).any():
        raise sheet.fault(columns["item"], clash, "has another title on an earlier row. Give each item one.")
    items = (
        items.replace({"name": "", "text": "", "parent": "", "vector": ""}, None)
        .groupby("id", sort=False)
        .first()
        .fillna("")
        .reset_index()
    )

    facts, relations, skipped = [], {}, []
    typed: dict[Attribute, pd.Series] = {}
    for column in sheet.frame.columns.difference(
        [c for role, c in columns.items() if role not in ("genre", "available")], sort=False
    ):
        label, is_genre = label_of(column), column == columns.get("genre")
        label = "genre" if is_genre and re.search("genre|class", label) else label
        relation = genre_relation(label) if is_genre else types.named(relation_for(label))
        values = _values(sheet.frame[column], column, is_genre)
        why = None if is_genre or types.is_stored(relation) else _not_categorical(column, values, len(items))
        if not is_genre and (
            attributes.find(column) or (len(values) and (attributes.availability(column) or why in KEPT))
        ):
            attribute, typed_values = attributes.read(sheet, column, report)
            typed[attribute] = typed_values
        elif why:
            skipped.append(f"{column} ({why})")
        elif len(values) and (is_genre or "genre" not in columns or relation.name != genre_relation("").name):
            if not is_genre:  # "Other" is a genre to filter by, though no reason
                values = values[~values.isin([value for value in values.unique().tolist() if is_placeholder(value)])]
            prefix = "genre" if is_genre else "person" if relation.kind == "person" else label
            facts.append(value_facts(ids[values.index], values, relation.name, f"{prefix}:"))
            relations[label] = relation
    if skipped:
        report.notes.append(f"Not kept: {', '.join(skipped)}.")
    if typed:
        report.notes.append(f"Attributes for --where: {', '.join(f'{a.name} ({a.kind})' for a in typed)}.")
    return Catalogue(_with_attributes(items, ids, typed, report), facts, relations)


def _with_attributes(
    items: pd.DataFrame, ids: "pd.Series[str]", typed: dict[Attribute, pd.Series], report: LoadReport
) -> pd.DataFrame:
    """Adds `attributes`, `status` and `is_available`. An item is available if every column that says so agrees."""
    values: dict[str, dict[str, Value | None]] = {item: {} for item in items["id"].tolist()}
    available: dict[str, bool] = {}
    for attribute, column in typed.items():
        verdicts = {
            value: is_available(value, attribute) for value in column.unique().tolist() if attribute.availability
        }
        for item, value in zip(ids[column.index].tolist(), column.tolist(), strict=True):
            values[item][attribute.name] = value
            if attribute.availability:
                available[item] = available.get(item, True) and bool(verdicts[value])
    if deciding := [attribute.name for attribute in typed if attribute.availability]:
        count = len(available) - sum(available.values())
        report.notes.append(f"By {' and '.join(deciding)}, {count:,} items are unavailable, and will not be listed.")
    return items.assign(
        attributes=[packed(own) for own in values.values()],
        status=[AVAILABLE if available.get(item, True) else UNAVAILABLE for item in values],
        is_available=[available.get(item, False) for item in values],
    )


def _values(cells: "pd.Series[str]", column: str, is_genre: bool) -> "pd.Series[str]":
    """One a row, under its cell's index."""
    if column.endswith(":token_seq") and not re.search("title|name|desc|text", column):
        lists = cells.str.split()
    else:
        listed = cells.str.contains(LIST_SEPARATOR)
        bracketed = cells.str.fullmatch(r"\[.*\]") & ~listed
        written = unescaped(cells[~listed & ~bracketed])
        plural = column.lower().endswith(("s", "cast", "(s)"))
        parts = [
            cells[listed].str.split(LIST_SEPARATOR),
            cells[bracketed].map(_bracketed),
            _split(written, is_genre, plural),
        ]
        lists = pd.concat([part.astype(object) for part in parts]).reindex(cells.index)
    values = tidied(unescaped(lists.explode().dropna().astype("str")))
    return values[~values.str.lower().isin(NO_VALUE) & (values != "[]")]


def _split(cells: "pd.Series[str]", is_genre: bool, plural: bool) -> pd.Series:
    """At a bar; and at a weaker separator only if the cells with a stronger one are strays."""
    bars, semicolons, commas = (cells.str.contains(mark, regex=False) for mark in "|;,")
    separators = "|"
    if are_few(int(bars.sum()), int((bars | semicolons | commas).sum())):
        separators += ";"
    if are_few(int((bars | semicolons).sum()), int((bars | semicolons | commas).sum())):
        # "Smith, John" is one value. Commas make a list only where a part also stands alone.
        parts = cells[commas].str.split(",").explode().astype("str").str.strip()
        if (
            is_genre
            or (plural and cells.str.count(",").ne(1).any())
            or is_among(parts, cells[cells != ""]).mean() > 0.3
        ):
            separators += ","
    return cells.str.replace(f"[{separators}]", "|", regex=True).str.split("|")


def _bracketed(cell: str) -> list[str]:
    """`['A', 'B']`, as pandas writes a list, or JSON's `["A", "B"]`."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        parsed = ast.literal_eval(re.sub(r"'\s+'", "', '", cell))
        if isinstance(parsed, list):
            return [str(part.get("name", "") if isinstance(part, dict) else part) for part in parsed]
    return cell[1:-1].split(",") if cell.startswith("[") and cell.endswith("]") else [cell]


def _not_categorical(column: str, values: "pd.Series[str]", items: int) -> str | None:
    if values.empty:
        return "empty"
    for why, names in NOT_ABOUT_TASTE.items():
        if re.fullmatch(names, plain(column)):
            return why
    if are_few(int((~values.str.lower().isin([*FLAGS, "0", "1"])).sum()), len(values)):
        return "yes or no"
    shares = values.value_counts(normalize=True)
    distinct = shares.index.to_series()
    if shares[distinct.str.fullmatch(NUMBER_OR_DATE)].sum() > 0.6:
        return "numbers or dates"
    if len(distinct) == len(values) and values.str.match(r"https?://|/\S+\.\w+$").mean() > 0.9:
        return "addresses"
    if values.str.count(" ").mean() + 1 > MOST_WORDS:
        return "free text"
    if items >= ENOUGH_TO_JUDGE and len(distinct) == 1 and len(values) >= items:
        return "the same for every item"
    if items >= ENOUGH_TO_JUDGE and values.duplicated(keep=False).mean() < 0.05:
        return "hardly any two items share a value"
    return None
