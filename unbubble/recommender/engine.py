"""Puts a pipeline together from a model, a graph, settings and the user's own stages, and runs it for users."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from unbubble.defaults import DEFAULT_K
from unbubble.errors import InputError
from unbubble.graph.source import GraphSource
from unbubble.recommender.candidates.eucpg import EUCPG
from unbubble.recommender.candidates.retrieval import AllItems, Retrieval
from unbubble.recommender.explain.citation import Closeness
from unbubble.recommender.explain.wording import PathExplainer, explained_list
from unbubble.recommender.extensions import Stage, with_method
from unbubble.recommender.filters import Selection
from unbubble.recommender.pipeline import CandidateSource, Outcome, Pipeline, Ranker, Signal
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.ranker import OutsideRanker, WeightedSum
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.caps import AtMost
from unbubble.recommender.rerankers.genres import GenreDiversity
from unbubble.recommender.rerankers.steering import GenreSteering, LongTail
from unbubble.recommender.results import ExplainedList
from unbubble.recommender.settings import FITTED, ListSettings
from unbubble.recommender.signals import standard

if TYPE_CHECKING:
    from unbubble.gnn.model import Model
    from unbubble.recommender.placement import PlacedModel
    from unbubble.recommender.signals.evidence import EvidenceReader
    from unbubble.recommender.signals.sequence import Encoding

USERS_AT_ONCE = 100


class Recommender:
    def __init__(
        self,
        model: Model | None,
        source: GraphSource,
        settings: ListSettings | None = None,
        stages: Sequence[Stage] = (),
        device: str = "cpu",
    ) -> None:
        """`settings` override the model's. With no model and no scorer among the `stages`, popularity ranks."""
        self.source = source
        self.catalogue = source.catalogue
        self.settings = settings_for(model, settings)
        self.version = model.version if model else None
        self.can_fork = device == "cpu" and not stages
        """A user's own stage may keep state, or hold a connection."""
        self.model: PlacedModel | None = None
        self.encode: Callable[[Sequence[UserContext]], list[Encoding]] | None = None
        self.reader: EvidenceReader | None = None
        if model:
            from unbubble.recommender import placement  # outside scores need none of these
            from unbubble.recommender.signals import evidence
            from unbubble.recommender.signals.sequence import SequenceScorer

            self.model = placement.PlacedModel(model, source)
            self.encode = SequenceScorer(self.model, self.settings, device)
            if tables := self.model.tables:
                about = model.description
                self.reader = evidence.EvidenceReader(
                    tables, about.moves, about.shortest_history, self.settings.new_item_popularity
                )
        tables = self.model.tables if self.model else None
        self.explainer = PathExplainer(
            source, Closeness(tables.neighbours["fans"], self.settings.close_ranks) if tables else None
        )
        self.pipeline = self._pipeline(stages)

    def _pipeline(self, stages: Sequence[Stage]) -> Pipeline:
        signals: list[Signal] = [*self._model_signals(), standard.Popularity()]
        ranker: Ranker = next(iter(with_method(stages, "rank")), WeightedSum())
        for scorer in with_method(stages, "score"):
            signals = []
            ranker = OutsideRanker(scorer)
        other_sources: Sequence[CandidateSource] = with_method(stages, "candidates")
        retrieval = Retrieval(self.model, self.reader) if self.model and signals else AllItems()
        own_rerankers = with_method(stages, "rerank")
        return Pipeline(
            filters=with_method(stages, "keep"),
            sources=[EUCPG(self.source), *(other_sources or [retrieval])],
            signals=[*signals, *with_method(stages, "signals")],
            ranker=ranker,
            rerankers=[
                LongTail(self.catalogue, self.model, self.settings, self.reader),
                GenreSteering(),
                AtMost(),
                GenreDiversity(self.settings.reserve if own_rerankers else 0),
                *own_rerankers,
            ],
            explainers=[self.explainer, *with_method(stages, "explain")],
        )

    def _model_signals(self) -> Iterator[Signal]:
        if not (model := self.model):
            return
        from unbubble.recommender.signals.learnt import Enjoyment, GuestLikeness, LearntScore

        yield from (standard.EncoderLogit(), standard.PathProbability(), standard.EaseScore(model.is_cold))
        if model.ranker and self.reader:
            yield LearntScore(model.ranker, self.reader)
        if self.reader:
            yield from (GuestLikeness(self.reader), Enjoyment(model))
        yield from (standard.DislikeSimilarity(model), standard.BasketSimilarity(model, self.source))

    def recommend(
        self, user: str, k: int = DEFAULT_K, diversity: float | None = None, now: int | None = None
    ) -> ExplainedList:
        """`now` is in nanoseconds. By default it is the clock's, unless the dataset is an archive."""
        (listed,) = self.lists([UserContext.of(user, self.source, now)], Request(k=k, diversity=diversity))
        return listed

    def lists(self, contexts: Iterable[UserContext], request: Request | Selection) -> Iterator[ExplainedList]:
        return (explained_list(outcome, self.version) for outcome in self.run(contexts, request))

    def run(
        self, contexts: Iterable[UserContext], request: Request | Selection, pipeline: Pipeline | None = None
    ) -> Iterator[Outcome]:
        return map(pipeline or self.pipeline, self.queries(contexts, request))

    def queries(
        self, contexts: Iterable[UserContext], request: Request | Selection, encoded: bool = True
    ) -> Iterator[Query]:
        """The network reads a block of users at a time, which is faster, and the same but for rounding."""
        selection = request if isinstance(request, Selection) else Selection(request, self.catalogue)
        contexts = iter(contexts)
        while block := list(islice(contexts, USERS_AT_ONCE)):
            tastes: list[Encoding | None] = [None] * len(block)
            if len(selection.basket):
                tastes = self._encodings(block)
                block = [context.looking_at(selection.basket, selection.request.repeats) for context in block]
            for context, encoding, taste in zip(
                block, self._encodings(block) if encoded else tastes, tastes, strict=True
            ):
                yield Query(context, selection.request, selection, self.settings, encoding, taste)

    def _encodings(self, block: list[UserContext]) -> list[Encoding | None]:
        readable = [context for context in block if len(context.liked_items)]
        encodings = dict(zip(readable, self.encode(readable), strict=True)) if self.encode and readable else {}
        return [encodings.get(context) for context in block]


def saved_settings(model: Model | None) -> ListSettings:
    """Only for reading: none of them counts as given, so passing them on overrides nothing."""
    checked = ListSettings.checked(**model.description.listing if model else {})
    return ListSettings.model_construct(set(), **dict(checked))


def settings_for(model: Model | None, overrides: ListSettings | None) -> ListSettings:
    """Refuses an override that would have no effect on this model."""
    saved = saved_settings(model)
    settings = saved.overridden_by(overrides)
    if model:
        unmet = [name for name in FITTED if getattr(settings, name) != getattr(saved, name)]
        if settings.linear_weight and not model.factors.size:
            unmet.append("linear_weight")
        if unmet:
            raise InputError(
                f"The model was trained with {unmet[0]} = {getattr(saved, unmet[0]):g}, and only training can change "
                "that. Run `train` with these settings."
            )
    return settings
