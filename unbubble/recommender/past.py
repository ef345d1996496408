"""What a history and its feedback say, with no model."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from unbubble.graph.arrays import genre_entropy
from unbubble.graph.schema import LEVELS, LOWEST_LIKED_LEVEL
from unbubble.graph.source import BREAK, NO_HISTORY, Catalogue, Feedback, GraphSource, History, Ints
from unbubble.recommender.results import GUEST, Item, Opinion, Profile

LATEST = 10


class Past:
    """A like is read as an event with the best rating. A dislike takes the item out of the history.

    Of an item that was rated more than once, the latest rating counts.
    """

    def __init__(
        self,
        user: str,
        given: History,
        catalogue: Catalogue,
        excluded: Sequence[int] | Ints = (),
        now: int | None = None,
    ) -> None:
        """`now` is the time of the request, in nanoseconds. With None, it directly follows the latest event."""
        self.user, self.given, self.catalogue, self.now = user, given, catalogue, now
        self.said = {feedback.item: feedback.kind for feedback in given.feedback}
        self.disliked = np.array([item for item, kind in self.said.items() if kind == "dislike"], np.int64)
        self.unwanted = np.array([item for item, kind in self.said.items() if kind != "like"], np.int64)
        self.history, self.levels = self._readable(given)
        item = self.history.item
        self.returning = now is not None and bool((self.history.time[-1:] <= now - BREAK).all())
        self.latest_event = np.full(catalogue.items, -1)
        np.maximum.at(self.latest_event, item, np.arange(len(item)))
        is_latest = self.latest_event[item] == np.arange(len(item))
        self.liked = is_latest & (self.levels >= LOWEST_LIKED_LEVEL)
        if len(self.unwanted):
            self.liked &= ~np.isin(item, self.unwanted)
        self.liked_items: Ints = item[self.liked]
        self.mix = catalogue.genres[item[is_latest]].sum(0)
        self.entropy = float(genre_entropy(self.mix))
        self.excluded = np.asarray(excluded, np.int64)
        self.barred = self.latest_event >= 0
        """The items that may not be listed: those seen, those with feedback, and those `excluded`."""
        self.barred[np.concatenate([given.item, self.unwanted, self.excluded])] = True

    @classmethod
    def of(cls, user: str, source: GraphSource, now: int | None = None, excluded: Sequence[int] | Ints = ()) -> Self:
        """`now` is by default the clock's, unless the dataset is an archive."""
        catalogue = source.catalogue
        return cls(user, source.history(user), catalogue, excluded, catalogue.clock() if now is None else now)

    @classmethod
    def of_guest(
        cls, liked: Sequence[int], disliked: Sequence[int], catalogue: Catalogue, excluded: Sequence[int] | Ints = ()
    ) -> Self:
        """Someone of whom nothing is stored."""
        said = dict.fromkeys(liked, "like") | dict.fromkeys(disliked, "dislike")
        history = NO_HISTORY._replace(feedback=tuple(Feedback(item, kind, 0) for item, kind in said.items()))
        return cls(GUEST, history, catalogue, excluded)

    def profile(self) -> Profile:
        catalogue, shares = self.catalogue, self.mix / max(1e-9, self.mix.sum())
        return Profile(
            user=self.user,
            events=len(self.given.item),
            latest=tuple(Item.of(item, catalogue) for item in self.given.item[::-1][:LATEST].tolist()),
            mix=tuple((catalogue.genre_names[g], round(float(shares[g]), 4)) for g in np.argsort(-shares) if shares[g]),
            feedback=tuple(Opinion(**vars(Item.of(item, catalogue)), kind=kind) for item, kind in self.said.items()),
        )

    def without(self, item: int) -> "Past":
        """Had the item never been in the history. It stays barred, so that the candidates are the same."""
        return Past(self.user, self.given.without(item), self.catalogue, np.flatnonzero(self.barred), self.now)

    def _readable(self, given: History) -> tuple[History, Ints]:
        """The events as the model should read them, and their levels."""
        schema = self.catalogue.schema
        events = given.take(~schema.refused(given.rating))
        if len(self.disliked):
            events = events.take(~np.isin(events.item, self.disliked))
        if not schema.timed:  # as in training, and by a rule that one event more or less does not upset
            events = events.take(
                np.argsort(np.sin(events.item * (sum(self.user.encode()) + 1.0)) * 1e4 % 1, kind="stable")
            )
        levels = schema.levels(events.rating)
        if not (likes := [feedback for feedback in given.feedback if feedback.kind == "like"]):
            return events, levels
        clocked, last = self.now is not None and schema.timed, events.time.max(initial=0)
        item, time = np.array([(like.item, like.time if clocked else last) for like in likes]).T
        joined = events.extended(item, time)
        order = np.argsort(joined.time, kind="stable")
        return joined.take(order), np.append(levels, [LEVELS] * len(likes))[order]
