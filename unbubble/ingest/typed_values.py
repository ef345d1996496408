"""Reads the columns of a catalogue that are not about taste: numbers, dates, flags and availability."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Literal

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.schema import Attribute, ValueKind
from unbubble.graph.values import Value
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import plain
from unbubble.ingest.sheets import ATOMIC_TYPE, Sheet, are_few
from unbubble.ingest.times import DateOrder, read_times
from unbubble.ingest.values import is_missing, read_amounts

YES = ("yes", "y", "true", "t", "ja", "oui", "wahr", "vrai")
NO = ("no", "n", "false", "f", "nein", "non", "falsch", "faux")
IN_STOCK = r"(in|low|limited)stock|limitedavailability|available|active|enabled|published?|live|(pre|back|onback)order"
OUT_OF_STOCK = (
    r"outofstock|oos|soldout|(un|not)available|inactive|disabled|discontinued|archived|draft|deleted|unpublished"
)
SAYS_AVAILABLE = (
    r"(is|has)?(available|instock|active|enabled|visible)|availability|(stock|inventory)(status|level|count|quantity|qty)?|"
    r"(units|quantity|qty)(instock|available)"
)
DENIES_AVAILABLE = r"(is)?(outofstock|soldout|discontinued|unavailable|deleted|archived)"
MAY_SAY_AVAILABLE = r"(listing|product|item)?status"
"""Only if its values are such words as `active` and `sold out`."""
CODE = r"0\d+|\d{16,}"
"""Digits that would not survive as a number."""
MOST_ATTRIBUTES = 200


def availability_of(name: str) -> Literal["says", "denies"] | None:
    if re.fullmatch(DENIES_AVAILABLE, plain(name)):
        return "denies"
    return "says" if re.fullmatch(SAYS_AVAILABLE, plain(name)) else None


def is_available(value: Value, attribute: Attribute) -> bool | None:
    """None for a word that does not say."""
    word = plain(value) if isinstance(value, str) else ""
    if isinstance(value, str) and not (word in YES or word in NO):
        word = word.removeprefix("https").removeprefix("http").removeprefix("schemaorg")
        return True if re.fullmatch(IN_STOCK, word) else False if re.fullmatch(OUT_OF_STOCK, word) else None
    is_true = word in YES if isinstance(value, str) else value > 0
    return is_true != (attribute.availability == "denies")


class Attributes:
    """A dataset's attributes, which grow as new ones are met. A stored one keeps its kind."""

    def __init__(
        self, stored: Iterable[Attribute], date_order: DateOrder | None = None, deciding: Collection[str] | None = None
    ) -> None:
        """`deciding` are the columns that the user says give availability. By default their names tell."""
        self._known = {plain(attribute.name): attribute for attribute in stored}
        self.date_order = date_order
        self.deciding = None if deciding is None else set(map(plain, deciding))

    @property
    def all(self) -> tuple[Attribute, ...]:
        return tuple(self._known.values())

    def find(self, name: str) -> Attribute | None:
        return self._known.get(plain(name))

    def add(self, name: str, kind: ValueKind, words: Collection[str] = ()) -> Attribute:
        if len(self._known) == MOST_ATTRIBUTES:
            raise InputError(f"A dataset may have at most {MOST_ATTRIBUTES} attributes beside its relations.")
        availability = self.availability(name, words) if kind != "date" else None
        attribute = Attribute(name=ATOMIC_TYPE.sub("", name), kind=kind, availability=availability)
        return self._known.setdefault(plain(name), attribute)

    def availability(self, name: str, words: Collection[str] = ()) -> Literal["says", "denies"] | None:
        if self.deciding is not None:
            return (availability_of(name) or "says") if plain(name) in self.deciding else None
        if re.fullmatch(MAY_SAY_AVAILABLE, plain(name)) and len(words):
            return "says" if all(re.fullmatch(f"{IN_STOCK}|{OUT_OF_STOCK}", plain(word)) for word in words) else None
        return availability_of(name)

    def read(self, sheet: Sheet, column: str, report: LoadReport) -> tuple[Attribute, pd.Series]:
        """The column's values, less its empty cells."""
        cells = sheet.frame[column][~is_missing(sheet.frame[column])]
        own = Sheet(sheet.name, cells.to_frame(), sheet.unit)
        attribute = self.find(column) or self.add(column, self._kind(own, column), cells.unique().tolist())
        values = self._parsed(own, column, attribute.kind)
        odd = values.isna()
        remedy = f"Give every {attribute.name} as one."
        if attribute.availability:  # no stray is let through, as a sold-out item would stay in lists
            unclear = [value for value in values.dropna().unique().tolist() if is_available(value, attribute) is None]
            if (odd := odd | values.isin(unclear)).any():
                remedy = (
                    "Write it as the column's other cells are, as yes or no, or pass --column available= to go without."
                )
                raise own.fault(column, odd, f"does not say whether the item is available. {remedy}")
        if not are_few(int(odd.sum()), len(odd)):
            raise own.fault(column, odd, f"is not a {attribute.kind}. {remedy}")
        report.drop_rows(cells.index[odd], f"cells of {column} that are not a {attribute.kind}", sheet.unit)
        return attribute, values[~odd]

    def _kind(self, sheet: Sheet, column: str) -> ValueKind:
        cells = sheet.frame[column]
        if cells.str.fullmatch(CODE).any():
            return "text"
        kinds: list[ValueKind] = ["number", "flag", "date"]
        if (
            re.search(r"(?i:date|time)|[_ ](at|on)$|[a-z]At$", column)
            and cells.str.fullmatch(r"\d{8}|\d{10}|\d{13}").all()
        ):
            kinds = ["date", "number"]
        for kind in kinds:
            with suppress(InputError):  # such as dates whose order no row settles
                if are_few(int(self._parsed(sheet, column, kind).isna().sum()), len(cells)):
                    return kind
        return "text"

    def _parsed(self, sheet: Sheet, column: str, kind: ValueKind) -> pd.Series:
        """Missing where a cell is not of that kind."""
        cells = sheet.frame[column]
        if kind == "text" or cells.empty:
            return cells
        if kind == "date":
            moments = pd.to_datetime(read_times(sheet, column, self.date_order), utc=True)
            return moments.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
        lower = cells.str.lower()
        numbers = read_amounts(cells)
        if kind == "flag":
            return numbers.mask(lower.isin(YES), 1).mask(lower.isin(NO), 0).map({1: True, 0: False})
        is_word = lower.str.isalpha()
        return numbers.mask(is_word) if self.find(column) is None else numbers
