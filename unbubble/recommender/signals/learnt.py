"""The learnt ranker's logit, and whether the user would enjoy the item, which is another question."""

import numpy as np

from unbubble.cpus import small_products
from unbubble.gnn.ranker import RankerNet
from unbubble.graph.arrays import best
from unbubble.graph.period import DAY
from unbubble.graph.schema import LOVED_LEVEL, LOWEST_LIKED_LEVEL
from unbubble.graph.source import Floats, Ints
from unbubble.graph.trends import LATELY, Trends
from unbubble.recommender.items import ItemList
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.query import Query
from unbubble.recommender.signals.evidence import ROWS, EvidenceReader
from unbubble.recommender.signals.nearness import LATEST_EVENTS
from unbubble.recommender.signals.standard import Signals

TAIL_QUANTILE = 0.25
"""The items past the shortlist get the correction at this quantile of those at its end."""
LEAST_LIKENESS = 0.02
BY_GENRE_ALONE = 0.3
"""Of the penalty for no path, where only a genre joins the item to a favourite."""
UNLIFTED_QUANTILE = 0.1
NEW_FOR = 3 * DAY
PRIOR_WEIGHT = 0.3
"""Of the item's mean rating, beside the user's own ratings of items like it."""


class LearntScore:
    """`learnt` is the logit. `trending` is a rank by trend, where that did more for the item than the history."""

    def __init__(self, net: RankerNet, reader: EvidenceReader) -> None:
        self.net = net
        self.reader = reader
        self._top: tuple[Trends, Ints] | None = None

    @small_products()
    def signals(self, query: Query, items: ItemList) -> Signals:
        if not len(items):
            return {}
        signals, situation = self.reader(query, items)  # [F, n], [C]
        weights = self.net.weights(situation)  # [F]
        scores = weights @ signals
        shortlist = best(scores, query.settings.shortlist)
        own = signals.take(shortlist, 1)  # [F, shortlist]
        correction = self.net.correction(own.T, own.max(1), situation)
        rest = _quantile(correction[len(correction) // 2 :], TAIL_QUANTILE)
        scores += rest
        scores[shortlist] += correction - rest

        trending = np.zeros(len(items), np.int64)
        if own[ROWS["trend"]].any():
            lift = (own - own.mean(1, keepdims=True)) * weights[:, None]  # [F, shortlist]
            by_trend = lift[ROWS["trend"]].sum(0)
            by_history = lift.sum(0) - by_trend - lift[ROWS["item"]].sum(0)
            caused = shortlist[by_trend > by_history.clip(min=0)]
            trending[caused] = self._trend_ranks(query, items.rows[caused])
        return {"learnt": scores, "trending": trending}

    def _trend_ranks(self, query: Query, rows: Ints) -> Ints:
        """For an item that is not near the top, -1 if it is new, and else 0."""
        trends = query.catalogue.trends()
        if not ((known := self._top) and known[0] is trends):
            counts = trends.counts[LATELY]
            top = best(counts.astype(np.float32), min(query.settings.trending_ranks, len(counts) // 4))
            known = self._top = trends, top[counts[top] >= query.settings.fewest_trending]
        first = trends.first[rows]
        ranks = -((first <= trends.latest) & (first > trends.latest - NEW_FOR)).astype(np.int64)
        which, place = (rows[:, None] == known[1]).nonzero()
        ranks[which] = place + 1
        return ranks


def _quantile(values: Floats, share: float) -> float:
    """Many times faster than numpy's, on a short array."""
    place = int(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


class GuestLikeness:
    """A guest asks for more like their favourites, which says more than what such people happen to choose next.

    `likeness` is the log of that. `pathless` marks an item for which the guest could be given no reason.
    """

    def __init__(self, reader: EvidenceReader) -> None:
        self.reader = reader

    def signals(self, query: Query, items: ItemList) -> Signals:
        context = query.context
        if not (self.reader.is_guest(context) and len(context.liked_items) and "unreached" in items.fields):
            return {}
        genres = query.catalogue.genres
        shares_no_genre = genres[items.rows] @ genres[context.liked_items].sum(0) == 0
        return {
            "likeness": np.log(self.reader.nearness.likeness(context, items) + LEAST_LIKENESS),
            "pathless": items["unreached"] * np.where(shares_no_genre, 1, BY_GENRE_ALONE).astype(np.float32),
        }


class Enjoyment:
    """`enjoyment` is the predicted rating less the usual one, and `flop` how far the item's mean is below a poor one.

    `low_rated` is how much nearer the item is to something that the user rated low than to anything that they liked.
    People do go on to such items, so the ranker lifts them. `undeserved` is that lift, where the nearness is plain.
    """

    def __init__(self, model: PlacedModel) -> None:
        assert model.tables
        self.model = model
        self.quality = model.tables.quality
        self.usual = model.tables.usual_rating

    @small_products()
    def signals(self, query: Query, items: ItemList) -> Signals:
        if not self.quality.any():
            return {}
        context = query.context
        quality = self.quality[items.rows]
        found = {"enjoyment": quality, "flop": (query.settings.poor_rating - self.usual - quality).clip(min=0)}
        rated = context.telling[-LATEST_EVENTS:]
        if not np.count_nonzero(~np.isnan(context.history.rating[rated])):
            return found
        item, levels = context.history.item[rated], context.levels[rated]
        head = best(items.fields.get("learnt", items.scores), query.settings.shortlist)
        cosine = self.model.cosines(item, items.rows[head])  # [rated, head]
        kernel = np.square(cosine)
        kernel *= kernel
        surprise = (levels - self.usual - self.quality[item]).astype(np.float32)  # [rated]
        quality[head] += (surprise - surprise.mean()) @ kernel / (kernel.sum(0) + PRIOR_WEIGHT)
        if (is_low := levels < LOWEST_LIKED_LEVEL).any():
            found["low_rated"] = nearer = self._nearer_to(items, head, cosine, is_low, levels >= LOVED_LEVEL)
            if "learnt" in items.fields:
                lift = (items["learnt"] - _quantile(items["learnt"], UNLIFTED_QUANTILE)).clip(min=0)
                plainness = np.minimum(nearer / query.settings.plain_nearness, 1)
                found["undeserved"] = lift * plainness * plainness * plainness
        return found

    @staticmethod
    def _nearer_to(items: ItemList, head: Ints, cosine: Floats, is_low: np.ndarray, is_loved: np.ndarray) -> Floats:
        """Past the shortlist every item gets the mean, so that none gains by being further down."""
        nearer = (cosine[is_low].max(0) ** 2 - cosine[is_loved].max(0, initial=0) ** 2).clip(min=0)
        values = np.full(len(items), nearer.mean() if len(head) else 0, np.float32)
        values[head] = nearer
        return values
