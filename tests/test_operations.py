"""Models, backups, people's data, metrics and experiments. On a real Neo4j and a real service."""

import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from builders import NARROW, assert_same_graph, blocks, graph_of, ids_of, planted_graph, shop, train
from conftest import ROOT
from prometheus_client.parser import text_string_to_metric_families
from serving import eventually, served

from unbubble import Unbubble, folders
from unbubble.cypher.datasets import CURRENT
from unbubble.errors import FormatError, InputError, NotFoundError
from unbubble.evaluation.gate import Gate
from unbubble.gnn import versions
from unbubble.gnn.model import load_model, save_model
from unbubble.gnn.versions import Provenance
from unbubble.graph.experiments import Experiment
from unbubble.graph.knowledge import table
from unbubble.graph.snapshot import Snapshot
from unbubble.offline import train_and_save
from unbubble.recommender.config import Config
from unbubble.recommender.engine import Recommender
from unbubble.studies.experiments import findings, per_user

EVENTS, ITEMS = shop(24)
ARMS = {"plain": {"diversity": 0}, "wide": {"diversity": 1}}
TOKENS = {f"UNBUBBLE_{kind}TOKEN": f"a-token-long-enough-{kind}" for kind in ("", "EVENTS_", "READ_")}


@pytest.fixture(scope="module")
def trained(database, home):
    with Unbubble("operated") as app:
        app.load(EVENTS, items=ITEMS)
        app.train(epochs=10)
    return folders.model_folder(home, "operated")


@pytest.fixture
def store(trained, home, request):
    name = f"ops-{request.node.originalname[-30:].replace('_', '')}"
    shutil.copytree(trained, folders.model_folder(home, name))
    with Unbubble(name) as app:
        app.load(EVENTS, items=ITEMS)
        yield app
        app.drop(name)


def test_a_roll_back_needs_no_restart_and_each_list_names_its_model(store, run):
    first = store.recommend("c0")
    store.train(seed=1, epochs=1)
    second = store.recommend("c0")
    assert [(model.version, model.in_service) for model in store.models()] == [
        (second.model, True),
        (first.model, False),
    ]
    assert f"{second.model}  in service" in run("models").stdout
    run("models", "use", first.model)
    assert store.recommend("c0") == first
    with pytest.raises(NotFoundError, match=first.model):
        store.use_model("../manifest")


