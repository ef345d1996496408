"""What the catalogue says of each item, as words and as tf-idf."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer

from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.source import Floats, Ints

SAYS_LITTLE = 10
"""With fewer words than this for an average item, the graph's labels join the text."""
THIN = 0.3  # of the median text's squared weight
MOST_WORDS = 600  # of one item
ONE_WORD = re.compile(r"^(?!\d+$)\S*\d\S*$|\b(Awards?|[Ww]inners)\b")


def words_of(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]{2,}", text.casefold()) if word not in ENGLISH_STOP_WORDS][
        :MOST_WORDS
    ]


@dataclass(frozen=True, eq=False)
class Documents:
    """Every item's words, end to end. A word that only one item has is left out, as it joins nothing."""

    item: Ints
    word: Ints
    vocabulary: list[str]
    items: int
    with_labels: bool

    @classmethod
    def of(cls, graph: KnowledgeGraph, titles: bool = True) -> Self:
        """Without `titles`, a word of an item's title is taken out of the rest of its text too."""
        items = graph.items
        own = [
            words_of(name) * (name != id_)
            for id_, name in zip(items["id"].tolist(), items["name"].tolist(), strict=True)
        ]
        texts = [title + words_of(text) for title, text in zip(own, items["text"].tolist(), strict=True)]
        facts = graph.facts[
            ~graph.facts["relation"].map(dict(enumerate(r.learnt for r in graph.schema.relations))).astype(bool)
        ]
        with_labels = bool(len(facts)) and sum(map(len, texts)) < SAYS_LITTLE * len(texts)
        if with_labels:
            labels, kinds = graph.entities["name"].tolist(), [relation.kind for relation in graph.schema.relations]
            for item, relation, entity in facts.itertuples(index=False):
                texts[item] = texts[item] + _label_words(labels[entity], kinds[relation])
        if not titles:
            texts = [[word for word in text if word not in title] for text, title in zip(texts, own, strict=True)]
        pairs = pd.DataFrame(
            {"item": np.arange(len(texts)).repeat(list(map(len, texts))), "word": [w for t in texts for w in t]}
        )
        pairs = pairs[~pairs["word"].isin([graph.schema.noun, f"{graph.schema.noun}s"])]  # true of every item
        pairs = pairs[pairs.groupby("word")["item"].transform("nunique") > 1]
        word, vocabulary = pd.factorize(pairs["word"], sort=True)
        return cls(pairs["item"].to_numpy(np.int64), word.astype(np.int64), list(vocabulary), len(items), with_labels)

    @cached_property
    def tfidf(self) -> sparse.csr_array:
        """Items x words. A row's length is near 1 for a usual text, and less for a thin one.

        Otherwise two items of which only the genre is known would be the nearest pair in the catalogue.
        """
        shape = self.items, max(1, len(self.vocabulary))
        counts = sparse.csr_array((np.ones(len(self.item), np.float32), (self.item, self.word)), shape=shape)
        transformer = TfidfTransformer(norm=None, sublinear_tf=True).fit(counts)
        transformer.idf_ -= 1  # scikit-learn adds 1, with which words that most items have would still count
        weights = sparse.csr_array(transformer.transform(counts))
        squares = weights.power(2).sum(1)
        weights.data /= np.sqrt(squares + THIN * np.median(squares)).clip(min=1e-9).repeat(np.diff(weights.indptr))
        return weights


def _label_words(label: str, kind: str) -> list[str]:
    """A person is one word, or all Johns would be alike. So is a code, and an award. A year is none."""
    if kind == "person" or ONE_WORD.search(label):
        return [label]
    return words_of(label)


def unit(vectors: np.ndarray) -> Floats:
    """Rows of length 1, or of 0 where they were."""
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)).astype(np.float32)
