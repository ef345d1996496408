"""The item vectors on which APD is measured."""

from typing import NamedTuple

import numpy as np

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import Floats
from unbubble.studies.vectors.content import graph_vectors, text_vectors
from unbubble.studies.vectors.sequences import SequenceVectors
from unbubble.studies.vectors.text import Documents, unit

FEWEST_DESCRIBED = 0.5  # of the events


class ContentSpace(NamedTuple):
    vectors: Floats
    source: str
    from_events: bool = False


def content_space(graph: KnowledgeGraph, kind: str = "text", seed: int = 0) -> ContentSpace:
    if kind == "graph":
        if not (vectors := graph_vectors(graph, seed)).any():
            raise InputError(f"{graph.name!r} has no attributes or triples to embed. Leave out --vectors graph.")
        return ContentSpace(vectors, "TransE embeddings of the graph's facts")
    documents = Documents.of(graph)
    if graph.views[np.unique(documents.item)].sum() >= FEWEST_DESCRIBED * graph.views.sum():
        words = "the catalogue's text" + " and the graph's labels" * documents.with_labels
        return ContentSpace(text_vectors(documents, seed), f"tf-idf-weighted word vectors learnt from {words}")
    learnt = SequenceVectors.train(graph, [], seed)
    return ContentSpace(
        unit(learnt.own), "skip-gram vectors of users' sequences, as the catalogue has too little text", True
    )
