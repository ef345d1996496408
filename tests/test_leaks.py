"""Erased users stay erased, and no load loses or mixes up what is stored. On a real Neo4j."""

import hashlib
import json
import stat
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import assert_same_graph, named_events, planted_graph, shop

from unbubble import Unbubble, folders
from unbubble.cypher import load as loading
from unbubble.errors import InputError, NotFoundError
from unbubble.evaluation.splits import split_events
from unbubble.graph.export import save_graph
from unbubble.graph.knowledge import table
from unbubble.ingest.sources import read_source

EVENTS, ITEMS = shop(24)
EVENTS, ITEMS = (
    EVENTS.assign(customer_id="k" + EVENTS["customer_id"], sku="s" + EVENTS["sku"]),
    ITEMS.assign(sku="s" + ITEMS["sku"]),
)


@pytest.fixture
def app(database):
    """With no dataset named. What a test loads is dropped after it."""
    with Unbubble() as app:
        before = set(app.datasets()["name"])
        yield app
        for name in set(app.datasets()["name"]) - before:
            app.drop(name)


@pytest.fixture
def orders(app, tmp_path):
    EVENTS.to_csv(tmp_path / "purchases.csv", index=False)
    app.load(tmp_path / "purchases.csv", items=ITEMS)
    return tmp_path / "purchases.csv"


def traces(database, user):
    return database.read("MATCH (n) WHERE $user IN [n.id, n.user] RETURN count(*)", user=user)[0][0]


