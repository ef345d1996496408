"""`Unbubble`: one dataset in Neo4j, and all that can be asked of it.

A model's libraries are imported only once it is needed, so that a mistake or an unreachable server is reported at once.
"""

import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from unbubble.api import live, mutations
from unbubble.api.contexts import context_of
from unbubble.api.keywords import (
    FilterKeywords,
    Id,
    Moment,
    ReadKeywords,
)
from unbubble.api.operations import Operations
from unbubble.api.own_graph import OwnGraph
from unbubble.api.state import ServingState
from unbubble.api.studying import Studies
from unbubble.cypher import experiments
from unbubble.cypher import feedback as stored_feedback
from unbubble.cypher.browser import browser_link
from unbubble.cypher.database import patiently
from unbubble.cypher.datasets import describe_datasets
from unbubble.cypher.pictures import picture_link
from unbubble.cypher.statements import saved
from unbubble.cypher.upgrade import upgrade
from unbubble.defaults import DEFAULT_K, FEEDBACK, MAX_LIKED, VIEWS
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.titles import text_id, text_ids
from unbubble.recommender.filters import Selection
from unbubble.recommender.query import UserContext
from unbubble.recommender.ranker import GivenScores
from unbubble.recommender.request import Request, check_k, user_id
from unbubble.recommender.results import (
    GUEST,
    ExplainedList,
    Explanation,
    Favourites,
    Item,
    ItemDetails,
    Overview,
    Profile,
    Receipt,
    ShownList,
)
lazy from unbubble.ingest.favourites import read_favourites
lazy from unbubble.ingest.report import LoadReport
lazy from unbubble.ingest.sources import Given, read_records, read_source
lazy from unbubble.offline import every_list, train_and_save
lazy from unbubble.recommender.explain.why import explain


