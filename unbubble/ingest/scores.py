"""Reads another system's scores or ranks: a table with a row for each user and item."""

import re
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.ingest.layouts import open_sheet
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import Roles, plain
from unbubble.ingest.sheets import Sheet
from unbubble.ingest.values import check_leading_zeros, read_ids, read_numbers
from unbubble.progress import log

SCORE_NAMES = ("score", r"pred(iction|icted(score|rating))?|rating|relevance|prob(ability)?")
"""In order of preference."""
GROUPED = r"\d{1,3}(\D\d{3})+"


def read_ranked(source: Path | pd.DataFrame) -> pd.DataFrame:
    """Indexed by line. Columns: user and item, and those of score and rank that the table has."""
    roles = Roles()

    def is_header(cells: list[str]) -> bool:
        return all(roles.candidates(role, cells) for role in ("user", "item"))

    sheet = open_sheet("scores", source, is_header, encoding=None)
    columns = {role: _only(sheet, role, roles.candidates(role, list(sheet.frame.columns))) for role in ("user", "item")}
    if not all(columns.values()):
        raise InputError(f"{sheet.name} needs a header that names its columns, such as user,item,score.")
    table = pd.DataFrame({role: read_ids(sheet, column, LoadReport()) for role, column in columns.items()})
    for role, patterns in (("score", SCORE_NAMES), ("rank", ("rank",))):
        named = ([name for name in sheet.frame.columns if re.fullmatch(pattern, plain(name))] for pattern in patterns)
        if column := _only(sheet, role, next(filter(None, named), [])):
            table[role] = _numbers(sheet, column)
    return table


def _only(sheet: Sheet, role: str, columns: list[str]) -> str:
    if len(columns) > 1:
        raise InputError(f"In {sheet.name}, the {role} could be {columns[0]!r} or {columns[1]!r}. Rename the other.")
    return "".join(columns)


def _numbers(sheet: Sheet, column: str) -> "pd.Series[float]":
    """-inf is how many models mark an item that they rule out."""
    cells = sheet.frame[column]
    has_comma = cells.str.contains(",", regex=False)
    if has_comma.any() and cells[has_comma].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all() and not has_comma.all():
        raise sheet.fault(column, has_comma, "may hold thousands or decimals. Write the numbers with no comma.")
    numbers = read_numbers(cells).mask(cells.isin(["-inf", "-Inf", "-Infinity"]), -np.inf)
    if numbers.isna().any():
        raise sheet.fault(column, numbers.isna(), "is not a number. Leave out a row that has no score.")
    return numbers


class HasUser(Protocol):
    @property
    def user(self) -> str: ...


class ScoreTable:
    """A scorer that looks each user's scores up. Users and items that the graph lacks are left out, with a warning."""

    def __init__(self, source: str | Path | pd.DataFrame, graph: KnowledgeGraph) -> None:
        name = "the scores DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        table = read_ranked(source if isinstance(source, pd.DataFrame) else Path(source).expanduser())
        if "score" not in table and "rank" not in table:
            raise InputError(f"There is no column called score, or rank, in {name}.")
        table = table.assign(score=table["score"] if "score" in table else -table["rank"])
        if "rank" in table:  # it settles ties
            table = table.sort_values("rank", kind="stable")
        users = pd.concat([graph.users["id"], graph.feedback["user"]])
        for role, known in (("user", users), ("item", graph.items["id"])):
            table = table[_is_known(table[role], known, role, name, graph.name)]
        twice = table[table.duplicated(["user", "item"], keep=False)].drop_duplicates(["user", "item", "score"])
        for line, row in twice[twice.duplicated(["user", "item"])].head(1).iterrows():
            raise InputError(f"{name}, row {line}: user {row['user']!r} already has another score for {row['item']!r}.")
        self._items = table["item"].array
        self._scores = table["score"].to_numpy()
        self.rows_by_user = table.groupby("user").indices

    def score(self, query: HasUser, items: object) -> dict[str, float]:
        rows = self.rows_by_user.get(query.user, np.empty(0, np.int64))
        return dict(zip(self._items[rows].tolist(), self._scores[rows].tolist(), strict=True))


def _is_known(ids: "pd.Series[str]", known: "pd.Series[str]", role: str, name: str, dataset: str) -> "pd.Series[bool]":
    check_leading_zeros(ids, known, role, repr(dataset))
    is_known = ids.isin(known)
    unknown = ids[~is_known].drop_duplicates()
    is_grouped = unknown.str.fullmatch(GROUPED) & unknown.str.replace(r"\D", "", regex=True).isin(known)
    for grouped in unknown[is_grouped].head(1):
        raise InputError(f"In {name}, the {role} {grouped!r} has a thousands separator. Export the ids as text.")
    if not is_known.any():
        example = f", such as {ids.iloc[0]!r}," if len(ids) else ""
        raise InputError(f"No {role} of {name}{example} is in {dataset!r}. Use the dataset's ids.")
    if len(unknown):
        log.warning(f"Left out {len(unknown):,} {role}s of {name} that {dataset!r} lacks, such as {unknown.iloc[0]!r}.")
    return is_known
