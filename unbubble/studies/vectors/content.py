"""Vectors of what items are about, for measuring how varied a history is. Neither kind reads any event."""

import numpy as np
import torch

from unbubble.gnn.devices import reproducibly
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import Floats
from unbubble.studies.vectors.skipgram import Corpus, skipgram
from unbubble.studies.vectors.text import Documents, unit

SIZE = 100
FEWEST_STEPS, MOST_STEPS, WORDS_A_STEP = 60, 400, 15
GRAPH_STEPS, TRIPLES = 300, 4096


def text_vectors(documents: Documents, seed: int = 0) -> Floats:
    """Each item's word vectors, weighted by tf-idf. An item with no words gets zeros."""
    if not documents.vocabulary:
        return np.zeros((documents.items, SIZE), np.float32)
    order = np.zeros_like(documents.item) if documents.with_labels else np.arange(len(documents.item))
    corpus = Corpus(documents.word, documents.item, order, len(documents.vocabulary))
    steps = int(np.clip(corpus.vocabulary / WORDS_A_STEP, FEWEST_STEPS, MOST_STEPS))
    learnt = skipgram(corpus, SIZE, steps, seed=seed)
    words = unit(learnt.own + learnt.output)
    alone = ~words.any(1)  # a word that is always a whole title has no neighbours, and so is like no other
    words[alone] = unit(np.random.default_rng(seed).normal(size=(alone.sum(), SIZE)))
    return unit(documents.tfidf @ words)


def graph_vectors(graph: KnowledgeGraph, seed: int = 0) -> Floats:
    """TransE on the facts alone."""
    from unbubble.gnn.pyg import TransE

    items, stated = (
        len(graph.items),
        [code for code, relation in enumerate(graph.schema.relations) if not relation.learnt],
    )
    facts = graph.facts[graph.facts["relation"].isin(stated)]
    if facts.empty:
        return np.zeros((items, SIZE), np.float32)
    triples = torch.tensor(facts.assign(entity=facts["entity"] + items).to_numpy())
    with reproducibly(seed, "cpu"):
        model = TransE(items + len(graph.entities), len(graph.schema.relations), SIZE, p_norm=2)
        optimiser = torch.optim.Adam(model.parameters(), 0.02, fused=True)
        for _ in range(GRAPH_STEPS):
            head, relation, tail = triples[torch.randint(len(triples), (TRIPLES,))].T
            optimiser.zero_grad()
            gap = model(head.roll(1), relation, tail) - model(head, relation, tail)  # PyG's own negatives ignore type
            (model.margin / 2 + gap).relu().mean().backward()
            optimiser.step()
    return unit(model.node_emb.weight[:items].detach().numpy() * np.isin(np.arange(items), facts["item"])[:, None])