class Unbubble(OwnGraph, Operations, Studies):
    """`dataset` is by default the one that this home loaded last, and stays so until this object loads another.

    `home` and `address` default to `UNBUBBLE_HOME` and the `NEO4J_*` variables; with no address, a local server is
    used. Wherever one item is named, its id or its title will do. Threads may share one object.

    `settings` override those that the model was saved with, and `stages` join the pipeline that makes each list.
    Both add to those of the TOML file `config`, which defaults to `UNBUBBLE_CONFIG`. See docs/extending.md.
    """

    @patiently()
    def load(
        self,
        source: Given = "ml-1m",
        kg: Given = None,
        *,
        items: Given = None,
        replace: bool = False,
        **options: Unpack[ReadKeywords],
    ) -> LoadReport:
        """Read events, with any catalogue and triples, into Neo4j. The previous graph serves until this one is whole.

        Each is a path or a DataFrame.
        `replace` allows what was appended, and these tables lack, to be dropped. If this object was given no
        dataset's name and the data may belong to another dataset than the source's name says, the load stops.
        """
        if source is None:
            raise InputError("A load needs events. To add only items, append them.")
        if not self.database.local:
            self.database.ping()
        graph, report = read_source(source, kg, items, name=self._named, **options)
        mutations.replace_graph(self.database, graph, report, named=self._named is not None, drop_appended=replace)
        self._name, self._state = graph.name, None
        return report

    @patiently()
    def append(
        self, source: Given = None, kg: Given = None, *, items: Given = None, **options: Unpack[ReadKeywords]
    ) -> LoadReport:
        """Add events, users and items, read as `load` reads them. They count at once, with no retraining."""
        if source is None and kg is None and items is None and not (options.get("events") or options.get("goal")):
            raise InputError("There is nothing to append. Name events, --items or --kg.")

        def attempt() -> LoadReport:
            dataset = upgrade(self.database, self.dataset())
            stored = dataset.stored(dataset.read(self.database, "read_titles"))
            records, report = read_records(source, kg, items, onto=stored, **options)
            live.append(self.database, dataset, records, report)
            return report

        return self._retried(attempt)

    def add_events(self, events: Iterable[Mapping[str, Any]]) -> Receipt:
        """Store events: a `user` and an `item`, and perhaps an `event`, `time`, `rating`, `quantity` and `id`.

        They are on disk when this returns, and the next list heeds them. It is safe to send them again.
        If any can't be used, none is stored, and `BadEventsError.faults` names each.
        """
        batch = list(events) if isinstance(events, Iterator) else events
        return self._retried(lambda: live.add_events(self.database, self.dataset(), batch))

    def update_item(self, item: Id, changes: Mapping[str, Any]) -> ItemDetails:
        """Change an item's `title`, `available` or any attribute, or create it. None takes a value away."""
        return self._retried(lambda: live.update_item(self.database, self.dataset(), text_id(item), changes))

    def item(self, item: Id) -> ItemDetails:
        """By its id."""
        dataset = self.dataset()
        if found := live.details(self.database, dataset, text_id(item)):
            return found
        raise NotFoundError(f"There is no item with the id {text_id(item)!r} in {dataset.name!r}.")

    def join(self, visitor: Id, user: Id) -> dict[str, int]:
        """Give an anonymous visitor's events and feedback, and later events, to an account. Returns the counts."""
        return self._retried(lambda: live.join(self.database, self.dataset(), user_id(visitor), user_id(user)))

    @patiently()
    def refresh(self) -> KnowledgeGraph:
        """Derive co-viewing, popularity and clusters again, if anything was logged since. Returns the export."""
        return self._retried(lambda: live.refreshed(self.database, self.dataset()))

    @patiently()
    def datasets(self) -> pd.DataFrame:
        """The current one first. Columns: name, loaded, users, items, feedback, surveys, erasures."""
        return describe_datasets(self.database)

    @patiently()
    def drop(self, dataset: str) -> None:
        """Delete a dataset for good: its graph, feedback, surveys and erasures, and its model in this home."""
        mutations.drop(self.database, dataset, self.home)
        if dataset == self._name:
            self._name, self._state = self._named, None

    def train(self, seed: int = 0, epochs: int | None = None, device: str | None = None, warm: bool = False) -> None:
        """Train on the events that are stored now, and put the model in service unless it is clearly the worse.

        `warm` starts from the serving model's weights, and takes a fraction of the time.
        """
        graph = self.refresh()
        train_and_save(graph, self.home, self.config, seed, epochs, device, warm)

    def recommend(
        self,
        user: Id | None = None,
        k: int = DEFAULT_K,
        diversity: float | None = None,
        at: Moment = None,
        *,
        liked: Iterable[Id] | None = None,
        disliked: Iterable[Id] = (),
        scores: Mapping[Any, float] | None = None,
        **filters: Unpack[FilterKeywords],
    ) -> ExplainedList:
        """`k` unseen items, each with its reason, for a stored `user` or for a guest who `liked` some items.

        `diversity` runs from 0 to 1, and is 0.5 unless the settings say otherwise. `at` is when the list will be seen:
        by default now or, in an archive, just after the user's last event. `scores`, by item id and on any scale, take
        the place of the model's. Without them, this trains first if there is no model.
        """
        request = Request.checked(k=k, diversity=diversity, at=at, **filters)
        return self._list(user, request, liked, disliked, scores, None)

    def show(
        self,
        user: Id | None = None,
        *,
        liked: Iterable[Id] | None = None,
        disliked: Iterable[Id] = (),
        scores: Mapping[Any, float] | None = None,
        **asked: Any,
    ) -> ShownList:
        """As `recommend`, for a list that a person will see. In an experiment, it is their arm's, and is logged."""
        list_id = uuid.uuid4().hex
        listed = self._list(user, Request.checked(**asked), liked, disliked, scores, list_id)
        return ShownList(**vars(listed), list_id=list_id)

    def _list(
        self,
        user: Id | None,
        request: Request,
        liked: Iterable[Id] | None,
        disliked: Iterable[Id],
        scores: Mapping[Any, float] | None,
        list_id: str | None,
    ) -> ExplainedList:
        likes = text_ids(() if liked is None else liked)
        dislikes = text_ids(disliked)
        scorer = None if scores is None else GivenScores(scores)
        if (liked is not None or dislikes) if user is not None else (liked is None and not request.with_):
            raise InputError("Give either a user, or the items that a guest liked or is looking at.")
        if len(likes) + len(dislikes) > MAX_LIKED:
            raise InputError(f"A guest may name at most {MAX_LIKED} items. Append a longer history as events.")

        def attempt(state: ServingState) -> ExplainedList:
            notes: list[str] = []
            context = context_of(state, user, likes, dislikes, request, notes)  # this takes up the latest stock
            selection = Selection(request, state.catalogue)
            selection.notes += notes
            if selection.notes and state.has_news:
                state.source.lacks_items = True  # what was not found may be new
            experiment = state.experiment if list_id and user is not None else None
            arm = experiment.arm_of(context.user) if experiment else None
            (listed,) = state.recommender(scorer, arm).lists([context], selection)
            if experiment:
                shown = {"list_id": list_id, "experiment": experiment.name, "arm": arm, "user": context.user}
                items = [entry.item for entry in listed.items]
                experiments.log_shown(self.database, state.dataset, shown | {"time": time.time_ns(), "items": items})
            return listed

        return self.with_state(attempt, check=user is None)

    def recommend_all(
        self,
        k: int = DEFAULT_K,
        diversity: float | None = None,
        at: Moment = None,
        *,
        users: Iterable[Id] | None = None,
        scores: str | Path | pd.DataFrame | None = None,
        device: str | None = None,
        **filters: Unpack[FilterKeywords],
    ) -> Iterator[ExplainedList]:
        """The same lists for every user, or some `users`, from one export. `unbubble.to_frame` makes a DataFrame.

        `scores` is a table of user, item and score. Only the users in it get a list.
        """
        request = Request.checked(k=k, diversity=diversity, at=at, **filters)
        graph = self.export()
        return every_list(
            graph, self.home, self.config, request, scores, device, None if users is None else text_ids(users)
        )

    def explain(
        self, user: Id, item: Id, k: int = DEFAULT_K, diversity: float | None = None, at: Moment = None
    ) -> Explanation:
        """Why the item is, or is not, in the user's list."""
        request = Request.checked(k=k, diversity=diversity, at=at)

        def attempt(state: ServingState) -> Explanation:
            context = UserContext.of(user_id(user), state.source, request.now)
            row = state.titles.find(item)
            return explain(state.recommender(), context, row, request)

        return self.with_state(attempt)

    def profile(self, user: Id) -> Profile:
        """The user's latest items, genre mix and feedback."""
        return self.with_state(lambda state: UserContext.of(user_id(user), state.source).profile())

    def overview(self) -> Overview:
        """The dataset's words, genres and attributes."""
        return self.with_state(
            lambda state: Overview.of(state.catalogue, state.source.any_user(), self.config.settings.diversity)
        )

    def search(self, text: str, limit: int = DEFAULT_K) -> list[Item]:
        """Items by title, the best match first. With no text, the most chosen."""
        check_k(limit)
        return self.with_state(
            lambda state: [Item.of(row, state.catalogue) for row in state.titles.search(text, limit)], True
        )

    def favourites(self, file: str | Path | bytes) -> Favourites:
        """What a guest liked and disliked, from their Letterboxd or IMDb export, or from a title or id on each line."""

        def attempt(state: ServingState) -> Favourites:
            *rows, unmatched = read_favourites(file, state.titles)
            liked, disliked = (tuple(Item.of(row, state.catalogue) for row in own) for own in rows)
            return Favourites(liked, disliked, tuple(unmatched))

        return self.with_state(attempt, check=True)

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

    def browse(self, shown: ExplainedList | Id, view: str = "paths") -> str:
        """A link to Neo4j Browser: the paths of a list, or of a user's default list, or another of the saved views."""
        if view not in VIEWS:
            raise InputError(f"There is no view {view!r}. Choose from {', '.join(VIEWS)}.")
        user = shown.user if isinstance(shown, ExplainedList) else user_id(shown)
        dataset = self.dataset()
        if view == "paths":
            listed = shown if isinstance(shown, ExplainedList) else self.recommend(user)
            if not listed.items:
                raise NotFoundError(f"There is nothing to draw. {listed.note}")
            return self._link_to_own_nodes(user, listed.steps) or picture_link(
                self.database, dataset.name, None if user == GUEST else user, listed.drawn
            )
        self.with_state(lambda state: state.source.history(user))
        query = saved(view, dataset.schema)
        if not self.database.read(query, dataset=dataset.name, user=user):
            lack = "No director or actor recurs in what they liked" if view == "people" else "They have no such events"
            raise NotFoundError(f"The view {view!r} would be empty for user {user!r}. {lack}.")
        return browser_link(self.database.address, query, dataset=dataset.name, user=user)
