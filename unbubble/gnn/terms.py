"""What the catalogue says of each item, as tf-idf over terms: its words, or its entities.

A term is known by a hash, so a saved model can describe an item that it has never seen.
"""

import re
import zlib
from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from unbubble.graph.arrays import ascending
from unbubble.graph.source import Floats, Ints

KEYS = 2**32
MOST_WORDS = 100  # of a description
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
"""Japanese, Chinese and Thai, whose letters each stand for a word here."""
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]{{2,}}")


def words_of(title: str, text: str = "") -> list[str]:
    """A title's words and their pairs, and a description's first words."""
    own = WORD.findall(title.casefold())
    return [*own, *map(" ".join, pairwise(own)), *WORD.findall(text.casefold())[:MOST_WORDS]]


class Terms(NamedTuple):
    """Each document's distinct terms."""

    documents: int
    document: Ints  # [pairs]
    key: Ints  # [pairs]

    @classmethod
    def of_words(cls, documents: Iterable[Iterable[str]]) -> Self:
        keys, lengths = array("q"), []
        for words in documents:
            keys.extend(own := set(map(_key, words)))
            lengths.append(len(own))
        return cls(len(lengths), np.arange(len(lengths)).repeat(lengths), np.array(keys, np.int64))

    @classmethod
    def of_links(cls, documents: int, document: Ints, entity: Ints, ids: Sequence[str]) -> Self:
        """`entity` is a position in `ids`."""
        used, entity = np.unique(entity, return_inverse=True)
        keys = np.array([_key(ids[row]) for row in used.tolist()], np.int64)
        return cls(documents, *np.divmod(ascending(document * KEYS + keys[entity]), KEYS))


class Vocabulary(NamedTuple):
    keys: Ints  # [terms], ascending
    idf: Floats  # [terms]

    @classmethod
    def of(cls, terms: Terms, fewest: int) -> Self:
        """The terms that at least `fewest` items have."""
        keys, counts = np.unique(terms.key, return_counts=True)
        is_kept = counts >= fewest
        return cls(keys[is_kept], (np.log((1 + terms.documents) / (1 + counts[is_kept])) + 0.1).astype(np.float32))

    def vectors(self, terms: Terms) -> sparse.csr_array:
        """[documents, terms], with rows of length 1 or 0."""
        term = pd.Index(self.keys).get_indexer(pd.Index(terms.key))
        row, term = terms.document[term >= 0].astype(np.int32), term[term >= 0].astype(np.int32)
        length = np.sqrt(np.bincount(row, self.idf[term] ** 2, terms.documents)).astype(np.float32)
        return sparse.csr_array((self.idf[term] / length[row], (row, term)), shape=(terms.documents, len(self.keys)))


def _key(term: str) -> int:
    return zlib.crc32(term.encode())
