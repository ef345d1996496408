"""The signals that the learnt ranker reads: a few dozen numbers for every item, and a few for the user's situation."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from unbubble.gnn.neighbours import KINDS
from unbubble.gnn.tables import CONTENT, ItemTables
from unbubble.graph.arrays import log_softmax
from unbubble.graph.period import DAY
from unbubble.graph.schema import LOWEST_LIKED_LEVEL
from unbubble.graph.source import Floats, Ints
from unbubble.graph.trends import HALF_LIVES, NEVER, Trends
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query, UserContext

HORIZONS = {"last": 0.5, "recent": 4, "long": 40, "all": np.inf}
"""Half-lives in events, over which the history is read."""
VIEWS = (*HORIZONS, "low")
"""The last is of what the user disliked or rated low."""
LEVEL_WEIGHTS = np.array([0, 0.15, 0.25, 0.6, 1, 1.2], np.float32)
LATEST_EVENTS = 250
NOTICEABLE = {"follows": 1e-3, "precedes": 1e-3, "shared": 1e-4, "fans": 5e-3}
"""A neighbour signal is log(1 + strength / this)."""
CONTENT_SCALE = 4
CONTENT_LIKENESS = 0.1
DISLIKE_SHARE = 0.35
OWN_HALF_LIVES = np.array([2, 15, 90, np.inf])  # days
OWN_KINDS = ("had", "looked", "wanted")
FAMILIES = {
    **{name: [f"{name} {view}" for view in VIEWS] for name in (*KINDS, *CONTENT, "vectors", "genres")},
    "trend": [*(f"trend {days:g}" for days in HALF_LIVES[:-1]), "age"],
    "item": ["popularity", "goals", "quality"],
    "own": [*(f"{kind} {days:g}" for kind in OWN_KINDS for days in OWN_HALF_LIVES), "seen", "seen lately"],
    "encoder": ["encoder"],
    "walk": ["walk", "reached"],
    "ease": ["ease recent", "ease all"],
}
NAMES = [name for names in FAMILIES.values() for name in names]
ROWS = {family: slice(NAMES.index(names[0]), NAMES.index(names[-1]) + 1) for family, names in FAMILIES.items()}
LOW_ROWS = [row for row, name in enumerate(NAMES) if name.endswith(" low")]
SITUATION = ("guest", "dated", "network", "repeats", "days away", "events", "empty")


class Evidence(NamedTuple):
    signals: Floats  # [NAMES, all items]
    situation: Floats  # [SITUATION]


class EvidenceReader:
    def __init__(self, tables: ItemTables, moves: bool, shortest_history: int, new_item_popularity: float) -> None:
        self.tables = tables
        self.moves = moves
        self.shortest_history = shortest_history
        self.new_item_popularity = new_item_popularity
        self._of_items: tuple[Trends, Floats] | None = None
        parts = [*(tables.neighbours[kind] for kind in KINDS), *(tables.content[name] for name in CONTENT)]
        self._by_item = sparse.hstack(parts, format="csr")  # side by side, so that one product reads them all
        self._first_columns = np.cumsum([part.shape[1] for part in parts])[-len(CONTENT) - 1 : -1]  # of `CONTENT`

    def is_guest(self, context: UserContext) -> bool:
        """A few favourites are not the start of a history: on MovieLens, every history starts with blockbusters."""
        return len(context.choices.item) < max(1, self.shortest_history)

    def __call__(self, query: Query, items: ItemList) -> Evidence:
        """On a log that moves, a list for a date does without the network.

        It could be taught only by the latest window, as it has trained on the others, and one window teaches badly.
        """
        context = query.context
        is_guest = self.is_guest(context)
        is_dated = query.catalogue.schema.timed and (context.now is not None or (is_guest and self.moves))
        has_network = query.encoding is not None and not is_guest and not (is_dated and self.moves)
        signals = np.zeros((len(NAMES), query.catalogue.items), np.float32)
        self._nearness(signals, context, ordered=query.catalogue.schema.timed and not is_guest)
        if is_guest:  # none of the guests that taught the ranker disliked anything
            signals[LOW_ROWS] = 0
        signals[ROWS["trend"].start : ROWS["item"].stop] = self._about_items(query.catalogue.trends())
        if not is_dated:
            signals[ROWS["trend"]] = 0
        _own_history(signals[ROWS["own"]], context)
        if has_network:
            _from_the_network(signals, query, items)

        times = context.history.time
        away = max(0, context.now - int(times[-1])) / DAY if is_dated and context.now and not is_guest else 0
        events = np.log1p(len(times))
        situation = [is_guest, is_dated, has_network, query.request.repeats, np.log1p(away), events, not len(times)]
        return Evidence(signals, np.array(situation, np.float32))

    def likeness(self, context: UserContext) -> Floats:
        """[items]: the mean cosine to the items of the history, by who liked both and, far less, by content.

        What was disliked counts against.
        """
        rows, weights = _views(context, ordered=False)
        weight = weights[:, :1] - DISLIKE_SHARE * weights[:, -1:]  # [n, 1]
        by_content = sum(vectors @ _summed(vectors, rows, weight) for vectors in self.tables.content.values())
        by_content += (self.tables.vectors @ (self.tables.vectors[rows].T @ weight)).clip(min=0)
        by_fans = _summed(self.tables.neighbours["fans"], rows, weight)  # [items, 1]
        return (by_fans + CONTENT_LIKENESS * by_content)[:, 0].clip(min=0)

    def _nearness(self, signals: Floats, context: UserContext, ordered: bool) -> None:
        """How near each item is to the history, in each sense and each view."""
        rows, weights = _views(context, ordered)  # [n], [n, VIEWS]
        if not len(rows):
            return
        items = signals.shape[1]
        near, *terms = np.split(_summed(self._by_item, rows, weights), self._first_columns)  # [columns, VIEWS] each
        for kind, strength in zip(KINDS, near.reshape(len(KINDS), items, len(VIEWS)), strict=True):
            own = signals[ROWS[kind]]  # [VIEWS, items]
            np.log1p(np.divide(strength.T, NOTICEABLE[kind], out=own), out=own)
        for name, profile in zip(CONTENT, terms, strict=True):
            if len(profile):
                signals[ROWS[name]] = (self.tables.content[name] @ (CONTENT_SCALE * profile)).T
        if (vectors := self.tables.vectors).size:
            signals[ROWS["vectors"]] = (CONTENT_SCALE * weights.T @ vectors[rows]) @ vectors.T
        genres = context.catalogue.genres  # [items, genres]
        signals[ROWS["genres"]] = (CONTENT_SCALE * weights.T @ genres[rows]) @ genres.T

    def _about_items(self, trends: Trends) -> Floats:
        """[trend and item signals, items]. One that nobody has chosen counts as usual, so that its content decides."""
        if (known := self._of_items) and known[0] is trends:
            return known[1]
        is_chosen = trends.first != NEVER
        days = np.where(is_chosen, trends.latest - trends.first, 0).clip(min=0) / DAY
        people = np.log(trends.counts[:-1] + 0.01), np.log1p(days), np.log1p(trends.counts[-1])
        rows = np.vstack([*people, np.log1p(self.tables.goals), self.tables.quality]).astype(np.float32)
        if is_chosen.any() and not is_chosen.all():
            rows[:-1, ~is_chosen] = np.quantile(rows[:-1, is_chosen], self.new_item_popularity, axis=1)[:, None]
        self._of_items = trends, rows
        return rows


def _views(context: UserContext, ordered: bool) -> tuple[Ints, Floats]:
    """The history's latest items, and each one's weight in each view. A view's weights sum to 1 at most."""
    item = context.history.item[-LATEST_EVENTS:]
    levels = context.levels[-LATEST_EVENTS:]
    back = np.arange(len(item))[::-1, None] * ordered  # [events, 1]
    weights = LEVEL_WEIGHTS[levels, None] * np.exp2(
        -(back / list(HORIZONS.values())).clip(max=40)
    )  # [events, HORIZONS]
    is_low = levels < LOWEST_LIKED_LEVEL
    if not ordered:
        weights[is_low] = 0
    weights = np.vstack([np.column_stack([weights, is_low]), np.zeros((len(context.disliked), len(VIEWS)))])
    weights[len(item) :, -1] = 1
    return np.append(item, context.disliked), (weights / weights.sum(0).clip(min=1e-9)).astype(np.float32)


