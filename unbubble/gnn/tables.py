"""The tables that the ranker's cheap signals are read from. They are saved with the model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from unbubble.gnn.neighbours import KINDS, neighbours_of
from unbubble.gnn.terms import Terms, Vocabulary, words_of
from unbubble.graph.arrays import Alignment
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import LOVED_LEVEL
from unbubble.graph.source import Floats, GraphSource
from unbubble.graph.values import unpacked_vectors

CONTENT = ("words", "entities")
FEWEST_ITEMS = {"words": 2, "entities": 1}
"""With a term. An entity that one item has can still join a new item to it."""
PRIOR_RATINGS = 5
"""So many ratings of the overall mean join each item's own."""


@dataclass(frozen=True, eq=False)
class ItemTables:
    neighbours: dict[str, sparse.csr_array]  # [items, items], for each of `KINDS`
    content: dict[str, sparse.csr_array]  # [items, terms], for each of `CONTENT`
    vocabularies: dict[str, Vocabulary]
    vectors: Floats  # [items, size]: the catalogue's own, less `centre`, and of length 1 or 0
    centre: Floats  # [size]
    quality: Floats  # [items]: the mean rating on a scale of 1 to 5, less `usual_rating`
    goals: Floats  # [items]: the people who went on to the goal
    usual_rating: float

    @classmethod
    def of(cls, graph: KnowledgeGraph, like: Self | None = None) -> Self:
        """`like` are those of the same catalogue at another time, whose content stands."""
        events, items = graph.choices, len(graph.items)
        is_rated = events["rating"].notna().to_numpy() & (not graph.schema.binary)
        rated = events["item"].to_numpy()[is_rated]
        levels = graph.levels(events)[is_rated]
        usual = float(levels.mean()) if len(rated) else LOVED_LEVEL
        raters = np.bincount(rated, minlength=items)
        goals = graph.interactions(events[graph.schema.means("goal")[events["type"]]]).sum(0)
        content, vocabularies = (like.content, like.vocabularies) if like else _content_of(graph)
        vectors, centre = (like.vectors, like.centre) if like else _vectors_of(graph)
        return cls(
            vectors=vectors,
            centre=centre,
            neighbours=dict(zip(KINDS, neighbours_of(graph), strict=True)),
            content=content,
            vocabularies=vocabularies,
            quality=(np.bincount(rated, levels - usual, items) / (raters + PRIOR_RATINGS)).astype(np.float32),
            goals=goals.astype(np.float32),
            usual_rating=usual,
        )

    def placed(self, items: Alignment, source: GraphSource) -> Self:
        """In the order of the source's catalogue. A new item has no neighbours, and has its own content."""
        if items.is_same:
            return self
        catalogue = source.catalogue
        known, new = np.flatnonzero(~items.is_new), np.flatnonzero(items.is_new)
        carry = _picking(known, items.rows[known], (catalogue.items, len(self.quality)))  # [now, then]
        insert = _picking(new, np.arange(len(new)), (catalogue.items, len(new)))  # [now, new]
        facts = source.expand(new, catalogue.schema.names("person", "topic", "feature"))
        titles = (catalogue.names[row] if catalogue.names[row] != catalogue.ids[row] else "" for row in new.tolist())
        terms = {
            "words": Terms.of_words(map(words_of, titles)),
            "entities": Terms.of_links(len(new), np.searchsorted(new, facts.head), facts.tail, catalogue.ids),
        }
        vectors = items.take(self.vectors)
        if len(self.centre) and len(new):
            vectors[new] = _centred(unpacked_vectors(catalogue.vectors(new), len(self.centre)), self.centre)
        return replace(
            self,
            vectors=vectors,
            neighbours={kind: carry @ links @ carry.T for kind, links in self.neighbours.items()},
            content={
                name: carry @ self.content[name] + insert @ self.vocabularies[name].vectors(terms[name])
                for name in CONTENT
            },
            quality=items.take(self.quality),
            goals=items.take(self.goals),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {"quality": self.quality, "goals": self.goals}
        arrays |= {"usual_rating": np.array([self.usual_rating]), "vectors": self.vectors, "centre": self.centre}
        for name, matrix in (self.neighbours | self.content).items():
            arrays |= {f"{name}.data": matrix.data, f"{name}.indptr": matrix.indptr.astype(np.int32, copy=False)}
            arrays[f"{name}.indices"] = matrix.indices.astype(np.int32, copy=False)
        for name, vocabulary in self.vocabularies.items():
            arrays |= {f"{name}.keys": vocabulary.keys, f"{name}.idf": vocabulary.idf}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        items = len(arrays["quality"])

        def matrix(name: str, columns: int) -> sparse.csr_array:
            parts = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
            return sparse.csr_array(parts, shape=(items, columns))

        vocabularies = {name: Vocabulary(arrays[f"{name}.keys"], arrays[f"{name}.idf"]) for name in CONTENT}
        return cls(
            neighbours={kind: matrix(kind, items) for kind in KINDS},
            content={name: matrix(name, len(vocabularies[name].keys)) for name in CONTENT},
            vocabularies=vocabularies,
            vectors=arrays["vectors"],
            centre=arrays["centre"],
            quality=arrays["quality"],
            goals=arrays["goals"],
            usual_rating=float(arrays["usual_rating"][0]),
        )


def _content_of(graph: KnowledgeGraph) -> tuple[dict[str, sparse.csr_array], dict[str, Vocabulary]]:
    """Genres are left out, as they have a signal of their own."""
    items = graph.items
    titles = items["name"].where(items["name"] != items["id"], "")
    genres = [graph.schema.link_types.index(name) for name in graph.schema.names("genre")]
    facts = graph.facts[~graph.facts["relation"].isin(genres)]
    terms = {
        "words": Terms.of_words(map(words_of, titles.tolist(), items["text"].tolist())),
        "entities": Terms.of_links(
            len(items), facts["item"].to_numpy(), facts["entity"].to_numpy(), graph.entities["id"].tolist()
        ),
    }
    vocabularies = {name: Vocabulary.of(terms[name], FEWEST_ITEMS[name]) for name in CONTENT}
    return {name: vocabularies[name].vectors(terms[name]) for name in CONTENT}, vocabularies


def _vectors_of(graph: KnowledgeGraph) -> tuple[Floats, Floats]:
    """What all of them have in common says nothing, so it is taken off."""
    vectors = unpacked_vectors(graph.items["vector"].tolist(), graph.schema.vector_size)
    centre = vectors.sum(0) / np.float32(max(1, int(vectors.any(1).sum())))
    return _centred(vectors, centre), centre


def _centred(vectors: Floats, centre: Floats) -> Floats:
    shifted = (vectors - centre) * vectors.any(1, keepdims=True)
    return shifted / np.linalg.norm(shifted, axis=1, keepdims=True).clip(min=1e-6)


def _picking(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
