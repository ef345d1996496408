"""Baselines with a closed form."""

from collections.abc import Iterator

import numpy as np
import torch

from unbubble.evaluation.baselines.tuning import Settings, grid
from unbubble.evaluation.splits import Split
from unbubble.gnn.ease import HALF_LIVES, PENALTIES, recency_weighted_sum, scoring_vectors
from unbubble.gnn.spectrum import Spectrum
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import Floats


def random(split: Split, seed: int) -> Floats:
    return np.random.default_rng(seed).random(split.barred.shape, np.float32)


def most_popular(split: Split) -> Floats:
    return np.broadcast_to(split.train.interactions().sum(0), split.barred.shape)


def ease(split: Split, chosen: Settings | None) -> Iterator[tuple[Settings, Floats]]:
    """EASE (Steck 2019), asked with a history whose weights halve every `half_life` events."""
    spectrum = Spectrum(split.train.interactions(), rank=None)
    events = split.train.events[split.train.events["user"].isin(split.users)]
    item = torch.tensor(events["item"].to_numpy())
    lengths = torch.tensor(events.groupby("user").size().to_numpy())
    for penalty in grid(chosen, "penalty", (*PENALTIES, 12500)):
        factors = spectrum.factors(penalty)
        weights = torch.from_numpy(factors @ scoring_vectors(factors).T)  # [items, items]: at full rank, the faster way
        for half_life in grid(chosen, "half_life", HALF_LIVES):
            scores = recency_weighted_sum(weights, item, lengths, half_life)
            yield {"penalty": penalty, "half_life": half_life}, scores.numpy()


def entropy_clusters(split: Split, chosen: Settings | None) -> Iterator[tuple[Settings, Floats]]:
    """User-based collaborative filtering within equal segments of genre entropy, after Eskandanian et al. (2017)."""
    seen = split.train.interactions()
    active = np.flatnonzero(seen.sum(1))
    by_entropy = active[np.argsort(genre_entropy(seen[active] @ catalogue_of(split.train).genres), kind="stable")]
    for segments in grid(chosen, "segments", (2, 4, 8)):
        sizes = grid(chosen, "neighbours", (20, 60, 200, 600))
        scores = torch.zeros(len(sizes), *seen.shape)
        for users in np.array_split(by_entropy, min(int(segments), len(active))):
            histories = torch.tensor(seen[users].toarray())
            unit = torch.nn.functional.normalize(histories)
            nearest = (unit @ unit.T).fill_diagonal_(0).topk(min(int(max(sizes)), len(users)))
            for table, size in zip(scores, map(int, sizes), strict=True):
                peers, weights = nearest.indices[:, :size], nearest.values[:, :size]
                table[users] = torch.nn.functional.embedding_bag(
                    peers, histories, mode="sum", per_sample_weights=weights
                )
        for table, neighbours in zip(scores, sizes, strict=True):
            yield {"segments": segments, "neighbours": neighbours}, table[split.users].numpy()
