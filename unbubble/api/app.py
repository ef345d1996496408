"""`Unbubble`: one dataset in Neo4j, and all that can be asked of it.

torch is imported only once a model is needed, so that a mistake or an unreachable server is reported at once.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from unbubble.api import mutations
from unbubble.api.connection import Connection
from unbubble.api.state import ServingState
from unbubble.cypher import feedback as stored_feedback
from unbubble.cypher import surveys
from unbubble.cypher.browser import browser_link
from unbubble.cypher.database import patiently
from unbubble.cypher.datasets import describe_datasets
from unbubble.cypher.export import export
from unbubble.cypher.statements import saved
from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K, DEFAULT_VECTORS, FEEDBACK, MAX_LIKED, VIEWS
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph, nanoseconds
from unbubble.graph.titles import text_id, text_ids
from unbubble.recommender.past import Past
from unbubble.recommender.request import Request, check_k, user_id
from unbubble.recommender.results import ExplainedList, Explanation, Item, Overview, Profile
from unbubble.recommender.wishes import Steering
from unbubble.studies.explore.survey import Survey, summary

if TYPE_CHECKING:
    from unbubble.ingest.report import LoadReport
    from unbubble.ingest.sources import Given
    from unbubble.studies.bubble import Bubble
    from unbubble.studies.explore.explorer import Exploration

Id = str | int
Moment = str | datetime | None


class Unbubble(Connection):
    """`dataset` defaults to the one loaded last, and stays that one until this object loads another.

    `home` and `address` default to `UNBUBBLE_HOME` and the `NEO4J_*` variables; with no address, a local server is
    used. Wherever one item is named, its id or its title will do. Threads may share one object.
    """

    @patiently()
    def load(
        self,
        source: Given = "ml-1m",
        kg: Given = None,
        *,
        items: Given = None,
        replace: bool = False,
        **options: object,
    ) -> LoadReport:
        """Read events, with any catalogue and triples, into Neo4j. The previous graph serves until this one is whole.

        Each is a path or a DataFrame. The `options` are the fields of `unbubble.ingest.options.ReadOptions`.
        `replace` allows what was appended, and these tables lack, to be dropped. If this object was given no
        dataset's name and the data may belong to another dataset than the source's name says, the load stops.
        """
        from unbubble.ingest.sources import read_source

        if source is None:
            raise InputError("A load needs events. To add only items, append them.")
        if not self.database.local:
            self.database.ping()
        graph, report = read_source(source, kg, items, name=self._named, onto=None, **options)
        mutations.replace_graph(self.database, graph, report, named=self._named is not None, drop_appended=replace)
        self._name, self._state = graph.name, None
        return report

    @patiently()
    def append(self, source: Given = None, kg: Given = None, *, items: Given = None, **options: object) -> LoadReport:
        """Add events, users and items, read as `load` reads them. They count at once, with no retraining."""
        from unbubble.ingest.sources import read_source

        if source is None and kg is None and items is None:
            raise InputError("There is nothing to append. Name events, --items or --kg.")

        def attempt() -> LoadReport:
            old = export(self.database, dataset := self.dataset())
            new, report = read_source(source, kg, items, name=None, onto=old, **options)
            mutations.append(self.database, dataset, old, new, report)
            return report

        return self._retried(attempt)

    @patiently()
    def export(self, relations: Collection[str] | None = None, before: Moment = None) -> KnowledgeGraph:
        """The graph, or only the links of `relations` and what happened before an ISO date or time (by default UTC)."""
        cut_off = None if before is None else nanoseconds(before)
        return self._retried(lambda: export(self.database, self.dataset(), relations, cut_off))

    def datasets(self) -> pd.DataFrame:
        """The current one first. Columns: name, loaded, users, items, feedback, surveys, erasures."""
        return describe_datasets(self.database)

    @patiently()
    def drop(self, dataset: str) -> None:
        """Delete a dataset for good: its graph, feedback, surveys and erasures, and its model in this home."""
        mutations.drop(self.database, dataset, self.home)
        if dataset == self._name:
            self._name, self._state = self._named, None

    def train(self, seed: int = 0, epochs: int | None = None, device: str | None = None) -> None:
        """Train on an export of the graph, and put the model in service."""
        graph = self.export()
        from unbubble.offline import train_and_save

        train_and_save(graph, self.home, seed, epochs, device)

    def recommend(
        self,
        user: Id | None = None,
        k: int = DEFAULT_K,
        diversity: float = DEFAULT_DIVERSITY,
        at: Moment = None,
        *,
        liked: Iterable[Id] | None = None,
        disliked: Iterable[Id] = (),
        **wishes: object,
    ) -> ExplainedList:
        """`k` unseen items, each with its reason, for a stored `user` or for a guest who `liked` some items.

        `at` is when the list will be seen. By default that is now or, in an archive, just after the user's last event.
        The `wishes` are the fields of `unbubble.recommender.wishes.Wishes`. Trains first if there is no model.
        """
        asked, said = (
            Request.checked(k, diversity, at, **wishes),
            [text_ids(liked if liked is not None else ()), text_ids(disliked)],
        )
        if (user is None) == (liked is None) or (user is not None and said[1]):
            raise InputError("Give either a user, or the items that a guest liked.")
        if len(said[0]) + len(said[1]) > MAX_LIKED:
            raise InputError(f"A guest may name at most {MAX_LIKED} items. Append a longer history as events.")

        def attempt(state: ServingState) -> ExplainedList:
            steering = Steering(asked.wishes, state.catalogue)
            if user is not None:
                past = Past.of(user_id(user), state.source, asked.now, steering.excluded)
            else:
                likes, dislikes = ([state.titles.find(item) for item in items] for items in said)
                past = Past.of_guest(likes, dislikes, state.catalogue, steering.excluded)
            return state.recommender().explained_list(past, asked.k, asked.diversity, steering)

        return self.with_state(attempt, check=user is None)

    def recommend_all(
        self,
        k: int = DEFAULT_K,
        diversity: float = DEFAULT_DIVERSITY,
        at: Moment = None,
        *,
        device: str | None = None,
        **wishes: object,
    ) -> Iterator[ExplainedList]:
        """The same lists for every user, from one export. `unbubble.to_frame` makes a DataFrame of them."""
        asked, graph = Request.checked(k, diversity, at, **wishes), self.export()
        from unbubble.offline import every_list

        return every_list(graph, self.home, asked, device)

    def explain(
        self, user: Id, item: Id, k: int = DEFAULT_K, diversity: float = DEFAULT_DIVERSITY, at: Moment = None
    ) -> Explanation:
        """Why the item is, or is not, in the user's list."""
        asked = Request.checked(k, diversity, at)

        def attempt(state: ServingState) -> Explanation:
            past, row = Past.of(user_id(user), state.source, asked.now), state.titles.find(item)
            from unbubble.recommender.explanation import explain

            return explain(state.recommender(), past, row, asked.k, asked.diversity)

        return self.with_state(attempt)

    def profile(self, user: Id) -> Profile:
        """The user's latest items, genre mix and feedback."""
        return self.with_state(lambda state: Past.of(user_id(user), state.source).profile())

    def overview(self) -> Overview:
        """The dataset's words, genres and attributes."""
        return self.with_state(lambda state: Overview.of(state.catalogue, state.source.any_user()))

    def search(self, text: str, limit: int = DEFAULT_K) -> list[Item]:
        """Items by title, the best match first. With no text, the most chosen."""
        check_k(limit)
        return self.with_state(
            lambda state: [Item.of(row, state.catalogue) for row in state.titles.search(text, limit)], True
        )

    def feedback(self, user: Id, item: Id, kind: str) -> Item:
        """Store a "like", "dislike" or "hide", in place of any before it. A user who is not known yet begins here.

        The item is an id or a whole title: nothing is stored on a guess.
        """
        if kind not in FEEDBACK:
            raise InputError(f"Feedback is one of {', '.join(FEEDBACK)}, not {kind!r}.")

        def attempt(state: ServingState) -> Item:
            found = Item.of(state.titles.find(item, forgiving=False), state.catalogue)
            stored_feedback.set_feedback(self.database, state.dataset, user_id(user), found.item, kind)
            return found

        return self.with_state(attempt, check=True)

    def undo_feedback(self, user: Id, item: Id) -> None:
        def attempt(state: ServingState) -> None:
            def undo(item_id: str) -> bool:
                return stored_feedback.undo_feedback(self.database, state.dataset.name, user_id(user), item_id)

            if not (undo(text_id(item)) or undo(state.catalogue.ids[state.titles.find(item, forgiving=False)])):
                raise NotFoundError(f"User {user_id(user)!r} has given no feedback on {text_id(item)!r}.")

        self.with_state(attempt, check=True)

    def export_feedback(self, user: Id | None = None) -> pd.DataFrame:
        """Everyone's, or one user's. Columns: user, item, title, kind, time."""

        def attempt(state: ServingState) -> pd.DataFrame:
            given = stored_feedback.read_feedback(
                self.database, state.dataset.name, None if user is None else user_id(user)
            )
            rows, names = state.catalogue.rows, state.catalogue.names
            given.insert(
                2, "title", pd.Series([names[rows[i]] if i in rows else "" for i in given["item"]], dtype="str")
            )
            return given.assign(time=pd.to_datetime(given["time"], utc=True))

        return self.with_state(attempt, check=True)

    @patiently()
    def erase(self, user: Id) -> dict[str, int]:
        """Delete a user's events, feedback and surveys, and keep them out of later loads. Returns the counts."""
        return self._retried(lambda: mutations.erase(self.database, self._name, user_id(user)))

    def lift_erasure(self, user: Id) -> None:
        """Let an erased user's id be used again, by feedback and by later loads. Nothing is restored."""
        mutations.lift_erasure(self.database, self.dataset(), user_id(user))

    def explore(
        self,
        item: Id,
        k: int = DEFAULT_K,
        *,
        across: str | None = "genre",
        vectors: str = DEFAULT_VECTORS,
        factors: Iterable[str] | None = None,
        unseen_by: Id | None = None,
    ) -> Exploration:
        """The favourite's nearest relative in each group of the attribute `across`; with None, simply the nearest."""
        check_k(k)

        def attempt(state: ServingState) -> Exploration:
            row = state.titles.find(item)
            history = None if unseen_by is None else state.source.history(user_id(unseen_by))
            explorer = state.explorer(None if factors is None else text_ids(factors))
            return explorer.explore(row, k, across, vectors, history)

        return self.with_state(attempt, check=unseen_by is None)

    def answer_survey(self, **answers: object) -> None:
        """Store what someone thought of an explored list. The keywords are the fields of `explore.survey.Survey`."""
        survey = Survey.checked(**answers)
        self.with_state(lambda state: surveys.store(self.database, state.dataset, survey.record(state.catalogue)), True)

    def survey(self) -> pd.DataFrame:
        """The answers so far, summarised for each method of exploring."""
        return summary(surveys.read(self.database, self.dataset().name))

    def bubble(self, user: Id | None = None, *, liked: Iterable[Id] | None = None) -> Bubble:
        """How narrow the history of a user, or of a guest's favourites, is, and three ways out."""
        if (user is None) == (liked is None) or len(favourites := text_ids(() if liked is None else liked)) > MAX_LIKED:
            raise InputError(f"Give either a user, or at most {MAX_LIKED} items that a guest liked.")

        def attempt(state: ServingState) -> Bubble:
            likes = [state.titles.find(item) for item in favourites]
            past = Past.of_guest(likes, (), state.catalogue) if user is None else Past.of(user_id(user), state.source)
            from unbubble.studies.bubble import bubble_of

            return bubble_of(past, state.population(), state.recommender())

        return self.with_state(attempt, check=user is None)

    def audit(self, out: str | Path, **settings: object) -> dict[str, Any]:
        """Study diversity and withdrawal in the log. The keywords are the fields of `audit.settings.AuditSettings`."""
        from unbubble.studies.audit.settings import AuditSettings

        checked, graph = AuditSettings.checked(**settings), self.export()
        from unbubble.studies.audit.run import audit

        return audit(graph, checked, Path(out))

    def simulate(self, out: str | Path, **settings: object) -> pd.DataFrame:
        """Run the feedback loop with simulated users. The keywords are those of `audit.settings.LoopSettings`."""
        from unbubble.studies.audit.settings import LoopSettings

        checked = LoopSettings.checked(**settings)
        from unbubble.offline import serving_model
        from unbubble.studies.simulation.loop import simulate

        graph, population, source = self.with_state(lambda state: (state.graph(), state.population(), state.source))
        return simulate(graph, serving_model(source, self.home, lambda: graph), population, checked, Path(out))

    def evaluate(self, out: str | Path, **plan: object) -> dict[str, Any]:
        """Split the data, train on the early part, and write a report in `out`. The serving model is left alone.

        The keywords are the fields of `unbubble.evaluation.plan.Plan`. Returns what `metrics.json` holds.
        """
        from unbubble.evaluation.plan import Plan

        checked, graph = Plan.checked(**plan), self.export()
        from unbubble.evaluation.run import evaluate

        return evaluate(graph, checked, Path(out))

    def browse(self, shown: ExplainedList | Id, view: str = "paths") -> str:
        """A link to Neo4j Browser: the paths of a list, or of a user's default list, or another of the saved views."""
        if view not in VIEWS:
            raise InputError(f"There is no view {view!r}. Choose from {', '.join(VIEWS)}.")
        user, steps = shown.user if isinstance(shown, ExplainedList) else user_id(shown), None
        if view == "paths":
            steps = (shown if isinstance(shown, ExplainedList) else self.recommend(user)).steps
        else:
            self.with_state(lambda state: state.source.history(user))
        dataset = self.with_state(lambda state: state.dataset)
        return browser_link(
            self.database.address, saved(view, dataset.schema), dataset=dataset.name, user=user, steps=steps
        )
