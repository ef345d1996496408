"""The learnt ranker's logit, and whether the user would enjoy the item, which is another question."""

import numpy as np
import torch

from unbubble.gnn.ranker import RankerNet
from unbubble.graph.period import DAY
from unbubble.graph.schema import LOVED_LEVEL, LOWEST_LIKED_LEVEL
from unbubble.graph.source import Floats, Ints
from unbubble.graph.trends import LATELY
from unbubble.recommender.candidates.policy import small_inference
from unbubble.recommender.items import ItemList
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.query import Query
from unbubble.recommender.rerankers.genres import best
from unbubble.recommender.signals.evidence import LATEST_EVENTS, ROWS, EvidenceReader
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

    @small_inference()
    def signals(self, query: Query, items: ItemList) -> Signals:
        if not len(items):
            return {}
        signals, situation = map(torch.from_numpy, self.reader(query, items))  # [F, all items], [C]
        weights = self.net.weights(situation)  # [F]
        scores = (weights @ signals).numpy()[items.rows]
        shortlist = best(scores, query.settings.shortlist)
        own = signals.index_select(1, torch.from_numpy(items.rows[shortlist])).T  # [shortlist, F]
        correction = self.net.correction(own, own.amax(0), situation).numpy()
        rest = _quantile(correction[len(correction) // 2 :], TAIL_QUANTILE)
        scores += rest
        scores[shortlist] += correction - rest

        lift = ((own - own.mean(0)) * weights).numpy()  # [shortlist, F]
        by_trend = lift[:, ROWS["trend"]].sum(1)
        by_history = lift.sum(1) - by_trend - lift[:, ROWS["item"]].sum(1)
        trending = np.zeros(len(items), np.int64)
        if (is_cause := by_trend > by_history.clip(min=0)).any():
            trending[shortlist[is_cause]] = _trend_ranks(query, items.rows[shortlist[is_cause]])
        return {"learnt": scores, "trending": trending}


def _quantile(values: Floats, share: float) -> float:
    """Many times faster than numpy's, on a short array."""
    place = int(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


def _trend_ranks(query: Query, rows: Ints) -> Ints:
    """For an item that is not near the top, -1 if it is new, and else 0."""
    trends = query.catalogue.trends()
    counts = trends.counts[LATELY]
    ranks = -((trends.first <= trends.latest) & (trends.first > trends.latest - NEW_FOR)).astype(np.int64)
    top = best(counts.astype(np.float32), min(query.settings.trending_ranks, len(counts) // 4))
    top = top[counts[top] >= query.settings.fewest_trending]
    ranks[top] = np.arange(1, len(top) + 1)
    return ranks[rows]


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
            "likeness": np.log(self.reader.likeness(context)[items.rows] + LEAST_LIKENESS),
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

    @small_inference()
    def signals(self, query: Query, items: ItemList) -> Signals:
        if not self.quality.any():
            return {}
        context = query.context
        quality = self.quality[items.rows]
        found = {"enjoyment": quality, "flop": (query.settings.poor_rating - self.usual - quality).clip(min=0)}
        rated = context.telling_event[context.distinct_items[-LATEST_EVENTS:]]
        if not np.count_nonzero(~np.isnan(context.history.rating[rated])):
            return found
        item, levels = context.history.item[rated], context.levels[rated]
        head = best(items.fields.get("learnt", items.scores), query.settings.shortlist)
        cosine = self.model.cosines(items.rows[head], item)  # [head, rated]
        kernel = np.square(np.square(cosine))
        surprise = (levels - self.usual - self.quality[item]).astype(np.float32)  # [rated]
        quality[head] += kernel @ (surprise - surprise.mean()) / (kernel.sum(1) + PRIOR_WEIGHT)
        if (is_low := levels < LOWEST_LIKED_LEVEL).any():
            found["low_rated"] = nearer = self._nearer_to(items, head, cosine, is_low, levels >= LOVED_LEVEL)
            if "learnt" in items.fields:
                lift = (items["learnt"] - _quantile(items["learnt"], UNLIFTED_QUANTILE)).clip(min=0)
                found["undeserved"] = lift * (nearer / query.settings.plain_nearness).clip(max=1) ** 3
        return found

    @staticmethod
    def _nearer_to(items: ItemList, head: Ints, cosine: Floats, is_low: np.ndarray, is_loved: np.ndarray) -> Floats:
        """Past the shortlist every item gets the mean, so that none gains by being further down."""
        nearer = (cosine[:, is_low].max(1) ** 2 - cosine[:, is_loved].max(1, initial=0) ** 2).clip(min=0)
        values = np.full(len(items), nearer.mean() if len(head) else 0, np.float32)
        values[head] = nearer
        return values
