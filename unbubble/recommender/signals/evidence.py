"""What the learnt ranker reads: a few dozen numbers for each candidate, and a few for the user's situation."""

import math
from typing import NamedTuple

import numpy as np

from unbubble.gnn.tables import ItemTables
from unbubble.graph.period import DAY
from unbubble.graph.source import Floats
from unbubble.graph.trends import HALF_LIVES, NEVER, Trends
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.signals.nearness import HORIZONS, SENSES, VIEWS, Nearness

OWN_HALF_LIVES = np.array([2, 15, 90, np.inf])  # days
OWN_KINDS = ("had", "looked", "wanted")
FAMILIES = {
    **{name: [f"{name} {view}" for view in VIEWS] for name in SENSES},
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
    signals: Floats  # [NAMES, n]
    situation: Floats  # [SITUATION]


class EvidenceReader:
    def __init__(self, tables: ItemTables, moves: bool, shortest_history: int, new_item_popularity: float) -> None:
        self.tables = tables
        self.moves = moves
        self.shortest_history = shortest_history
        self.new_item_popularity = new_item_popularity
        self._of_items: tuple[Trends, Floats] | None = None
        self.nearness = Nearness(tables)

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
        signals = np.zeros((len(NAMES), len(items)), np.float32)
        by_sense = signals[: len(SENSES) * len(VIEWS)].reshape(len(SENSES), len(VIEWS), len(items))
        self.nearness.fill(by_sense, context, items, ordered=query.catalogue.schema.timed and not is_guest)
        if is_guest:  # none of the guests that taught the ranker disliked anything
            signals[LOW_ROWS] = 0
        signals[ROWS["trend"].start : ROWS["item"].stop] = (
            self._about_items(query.catalogue.trends()).take(items.rows, 0).T
        )
        if not is_dated:
            signals[ROWS["trend"]] = 0
        _own_history(signals[ROWS["own"]], context, items)
        if has_network:
            _from_the_network(signals, query, items)

        times = context.history.time
        away = max(0, context.now - int(times[-1])) / DAY if is_dated and context.now and not is_guest else 0
        events = np.log1p(len(times))
        situation = [is_guest, is_dated, has_network, query.request.repeats, np.log1p(away), events, not len(times)]
        return Evidence(signals, np.array(situation, np.float32))

    def _about_items(self, trends: Trends) -> Floats:
        """[items, trend and item signals]. One that nobody has chosen counts as usual, so that its content decides."""
        if (known := self._of_items) and known[0] is trends:
            return known[1]
        is_chosen = trends.first != NEVER
        days = np.where(is_chosen, trends.latest - trends.first, 0).clip(min=0) / DAY
        people = np.log(trends.counts[:-1] + 0.01), np.log1p(days), np.log1p(trends.counts[-1])
        rows = np.vstack([*people, np.log1p(self.tables.goals), self.tables.quality]).astype(np.float32)
        if is_chosen.any() and not is_chosen.all():
            rows[:-1, ~is_chosen] = np.quantile(rows[:-1, is_chosen], self.new_item_popularity, axis=1)[:, None]
        known = self._of_items = trends, np.ascontiguousarray(rows.T)
        return known[1]


def _own_history(signals: Floats, context: UserContext, items: ItemList) -> None:
    """How often and how lately the user had, looked at, or otherwise wanted the item itself. A day counts once."""
    events, schema = context.choices, context.catalogue.schema
    own = items.places.take(events.item).nonzero()[0]  # the events on items that may be listed
    if not len(own):
        return
    place = items.places[events.item[own]].astype(np.int64) - 1  # [own]
    kind = np.where(schema.uses_up, 0, np.where(schema.is_browsing, 1, 2))[events.type[own]]  # [own]
    places, item = np.unique(place, return_inverse=True)
    days = (max(context.now or 0, int(events.time.max())) - events.time[own]) / DAY
    visit = events.time[own] // DAY if schema.timed else own
    _, once = np.unique((visit * len(places) + item) * len(OWN_KINDS) + kind, return_index=True)
    counts = np.zeros((len(OWN_KINDS), len(places), len(OWN_HALF_LIVES)))
    np.add.at(counts, (kind[once], item[once]), np.exp2(-days[once, None] / OWN_HALF_LIVES))
    signals[:-2, places] = np.log1p(counts / 0.05).transpose(0, 2, 1).reshape(-1, len(places))
    signals[-2, places] = 1
    signals[-1, place] = np.exp2(-(len(events.item) - 1 - own).clip(max=200) / HORIZONS["recent"])


def _from_the_network(signals: Floats, query: Query, items: ItemList) -> None:
    """The encoder was trained on unseen items alone, so it says nothing of the others."""
    assert query.encoding
    count = query.catalogue.items
    unseen = query.context.unseen  # [items]
    is_unseen = unseen.take(items.rows)  # [n]
    logits = query.encoding.logits
    signals[ROWS["encoder"]] = (
        np.maximum(logits[items.rows] + (math.log(count) - logits.log_total(unseen)), -6) * is_unseen
    )
    if items.paths:
        mass = items.totals(items.paths.leaves.node, items.paths.leaves.probability)  # [n]
        walk, reached = signals[ROWS["walk"]]
        walk[:] = np.log(1 + count * mass)
        reached[:] = mass > 0
    for signal, ease in zip(signals[ROWS["ease"]], query.encoding.ease, strict=False):
        signal[:] = np.log(1 + count * (ease[items.rows].clip(min=0) * is_unseen / ease.positive_total(unseen)))
