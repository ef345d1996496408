"""Two published ways to diversify another system's ranking."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from unbubble.defaults import DEFAULT_K
from unbubble.evaluation.baselines.tuning import Tuned
from unbubble.evaluation.metrics import EMPTY, Metrics, top
from unbubble.evaluation.splits import Split
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import Floats, Ints

ACCURACY_KEPT = 0.9
ZIEGLER_POOL = 50
Diversifier = Callable[[Floats, Split, int, float], Ints]


def fairco(scores: Floats, split: Split, k: int, strength: float) -> Ints:
    """Morik et al. (2020): users are served in turn, and a genre short of exposure for its merit is boosted."""
    genres, barred = catalogue_of(split.train).genres, split.barred.astype(bool).toarray()
    relevance = (scores - scores.min(1, keepdims=True)) / np.ptp(scores, axis=1, keepdims=True).clip(min=1e-9)
    merit = (relevance.mean(0) @ genres).clip(min=1e-9)
    exposure, attention = np.zeros_like(merit), 1 / np.log2(np.arange(DEFAULT_K) + 2)
    boosted = np.empty_like(relevance)
    for user, row in enumerate(relevance):
        ratio = exposure / merit
        boosted[user] = row + strength * (genres @ (ratio.max() - ratio))
        page = torch.tensor(np.where(barred[user], -np.inf, boosted[user])).topk(min(DEFAULT_K, len(row))).indices
        exposure += attention[: len(page)] @ genres[page.numpy()]
    return top(boosted, split, k)


def ziegler(scores: Floats, split: Split, k: int, strength: float) -> Ints:
    """Ziegler et al. (2005): blend each candidate's own rank with its rank by dissimilarity to the items chosen."""
    pool = torch.tensor(top(scores, split, k + ZIEGLER_POOL))
    genres = torch.nn.functional.normalize(torch.tensor(catalogue_of(split.train).genres))[pool]
    closed, similarity, users = pool == EMPTY, torch.zeros(pool.shape), torch.arange(len(pool))
    place, lists = torch.arange(pool.shape[1]).expand_as(pool), []
    for _ in range(k):
        order = similarity.masked_fill(closed, torch.inf).argsort(dim=1, stable=True)
        blend = (1 - strength) * place.float() + strength * torch.empty_like(order).scatter_(1, order, place)
        pick = blend.masked_fill(closed, torch.inf).argmin(1)
        lists.append(pool[users, pick].masked_fill(closed[users, pick], EMPTY))
        closed[users, pick] = True
        similarity += (genres @ genres[users, pick, :, None])[..., 0]
    return torch.stack(lists, 1).numpy()


STRENGTHS: dict[str, tuple[Diversifier, Sequence[float]]] = {
    "FairCo": (fairco, (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 1)),
    "Ziegler": (ziegler, (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)),
}


def strongest(diversify: Diversifier, strengths: Sequence[float], base: Tuned, split: Split) -> float:
    """Tuning for accuracy would turn it off, so this is the strongest that keeps 90% of the NDCG on validation."""
    validation, metrics = split.validation, Metrics(split.validation)
    needed = ACCURACY_KEPT * metrics.ndcg(top(base.validation_scores, validation, DEFAULT_K)).mean()
    for strength in reversed(strengths):
        if metrics.ndcg(diversify(base.validation_scores, validation, DEFAULT_K, strength)).mean() >= needed:
            break
    return strength
