"""multifactor2vec, exploring, and their validation."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import graph_of, ids_of, named_facts, planted_graph
from hypothesis import given
from hypothesis import strategies as st

from unbubble import Unbubble
from unbubble.errors import InputError
from unbubble.evaluation import pairs
from unbubble.evaluation.exploring import rank_of
from unbubble.studies.vectors import skipgram
from unbubble.studies.vectors.sequences import SequenceVectors, default_factors
from unbubble.studies.vectors.text import Documents


def neighbours(vectors, item, count):
    return set(np.argsort(-vectors @ vectors[item])[:count].tolist())


@pytest.mark.parametrize("full_up_to", [10**6, 0], ids=["full softmax", "sampled"])
def test_skip_gram_finds_the_planted_groups(monkeypatch, full_up_to):
    monkeypatch.setattr(skipgram, "FULL_SOFTMAX_UP_TO", full_up_to)
    graph = planted_graph()
    vectors = SequenceVectors.train(graph, []).placed(graph, [])
    assert all(neighbours(vectors, first, 8) == set(range(first, first + 8)) for first in range(0, 64, 8))


def test_an_item_with_no_events_is_placed_by_its_factors():
    graph = planted_graph()
    graph = graph.with_events(graph.events[graph.events["item"] != 0])
    factors = default_factors(graph)
    assert [graph.schema.link_types[code] for code in factors] == ["DIRECTED_BY", "HAS_GENRE"]
    near = neighbours(SequenceVectors.train(graph, factors).placed(graph, factors), 0, 15)
    assert near == {*range(8), *range(0, 64, 8)}  # its director's films, and its genre's


def test_events_of_one_time_have_no_order():
    graph = planted_graph(users=40)
    tied = graph.events.assign(time=graph.events.index // 3)
    turned = tied.sort_values(["user", "time", "item"], ascending=[True, True, False])
    one, other = (SequenceVectors.train(graph.with_events(events), []).own for events in (tied, turned))
    assert (one == other).all()


@given(
    item=st.integers(1, 120),
    k=st.integers(1, 20),
    vectors=st.sampled_from(["joined", "multifactor", "skipgram", "text"]),
)
def test_each_genre_comes_once_with_its_nearest_item_and_a_true_path(app, sample, item, k, vectors):
    found, facts = app.explore(item, k, vectors=vectors), named_facts(sample)
    similar = app.explore(item, 120, across=None, vectors=vectors).items
    groups = [entry.group for entry in found.items]
    assert len(set(groups)) == len(set(ids_of(found)) - {str(item)}) == len(found.items) > 0
    for at, entry in enumerate(found.items):
        nearest = next(e for e in similar if entry.group in e.genres and e.item not in ids_of(found)[:at])
        assert (entry.group in entry.genres, entry.score) == (True, nearest.score)
        if entry.path and len(entry.path.nodes) == 3:
            (_, link, _), (first, last) = entry.path.nodes, entry.path.relations
            assert {(str(item), first, link.id), (entry.item, last, link.id)} <= facts


def test_explore_from_the_command_line(app, run):
    done = run("explore", "beetlejuice", "--json", "--across", "director", "--unseen-by", 42, "--dataset", "sample")
    found = json.loads(done.stdout)
    assert found == app.explore(9, across="DIRECTED_BY", unseen_by=42).to_dict()
    assert (found["item"], len({entry["group"] for entry in found["items"]})) == ("9", 10)
    assert {entry["item"] for entry in found["items"]} <= set(ids_of(app.recommend(42, 120)))
    again = run("explore", 9, "--similar", "--dataset", "sample")
    assert "Learning" not in again.stderr
    assert "Tim Burton directed both." in again.stdout
    with pytest.raises(InputError, match=r"no attribute 'colour'.*director"):
        app.explore(9, across="colour")


def test_a_new_item_is_explored_through_its_words(database):
    titles = ["Pivot tables", "Sharing a calendar", "Chart colours", "Mail rules"]
    with Unbubble("lessons") as app:
        app.load(
            pd.DataFrame({"user": "u", "item": list("abcd")}), items=pd.DataFrame({"id": list("abcd"), "title": titles})
        )
        app.explore("a")
        app.append(items=pd.DataFrame({"id": ["e", "f"], "title": ["Printing a calendar", "Zzz"]}))
        (found,) = app.explore("printing a calendar", 1, across=None).items
        assert (found.item, found.reason, found.path) == ("b", "They share the word “calendar”.", None)
        assert "know nothing" in app.explore("f").note


def test_sequels_follow_the_rule_and_their_text_does_not_give_them_away():
    titles = [
        "Rocky (1976)",
        "Rocky II (1979)",
        "Rocky V (1990)",
        "The Godfather (1972)",
        "The Godfather: Part II (1974)",
        "Apollo 13 (1995)",
    ]
    facts = [(item, "IN_CATEGORY", name) for item in "01" for name in ("Rocky films", "Boxing films", "Film series")]
    graph = graph_of("x", "012345", [("u", "0", 5)], facts)
    graph = replace(graph, items=graph.items.assign(name=titles))
    tests = pairs.tests_for(graph, None, None)
    assert (tests.pairs.tolist(), tests.analogies.tolist()) == ([[0, 1], [1, 2], [3, 4]], [[0, 1, 3, 4]])
    assert Documents.of(pairs.without_series(graph), titles=False).vocabulary == ["boxing"]


def test_ranks_count_ties_as_chance():
    assert rank_of(np.array([9, 5, 7, 1]), 1, np.array([0])) == 2
    assert rank_of(np.zeros(12), 1, np.array([0])) == 6


def test_evaluate_takes_a_users_own_pairs(app, run, tmp_path):
    (tmp_path / "pairs.csv").write_text("My pairs\nA;B\n9;10\n10;11\n")
    arguments = (
        "evaluate",
        "--out",
        tmp_path,
        "--only",
        "explore",
        "--pairs",
        tmp_path / "pairs.csv",
        "--dataset",
        "sample",
    )
    assert "on 2 pairs and 0 analogies" in run(*arguments).stdout
    found = json.loads((tmp_path / "metrics.json").read_text())["explore"]
    assert found["vectors"]["joined"]["recall_at_10"] == 1
    assert (
        found["lists"]["explore, joined"]["unexpectedness"]["mean"]
        > found["lists"]["similar, joined"]["unexpectedness"]["mean"]
    )
    (tmp_path / "pairs.csv").write_text("a,b\n9,nothing\n")
    assert "line 2: 'nothing'" in run(*arguments, fails=True).stderr
