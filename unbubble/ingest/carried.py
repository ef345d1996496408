"""The catalogue that a table of events carries along, in columns such as a product's name.

A column called `name` or `description` may as well hold the customer's name or their review, and an item's title is
shown to everyone. So such a column is used only on evidence that it describes the item.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from unbubble.ingest.roles import THINGS, plain
from unbubble.ingest.sheets import Sheet

DESCRIBING = ("title", "genre", "text")
CONSISTENT = 0.8
OFTEN_A_REVIEW = ("content", "post")


class Agreement(NamedTuple):
    """Of the rows that share an item or a user with another, how many repeat its most usual value."""

    agreeing: int
    compared: int

    @property
    def share(self) -> float:
        return self.agreeing / max(1, self.compared)


def carried_catalogue(
    sheet: Sheet, columns: dict[str, str], insisted: Collection[str], titles: pd.DataFrame | None
) -> tuple[Sheet, dict[str, str]]:
    """Each item's most usual title, genre and text, and the columns that gave them.

    `insisted` are the roles that the user named a column for. `titles` has the `id` and `name` of stored items.
    """
    item, rows = columns["item"], sheet.frame[sheet.frame[columns["item"]] != ""]
    frame, kept = rows[[item]].drop_duplicates(), {"item": item}
    for role in DESCRIBING:
        column = columns.get(role)
        if not column or column == item:
            continue
        said = pd.DataFrame({"user": rows[columns["user"]], "item": rows[item], "value": rows[column]})
        said = said[said["value"] != ""]
        if role in insisted or _describes_items(column, said, None if role == "genre" else titles):
            usual = _counts(said, "item").drop_duplicates("item")
            frame[column] = frame[item].map(usual.set_index("item")["value"]).fillna("")
            kept[role] = column
    return Sheet(sheet.name, frame, sheet.unit), kept


def _describes_items(column: str, said: pd.DataFrame, titles: pd.DataFrame | None) -> bool:
    """Either its name says so, as `product_name` does, or different people have the same value for an item."""
    said = said.drop_duplicates()
    if re.match(THINGS, plain(column)) and plain(column) not in OFTEN_A_REVIEW:
        by_item = _agreement(said, "item")
        return by_item.agreeing >= CONSISTENT * by_item.compared
    by_user = _agreement(said, "user")
    witnesses = said
    if titles is not None:
        stored = titles[titles["id"].isin(said["item"].unique()) & (titles["name"] != titles["id"])]
        witnesses = pd.concat([said, pd.DataFrame({"item": stored["id"], "value": stored["name"]})])
    by_item = _agreement(witnesses, "item")
    # Two namesakes can buy one thing, so a single agreement counts only if one user has several values.
    is_no_accident = by_item.agreeing > 1 or by_user.agreeing < by_user.compared
    is_consistent = by_item.share >= CONSISTENT and by_item.share > by_user.share
    return is_consistent and is_no_accident and said["value"].nunique() > 1


def _agreement(said: pd.DataFrame, owner: str) -> Agreement:
    usual = _counts(said, owner).drop_duplicates(owner)
    return Agreement(int((usual["count"] - 1).sum()), len(said) - len(usual))


def _counts(said: pd.DataFrame, owner: str) -> pd.DataFrame:
    """Of each pair of an owner and a value, the commonest first."""
    counts = said.groupby([owner, "value"], sort=False).size()
    return counts.sort_values(ascending=False, kind="stable").reset_index(name="count")
