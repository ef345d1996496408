"""Finds items from what people type: an id, or a title in any case and with or without its article, accents or year.

Some of a title's words never name an item, as "Toy Story" is not "Toy Story 2". They only bring suggestions.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np

from unbubble.errors import AmbiguousError, InputError, NotFoundError
from unbubble.graph.source import Catalogue
from unbubble.graph.spelling import NUMERALS, simplified

ARTICLE = re.compile(r"^(the|a|an|la|le|les|l|il|el|der|die|das) (?=.)")
TRAILING_ARTICLE = re.compile(r", (the|a|an)(?=\s*(\(|\d{4}$|$))", re.IGNORECASE)
YEAR = re.compile(r"(?<=\S)\s*\((\d{4})\)$|(?<=\S)\s+(\d{4})$")
CLOSE = 70  # of 100
SHORTEST_MISSPELT = 5  # letters
CHOICES, LONGEST = 8, 500


def text_id(value: object) -> str:
    """Ids are text, but a DataFrame hands out 42 as an integer or even as 42.0."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def text_ids(values: object) -> tuple[str, ...]:
    """From one, or from several."""
    return tuple(map(text_id, values if isinstance(values, Iterable) and not isinstance(values, str) else [values]))


def _key(title: str) -> str:
    return ARTICLE.sub("", simplified(TRAILING_ARTICLE.sub("", title)))


def _squeezed(key: str) -> str:
    """The same for `rocky ii` and `rocky2`."""
    return "".join(NUMERALS.get(word, word) for word in key.split())


def _is_misspelling(typed: str, title: str) -> bool:
    """One slip inside one long word. `Alien` for `Aliens`, or `BLU` for `BLK`, is another thing."""
    from rapidfuzz.distance import OSA

    if len(typed.split()) != len(title.split()):
        return False
    differing = [sorted(pair, key=len) for pair in zip(typed.split(), title.split(), strict=True) if len(set(pair)) > 1]
    if len(differing) != 1:
        return False
    short, long = differing[0]
    is_a_word = len(short) >= SHORTEST_MISSPELT and (short + long).isalpha() and not {short, long} & NUMERALS.keys()
    return is_a_word and not long.startswith(short) and OSA.distance(short, long) == 1


