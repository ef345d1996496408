"""A large catalogue is ranked through a few candidates, and its lists must hardly show it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import graph_of, outcome_for, train
from hypothesis import given
from hypothesis import strategies as st

from unbubble.evaluation.tuning.fit import fit
from unbubble.gnn.cells import cells_of
from unbubble.gnn.model import load_model, save_model
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.arrays import ascending, best
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender import census
from unbubble.recommender.candidates.retrieval import CellIndex
from unbubble.recommender.engine import Recommender
from unbubble.recommender.explain.why import explain
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.settings import ListSettings

NICHES, ITEMS_EACH = 40, 30
RETRIEVING = {"exact_up_to": 0, "retrieved": 24}


@pytest.fixture(scope="module")
def niches():
    """Each user keeps to one niche, whose first items are the most chosen."""
    random = np.random.default_rng(0)
    items = [f"{niche}-{place}" for niche in range(NICHES) for place in range(ITEMS_EACH)]
    chance = 1 / np.arange(2, ITEMS_EACH + 2)
    events = [
        (f"u{user}", f"{user % NICHES}-{place}", 5)
        for user in range(10 * NICHES)
        for place in random.choice(ITEMS_EACH, 8, replace=False, p=chance / chance.sum())
    ]
    graph = graph_of("niches", items, events)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unbubble.evaluation.tuning.fit.WHEN_LARGE", {"largest_bonus": 0} | RETRIEVING)
        patch.setattr("unbubble.evaluation.tuning.fit._is_retrieved", lambda _: True)
        return graph, fit(graph, TrainSettings(width=32, hop_width=8, batch=64, steps=60), train)


def test_few_candidates_give_nearly_the_exact_lists(niches):
    graph, model = niches
    source = Snapshot(graph)
    near, exact = (Recommender(model, source, ListSettings(exact_up_to=limit)) for limit in (0, 10**6))
    outcomes = [[outcome_for(each, f"u{user}") for each in (near, exact)] for user in range(NICHES)]
    assert max(len(ours.ranked) for ours, _ in outcomes) < len(graph.items) / 6
    assert min(len(whole.ranked) for _, whole in outcomes) == len(graph.items) - 8
    assert np.mean([np.isin(whole.listed.rows, ours.listed.rows).mean() for ours, whole in outcomes]) >= 0.95
    assert (
        np.mean([item.startswith(f"{user}-") for user, (ours, _) in enumerate(outcomes) for item in ours.listed.ids])
        > 0.9
    )


@pytest.mark.parametrize("niches_allowed", [1, 5, 30])
@pytest.mark.parametrize("k", [10, 25])
def test_a_filter_against_the_users_taste_still_fills_the_list(niches, niches_allowed, k):
    graph, model = niches
    allowed = graph.items["id"].tolist()[-niches_allowed * ITEMS_EACH :]
    recommender = Recommender(model, source := Snapshot(graph))
    contexts = UserContext.of("u0", source), UserContext.of_guest([], [], source.catalogue)
    for listed in recommender.lists(contexts, Request(k=k, allow=allowed)):
        assert len({entry.item for entry in listed.items} & set(allowed)) == k


def test_explain_says_when_an_item_was_no_candidate(niches):
    graph, model = niches
    recommender = Recommender(model, source := Snapshot(graph))
    _, ranked, listed = outcome_for(recommender, "u0")
    context = UserContext.of("u0", source)
    outside = int(np.flatnonzero(~ranked.mask() & ~context.barred)[0])
    assert "made it a candidate" in explain(recommender, context, outside, Request()).verdict
    assert len(explain(recommender, context, int(listed.rows[0]), Request()).influences) == 5


def test_the_index_is_saved_and_gives_new_items_cells_of_their_own(niches, tmp_path):
    graph, model = niches
    save_model(model, tmp_path)
    added = graph.items[:3].assign(id=["x", "y", "z"])
    larger = replace(graph, items=pd.concat([graph.items, added], ignore_index=True))
    cells = Recommender(load_model(tmp_path), Snapshot(larger)).model.cells
    assert cells[:-3].tolist() == model.cells.tolist()
    assert cells[-3:].min() > cells[:-3].max()


def test_the_index_and_the_census_stand_for_the_whole_catalogue(monkeypatch):
    for name, value in (("WHOLE_UP_TO", 0), ("MOST_VIEWED", 100), ("SAMPLED", 1000)):
        monkeypatch.setattr(census, name, value)
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    vectors = np.tile(normal((60, 8)), (100, 1)) + 0.1 * normal((6000, 8))
    bias = 0.1 * normal(6000)
    views = np.random.default_rng(0).permutation(6000)
    index = CellIndex(cells_of(vectors, bias).astype(np.int64), vectors, bias)
    queries = 0.3 * normal((5, 8))
    is_open = np.arange(6000) % 7 > 0
    for query, scores in zip(queries, census.ScoreTable(vectors, bias, census.Census.of(views))(queries), strict=True):
        exact = vectors @ query + bias
        assert scores[np.arange(6000)] == pytest.approx(exact, abs=1e-5)
        assert scores.log_total(is_open) == pytest.approx(np.log(np.exp(exact[is_open]).sum()), abs=0.2)
        assert np.isin(best(np.where(is_open, exact, -np.inf), 10), index.search(scores, is_open, 40)).all()


@given(st.lists(st.sampled_from([-np.inf, 0.0, 1.0, 2.5, 7.0])), st.integers(0, 12))
def test_the_best_and_the_distinct_agree_with_sorting(values, count):
    scores = np.array(values)
    assert scores[best(scores, count)].tolist() == sorted(filter(np.isfinite, values), reverse=True)[:count]
    assert ascending(scores).tolist() == sorted(set(values))
