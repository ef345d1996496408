import numpy as np
import pytest
import torch
from builders import graph_of
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric import metrics as pyg

from unbubble.evaluation import metrics
from unbubble.evaluation.metrics import Metrics, gini, isolation_index, over_users, padded
from unbubble.evaluation.path_quality import PathQuality, smoothed_rank
from unbubble.evaluation.splits import Split, split_events
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.explain.links import Citation
from unbubble.recommender.query import UserContext

ITEMS = "abcdefghij"
GENRES = {"a": "X", "b": "XY", "c": "X", "d": "Y", "e": "Z", "f": "Y", "g": "Z", "h": "X", "i": "X", "j": "X"}
SECOND = 1 / np.log2(3)


def split_of(early, later):
    facts = [(item, "HAS_GENRE", genre) for item, genres in GENRES.items() for genre in genres]
    graph = graph_of("x", ITEMS, early + later, facts)
    before = graph.events["time"] < len(early) * 10**9
    return Split("date", "", graph.with_events(graph.events[before]), graph.events[:0], graph.events[~before])


def figures(split, *lists):
    k = max(map(len, lists))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "KS", (k,))
        found = Metrics(split).score(padded([map(ITEMS.index, items) for items in lists], k))[k]
    return {name: figure["mean"] for name, figure in found.items()}


def test_every_metric_of_one_list_worked_by_hand():
    """The history is a, b. Held out: d (loved), f (loved), c (not). The list is c, e, d."""
    others = [("2", "c", 5), ("2", "h", 5), ("3", "c", 5), ("3", "i", 5), ("4", "j", 5)]
    split = split_of([("1", "a", 5), ("1", "b", 5), *others], [("1", "d", 5), ("1", "f", 4), ("1", "c", 2)])
    assert figures(split, "ced") == pytest.approx(
        {
            "precision": 2 / 3,
            "recall": 2 / 3,
            "ndcg": 1.5 / (1.5 + SECOND),
            "ndcg_hits_only": 1.5 / (1 + SECOND),
            "ndcg_liked": 0.5 / (1 + SECOND),
            "w_ndcg": (1 + 2 * 0.5) / (2 + 2 * SECOND + 0.5),  # Y is the main held-out genre
            "serendipity": 1 / 3,  # the popular list is c, h, i
            "genre_entropy": np.log2(3),
            "bubble_share": 1,
            "one_genre_share": 0,
            "genres_per_list": 3,
            "majority_genre_share": 1 / 3,
            "miscalibration": 0.75 * np.log2(0.75 / (0.33 + 0.0075)) + 0.25 * np.log2(0.25 / (0.33 + 0.0025)),
            "novelty": (1 + 2 + 2) / 3,
            "popular_share": 0,
            "coverage": 1 / 6,
            "coverage_5": 0,
            "gini": 5 / 6,
        },
        abs=1e-5,
    )


def test_the_popular_tenth_and_a_list_filled_by_one_genre():
    early = [("1", "a", 5), *(("2", item, 5) for item in ITEMS), ("3", "c", 5), ("4", "c", 5)]
    found = figures(split_of(early, [("1", "d", 5)]), "cbhd")
    assert (found["popular_share"], found["one_genre_share"]) == (1 / 4, 1)


def test_a_hit_that_is_held_out_twice_counts_once():
    assert figures(split_of([("1", "a", 5)], [("1", "b", 5)] * 2), "bcd")["precision"] == pytest.approx(1 / 3)


def test_a_short_list_of_hits_is_ideal():
    assert figures(split_of([("1", "a", 5)], [("1", item, 5) for item in "bcdef"]), "bc")["ndcg"] == 1


def test_a_user_with_no_list_scores_zero_and_has_no_diversity():
    split = split_of([("1", "a", 5), ("2", "a", 5)], [("1", "c", 5), ("2", "j", 5)])
    found = figures(split, "cd", "")
    assert (found["ndcg"], found["genre_entropy"]) == pytest.approx((0.5, 1))


def test_figures_of_all_lists_and_intervals_worked_by_hand():
    assert [gini(np.array(counts)) for counts in ([2, 2, 2], [0, 0, 0, 4], [1, 3])] == [0, 0.75, 0.25]
    groups = [([1, 1], [2, 2]), ([2, 0], [0, 3]), ([3, 1], [1, 3])]
    assert [isolation_index(*map(np.array, pair)) for pair in groups] == [0, 1, 0.25]
    assert over_users(np.array([1, 3, np.nan])) == pytest.approx({"mean": 2, "low": 0.04, "high": 3.96})


def test_path_quality_worked_by_hand():
    assert smoothed_rank(np.array([10, 20, 30])) == pytest.approx([0, 3 / 8.1, 1])
    facts = [(item, "STARRING", "Ann") for item in "abcd"] + [(item, "STARRING", "Bo") for item in "ae"]
    graph = graph_of("x", "abcdef", [("1", "a", 5), ("1", "b", 5)], facts)
    source, ann, bo, role = Snapshot(graph), 6, 7, ("STARRING",) * 2
    cited = [
        Citation(0, role, ann),
        Citation(1, role, ann),
        Citation(0, role, bo),
        Citation(1, ("ALSO_WATCHED",)),
        None,
    ]
    found = PathQuality(graph)(UserContext("1", source.history("1"), source.catalogue), cited, 5)
    expected = {"path_share": 0.8, "lir": 0.5, "sep": 2 / 3, "etd": 1, "lid": 0.4, "sed": 0.4, "paths_person": 0.6}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.fixture(scope="module")
def judged(sample):
    split = split_events(sample, "user")
    return split, Metrics(split)


@given(seed=st.integers(0, 999), k=st.sampled_from([10, 20]))
def test_pytorch_geometric_agrees(judged, seed, k):
    split, judge = judged
    lists = np.random.default_rng(seed).random((len(split.users), 120)).argsort(1)[:, :k]
    found, truth = judge.score(lists)[k], torch.tensor(split.relevant[["user", "item"]].to_numpy().T)
    theirs = {
        "precision": pyg.LinkPredPrecision(k),
        "recall": pyg.LinkPredRecall(k),
        "ndcg": pyg.LinkPredNDCG(k),
        "coverage": pyg.LinkPredCoverage(k, 120),
    }
    for name, metric in theirs.items():
        metric.update(torch.tensor(lists), truth)
        assert found[name]["mean"] == pytest.approx(float(metric.compute()), abs=1e-5)