class Titles:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue

    def find(self, wanted: object, forgiving: bool = True) -> int:
        """The row of the one item meant. An id comes before a title, and must be exact.

        With `forgiving`, a title may have a small misspelling. Turn it off before storing anything about the item.
        """
        text, catalogue = text_id(wanted).strip(), self.catalogue
        if text in catalogue.rows:
            return catalogue.rows[text]
        found = self._titled(self._exact(text))
        if forgiving and not found:
            found = [row for row in self._titled(self._close(text)) if _is_misspelling(_key(text), self._keys[row][0])]
        if len(found) == 1:
            return found[0]
        if text and not text.isdigit():
            found = found or self._titled(self._containing(text))
        if len(found) > 1:
            raise AmbiguousError(
                f"{text!r} fits {len(found)} {catalogue.schema.noun}s. Give one's full title or "
                f"id:{self._listed(found)}",
                {catalogue.ids[row]: catalogue.names[row] for row in found[:CHOICES]},
            )
        near = self.search(text, 3) if text and not text.isdigit() else []
        hint = f" Did you mean:{self._listed(near)}" if near else " Give its id or title."
        raise NotFoundError(f"There is no {catalogue.schema.noun} {text!r} in {catalogue.dataset!r}.{hint}")

    def released(self, title: str, year: int | None) -> int | None:
        """The one item with this whole title and, where both have a year, about this one. Sites differ by a year."""
        found = self._titled(self._rows.get(_key(title), []))
        years = {row: re.search(r"\((\d{4})\)$", self.catalogue.names[row]) for row in found}
        for slack in (0, 1):
            near = [row for row, own in years.items() if not (own and year) or abs(int(own[1]) - year) <= slack]
            if near:
                return near[0] if len(near) == 1 else None
        return None

    def search(self, text: str, limit: int) -> list[int]:
        """The best matches first, and of equal ones the most chosen."""
        text = text.strip()
        if not text:
            return self._popular(np.flatnonzero(self.catalogue.values.available))[:limit]
        found = self._exact(text) + self._popular(self._squeezed_rows.get(_squeezed(_key(text)), []))
        found += self._containing(text, beginnings=True)
        found += [self.catalogue.rows[text]] if text in self.catalogue.rows else []
        if len(found) < limit and not (found and text.isascii()):
            found += self._holding(text)
        return list(dict.fromkeys(found or self._close(text)))[:limit]

    def _titled(self, rows: list[int]) -> list[int]:
        """An item with no title is called by its id, which no other spelling names."""
        return [row for row in rows if self.catalogue.names[row] != self.catalogue.ids[row]]

    @cached_property
    def _keys(self) -> list[list[str]]:
        """For each item: its title without the year, with it, and then a dated one's other titles in brackets."""
        keys = []
        for title in self.catalogue.names[: self.catalogue.items]:
            bare = re.sub(r"(?<=\S)\s*\(\d{4}\)$", "", title)
            parts = re.split(r"[()]|a\.k\.a\.", bare) if bare != title and "(" in bare else []
            keys.append([_key(bare), _key(title), *(_key(part) for part in parts if part.strip())])
        return keys

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        """The items that have each key."""
        rows: dict[str, list[int]] = {}
        for row, keys in enumerate(self._keys):
            for key in set(keys):
                rows.setdefault(key, []).append(row)
        return rows

    @cached_property
    def _squeezed_rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for key, some in self._rows.items():
            rows.setdefault(_squeezed(key), []).extend(some)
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
        end, titles = "" if beginnings else " ", self._padded
        words = _key(text).split()
        rows: Iterable[int] = range(len(titles) if words else 0)
        for word in words:
            spelt, as_number = f" {word}{end}", f" {NUMERALS.get(word)} "
            rows = [row for row in rows if spelt in titles[row] or (word in NUMERALS and as_number in titles[row])]
        return self._popular(rows)

    def _holding(self, text: str) -> list[int]:
        """Titles that hold the text anywhere, spaces apart: `starwars`, or a word of a script with no spaces."""
        wanted = _squeezed(_key(text))
        return self._popular(row for key, rows in self._squeezed_rows.items() if wanted in key for row in rows)

    @cached_property
    def _padded(self) -> list[str]:
        """Each title's words, and then the numbers among them as digits."""
        titles = (simplified(title).split() for title in self.catalogue.names[: self.catalogue.items])
        return [f" {' '.join(words + [NUMERALS[word] for word in words if word in NUMERALS])} " for words in titles]

    def _close(self, text: str) -> list[int]:
        from rapidfuzz import fuzz, process

        titles = [keys[0] for keys in self._keys]
        found = process.extract(_key(text), titles, scorer=fuzz.ratio, limit=CHOICES, score_cutoff=CLOSE)
        return [row for _, _, row in found]

    def _popular(self, rows: Iterable[int]) -> list[int]:
        found = np.fromiter(rows, np.int64)
        return found[np.argsort(-self.catalogue.views[found], kind="stable")].tolist()

    def _listed(self, rows: list[int]) -> str:
        ids, names = self.catalogue.ids, self.catalogue.names
        lines = [f"\n  {ids[row]}" + ("" if names[row] == ids[row] else f"  {names[row]}") for row in rows[:CHOICES]]
        return "".join(lines) + f"\n  and {len(rows) - CHOICES} more" * (len(rows) > CHOICES)


@lru_cache(maxsize=2)
def titles_of(catalogue: Catalogue) -> Titles:
    """Its index is built once."""
    return Titles(catalogue)
