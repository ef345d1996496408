"""One user's explained list, stage by stage."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K
from unbubble.gnn.diversity import genre_entropy
from unbubble.gnn.model import Model
from unbubble.graph.source import Floats, GraphSource, Ints
from unbubble.recommender import wording
from unbubble.recommender.citation import Citation, Citer
from unbubble.recommender.eucpg import Search, search
from unbubble.recommender.layout import LayoutTree
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.rerank import rerank
from unbubble.recommender.results import ExplainedList, Recommendation
from unbubble.recommender.scoring import blend, log_probabilities, popularity_discount
from unbubble.recommender.settings import ListSettings
from unbubble.recommender.taste import Past, Taste


@contextmanager
def _one_thread() -> Iterator[None]:
    """One user's tensors are too small to share out, and torch's idle threads would spin on the cores Neo4j needs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Candidates(NamedTuple):
    scores: Floats
    """The log-probability of every item; -inf for those barred."""
    found: Search | None
    """None for a user who has liked nothing, whose scores are popularity."""


class Recommender:
    def __init__(self, model: Model, source: GraphSource, settings: ListSettings | None = None) -> None:
        self.source, self.catalogue, self.settings = source, source.catalogue, settings or ListSettings()
        self.model = PlacedModel(model, source)
        self.shift = self.model.exposure - popularity_discount(self.catalogue.views, self.settings)

    def recommend(
        self, user: str, k: int = DEFAULT_K, diversity: float = DEFAULT_DIVERSITY, now: int | None = None
    ) -> ExplainedList:
        """`now` is in nanoseconds. By default it is the clock's, unless the dataset is an archive."""
        past = Past(user, self.source.history(user), self.catalogue, now=self.catalogue.clock() if now is None else now)
        candidates = self.candidates(past, diversity)
        items = self.choose(past, candidates, k, diversity)
        return self._explained(past, k, items, candidates.scores, self.cite(past, candidates, items))

    def taste(self, past: Past) -> Taste:
        return Taste.from_history(past, self.model)

    @torch.inference_mode()
    @_one_thread()
    def candidates(self, past: Past, diversity: float) -> Candidates:
        settings, numbering, items = self.settings, self.model.numbering, self.catalogue.items
        if not len(past.liked_items):
            return Candidates(log_probabilities(np.log1p(self.catalogue.views), past.barred), None)
        taste = self.taste(past)
        tree = LayoutTree.from_profile(taste.profile, numbering, settings)
        found = search(
            self.source, past, taste, tree, numbering, diversity / DEFAULT_DIVERSITY * settings.tree_diversity
        )
        mass = np.bincount(found.leaves.node, found.leaves.probability, items)
        return Candidates(log_probabilities(blend(taste.logits, mass, settings), past.barred), found)

    def choose(self, past: Past, candidates: Candidates, k: int, diversity: float) -> Ints:
        share = self.settings.returning_discount if past.returning and self.model.knows_breaks else 1
        shift = self.shift * (share if candidates.found else 0)  # a popular list stays popular
        strength = diversity / DEFAULT_DIVERSITY
        return rerank(candidates.scores, shift, self.catalogue.genres, k, past.entropy, strength, self.settings)

    def cite(self, past: Past, candidates: Candidates, items: Ints) -> list[Citation | None]:
        if not candidates.found:
            return [None] * len(items)
        return Citer(self.source, past, candidates.found, self.model.numbering.walked, self.settings).cite(items)

    def _explained(
        self, past: Past, k: int, items: Ints, scores: Floats, citations: list[Citation | None]
    ) -> ExplainedList:
        catalogue, noun, personal = self.catalogue, self.catalogue.schema.noun, len(past.liked_items) > 0
        pathless = wording.NO_PATH if personal else wording.POPULAR
        entries = tuple(
            Recommendation(
                item=catalogue.ids[item],
                title=catalogue.names[item],
                score=float(f"{np.exp(scores[item]):.4g}"),
                reason=wording.reason_for(item, cited, past, catalogue) if cited else pathless,
                path=wording.path_of(past.user, item, cited, catalogue) if cited else None,
            )
            for item, cited in zip(items.tolist(), citations, strict=True)
        )
        notes = []
        if len(items) < k:
            notes.append(f"This user has seen every {'other ' * bool(entries)}{noun} in the catalogue.")
        if entries and not personal:
            notes.append(f"This user has liked nothing yet, so these are popular {noun}s, not personal ones.")
        entropy, own = (abs(round(float(h), 2)) for h in (genre_entropy(catalogue.genres[items].sum(0)), past.entropy))
        return ExplainedList(past.user, entries, catalogue.dataset, entropy, own, " ".join(notes) or None)
