"""One contract, run on both graph sources."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import graph_of, named_facts, train, with_user
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from unbubble.cypher.datasets import find_dataset
from unbubble.cypher.load import load
from unbubble.cypher.source import CypherSource
from unbubble.errors import NotFoundError
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.engine import Recommender

users = st.integers(1, 500).map(str)


@pytest.fixture(scope="module", params=["snapshot", "cypher"])
def source_of(request, database):
    def in_neo4j(graph):
        load(database, replace(graph, name="contract"))
        return CypherSource(database, find_dataset(database, "contract"))

    return Snapshot if request.param == "snapshot" else in_neo4j


@pytest.fixture(scope="module")
def graph(sample):
    ids = sample.items["id"].tolist()
    for user, ratings in {
        "grump": [(item, 1) for item in ids[:8]],
        "glutton": [(item, 4) for item in ids],
        "nearly": [(item, 4) for item in ids[3:]],
        "relapsed": [("9", 5), ("40", 5), ("9", 1)],
        "soured": [("9", 5), *((item, 2) for item in ids[50:100])],
        "unrated": [("9", np.nan)],
    }.items():
        sample = with_user(sample, user, ratings)
    return sample


def ratings_by_user(graph):
    events = graph.events.assign(id=graph.items["id"].to_numpy()[graph.events["item"]])
    return {
        graph.users["id"][user]: dict(zip(own["id"], own["rating"], strict=True))
        for user, own in events.groupby("user")
    }


class TestContract:
    @pytest.fixture(scope="class")
    @classmethod
    def recommender(cls, model, graph, source_of):
        return Recommender(model, source_of(graph))

    @pytest.fixture(scope="class")
    @classmethod
    def truth(cls, graph):
        return ratings_by_user(graph), named_facts(graph)

    @given(user=users, k=st.integers(1, 130), diversity=st.floats(0, 1))
    def test_lists_are_full_and_every_reason_is_true(self, recommender, truth, user, k, diversity):
        ratings, facts = truth
        listed = recommender.recommend(user, k, diversity)
        items = [entry.item for entry in listed.items]
        assert len(set(items) - set(ratings[user])) == len(items) == min(k, 120 - len(ratings[user]))
        for entry in (entry for entry in listed.items if entry.path):
            (me, liked, *via, item), relations = entry.path.nodes, entry.path.relations
            assert (me.id, item.id, item.name, relations[0]) == (user, entry.item, entry.title, "WATCHED")
            assert ratings[user][liked.id] >= 3
            assert entry.reason.startswith(f"You gave {liked.name[:-7]} {ratings[user][liked.id]:g} stars, and ")
            if via:
                assert {(liked.id, relations[1], via[0].id), (item.id, relations[2], via[0].id)} <= facts
                assert via[0].name in entry.reason
            else:
                shared = sum(liked.id in seen and item.id in seen for name, seen in ratings.items() if name.isdigit())
                assert int(re.search(r"and (\d+) people", entry.reason)[1]) == shared >= 5

    def test_an_unknown_user_is_named(self, recommender):
        with pytest.raises(NotFoundError, match="no user 'nobody'"):
            recommender.recommend("nobody")

    def test_a_user_who_liked_nothing_gets_a_labelled_fallback(self, recommender):
        listed = recommender.recommend("grump")
        assert [entry.path for entry in listed.items] == [None] * 10
        assert "popular" in listed.note
        assert listed.entropy > 2

    def test_a_short_list_says_why(self, recommender):
        empty, short = recommender.recommend("glutton"), recommender.recommend("nearly")
        assert (empty.items, {entry.item for entry in short.items}) == ((), {"1", "2", "3"})
        assert "seen every film" in empty.note
        assert "seen every other film" in short.note

    @pytest.mark.parametrize(("user", "liked"), [("relapsed", "40"), ("soured", "9")])
    def test_only_what_is_still_liked_is_cited_however_long_ago(self, recommender, user, liked):
        assert {entry.path.nodes[1].id for entry in recommender.recommend(user).items if entry.path} == {liked}

    def test_an_event_with_no_rating_gets_no_stars(self, recommender):
        reasons = [entry.reason for entry in recommender.recommend("unrated", 119).items]
        assert "You watched Beetlejuice, and Tim Burton directed both." in reasons

    def test_diversity_widens_lists(self, recommender):
        means = [np.mean([recommender.recommend(str(u), 10, d).entropy for u in range(1, 41)]) for d in (0, 0.5, 1)]
        assert means[0] + 0.1 < means[1] < means[2]

    def test_a_list_serialises_as_the_interface_says(self, recommender):
        entry = json.loads(json.dumps(recommender.recommend("42").to_dict()))["items"][0]
        assert set(entry) == {"item", "title", "score", "reason", "path", "genres", "promoted"}
        assert entry["path"]["nodes"][0] == {"kind": "user", "id": "42", "name": "User 42"}
        assert len(entry["path"]["relations"]) == len(entry["path"]["nodes"]) - 1


def lists_for(graph, source_of, k=10):
    listed = Recommender(train(graph, TrainSettings(epochs=1)), source_of(graph)).recommend("1", k)
    return {entry.item: entry for entry in listed.items}


def test_items_with_no_path_fill_the_list_and_say_so(source_of):
    facts = [(item, "DIRECTED_BY", "Ann") for item in "abc"]
    entries = lists_for(graph_of("x", "abcdefghijkl", [("1", "a", 5)], facts), source_of)
    assert {item for item, entry in entries.items() if entry.path} == {"b", "c"}
    assert sum(entry.reason.startswith("No path") for entry in entries.values()) == 8


def test_a_person_beats_a_category_and_either_beats_a_genre_or_a_year(source_of):
    facts = [(item, "IN_BROAD_CATEGORY", "1974 films") for item in "abcdef"]
    facts += [(item, "HAS_GENRE", "Drama") for item in "abcde"]
    facts += [(item, "IN_CATEGORY", "Heist films") for item in "abce"]
    facts += [("a", "DIRECTED_BY", "Ann"), ("b", "DIRECTED_BY", "Ann"), ("e", "STARRING", "Ann")]
    entries = lists_for(graph_of("x", "abcdef", [("1", "a", 4)], facts), source_of)
    assert {
        item: entry.reason.removeprefix("You gave Film a 4 stars, and ")
        for item, entry in entries.items()
        if entry.path
    } == {
        "b": "Ann directed both.",
        "c": "both are in Wikipedia's category “Heist films”.",
        "d": "both are in the genre Drama.",
        "e": "Ann, who directed it, appears in this film.",
    }


def test_a_genre_is_cited_even_through_a_liked_item_of_no_probability():
    facts = [("a", "HAS_GENRE", "Drama"), ("b", "HAS_GENRE", "War"), ("c", "HAS_GENRE", "Drama")]
    graph = graph_of("x", "abc", [("1", "a", 5), ("1", "b", 5)], facts)
    model = train(graph, TrainSettings(epochs=1))
    model.network.hops.age[1:] = -500
    (entry,) = Recommender(model, Snapshot(graph)).recommend("1").items
    assert [node.id for node in entry.path.nodes] == ["1", "a", "Drama", "c"]


@given(user=users, k=st.sampled_from([1, 10, 25]), diversity=st.sampled_from([0, 0.5, 1]))
def test_cypher_and_the_snapshot_give_the_same_lists(app, model, sample, user, k, diversity):
    assert app.recommend(user, k, diversity) == Recommender(model, Snapshot(sample)).recommend(user, k, diversity)


def test_a_model_follows_items_by_id_through_a_changed_graph(model, sample):
    """Rows are reversed, Jaws has gone, and a film that is new to the model shares Beetlejuice's people."""
    events = sample.events.assign(
        user=sample.users["id"].to_numpy()[sample.events["user"]],
        item=sample.items["id"].to_numpy()[sample.events["item"]],
    )
    facts = [fact for fact in sorted(named_facts(sample)) if fact[0] != "1"]
    facts += [("new", *fact[1:]) for fact in facts if fact[0] == "9"]
    kept = events.loc[events["item"] != "1", ["user", "item", "rating"]].itertuples(index=False)
    changed = graph_of(
        "sample", ["new", *sample.items["id"][:0:-1]], [*kept, ("fan", "10", 5), ("fan", "11", 5)], facts
    )
    before, after = (Recommender(model, Snapshot(graph)) for graph in (sample, changed))

    rows = pd.Index(changed.items["id"]).get_indexer(sample.items["id"][1:])
    assert (after.model.items[rows] == before.model.items[1:]).all()
    nearest = cosine_similarity(after.model.items[:1], after.model.items[1:]).argmax() + 1
    assert changed.items["id"][int(nearest)] == "9"
    listed = {entry.item: entry for entry in after.recommend("fan", 200).items}
    assert "1" not in listed
    assert listed["new"].path.nodes[2].id == "person:Tim Burton"
    assert after.model.staleness is None
    halved = Snapshot(sample.with_events(sample.events[::2]))
    assert "events have changed by 50%" in Recommender(model, halved).model.staleness
