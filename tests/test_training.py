import json
import os
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import NARROW, graph_of, outcome_for, planted_graph, train, with_user

from unbubble.errors import FormatError, InputError
from unbubble.evaluation.tuning.fit import fit
from unbubble.evaluation.tuning.spread import with_exposure
from unbubble.gnn.batches import histories_of
from unbubble.gnn.ease import recency_weighted_sum, scoring_vectors
from unbubble.gnn.model import load_model, save_model
from unbubble.gnn.network import Network
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.spectrum import Spectrum
from unbubble.gnn.train import Trainer
from unbubble.gnn.walk import Walk
from unbubble.graph.arrays import genre_entropy
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.settings import ListSettings

BRIEF = NARROW.model_copy(update={"epochs": 1})
WALK_ALONE = ListSettings(encoder_weight=0, walk_weight=1)


@pytest.fixture(scope="module")
def planted():
    graph = planted_graph()
    return graph, train(graph, NARROW)


def tensors(model):
    weights = [array for _, array in sorted(model.network.state_dict.items())]
    return [model.item_vectors, model.entity_vectors, model.relation_vectors, *weights]


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(tensors(a), tensors(b), strict=True))


@pytest.mark.parametrize(
    "settings", [ListSettings(walk_weight=0, unreached_penalty=0), WALK_ALONE], ids=["encoder", "walk"]
)
def test_each_half_finds_the_planted_answer(planted, settings):
    graph, model = planted
    recommender = Recommender(model, Snapshot(graph), settings)
    for user in range(24):
        assert {entry.item[0] for entry in recommender.recommend(f"u{user}", 3, 0).items} == {str(user % 8)}


def test_the_walk_learns_which_relation_matters(planted):
    """Directors predict what comes next and actors do not, though each film has one of each."""
    graph, model = planted
    recommender = Recommender(model, Snapshot(graph))
    leaves = outcome_for(recommender, "u0", diversity=0).ranked.paths.leaves
    flow = dict(zip(model.description.relations, np.bincount(leaves.metapath, leaves.probability, 3), strict=True))
    assert flow["STARRING"] < 0.05 * (flow["DIRECTED_BY"] + flow["ALSO_WATCHED"])


