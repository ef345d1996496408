"""What every stage is told: whose list it is, what they have done, and what is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from unbubble.defaults import DEFAULT_DIVERSITY
from unbubble.errors import UnknownUserError
from unbubble.graph.arrays import flags, genre_entropy
from unbubble.graph.schema import LEVELS, LOVED_LEVEL, LOWEST_LIKED_LEVEL
from unbubble.graph.source import BREAK, NO_HISTORY, Bools, Catalogue, Feedback, GraphSource, History, Ints
from unbubble.graph.standing import standing
from unbubble.recommender.items import ItemList
from unbubble.recommender.request import Request
from unbubble.recommender.results import GUEST, Item, Opinion, Profile
from unbubble.recommender.settings import ListSettings

if TYPE_CHECKING:
    from unbubble.recommender.filters import Selection
    from unbubble.recommender.signals.sequence import Encoding

LATEST_IN_A_PROFILE = 10
LOOKING = "looking"
"""A kind of feedback that is never stored: the item is on the page, or in the basket, that a list is shown beside."""
WANTED = ("like", LOOKING)


class UserContext:
    """What a history and its feedback say, with no model.

    A like is read as an event with the best rating. A dislike takes the item out of the history, and so does a refund.
    Of an item that was rated more than once, the latest rating counts.
    """

    def __init__(
        self,
        user: str,
        stored: History,
        catalogue: Catalogue,
        excluded: Sequence[int] | Ints = (),
        now: int | None = None,
    ) -> None:
        """`now` is the time of the request, in nanoseconds. With None, it directly follows the latest event."""
        schema = catalogue.schema
        self.user = user
        self.stored = stored
        self.catalogue = catalogue
        self.now = now
        self.excluded = np.asarray(excluded, np.int64)
        counts, rejects = standing(schema, stored.item, stored.type, stored.rating, stored.weight)
        self.choices = stored.take(counts)
        """The stored events that show interest and were not taken back."""
        self.feedback = self._feedback()
        self.rejections = {
            item: schema.types[code]
            for item, code in zip(stored.item[rejects].tolist(), stored.type[rejects].tolist(), strict=True)
            if self.feedback.get(item) not in WANTED
        }
        """For each item whose last word is a dislike, a no or a refund, the type of that event."""
        disliked = [item for item, kind in self.rejections.items() if kind.meaning == "dislike"]
        disliked += [item for item, kind in self.feedback.items() if kind == "dislike"]
        self.disliked = np.array(disliked, np.int64)
        hidden = [item for item, kind in self.feedback.items() if kind not in WANTED]
        self.rejected = np.array([*self.rejections, *hidden], np.int64)

        self.history, self.levels = self._as_read()
        self.returning = now is not None and bool((self.history.time[-1:] <= now - BREAK).all())
        item = self.history.item  # [events]
        latest, telling = self._events_by_item()  # [distinct] each
        self.distinct_items: Ints = item[latest]
        """In the order of their latest events."""
        self.telling: Ints = telling
        """For each of those, the event that says most of it."""
        levels = self.levels[telling]  # [distinct]
        self.likes = levels >= LOWEST_LIKED_LEVEL  # [distinct]
        if len(self.rejected):
            self.likes &= ~np.isin(self.distinct_items, self.rejected)
        self.is_liked = flags(latest[self.likes], len(item))  # [events]
        self.liked_items: Ints = self.distinct_items[self.likes]

        genres = catalogue.genres.take(self.distinct_items, 0)  # [distinct, genres]
        self.genre_mix = genres.sum(0)  # [genres]
        self.liked_mix = genres[levels >= LOVED_LEVEL].sum(0)  # [genres]
        self.entropy = float(genre_entropy(self.genre_mix))
        is_used_up = schema.uses_up[self.choices.type] | ~np.isnan(self.choices.rating)  # [choices]
        self.had: Ints = self.choices.item[is_used_up]
        self._barred = np.concatenate([self.had, self.rejected, self.excluded, np.array(list(self.feedback), np.int64)])

    @property
    def barred(self) -> Bools:
        """[items]: those had, those with feedback and those excluded, in every variant.

        It is made afresh, as training holds thousands of contexts and a catalogue can be large.
        """
        return self.catalogue.with_variants(flags(self._barred, self.catalogue.items))

    @property
    def unseen(self) -> Bools:
        """[items]: those with no event in the history."""
        return ~flags(self.distinct_items, self.catalogue.items)

    @cached_property
    def telling_event(self) -> dict[int, int]:
        return dict(zip(self.distinct_items.tolist(), self.telling.tolist(), strict=True))

    @classmethod
    def of(cls, user: str, source: GraphSource, now: int | None = None, fallback: bool = False) -> Self:
        """`now` is by default the clock's, unless the dataset is an archive. With `fallback`, anyone is known."""
        catalogue = source.catalogue
        try:
            history = source.history(user)
        except UnknownUserError:
            if not fallback:
                raise
            history = NO_HISTORY
        return cls(user, history, catalogue, now=catalogue.clock() if now is None else now)

    @classmethod
    def of_guest(
        cls, liked: Sequence[int], disliked: Sequence[int], catalogue: Catalogue, now: int | None = None
    ) -> Self:
        """Someone of whom nothing is stored."""
        kinds = dict.fromkeys(liked, "like") | dict.fromkeys(disliked, "dislike")
        feedback = tuple(Feedback(item, kind, now or 0) for item, kind in kinds.items())
        return cls(GUEST, NO_HISTORY._replace(feedback=feedback), catalogue, now=now)

    @cached_property
    def repeatable(self) -> Ints:
        """The items that were chosen and are still liked."""
        return np.intersect1d(np.setdiff1d(self.liked_items, self.excluded), self.had)

    def looking_at(self, basket: Ints, repeats: bool) -> UserContext:
        """With the basket in place of the history. What the user has had or turned down stays out."""
        feedback = [Feedback(item, "hide", 0) for item in self.rejected.tolist()]
        feedback += [Feedback(item, "dislike", 0) for item in self.disliked.tolist()]
        feedback += [Feedback(item, LOOKING, self.now or 0) for item in basket.tolist()]
        excluded = np.setdiff1d(np.flatnonzero(self.barred), self.repeatable if repeats else [])
        return UserContext(self.user, NO_HISTORY._replace(feedback=tuple(feedback)), self.catalogue, excluded, self.now)

    def without(self, item: int) -> UserContext:
        """Had the item never been in the history. It stays barred, so that the candidates are the same."""
        return UserContext(self.user, self.stored.without(item), self.catalogue, np.flatnonzero(self.barred), self.now)

    def profile(self) -> Profile:
        catalogue = self.catalogue
        shares = self.genre_mix / max(1e-9, float(self.genre_mix.sum()))
        genres = np.argsort(-shares)[: np.count_nonzero(shares)]
        return Profile(
            user=self.user,
            events=len(self.stored.item),
            latest=tuple(Item.of(item, catalogue) for item in self.choices.item[::-1][:LATEST_IN_A_PROFILE].tolist()),
            mix=tuple((catalogue.genre_names[genre], round(float(shares[genre]), 4)) for genre in genres),
            feedback=tuple(Opinion(**vars(Item.of(row, catalogue)), kind=kind) for row, kind in self.feedback.items()),
        )

    def _feedback(self) -> dict[int, str]:
        """Less the likes and dislikes that a later event has reversed."""
        stored, types = self.stored, self.catalogue.schema.types
        feedback = {given.item: given.kind for given in stored.feedback}
        if len(types) > 1:
            reversing = {
                "like": np.array([kind.meaning == "dislike" for kind in types])[stored.type],  # [events]
                "dislike": np.array([kind.level == LEVELS for kind in types])[stored.type],
            }
            for item, kind, time in stored.feedback:
                if kind in reversing and (reversing[kind] & (stored.item == item) & (stored.time > time)).any():
                    del feedback[item]
        return feedback

    def _events_by_item(self) -> tuple[Ints, Ints]:
        """Each item's latest event, and the most telling: an opinion comes before the goal, and that before a look."""
        history, schema = self.history, self.catalogue.schema
        latest = telling = _last_of_each(history.item, history.item.argsort(kind="stable"))
        if len(schema.types) > 1:
            is_opinion = ~np.isnan(history.rating) | (self.levels == LEVELS)  # [events]
            is_goal = schema.means("goal")[history.type] & ~is_opinion
            order = np.lexsort((self.levels * ~is_opinion, is_goal, is_opinion, history.item))
            telling = _last_of_each(history.item, order)
        by_time = latest.argsort()
        return latest[by_time], telling[by_time]

    def _as_read(self) -> tuple[History, Ints]:
        """The events as the model should read them, and their levels."""
        schema = self.catalogue.schema
        events = self.choices
        if len(self.disliked):
            events = events.take(~np.isin(events.item, self.disliked))
        if not schema.timed:
            # Shuffled as in training, but by a hash, which one event more or less does not upset.
            hashes = np.sin(events.item * (sum(self.user.encode()) + 1.0)) * 1e4 % 1
            events = events.take(np.argsort(hashes, kind="stable"))
        levels = schema.levels(events.rating, events.type, events.weight)
        likes = [given for given in self.stored.feedback if self.feedback.get(given.item) == given.kind in WANTED]
        if not likes:
            return events, levels
        if self.now is not None and schema.timed:
            times = np.array([like.time for like in likes])
        else:
            times = np.full(len(likes), events.time.max(initial=0))
        joined = events.extended(np.array([like.item for like in likes]), times)
        order = np.argsort(joined.time, kind="stable")
        return joined.take(order), np.append(levels, [LEVELS] * len(likes))[order]


