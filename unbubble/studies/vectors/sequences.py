"""Item vectors from users' sequences. Like the recommender, they know items by id and outlive a reload."""

import json
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from unbubble.graph.arrays import Alignment
from unbubble.graph.attributes import label, spread
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import Schema
from unbubble.graph.source import Floats, Ints
from unbubble.progress import log
from unbubble.studies.vectors.files import load_arrays, save_arrays
from unbubble.studies.vectors.text import unit

FORMAT = "1"
SIZE = 300
STEPS_PER_ROOT_EVENT, FEWEST_STEPS, MOST_STEPS = 1.0, 100, 1500
TRUSTED_AT = 20
"""With this many events, an item's vectors count for half, and its factors' for the rest."""
RETRAIN_AT_DRIFT = 0.2


def default_factors(graph: KnowledgeGraph) -> list[int]:
    """The genre, and the people who make the best reason, or else the topic that divides the catalogue best."""
    relations = graph.schema.relations
    merits = {
        code: (relation.appeal if relation.kind == "person" else 0, spread(facts, len(graph.items)))
        for code, relation in enumerate(relations)
        if relation.kind in ("person", "topic") and len(facts := graph.facts[graph.facts["relation"] == code])
    }
    genres = [code for code, relation in enumerate(relations) if relation.kind == "genre"]
    return sorted(genres + sorted(merits, key=merits.__getitem__, reverse=True)[:1])


def factor_weights(graph: KnowledgeGraph, relations: list[int]) -> pd.DataFrame:
    """Columns: item, entity, weight. An item's entities of one relation share a weight of 1."""
    facts = graph.facts[graph.facts["relation"].isin(relations)]
    return facts.assign(weight=1 / facts.groupby(["item", "relation"])["entity"].transform("size"))


@dataclass(frozen=True, eq=False)
class SequenceVectors:
    items: list[str]
    entities: list[str]
    own: Floats
    output: Floats
    factors: Floats
    views: Ints

    @classmethod
    def train(cls, graph: KnowledgeGraph, relations: list[int], seed: int = 0, device: str | None = None) -> Self:
        from unbubble.studies.vectors.skipgram import Corpus, Factors, skipgram  # using stored vectors needs no torch

        events, links = graph.choices, factor_weights(graph, relations)
        used, factor = np.unique(links["entity"], return_inverse=True)
        factors = Factors(links["item"].to_numpy(), factor, links["weight"].to_numpy(np.float32), len(used))
        corpus = Corpus(
            events["item"].to_numpy(), events["user"].to_numpy(), events["time"].to_numpy(), len(graph.items)
        )
        steps = int(np.clip(STEPS_PER_ROOT_EVENT * math.sqrt(len(events)), FEWEST_STEPS, MOST_STEPS))
        learnt = skipgram(corpus, SIZE, steps, factors, seed, device)
        return cls(graph.items["id"].tolist(), graph.entities["id"].iloc[used].tolist(), *learnt, graph.views)

    def placed(self, graph: KnowledgeGraph, relations: list[int]) -> Floats:
        """For the graph's items: the input vector joined to the output vector. A rare item leans on its factors."""
        items = Alignment(self.items, graph.items["id"])
        own, output, views = (items.take(table) for table in (self.own, self.output, self.views))
        links = factor_weights(graph, relations)
        shape = len(graph.items), len(graph.entities)
        has = sparse.csr_array((links["weight"], (links["item"], links["entity"])), shape=shape, dtype=np.float32)
        trust = (views / (views + TRUSTED_AT))[:, None]
        inputs = unit(own * trust + has @ Alignment(self.entities, graph.entities["id"]).take(self.factors))
        return unit(np.hstack([inputs, unit(output) * trust]))

    def stale(self, ids: list[str], views: Ints) -> bool:
        return Alignment(self.items, ids).drift(self.views, views) > RETRAIN_AT_DRIFT

    def save(self, path: Path) -> None:
        save_arrays(path, vars(self), {"format": FORMAT, "ids": json.dumps([self.items, self.entities])})

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if there is no whole file of this format: it can be learnt again."""
        tables, about = load_arrays(path)
        if about.get("format") != FORMAT:
            return None
        items, entities = json.loads(about["ids"])
        return cls(items, entities, **tables)


def file_of(folder: Path, schema: Schema, factors: list[int]) -> Path:
    names = " ".join(schema.relations[code].name for code in factors)
    return folder / f"vectors-{zlib.crc32(names.encode()):08x}.safetensors"


def learn_and_save(
    graph: KnowledgeGraph, folder: Path, factors: list[int], seed: int = 0, device: str | None = None
) -> SequenceVectors:
    named = " and ".join(label(graph.schema.relations[code]) for code in factors)
    log.info("Learning item vectors for %s, with %s as factors", graph.name, named or "nothing")
    vectors = SequenceVectors.train(graph, factors, seed, device)
    vectors.save(file_of(folder, graph.schema, factors))
    return vectors
