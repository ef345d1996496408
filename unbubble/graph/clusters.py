"""Stands in for genres where the catalogue has none: clusters of items that share users and title words."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from unbubble.graph.arrays import interaction_matrix

MOST, ITEMS_EACH, RANK = 20, 4, 32
NAMING_WORDS = 3


def clustered(
    items: pd.DataFrame, events: pd.DataFrame, entities: pd.DataFrame, facts: pd.DataFrame, code: int, keep: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The entities and facts, with clusters under the relation `code`. An item that nothing describes gets none."""
    old, facts = facts[facts["relation"] == code], facts[facts["relation"] != code]
    words, vocabulary = _title_words(items)
    described, vectors = _vectors(events, words)
    if keep and len(old):
        fresh, known = ~np.isin(described, old["item"]), old[old["item"].isin(described)]
        centres = (
            pd.DataFrame(vectors[np.searchsorted(described, known["item"])]).groupby(known["entity"].to_numpy()).mean()
        )
        nearest = centres.index[(vectors[fresh] @ centres.T.to_numpy()).argmax(1)] if len(centres) else None
        links = pd.concat([old, pd.DataFrame({"item": described[fresh], "entity": nearest}).dropna()])
    else:
        kept = ~entities.index.isin(old["entity"])
        entities, facts = entities[kept], facts.assign(entity=(kept.cumsum() - 1)[facts["entity"]])
        label = _labels(vectors)
        views = np.bincount(events["item"], minlength=len(items))
        names = pd.Series(
            [_name(described[label == n], items, views, words, vocabulary) for n in np.unique(label)], dtype="str"
        )
        names = names.mask(names.duplicated(), names + " " + (names.index + 1).astype(str))
        links = pd.DataFrame({"item": described, "entity": len(entities) + label})
        entities = pd.concat([entities, pd.DataFrame({"id": "cluster:" + names, "name": names})])
    return entities, pd.concat([facts, links.assign(relation=code)]).sort_values(["item", "relation", "entity"])


def _title_words(items: pd.DataFrame) -> tuple[sparse.csr_array, np.ndarray]:
    counter = TfidfVectorizer(stop_words="english", token_pattern=r"[^\W\d_]{3,}", min_df=2, max_df=0.5)
    try:
        words = counter.fit_transform(items["name"].where(items["name"] != items["id"], ""))
    except ValueError:  # no two titles share a word
        return sparse.csr_array((len(items), 0)), np.array([])
    return sparse.csr_array(words), counter.get_feature_names_out()


def _vectors(events: pd.DataFrame, words: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    chosen = interaction_matrix(events, words.shape[0]).T.astype(np.float64)
    traits = sparse.hstack([normalize(normalize(chosen, axis=0)), words], format="csr")
    described = np.flatnonzero(np.diff(traits.indptr))
    if not len(described):
        return described, np.empty((0, 1))
    directions, strengths, _ = randomized_svd(traits[described], RANK, random_state=0)
    return described, normalize(directions * np.sqrt(strengths))


def _labels(vectors: np.ndarray) -> np.ndarray:
    if len(vectors) < 2 * ITEMS_EACH:
        return np.zeros(len(vectors), np.int64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # identical items: fewer clusters
        found = KMeans(min(MOST, len(vectors) // ITEMS_EACH), n_init=3, random_state=0).fit_predict(vectors)
    return np.unique(found, return_inverse=True)[1]


def _name(
    members: np.ndarray, items: pd.DataFrame, views: np.ndarray, words: sparse.csr_array, vocabulary: np.ndarray
) -> str:
    """The titles' most telling words, or else the best-known member."""
    weight = words[members].sum(0)
    telling = np.argsort(-weight, kind="stable")[: min(NAMING_WORDS, np.count_nonzero(weight))]
    return ", ".join(vocabulary[telling]) or f"like {items['name'].iloc[members[views[members].argmax()]]}"
