"""Finds items from what people type: an id, or a title in any case and with or without its article, accents or year."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from unbubble.errors import AmbiguousError, InputError, NotFoundError
from unbubble.graph.source import Catalogue

ARTICLE = re.compile(r"^(the|a|an|la|le|les|l|il|el|der|die|das) (?=.)|(?<=.) (the|a|an)$")
YEAR = re.compile(r"(?<=\S)\s*\((\d{4})\)$|(?<=\S)\s+(\d{4})$")
CLOSE, SURE = 70, 85  # of 100
CHOICES, LONGEST = 8, 500


def text_id(value: object) -> str:
    """Ids are text, but a DataFrame hands out 42 as an integer or even as 42.0."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def text_ids(values: object) -> tuple[str, ...]:
    """From one, or from several."""
    return tuple(map(text_id, values if isinstance(values, Iterable) and not isinstance(values, str) else [values]))


def simplified(text: str) -> str:
    letters = re.sub(r"[\u0300-\u036f'\u2019.]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(re.findall(r"[^\W_]+", letters.replace("&", " and "))) or text.strip()


def _key(title: str) -> str:
    return ARTICLE.sub("", simplified(title))


class Titles:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue

    def find(self, wanted: object) -> int:
        """The row of the one item meant. An id comes before a title."""
        text, catalogue = text_id(wanted).strip(), self.catalogue
        if text in catalogue.rows:
            return catalogue.rows[text]
        exact = self._exact(text)
        partial = exact or self._containing(text) * (not text.isdigit())
        if len(partial) == 1:
            return partial[0]
        if partial:
            raise AmbiguousError(
                f"{text!r} fits {len(partial)} {catalogue.schema.noun}s. Give one's full title or "
                f"id:{self._listed(partial)}",
                {catalogue.ids[row]: catalogue.names[row] for row in partial[:CHOICES]},
            )
        close = self._close(text) * (not text.isdigit())
        sure = [row for row, likeness in close if likeness >= SURE]
        if len(sure) == 1 and re.findall(r"\d+", _key(text)) == re.findall(r"\d+", self._keys[sure[0]][0]):
            return sure[0]
        hint = f" Did you mean:{self._listed([row for row, _ in close[:3]])}" if close else " Give its id or title."
        raise NotFoundError(f"There is no {catalogue.schema.noun} {text!r} in {catalogue.dataset!r}.{hint}")

    def search(self, text: str, limit: int) -> list[int]:
        """The best matches first, and of equal ones the most chosen."""
        text = text.strip()
        if not text:
            return self._popular(range(self.catalogue.items))[:limit]
        found = self._exact(text) + self._containing(text, beginnings=True)
        found += [self.catalogue.rows[text]] if text in self.catalogue.rows else []
        return list(dict.fromkeys(found or [row for row, _ in self._close(text)]))[:limit]

    @cached_property
    def _keys(self) -> list[list[str]]:
        """For each item: its title without the year, with it, and then its other titles in brackets."""
        keys = []
        for title in self.catalogue.names[: self.catalogue.items]:
            bare = re.sub(r"(?<=\S)\s*\(\d{4}\)$", "", title)
            parts = [part for part in re.split(r"[()]|a\.k\.a\.", bare) if part.strip()] if "(" in bare else []
            keys.append([_key(bare), _key(title), *map(_key, parts)])
        return keys

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        """The items that have each key."""
        rows: dict[str, list[int]] = {}
        for row, keys in enumerate(self._keys):
            for key in set(keys):
                rows.setdefault(key, []).append(row)
        return rows

    def _exact(self, text: str) -> list[int]:
        if len(text) > LONGEST:
            raise InputError(f"A title has at most {LONGEST} characters.")
        key, names = _key(text), self.catalogue.names
        if found := self._rows.get(key):
            whole = [row for row in found if key in self._keys[row][:2]] or found
            return self._popular([row for row in whole if names[row].casefold() == text.casefold()] or whole)
        if year := YEAR.search(text):
            return [row for row in self._exact(text[: year.start()]) if names[row].endswith(f"({year[1] or year[2]})")]
        return []

    def _containing(self, text: str, beginnings: bool = False) -> list[int]:
        """Titles that have every word, or with `beginnings`, a word that begins with each."""
        words = [f" {word}{' ' * (not beginnings)}" for word in _key(text).split()]
        titles = self._padded
        rows: Iterable[int] = range(len(titles) if words else 0)
        for word in words:
            rows = [row for row in rows if word in titles[row]]
        return self._popular(rows)

    @cached_property
    def _padded(self) -> list[str]:
        return [f" {simplified(title)} " for title in self.catalogue.names[: self.catalogue.items]]

    def _close(self, text: str) -> list[tuple[int, float]]:
        from rapidfuzz import fuzz, process

        titles = [keys[0] for keys in self._keys]
        found = process.extract(_key(text), titles, scorer=fuzz.ratio, limit=CHOICES, score_cutoff=CLOSE)
        return [(row, likeness) for _, likeness, row in found]

    def _popular(self, rows: Iterable[int]) -> list[int]:
        found = np.fromiter(rows, np.int64)
        return found[np.argsort(-self.catalogue.views[found], kind="stable")].tolist()

    def _listed(self, rows: list[int]) -> str:
        lines = [f"\n  {self.catalogue.ids[row]}  {self.catalogue.names[row]}" for row in rows[:CHOICES]]
        return "".join(lines) + f"\n  and {len(rows) - CHOICES} more" * (len(rows) > CHOICES)