def test_a_user_back_after_a_break_gets_what_people_come_back_for():
    """Everyone watches one director's films in a sitting, and a week later comes back for some of director 7's."""
    graph, random, day = planted_graph(directors=7), np.random.default_rng(0), 86_400 * 10**9
    first = zip(graph.events["user"].astype(str), graph.items["id"][graph.events["item"]], strict=True)
    later = [(str(user), f"7-{film}") for user in range(1, 240) for film in random.permutation(8)[:4]]
    items = [*graph.items["id"], *(f"7-{film}" for film in range(8))]
    graph = graph_of("x", items, [(*event, 5) for event in (*first, *later)])
    graph = graph.with_events(graph.events.assign(time=graph.events["time"] + 7 * day * (graph.events["item"] >= 56)))
    graph = with_user(graph, "new", [("0-0", 5), ("0-1", 5)])
    model = train(graph, NARROW.model_copy(update={"epochs": 60}))

    def director(graph, now=None):
        return Recommender(model, Snapshot(graph)).recommend("new", 1, 0, now).items[0].item[0]

    assert [director(graph), director(graph, day // 24), director(graph, day)] == ["0", "0", "7"]
    live = graph.with_events(graph.events.assign(time=graph.events["time"] + time.time_ns() - 8 * day))
    assert director(live) == "7"


def test_a_model_that_saw_no_breaks_ignores_them(planted):
    recommender = Recommender(planted[1], Snapshot(planted[0]))
    assert recommender.recommend("u0", now=10**18) == recommender.recommend("u0")


def test_with_no_pruning_the_search_gives_the_probabilities_that_training_saw(model, sample):
    source = Snapshot(sample)
    recommender = Recommender(model, source, ListSettings(anchors=99, path_budget=10**4))
    placed, context = recommender.model, UserContext("1", source.history("1"), source.catalogue)
    leaves = outcome_for(recommender, "1", diversity=1).ranked.paths.leaves

    moments, anchors = histories_of(sample).latest(torch.tensor([0]), torch.tensor([False]))
    network = Network.of(model.network, model.description)
    items, nodes, relations = map(torch.tensor, (placed.items, placed.nodes, placed.relations))
    user = network.hops.user(network.encoder.states(moments, items)[0], torch.tensor([context.entropy]))
    exact = Walk(source, placed.modules, "cpu", slots=999)(network.hops, user, anchors, nodes, relations)
    assert exact.to_items.sum() == pytest.approx(1, abs=1e-4)
    expected = exact.to_items[0].numpy() * ~context.barred
    assert np.bincount(leaves.node, leaves.probability, len(expected)) == pytest.approx(expected, abs=1e-6)


def test_the_seed_decides_the_model_and_the_callers_randomness_is_untouched(sample):
    state = torch.get_rng_state()
    first = train(sample, BRIEF)
    assert torch.equal(torch.get_rng_state(), state)
    assert same(first, train(sample, BRIEF))
    assert not same(first, train(sample, BRIEF.model_copy(update={"seed": 1})))
    assert not same(first, train(sample, BRIEF.model_copy(update={"entropy_loss": 0})))


def test_only_a_run_long_enough_to_overfit_is_held_back():
    graph = planted_graph(users=256)
    runs = [TrainSettings(epochs=epochs).regularised_for(graph) for epochs in (1, 3, 5, 7, None)]
    assert [run.dropout for run in runs] == pytest.approx([0, 0, 0.175, 0.35, 0.35])
    assert [run.backwards for run in runs] == pytest.approx([0, 0, 0.15, 0.3, 0.3])


def test_entropy_has_the_values_worked_by_hand_and_reaches_the_modules(model):
    assert genre_entropy(np.array([[2.0, 1, 1, 0], [3, 0, 0, 0], [0, 0, 0, 0]])) == pytest.approx([1.5, 0, 0], abs=1e-6)
    narrow, wide = model.network.hops.user(np.zeros((2, 16)), np.array([1.0, 4.0]))
    assert not np.allclose(narrow, wide)


@pytest.mark.parametrize(
    "events",
    [[("1", "a", 5)], [("1", item, 5) for item in "abc"], [("1", item, 1) for item in "aab"]],
    ids=["one event", "seen everything", "repeats and dislikes"],
)
def test_training_ends_on_the_smallest_data(events):
    graph = graph_of("x", "abc", events)
    model = fit(graph, BRIEF, train)
    assert all(np.isfinite(tensor).all() for tensor in [*tensors(model), model.exposure])
    listed = Recommender(model, Snapshot(graph)).recommend("1")
    assert {entry.item for entry in listed.items} == set("abc") - {item for _, item, _ in events}
    assert "has seen every" in listed.note


def test_the_exposure_bonus_brings_out_the_items_that_nobody_was_shown(model, sample):
    buried = np.arange(0, 120, 8)
    bias = model.item_bias.copy()
    bias[buried] -= 6
    source = Snapshot(graph := sample.with_events(sample.events[sample.events["user"] < 150]))
    plain = replace(model, item_bias=bias, exposure=0 * bias)
    fitted = with_exposure(plain, graph)

    def shown(model):
        recommender = Recommender(model, source)
        return {row for user in source.users[:150] for row in outcome_for(recommender, user).listed.rows} & set(buried)

    assert len(shown(plain)) <= 2
    assert len(shown(fitted)) >= 10
    assert np.delete(fitted.exposure, buried).mean() < 0.2 * fitted.exposure[buried].mean()


@pytest.mark.parametrize(("rank", "users"), [(24, 60), (None, 60), (None, 9)])
def test_at_full_rank_the_linear_model_is_ease(rank, users):
    graph = planted_graph(directors=3, users=users)
    seen = np.zeros((users, 24), np.float32)
    seen[graph.events["user"], graph.events["item"]] = 1
    inverse = np.linalg.inv(seen.T @ seen + 20 * np.eye(24))
    factors = Spectrum(graph.interactions(), rank).factors(20)
    histories = recency_weighted_sum(factors, graph.events["item"].to_numpy(), np.full(users, 5), half_life=1e9)
    scores = histories @ scoring_vectors(factors).T
    assert scores[seen == 0] == pytest.approx((seen @ (-inverse / inverse.diagonal()))[seen == 0], abs=1e-4)


def test_with_no_times_the_order_of_the_file_teaches_nothing():
    """In the file, everyone's items ascend. A model that learnt that would send a fan of the last film nowhere."""
    graph = planted_graph()
    graph = replace(graph, schema=graph.schema.model_copy(update={"timed": False}))
    graph = with_user(
        graph.with_events(graph.events.sort_values(["user", "item"]).assign(time=0)), "late", [("2-7", 5)]
    )
    model = train(graph, NARROW)
    listed = Recommender(model, Snapshot(graph), ListSettings(walk_weight=0, unreached_penalty=0)).recommend(
        "late", 5, 0
    )
    assert {entry.item[0] for entry in listed.items} == {"2"}


def test_an_absent_device_is_refused():
    with pytest.raises(InputError, match=r"no device 'cuda:99'.*cpu"):
        Trainer("cuda:99")


def test_a_model_is_saved_as_safetensors_and_json(planted, tmp_path):
    _, model = planted
    save_model(replace(model, item_bias=model.item_bias + 1), tmp_path)
    save_model(model, tmp_path)
    assert {file.suffix for file in tmp_path.rglob("*.*")} - {".lock"} == {".json", ".safetensors"}
    assert same(load_model(tmp_path), model)


def test_a_save_that_fails_leaves_the_old_model(planted, model, tmp_path, monkeypatch):
    save_model(model, tmp_path)
    disk = iter([None, OSError("No space left on device")])

    def fsync(_):
        if error := next(disk):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        save_model(planted[1], tmp_path)
    assert same(load_model(tmp_path), model)


def test_a_damaged_or_later_model_is_refused(model, tmp_path):
    save_model(model, tmp_path)
    (weights,) = tmp_path.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-10])
    with pytest.raises(FormatError, match=r"checksum.*unbubble train"):
        load_model(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(FormatError, match="format 99"):
        load_model(tmp_path)
