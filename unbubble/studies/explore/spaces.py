"""The ways of comparing items."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from unbubble.defaults import VECTORS
from unbubble.errors import InputError
from unbubble.graph.source import Floats
from unbubble.studies.vectors.text import Documents


@dataclass(frozen=True, eq=False)
class Space:
    """From sequences, from text, or both joined. A part's row is zero where it knows nothing."""

    dense: Floats | None = None
    text: sparse.csr_array | None = None

    @classmethod
    def named(cls, name: str, sequences: Callable[[bool], Floats], documents: Callable[[], Documents]) -> "Space":
        """`sequences` is told whether to use factors."""
        if name not in VECTORS:
            raise InputError(f"There are no vectors called {name!r}. Choose from {', '.join(VECTORS)}.")
        dense = None if name == "text" else sequences(name != "skipgram")
        return cls(dense, documents().tfidf if name in ("text", "joined") else None)

    def similarity(self, item: int) -> Floats:
        """The mean of the parts' cosines. It is linear in the item's vector, so an analogy can add and subtract it."""
        parts = []
        if self.dense is not None:
            parts.append(self.dense @ self.dense[item])
        if self.text is not None:
            own, span = np.zeros(self.text.shape[1], np.float32), slice(*self.text.indptr[item : item + 2])
            own[self.text.indices[span]] = self.text.data[span]
            parts.append(self.text @ own)
        return np.mean(parts, axis=0)
