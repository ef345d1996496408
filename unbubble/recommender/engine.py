"""One user's explained list, stage by stage."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K
from unbubble.gnn.model import Model
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.source import Floats, GraphSource, Ints
from unbubble.recommender import wording
from unbubble.recommender.citation import Citer
from unbubble.recommender.eucpg import Search, search
from unbubble.recommender.layout import LayoutTree
from unbubble.recommender.links import Citation
from unbubble.recommender.past import Past
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.reading import Reader, Reading
from unbubble.recommender.rerank import rerank
from unbubble.recommender.results import ExplainedList, Recommendation
from unbubble.recommender.scoring import evidence, log_probabilities, popularity_discount, with_repeats
from unbubble.recommender.settings import ListSettings
from unbubble.recommender.wishes import Steering, Wishes

USERS_AT_ONCE, CELLS_AT_ONCE = 100, 4_000_000


@contextmanager
def one_thread() -> Iterator[None]:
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
    def __init__(
        self, model: Model, source: GraphSource, settings: ListSettings | None = None, device: str = "cpu"
    ) -> None:
        self.source, self.catalogue = source, source.catalogue
        self.settings = settings = settings or ListSettings.checked(**model.description.listing)
        self.model = PlacedModel(model, source)
        self.reader = Reader(self.model, settings, device)
        self.shift = settings.shift_share * (self.model.exposure - popularity_discount(self.model.fame, settings))
        self.unsteered = Steering(Wishes(), self.catalogue)

    def recommend(
        self,
        user: str,
        k: int = DEFAULT_K,
        diversity: float = DEFAULT_DIVERSITY,
        now: int | None = None,
        steering: Steering | None = None,
    ) -> ExplainedList:
        """`now` is in nanoseconds. By default it is the clock's, unless the dataset is an archive."""
        steering = steering or self.unsteered
        return self.explained_list(Past.of(user, self.source, now, steering.excluded), k, diversity, steering)

    def explained_list(self, past: Past, k: int, diversity: float, steering: Steering) -> ExplainedList:
        return self.listed(past, self.candidates(past, diversity), k, diversity, steering)

    def listed(self, past: Past, candidates: Candidates, k: int, diversity: float, steering: Steering) -> ExplainedList:
        if steering.wishes.repeats:
            candidates = candidates._replace(scores=with_repeats(candidates.scores, past))
        items = self.choose(past, candidates, k, diversity, steering)
        entries = self.entries(past, candidates, items)
        entropies = genre_entropy(self.catalogue.genres[items].sum(0)), past.entropy
        entropy, own = (abs(round(float(bits), 2)) for bits in entropies)
        note = wording.note_for(past, len(items), k, steering.wishes)
        return ExplainedList(
            past.user, entries, self.catalogue.dataset, entropy, own, note, self.catalogue.schema.genre_name
        )

    def candidates(self, past: Past, diversity: float) -> Candidates:
        return self._of_block([past], diversity, None)[0]

    def candidates_of_each(
        self, pasts: Iterable[Past], diversity: float, anchors: Ints | None = None
    ) -> Iterator[tuple[Past, Candidates]]:
        """Faster than one at a time, and the same but for rounding. With `anchors`, paths start from no other item."""
        pasts, size = iter(pasts), min(USERS_AT_ONCE, -(-CELLS_AT_ONCE // self.catalogue.items))
        while block := list(islice(pasts, size)):
            yield from zip(block, self._of_block(block, diversity, anchors), strict=True)

    def read(self, pasts: Sequence[Past]) -> list[Reading]:
        return self.reader(pasts) if pasts else []

    @torch.inference_mode()
    @one_thread()
    def _of_block(self, pasts: Sequence[Past], diversity: float, anchors: Ints | None) -> list[Candidates]:
        personal = [past for past in pasts if len(past.liked_items)]
        readings = dict(zip(personal, self.read(personal), strict=True))
        return [self._searched(past, readings.get(past), diversity, anchors) for past in pasts]

    def _searched(self, past: Past, reading: Reading | None, diversity: float, anchors: Ints | None) -> Candidates:
        settings, numbering, items = self.settings, self.model.numbering, self.catalogue.items
        aversion = settings.dislike * self.model.likeness(past.disliked) if len(past.disliked) else 0
        if reading is None:
            return Candidates(log_probabilities(np.log1p(self.catalogue.views) - aversion, past.barred), None)
        taste = reading.taste if anchors is None else reading.taste.only_from(anchors)
        tree = LayoutTree.from_profile(taste.profile, numbering, settings)
        found = search(
            self.source, past, taste, tree, numbering, diversity / DEFAULT_DIVERSITY * settings.tree_diversity
        )
        mass = np.bincount(found.leaves.node, found.leaves.probability, items)
        scores = evidence(reading.logits, mass, reading.linear, past.latest_event >= 0, self.model.untried).blend(
            settings
        )
        return Candidates(log_probabilities(scores - aversion, past.barred), found)

    def choose(
        self, past: Past, candidates: Candidates, k: int, diversity: float, steering: Steering | None = None
    ) -> Ints:
        steering, settings, entropy = steering or self.unsteered, self.settings, past.entropy
        share = settings.returning_discount if past.returning and self.model.knows_breaks else 1
        shift = self.shift * (share if candidates.found else 0)  # a popular list stays popular
        strength = diversity / DEFAULT_DIVERSITY
        if steering.narrowed:
            settings, entropy = settings.model_copy(update={"lowest_entropy": 0}), 0
        scores, items = candidates.scores.copy(), np.empty(0, np.int64)
        for _ in range(steering.wishes.page):
            scores[items] = -np.inf
            boost = steering.boost(past, scores + min(strength, 1) * shift, k)
            items = rerank(scores + boost, shift, steering.genres, k, entropy, strength, settings)
        return items

    def citer(self, past: Past, found: Search) -> Citer:
        return Citer(self.source, past, found, self.model.numbering, self.settings)

    def cite(self, past: Past, candidates: Candidates, items: Ints) -> list[Citation | None]:
        return self.citer(past, candidates.found).cite(items) if candidates.found else [None] * len(items)

    def entries(self, past: Past, candidates: Candidates, items: Ints) -> tuple[Recommendation, ...]:
        return tuple(
            wording.entry(item, candidates.scores[item], cited, past)
            for item, cited in zip(items.tolist(), self.cite(past, candidates, items), strict=True)
        )
