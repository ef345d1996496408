"""Chooses how much the walk and the linear model count, and how much diversity the data can afford."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from unbubble.evaluation.tuning.validation import Validation
from unbubble.gnn.ease import NO_DECAY, Ease, Spectrum
from unbubble.gnn.model import Model
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import Floats
from unbubble.recommender.blocks import Block, blocks
from unbubble.recommender.rerank import PAGE, rerank
from unbubble.recommender.scoring import popularity_discount
from unbubble.recommender.settings import ListSettings

PENALTIES, HALF_LIVES = (20, 100, 500, 2500), (1, 3, 8, 20, 60, NO_DECAY)
WALK_WEIGHTS, LINEAR_WEIGHTS = (0.15, 0.5, 1, 2, 4), (0, 0.7, 2, 5, 12)
"""Relative to the encoder's."""
TOTAL_WEIGHT = 1.15
OF_LINEAR, OF_OWN = 0.93, 0.82
"""The default list keeps at least these shares of the linear model's accuracy, and of its own with no diversity."""
SPREADS: tuple[dict[str, float], ...] = (
    {},
    {"shift_share": 0.6},
    {"shift_share": 0.3},
    {"shift_share": 0.3, "entropy_slack": 9},
    {"shift_share": 0.1, "entropy_slack": 9, "lowest_entropy": 1.3, "entropy_price": 0.05},
    {"shift_share": 0.1, "entropy_slack": 9, "lowest_entropy": 0, "entropy_price": 0.03, "other_genres": 0.2},
    {"shift_share": 0, "entropy_slack": 9, "lowest_entropy": 0, "entropy_price": 0.01, "other_genres": 0.1},
)
"""Widest first. The bonus for rare items gives way before the spread of genres does."""


class Blend(NamedTuple):
    settings: dict[str, float]
    ndcg: float
    linear_ndcg: float
    scores: Floats
    entropy: Floats


def weights(walk: float, linear: float) -> dict[str, float]:
    """Scaled to one total, so that scores are equally sharp whatever the mixture."""
    scale = TOTAL_WEIGHT / (1 + walk + linear)
    return {
        "encoder_weight": round(scale, 4),
        "walk_weight": round(walk * scale, 4),
        "linear_weight": round(linear * scale, 4),
    }


def best_blend(model: Model, validation: Validation, spectrum: Spectrum, usual: tuple[float, float]) -> Blend:
    """The `usual` walk and linear weights stand unless others beat them by more than the standard error."""
    block = _joined(list(blocks(model, validation.early, validation.users)))
    seen = torch.tensor(block.seen)

    def ndcg(scores: torch.Tensor) -> Floats:
        return validation.ndcg(scores.masked_fill_(seen, -torch.inf).topk(min(PAGE, seen.shape[1])).indices.numpy())

    def linear_ndcg(penalty: float, half_life: float) -> float:
        return float(ndcg(Ease(spectrum.factors(penalty), half_life)(*block.history)).mean())

    half_lives = HALF_LIVES if validation.early.schema.timed else HALF_LIVES[-1:]
    half_life = max(half_lives, key=lambda half_life: linear_ndcg(PENALTIES[2], half_life))
    alone, penalty = max((linear_ndcg(penalty, half_life), penalty) for penalty in PENALTIES)
    found = block.evidence(Ease(spectrum.factors(penalty), half_life))
    results = {
        pair: ndcg(torch.from_numpy(found.blend(ListSettings.checked(**weights(*pair)))))
        for pair in product(WALK_WEIGHTS, LINEAR_WEIGHTS)
    }
    best = max(results, key=lambda pair: results[pair].mean())
    gain = results[best] - results[usual]
    chosen = best if gain.mean() > gain.std() / np.sqrt(len(gain)) or results[usual].mean() < alone else usual
    settings = weights(*chosen) | {"linear_penalty": penalty, "linear_half_life": half_life}
    scores = np.where(block.seen, -np.inf, found.blend(ListSettings.checked(**settings)))
    return Blend(settings, float(results[chosen].mean()), alone, scores, block.entropy)


def widest_spread(model: Model, validation: Validation, blend: Blend) -> dict[str, float]:
    """`model` has its exposure bonus."""
    catalogue, needed = catalogue_of(validation.early), max(OF_LINEAR * blend.linear_ndcg, OF_OWN * blend.ndcg)
    for spread in SPREADS:
        settings = ListSettings.checked(**blend.settings, **spread)
        shift = settings.shift_share * (model.exposure.numpy() - popularity_discount(catalogue.views, settings))
        lists = np.full((len(blend.scores), PAGE), -1)
        for row, scores, entropy in zip(lists, blend.scores, blend.entropy, strict=True):
            page = rerank(scores, shift, catalogue.genres, PAGE, entropy, 1, settings)
            row[: len(page)] = page
        if validation.ndcg(lists).mean() >= needed:
            break
    return spread


def with_settings(model: Model, settings: dict[str, float], spectrum: Spectrum | None = None) -> Model:
    """The linear model is kept only where it counts."""
    if spectrum and settings["linear_weight"]:
        model = replace(model, factors=spectrum.factors(ListSettings.checked(**settings).linear_penalty))
    return replace(model, description=model.description.model_copy(update={"listing": settings}))


def _joined(parts: list[Block]) -> Block:
    logits, mass, seen, entropy = map(np.concatenate, list(zip(*parts, strict=True))[:4])
    item, lengths = (torch.cat([part.history[field] for part in parts]) for field in range(2))
    return Block(logits, mass, seen, entropy, (item, lengths), parts[0].untried)
