"""The part of `Unbubble` for studying the data: exploring, bubbles, the audit, the simulation and evaluation."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from unbubble.api.connection import Connection
from unbubble.api.contexts import context_of
from unbubble.api.keywords import (
    AuditKeywords,
    EvaluationKeywords,
    FilterKeywords,
    Id,
    RuleKeywords,
    SimulationKeywords,
    SurveyKeywords,
)
from unbubble.api.state import ServingState
from unbubble.cypher import surveys
from unbubble.defaults import DEFAULT_K, DEFAULT_VECTORS, MAX_LIKED
from unbubble.errors import InputError
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.titles import text_ids
from unbubble.recommender.filters import Selection
from unbubble.recommender.request import Request, Rules, check_k, user_id
from unbubble.studies.explore.survey import Survey, summary
lazy from unbubble.evaluation.plan import Plan
lazy from unbubble.evaluation.run import evaluate
lazy from unbubble.offline import recommender_over, serving_model
lazy from unbubble.studies.audit.run import audit
lazy from unbubble.studies.audit.settings import AuditSettings, LoopSettings
lazy from unbubble.studies.bubble import Bubble, bubble_of
lazy from unbubble.studies.explore.explorer import Exploration
lazy from unbubble.studies.simulation.loop import simulate


class Studies(Connection):
    def explore(
        self,
        item: Id,
        k: int = DEFAULT_K,
        *,
        across: str | None = "genre",
        vectors: str = DEFAULT_VECTORS,
        factors: Iterable[str] | None = None,
        unseen_by: Id | None = None,
        **rules: Unpack[RuleKeywords],
    ) -> Exploration:
        """The favourite's nearest relative in each group of the attribute `across`; with None, simply the nearest."""
        check_k(k)
        request = Request(k=k, **dict(Rules.checked(**rules)))

        def attempt(state: ServingState) -> Exploration:
            row = state.titles.find(item)
            history = None if unseen_by is None else state.source.history(user_id(unseen_by))
            explorer = state.explorer(None if factors is None else text_ids(factors))
            return explorer.explore(row, Selection(request, state.catalogue), across, vectors, history)

        return self.with_state(attempt, check=unseen_by is None)

    def answer_survey(self, **answers: Unpack[SurveyKeywords]) -> None:
        """Store what someone thought of an explored list."""
        survey = Survey.checked(**answers)
        self.with_state(lambda state: surveys.store(self.database, state.dataset, survey.record(state.catalogue)), True)

    def survey(self) -> pd.DataFrame:
        """The answers so far, summarised for each method of exploring."""
        return summary(surveys.read(self.database, self.dataset().name))

    def bubble(
        self,
        user: Id | None = None,
        *,
        liked: Iterable[Id] | None = None,
        disliked: Iterable[Id] = (),
        diversity: float | None = None,
        **filters: Unpack[FilterKeywords],
    ) -> Bubble:
        """How narrow the history of a user, or of a guest's favourites, is, and three ways out.

        The other arguments are those of the list that it is compared with.
        """
        favourites, dislikes = text_ids(() if liked is None else liked), text_ids(disliked)
        if (user is None) == (liked is None) or len(favourites) + len(dislikes) > MAX_LIKED:
            raise InputError(f"Give either a user, or at most {MAX_LIKED} items that a guest liked.")
        request = Request.checked(diversity=diversity, **filters)

        def attempt(state: ServingState) -> Bubble:
            context = context_of(state, user, favourites, dislikes, request, [])
            return bubble_of(context, request, state.population(), state.recommender())

        return self.with_state(attempt, check=user is None)

    def audit(self, out: str | Path, **settings: Unpack[AuditKeywords]) -> dict[str, Any]:
        """Study diversity and withdrawal in the log."""
        checked, graph = AuditSettings.checked(**settings), self.export()
        return audit(graph, checked, Path(out))

    def simulate(self, out: str | Path, **settings: Unpack[SimulationKeywords]) -> pd.DataFrame:
        """Run the feedback loop with simulated users."""
        checked = LoopSettings.checked(**settings)
        graph, population = self.with_state(lambda state: (state.graph(), state.population()))
        source = Snapshot(graph)
        model = serving_model(source.catalogue, self.home, self.config, lambda: graph)
        return simulate(graph, recommender_over(source, model, self.config), population, checked, Path(out))

    def evaluate(self, out: str | Path, **plan: Unpack[EvaluationKeywords]) -> dict[str, Any]:
        """Split the data, train on the early part, and write a report in `out`. The serving model is left alone.

        Returns what `metrics.json` holds.
        """
        checked, graph = Plan.checked(**plan), self.export()
        return evaluate(graph, checked, Path(out), self.config)