def _summed(matrix: sparse.csr_array, rows: Ints, weights: Floats) -> Floats:
    """[items, columns], [n], [n, views] -> [columns, views]"""
    return matrix[rows].T @ weights


def _own_history(signals: Floats, context: UserContext) -> None:
    """How often and how lately the user had, looked at, or otherwise wanted the item itself. A day counts once."""
    events, schema = context.choices, context.catalogue.schema
    if not len(events.item):
        return
    kind = np.where(schema.uses_up, 0, np.where(schema.is_browsing, 1, 2))[events.type]  # [events]
    rows, item = np.unique(events.item, return_inverse=True)
    days = (max(context.now or 0, int(events.time.max())) - events.time) / DAY
    visit = events.time // DAY if schema.timed else np.arange(len(item))
    _, once = np.unique((visit * len(rows) + item) * len(OWN_KINDS) + kind, return_index=True)
    counts = np.zeros((len(OWN_KINDS), len(rows), len(OWN_HALF_LIVES)))
    np.add.at(counts, (kind[once], item[once]), np.exp2(-days[once, None] / OWN_HALF_LIVES))
    signals[:-2, rows] = np.log1p(counts / 0.05).transpose(0, 2, 1).reshape(-1, len(rows))
    signals[-2, rows] = 1
    signals[-1, events.item] = np.exp2(-np.arange(len(item))[::-1].clip(max=200) / HORIZONS["recent"])


def _from_the_network(signals: Floats, query: Query, items: ItemList) -> None:
    """The encoder was trained on unseen items alone, so it says nothing of the others."""
    assert query.encoding
    count = query.catalogue.items
    is_unseen = query.context.latest_event < 0  # [items]
    logits = np.where(is_unseen, query.encoding.logits, -1e4)
    signals[ROWS["encoder"]] = (log_softmax(logits) + np.log(count)).clip(min=-6) * is_unseen
    if items.paths:
        mass = np.bincount(items.paths.leaves.node, items.paths.leaves.probability, count)
        signals[ROWS["walk"]] = np.log1p(count * mass), mass > 0
    if query.encoding.ease is not None:
        scores = query.encoding.ease.clip(min=0) * is_unseen  # [2, items]
        signals[ROWS["ease"]] = np.log1p(count * scores / scores.sum(1, keepdims=True).clip(min=1e-30))