def _last_of_each(item: Ints, order: Ints) -> Ints:
    """Of each item's events, the last in an order that groups them by item."""
    grouped = item[order]
    is_last = np.ones(len(order), bool)
    is_last[:-1] = grouped[1:] != grouped[:-1]
    return order[is_last]


@dataclass(frozen=True, eq=False)
class Query:
    context: UserContext
    request: Request
    selection: Selection
    """The request's genres and ids, in the catalogue's columns and rows."""
    settings: ListSettings
    encoding: Encoding | None = None
    """The network's reading of the history. None where there is no network, or the user has liked nothing."""
    taste: Encoding | None = None
    """Where a basket has taken the place of the history: the reading of that history."""
    pinned: tuple[int, ...] = ()
    """The rows of the promoted items that begin this page."""

    @property
    def catalogue(self) -> Catalogue:
        return self.context.catalogue

    @property
    def user(self) -> str:
        return self.context.user

    @property
    def history(self) -> ItemList:
        """An entry for each event and like, oldest first, with the field `rating`."""
        events = self.context.history
        return ItemList.of(events.item, self.catalogue).with_fields(rating=events.rating)

    @property
    def k(self) -> int:
        """The places to fill."""
        return self.request.k - len(self.pinned)

    @property
    def diversity(self) -> float:
        return self.settings.diversity if self.request.diversity is None else self.request.diversity

    @property
    def diversity_scale(self) -> float:
        """1 at the diversity for which the settings are stated."""
        return self.diversity / DEFAULT_DIVERSITY

    def afforded(self, share: float) -> float:
        """A share that training chose for the default diversity. Past that it rises to 1, so the dial still works."""
        return share + (1 - share) * max(0, self.diversity_scale - 1)