def test_the_last_few_models_are_kept_and_a_released_one_is_among_them(model, tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/0.3.0/sample-model", tmp_path / "model")
    for number in range(1, 8):
        refused = Provenance(check=versions.REFUSED)
        save_model(replace(model, item_bias=model.item_bias - number, provenance=refused), folder, in_service=False)
    assert [one.in_service for one in versions.versions(folder)] == [False, True]
    saved = [save_model(replace(model, item_bias=model.item_bias + n, provenance=Provenance()), folder) for n in (1, 2)]
    versions.use(folder, model.version)
    assert np.array_equal(load_model(folder).item_bias, model.item_bias)
    saved += [
        save_model(replace(model, item_bias=model.item_bias + n, provenance=Provenance()), folder) for n in range(3, 8)
    ]
    assert [one.version for one in versions.versions(folder)] == saved[:1:-1]
    assert len(list(folder.glob("weights-*"))) == versions.KEPT


def later_graph():
    """Everyone's first three films come before anyone's last two."""
    graph = planted_graph()
    order = graph.events.groupby("user").cumcount()
    graph = graph.with_events(graph.events.assign(time=order * 10**12 + graph.events["user"]))
    return graph, graph.with_events(graph.events[order < 3])


def test_a_clearly_worse_model_is_not_put_in_service_and_says_why(tmp_path, monkeypatch, caplog):
    graph, early = later_graph()
    good = replace(train(early, NARROW), provenance=Provenance(cut=int(early.events["time"].max())))
    save_model(good, folder := folders.model_folder(tmp_path, graph.name))
    gate = Gate.of(graph, load_model(folder))
    assert all(not np.isin(items, Snapshot(gate.train).history(user).item).any() for user, _, items in gate.cases)
    assert gate.verdict(good).passes

    poor = replace(
        good, item_vectors=good.item_vectors[np.random.default_rng(0).permutation(64)], provenance=Provenance()
    )
    monkeypatch.setattr("unbubble.evaluation.tuning.fit.fit", lambda *_: poor)
    assert np.array_equal(train_and_save(graph, tmp_path, Config()).item_vectors, good.item_vectors)
    refused, serving = versions.versions(folder)
    assert (refused.in_service, serving.in_service) == (False, True)
    assert "clearly worse" in refused.check
    assert f"models use {refused.version}" in caplog.text


def test_a_warm_start_keeps_what_was_learnt(tmp_path):
    graph = planted_graph()
    cold = train(graph, NARROW)
    warm = train.onward(cold, graph, NARROW.model_copy(update={"steps": 1}))
    assert abs(warm.item_vectors - cold.item_vectors).max() < 0.05 < abs(cold.item_vectors).max()

    graph, early = later_graph()
    train_and_save(early, tmp_path, Config(), epochs=3)
    model = train_and_save(graph, tmp_path, Config(), warm=True)
    assert (model.provenance.warm_starts, "neither had seen" in model.provenance.check) == (1, True)
    assert {item[0] for item in ids_of(Recommender(model, Snapshot(graph)).recommend("u3", 3, 0))} == {"3"}


def test_a_backup_gives_the_same_lists_in_an_empty_home_and_brings_back_nobody(store, tmp_path):
    name, backup = store.dataset().name, tmp_path / "backup"
    store.erase("c9")
    store.add_events([{"user": "new", "item": "001", "id": "1"}])
    store.update_item("002", {"available": False})
    store.start_experiment("trial", ARMS)
    for user in ("c1", "c2"):
        store.feedback(user, "300", "like")
        store.answer_survey(id=user, user=user, favourite="001", diverse=4)
        store.show(user)
    store.backup(backup)
    graph, held = store.export(), store.user_data("c1")
    lists = [store.recommend(user) for user in ("c0", "c1", "new")]
    assert backup.stat().st_mode & 0o077 == 0
    store.erase("c2")
    store.backup(tmp_path / "later")

    with pytest.raises(InputError, match="--replace"):
        store.restore(backup)
    for _who_knows in ("the server", "the home"):
        store.restore(backup, replace=True)
        with pytest.raises(NotFoundError):
            store.user_data("c2")
        store.drop(name)
    with Unbubble(home=tmp_path / "home", address=store.database.address) as elsewhere:
        elsewhere.restore(backup)
        assert_same_graph(elsewhere.export(), graph)
        assert [elsewhere.recommend(user) for user in ("c0", "c1", "new")] == lists
        assert elsewhere.user_data("c1") == held
        assert elsewhere.add_events([{"user": "c9", "item": "001"}]).erased == 1
        elsewhere.restore(backup, replace=True, erasures_from=tmp_path / "later")
        assert "c2" not in set(elsewhere.export().users["id"])


def test_a_damaged_backup_is_refused_with_nothing_changed(store, tmp_path):
    store.backup(backup := tmp_path / "backup")
    whole, before = backup.read_bytes(), store.dataset()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:-5], whole[:middle] + b"!!!!" + whole[middle + 4 :]):
        backup.write_bytes(damaged)
        with pytest.raises(FormatError, match="not a whole"):
            store.restore(backup, replace=True)
    assert store.dataset() == before


def test_one_homes_load_leaves_anothers_current_dataset(store, tmp_path):
    with Unbubble("other-home", home=tmp_path, address=store.database.address) as other:
        other.load(EVENTS[:20])
        with Unbubble() as first:
            assert first.dataset().name == first.datasets()["name"][0] == store.dataset().name
        assert (tmp_path / CURRENT).read_text() == "other-home"
        other.drop("other-home")


def test_an_experiment_gives_each_user_one_arm_and_logs_only_while_it_runs(store):
    def logged(user):
        return [shown["list_id"] for shown in store.user_data(user)["lists_shown"]]

    store.show("c0")
    store.start_experiment("trial", ARMS)
    with pytest.raises(InputError, match="is running"):
        store.start_experiment("second", ARMS)
    arm_of = Experiment(name="trial", arms=ARMS, started=0).arm_of
    shown = {user: store.show(user) for user in EVENTS["customer_id"].unique()}
    for user, listed in shown.items():
        assert listed.items == store.recommend(user, **ARMS[arm_of(user)]).items
    store.show(liked=["001"])
    store.add_events([{"user": user, "item": shown[user].items[0].item} for user in shown if arm_of(user) == "wide"])
    store.stop_experiment()
    store.show("c0")
    assert logged("c0") == [shown["c0"].list_id]

    report = store.experiment_report()
    assert [(arm.name, arm.figures[1].mean) for arm in report.arms] == [("plain", 0), ("wide", 1)]
    assert (sum(arm.lists for arm in report.arms), report.winner, report.more_users) == (24, None, 36)
    store.erase("c0")
    assert sum(arm.lists for arm in store.experiment_report().arms) == 23


