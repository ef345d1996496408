"""What the catalogue says of each item, as tf-idf over terms: its words, or its entities.

A term is known by a hash, so a saved model can describe an item that it has never seen.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from unbubble.graph.source import Floats, Ints

MOST_WORDS = 100  # of a description
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
"""Japanese, Chinese and Thai, whose letters each stand for a word here."""
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]{{2,}}")


def words_of(title: str, text: str = "") -> list[str]:
    """A title's words and their pairs, and a description's first words."""
    own = WORD.findall(title.casefold())
    return [*own, *map(" ".join, pairwise(own)), *WORD.findall(text.casefold())[:MOST_WORDS]]


class Vocabulary(NamedTuple):
    keys: Ints  # [terms], ascending
    idf: Floats  # [terms]

    @classmethod
    def of(cls, documents: Sequence[Iterable[str]], fewest: int) -> Self:
        """The terms that at least `fewest` items have."""
        keys, counts = np.unique(_pairs(documents)[1], return_counts=True)
        is_kept = counts >= fewest
        return cls(keys[is_kept], (np.log((1 + len(documents)) / (1 + counts[is_kept])) + 0.1).astype(np.float32))

    def vectors(self, documents: Sequence[Iterable[str]]) -> sparse.csr_array:
        """[documents, terms], with rows of length 1 or 0."""
        row, key = _pairs(documents)
        is_known = np.isin(key, self.keys)
        row, term = row[is_known], np.searchsorted(self.keys, key[is_known])
        length = np.sqrt(np.bincount(row, self.idf[term] ** 2, len(documents))).astype(np.float32)
        return sparse.csr_array((self.idf[term] / length[row], (row, term)), shape=(len(documents), len(self.keys)))


def _pairs(documents: Sequence[Iterable[str]]) -> tuple[Ints, Ints]:
    """Each document's number beside each of its distinct terms' keys."""
    keys = [{zlib.crc32(term.encode()) for term in document} for document in documents]
    row = np.arange(len(keys)).repeat([len(own) for own in keys])
    return row, np.fromiter(chain.from_iterable(keys), np.int64)