def log_of(seed, timed=True):
    """The same ids whatever the seed, and users who each have much of the catalogue."""
    random = np.random.default_rng(seed)
    rows = [
        (f"x{user}", f"x{item}", 1_700_000_000 + random.integers(10**7))
        for user in range(50)
        for item in random.permutation(20)[:12]
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"]).iloc[:, : 2 + timed]


@pytest.mark.parametrize("change", ["erase", "feedback"])
def test_the_same_data_under_a_new_file_name_is_asked_about(app, orders, change):
    app.erase("kc7") if change == "erase" else app.feedback("kc7", "s000", "like")
    renamed = orders.rename(orders.with_name("purchases-02.csv"))
    with pytest.raises(InputError, match=r"--dataset purchases reloads.*--dataset purchases-02 begins"):
        app.load(renamed)
    assert "purchases-02" not in set(app.datasets()["name"])
    with Unbubble("purchases") as named:
        named.load(renamed)
        assert ("kc7" in set(named.export().users["id"])) == (change == "feedback") == len(named.export_feedback())


@pytest.mark.parametrize("timed", [True, False])
def test_other_data_under_the_same_name_is_asked_about_and_a_longer_log_is_not(app, timed):
    app.load(log_of(0, timed)[:400])
    app.load(log_of(0, timed))
    with pytest.raises(InputError, match=r"'data' is already loaded.*--dataset"):
        app.load(log_of(1, timed))
    assert named_events(app.export()) == named_events(read_source(log_of(0, timed))[0])


def test_a_dropped_dataset_leaves_nothing_to_inherit(app, orders, run, home):
    app.feedback("kc1", "s000", "like")
    app.answer_survey(user="kc1", favourite="s000", diverse=3)
    app.erase("kc7")
    (model := folders.model_folder(home, "purchases")).mkdir(parents=True)
    assert run("datasets").stdout.splitlines()[1].split()[:2] == ["purchases", "(current)"]
    assert app.datasets().iloc[0, 2:].tolist() == [23, 32, 1, 1, 1]
    run("datasets", "drop", "purchases")
    assert (traces(app.database, "kc1"), model.exists()) == (0, False)
    with pytest.raises(NotFoundError, match="no dataset 'purchases'"):
        app.drop("purchases")
    assert app.load(orders).loaded["users"] == 24


@pytest.mark.parametrize("name", ["purchases", "never finished"])
@pytest.mark.parametrize("user", ["kc7", "only there"])
def test_an_erasure_reaches_the_copy_of_a_load_that_was_cut_short(app, orders, name, user):
    events = pd.concat([EVENTS, EVENTS[:1].assign(customer_id="only there")])
    loading._NewCopy(app.database, read_source(events, name=name)[0]).fill()
    app.erase(user)
    assert traces(app.database, user) == 0


def test_an_erasure_needs_no_finished_load(app):
    loading._NewCopy(app.database, read_source(EVENTS, name="first")[0]).fill()
    with Unbubble("first") as first:
        first.erase("kc7")
        assert traces(app.database, "kc7") == 0
        assert first.load(EVENTS).loaded["users"] == 23


def test_an_erasure_reaches_an_old_node_that_someone_elses_edge_kept(app, orders):
    app.database.write("MATCH (u:UnbubbleUser {id: 'kc7'}) CREATE (:Theirs)-[:KNOWS]->(u)")
    app.load(orders, items=ITEMS)
    app.erase("kc7")
    assert traces(app.database, "kc7") == 0


def test_nothing_is_stored_for_an_erased_user_until_that_is_lifted(app, orders, run):
    app.erase("kc7")
    for attempt in (
        lambda: app.feedback("kc7", "s000", "like"),
        lambda: app.answer_survey(user="kc7", favourite="s000", diverse=3),
    ):
        with pytest.raises(InputError, match=r"was erased.*--lift"):
            attempt()
    assert traces(app.database, "kc7") == 0
    run("erase", "kc7", "--lift")
    app.feedback("kc7", "s000", "like")
    assert app.profile("kc7").events == 0
    with pytest.raises(NotFoundError, match="No user 'kc7' was erased"):
        app.lift_erasure("kc7")


def test_only_the_key_confirms_who_was_erased_and_a_home_without_it_changes_nothing(app, orders, tmp_path, monkeypatch):
    app.erase("kc7")
    key = app.home / "erasure.key"
    dump = json.dumps(app.database.read("MATCH (n:UnbubbleErasure) RETURN collect(properties(n))")[0][0])
    assert hashlib.sha256(b"purchases\0kc7").hexdigest() not in dump
    assert (key.read_text() in dump, stat.S_IMODE(key.stat().st_mode)) == (False, 0o600)
    with Unbubble("purchases", home=tmp_path / "other", address=app.database.address) as other:
        for attempt in (
            lambda: other.load(orders),
            lambda: other.append(orders),
            lambda: other.feedback("kc7", "s000", "like"),
        ):
            with pytest.raises(InputError, match="UNBUBBLE_ERASURE_KEY"):
                attempt()
        monkeypatch.setenv("UNBUBBLE_ERASURE_KEY", key.read_text())
        assert other.load(orders).loaded["users"] == 23


def test_an_export_loads_as_the_same_graph_with_its_feedback_and_erasures(app, orders, tmp_path):
    app.feedback("kc1", "s000", "dislike")
    save_graph(before := app.export(), tmp_path / "copy")
    app.load(tmp_path / "copy")
    assert_same_graph(app.export(), replace(before, name="copy"))
    app.drop("copy")
    app.erase("kc7")
    save_graph(erased := app.export(), tmp_path / "later")
    with pytest.raises(InputError, match="which has erasures"):
        app.load(tmp_path / "copy")
    app.load(tmp_path / "later")
    assert app.append(orders).appended["users"] == 0
    with Unbubble("purchases") as named:
        named.load(tmp_path / "copy")
        assert_same_graph(named.export(), erased)
        named.drop("purchases")
        named.load(tmp_path / "later")
        assert_same_graph(named.export(), erased)
        assert named.load(orders).loaded["users"] == 23


@pytest.mark.parametrize(
    ("appended", "about"),
    [
        ({"kg": pd.DataFrame({"head": ["s000"], "relation": "designer", "tail": "Studio A"})}, "designer"),
        ({"items": pd.DataFrame({"sku": ["s000"], "name": "Corrected title"})}, "title"),
        ({"items": pd.DataFrame({"sku": ["s000"], "brand": "Dune"})}, "brand"),
    ],
)
def test_a_load_asks_before_it_undoes_what_an_append_said_of_an_item(app, orders, appended, about):
    app.append(**appended)
    with pytest.raises(InputError, match=f"such as the {about} of 's000'.*--replace"):
        app.load(orders, items=ITEMS)
    items = ITEMS.set_index("sku").assign(category="Changed since")
    if "items" in appended:
        items.update(appended["items"].set_index("sku"))
    app.load(orders, appended.get("kg"), items=items)
    app.load(orders, items=ITEMS)


def test_nothing_is_stored_for_a_guessed_item(app):
    items = pd.DataFrame({"sku": ["TSHIRT-001-BLK", "K1"], "name": ["", "Iron kettle"]})
    app.load(pd.DataFrame({"user": "guesser", "sku": items["sku"]}), items=items)
    for guess in ("TSHIRT-001-BLU", "tshirt-001-blk", "TSHIRT-001", "kettle", "iron ketle"):
        with pytest.raises(NotFoundError, match="Did you mean"):
            app.feedback("guesser", guess, "hide")
    assert app.export_feedback().empty
    assert app.feedback("guesser", "iron KETTLE", "hide").item == "K1"


def test_an_export_before_a_date_holds_no_later_feedback(app, orders):
    app.feedback("kc1", "s000", "like")
    assert (len(app.export(before="2020-01-16").feedback), len(app.export(before="2200-01-01").feedback)) == (0, 1)


@pytest.mark.parametrize("kind", ["user", "date", "kgglm"])
def test_a_split_cuts_feedback_where_it_cuts_events(kind):
    graph = planted_graph()
    graph = graph.with_events(graph.events.assign(time=(graph.events.index % 5 + 1) * 10**9))
    said = {"user": "u3", "item": ["0-0", "0-1"], "kind": "like", "time": [10**9, 9 * 10**9]}
    split = split_events(replace(graph, feedback=table("feedback", said)), kind)
    assert split.train.feedback["item"].tolist() == ["0-0"]