def simulated(seed, lift, users=300, lost=0):
    """Users differ in how often they come and how readily they click. The wide arm's click `lift` times as readily."""
    random = np.random.default_rng(seed)
    experiment = Experiment(name=f"run {seed}", arms=ARMS, started=0)
    arms = np.array([experiment.arm_of(str(user)) for user in range(users)])
    user = np.arange(users).repeat(random.geometric(0.3, users))
    user = user[(arms[user] == "plain") | (user >= lost * users)]
    item, moment = random.integers(8, size=len(user)), np.arange(len(user)) * 10**12
    columns = {"list_id": range(len(user)), "arm": arms[user], "user": user.astype(str), "time": moment}
    shown = pd.DataFrame(columns | {"items": [[str(one)] for one in item]})
    readiness = random.beta(2, 8, users) * np.where(arms == "wide", lift, 1)
    clicks = pd.DataFrame({"user": user, "item": item, "time": moment + 1})[random.random(len(user)) < readiness[user]]
    graph = replace(
        SIMULATED, users=table("users", {"id": np.arange(users).astype(str)}), events=table("events", clicks)
    )
    return findings(experiment, per_user(experiment, shown, graph, np.eye(8, dtype="f4"), np.arange(8) < 2))


SIMULATED = graph_of("simulated", "01234567", [("0", "0", 5)], [(i, "HAS_GENRE", i) for i in "01234567"])


def test_a_planted_effect_is_found_and_lost_lists_are_noticed():
    found = simulated(0, lift=1.5, users=1500)
    assert (found.winner, found.verdict[:9]) == ("wide", "wide wins")
    assert "too uneven" in simulated(0, lift=1.5, users=1500, lost=0.3).verdict


def test_with_no_effect_one_run_in_twenty_raises_a_false_alarm():
    runs = [simulated(seed, lift=1) for seed in range(200)]
    assert 4 <= sum(run.winner is not None for run in runs) <= 17
    assert np.median([run.more_users for run in runs if run.more_users is not None]) > 1000


def test_a_day_in_production(store, run, tmp_path, capfd):
    """The manual's commands, beside a service with two workers, limited tokens and a schedule."""
    name = store.dataset().name
    full, sending, reading = ({"Authorization": f"Bearer {token}"} for token in TOKENS.values())
    with served(name, "--workers", "2", "--lists-only", "--train-every", "1", **TOKENS) as client:

        def listed(user="c5"):
            return client.get(f"/api/users/{user}/recommendations", headers=reading | {"Connection": "close"}).json()

        first = listed()
        event = [{"user": "c3", "item": "100"}]
        assert [client.post("/api/events", json=event, headers=h).status_code for h in (reading, sending)] == [403, 200]
        for method, path in (("GET", "/api/users/c3/data"), ("DELETE", "/api/users/c3")):
            statuses = [client.request(method, path, headers=h).status_code for h in ({}, reading, sending, full)]
            assert statuses == [401, 403, 403, 200]
        assert client.get("/api/users/c3/data", headers=full).status_code == 404
        eventually(lambda: listed()["model"] != first["model"])

        worker, _ = (p for p in psutil.Process(client.process.pid).children() if "serve" in p.cmdline())
        worker.kill()
        lists = [listed(f"c{user}") for user in range(10, 20)]
        assert client.get("/metrics").status_code == 401
        text = client.get("/metrics", headers=reading).text
        metrics = {
            (s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples
        }
        assert metrics["unbubble_events_total", "stored"] == 1
        assert metrics["unbubble_list_entropy_bits_count",] >= 12
        assert metrics["unbubble_coverage",] >= len({entry["item"] for one in lists for entry in one["items"]}) / 32
        assert any(key[0] == "unbubble_model_age_seconds" for key in metrics)
        assert "c5" not in text

        script = blocks("operations.md", "sh").replace("ann", "c1").replace("VERSION", first["model"])
        for command in (shlex.split(line, comments=True) for line in script.splitlines()):
            if command[:1] == ["unbubble"] and command[1] != "serve":
                run(*command[1:], cwd=tmp_path)
        eventually(lambda: client.get("/api/ready").status_code == 200)
        children = psutil.Process(client.process.pid).children()
    eventually(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    lines = [json.loads(line) for line in capfd.readouterr().err.splitlines() if line.startswith("{")]
    assert first["list_id"] in [line.get("list_id") for line in lines]
    assert not any("user" in line or "c5" in line["route"] for line in lines)
