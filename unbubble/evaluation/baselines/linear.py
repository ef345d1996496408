"""Baselines with a closed form."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse

from unbubble.evaluation.baselines.tuning import Settings, grid
from unbubble.evaluation.splits import Split
from unbubble.graph.diversity import genre_entropy
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import Floats

NO_DECAY = 10**6


def random(split: Split, seed: int) -> Floats:
    return np.random.default_rng(seed).random(split.barred.shape, np.float32)


def most_popular(split: Split) -> Floats:
    return np.broadcast_to(split.matrix(split.early.events).sum(0), split.barred.shape)


def ease(split: Split, chosen: Settings | None) -> Iterator[tuple[Settings, Floats]]:
    """EASE (Steck 2019), asked with a history whose weights halve every `half_life` events."""
    events, seen = split.early.events, split.matrix(split.early.events)
    gram, age = torch.tensor((seen.T @ seen).toarray()), events.groupby("user").cumcount(ascending=False).to_numpy()
    for penalty in grid(chosen, "penalty", (20, 100, 500, 2500, 12500)):
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + penalty * torch.eye(len(gram))))
        weights = (-inverse / inverse.diag()).fill_diagonal_(0).contiguous().numpy()
        for half_life in grid(chosen, "half_life", (1, 3, 8, 20, 60, NO_DECAY)):
            decay = (0.5 ** (age / half_life)).astype(np.float32)
            live = decay > 1e-4
            history = sparse.csr_array((decay[live], (events["user"][live], events["item"][live])), shape=seen.shape)
            yield {"penalty": penalty, "half_life": half_life}, history[split.users] @ weights


def entropy_clusters(split: Split, chosen: Settings | None) -> Iterator[tuple[Settings, Floats]]:
    """User-based collaborative filtering within equal segments of genre entropy, after Eskandanian et al. (2017)."""
    seen = split.matrix(split.early.events)
    active = np.flatnonzero(seen.sum(1))
    by_entropy = active[np.argsort(genre_entropy(seen[active] @ catalogue_of(split.early).genres), kind="stable")]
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
