"""Appends, feedback and erasures, on a real Neo4j."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest
from builders import assert_same_graph, ids_of, named_events, named_facts, shop
from conftest import ROOT

from unbubble import Unbubble, folders, to_frame
from unbubble.cypher import load as loading
from unbubble.errors import GraphReplacedError, InputError, NotFoundError
from unbubble.graph.export import load_graph
from unbubble.ingest.sources import read_source
from unbubble.notebook import to_py2neo

EVENTS, ITEMS = shop()
LATER = pd.DataFrame(
    {"user": ["c1", "new", "new"], "item": ["999", "100", "101"], "time": ["2019-01-01", "2020-03-01", "2020-03-02"]}
)
NEW_ITEM = pd.DataFrame({"id": ["999"], "title": ["Birch Stool"], "category": ["chair"], "brand": ["BIRCH"]})

KILLED_UPGRADE = """
import itertools, os, sys
from unbubble import folders
from unbubble.cypher import database, datasets, upgrade
server, count = database.Database(folders.home()), itertools.count(1)
def deadly(write):
    return lambda *a, **k: (write(*a, **k), next(count) == int(sys.argv[2]) and os.kill(os.getpid(), 9))[0]
server.write, server.transaction = deadly(server.write), deadly(server.transaction)
upgrade.upgrade(server, datasets.find_dataset(server, sys.argv[1]))
"""


@pytest.fixture(scope="module")
def trained(home):
    with Unbubble("shop") as app:
        app.load(EVENTS, items=ITEMS)
        app.train(epochs=25)
    return folders.model_folder(home, "shop")


@pytest.fixture
def store(trained, home, request):
    """A dataset of its own, with the shop's model."""
    name = re.sub(r"\W", "-", request.node.name)[-50:].strip("_-").lower()
    shutil.copytree(trained, folders.model_folder(home, name))
    with Unbubble(name) as app:
        app.load(EVENTS, items=ITEMS)
        yield app


def test_a_shop_is_spoken_of_in_its_own_words(store):
    listed = store.recommend("c0", 20)
    assert {item[0] for item in ids_of(store.recommend("c0", 3, 0))} == {"0"}
    assert not re.search("film|watch|stars", json.dumps(replace(listed, dataset="").to_dict()), re.IGNORECASE)
    assert re.match(
        r"You bought Acme \w+, and (both have the brand Acme|\d+ people who bought it also bought this)\.",
        listed.items[0].reason,
    )
    assert store.explore("000").across == "category"
    assert len(to_py2neo(store, listed)) == sum(entry.path is not None for entry in listed.items)


def test_a_shop_may_list_repeats(store):
    twice = EVENTS["sku"][0]
    assert twice not in ids_of(store.recommend("c0", 32))
    again = {entry.item: entry for entry in store.recommend("c0", 32, repeats=True).items}
    assert (len(again), again[twice].reason, again[twice].path.relations) == (
        32,
        "You bought this 2 times before.",
        ("BOUGHT",),
    )
    store.feedback("c0", twice, "hide")
    assert twice not in ids_of(store.recommend("c0", 32, repeats=True))


def test_an_append_serves_new_users_and_items_at_once(store):
    before, other = store.export(), Unbubble(store.dataset().name)
    other.recommend("c1")
    report = store.append(LATER, items=NEW_ITEM)
    assert report.appended == {"users": 1, "products": 1, "events": 3, "entities": 0}
    after = store.export()
    assert len(named_events(after)) == len(named_events(before)) + 3
    assert after.coviews.equals(after.with_events(after.events).coviews)
    assert named_facts(after) - named_facts(before) == {
        ("999", "HAS_GENRE", "genre:Chair"),
        ("999", "HAS_BRAND", "brand:Birch"),
    }
    assert other.profile("c1").latest[-1].item == "999"  # by its time, not its arrival
    assert {item[0] for item in ids_of(other.recommend("new", 3, 0))} <= {"1", "9"}
    (stool,) = [entry for entry in other.recommend("c5", 10).items if entry.item == "999"]
    assert stool.path.nodes[2].name == "Birch"
    assert store.append(LATER).appended["events"] == 0
    other.close()


def test_a_load_asks_before_it_drops_what_was_appended(store):
    store.append(LATER)
    with pytest.raises(InputError, match=r"3 events and 1 items were appended.*--replace"):
        store.load(EVENTS, items=ITEMS)
    assert store.profile("new").events == 2
    both = pd.concat(
        [EVENTS.astype({"order_date": "str"}), LATER.set_axis(EVENTS.columns[:3], axis=1).assign(quantity=1)]
    )
    store.load(both, items=ITEMS)
    store.append(LATER.assign(user="newer"))
    store.load(EVENTS, items=ITEMS, replace=True)
    assert len(store.export().events) == len(EVENTS)


def test_appends_at_once_are_all_kept_and_a_load_that_missed_one_stops(store):
    seen, graph = store.dataset(), store.export()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: store.append(pd.DataFrame({"user": [f"n{n}"], "item": "000"})), range(3)))
    with pytest.raises(GraphReplacedError, match="changed nothing"):
        loading.load(store.database, graph, seen)
    assert {"n0", "n1", "n2"} <= set(store.export().users["id"])


def test_feedback_changes_the_very_next_list_and_can_be_undone(store):
    first = store.recommend("c0", 32, 0)
    top = first.items[0].item
    store.feedback("c0", top, "hide")
    assert ids_of(store.recommend("c0", 32, 0))[:2] == ids_of(first)[1:3]
    store.feedback("c0", top, "dislike")
    other_brands = [
        sum(e.score for e in listed.items if e.item[0] != "0") for listed in (first, store.recommend("c0", 32, 0))
    ]
    assert other_brands[1] > 2 * other_brands[0] / (1 - first.items[0].score)
    store.feedback("c0", "dune mug", "like")
    liked = store.recommend("c0", 32, 0)
    cited = [entry for entry in liked.items if entry.reason.startswith("You liked Dune Mug, and")]
    assert {entry.path.relations[0] for entry in cited} == {"LIKED"}
    assert len(to_py2neo(store, liked)) == sum(entry.path is not None for entry in liked.items)
    for item in (top, "Dune Mug"):
        store.undo_feedback("c0", item)
    assert store.recommend("c0", 32, 0) == first
    with pytest.raises(NotFoundError, match="no feedback"):
        store.undo_feedback("c0", top)


@pytest.mark.slow
def test_feedback_outlasts_a_reload_a_restart_and_retraining(store, run, tmp_path):
    name, top = store.dataset().name, store.recommend("c0").items[0].item
    run("feedback", "c0", top, "--hide", "--dataset", name)
    store.feedback("=visitor", "100", "like")
    store.load(EVENTS[EVENTS["sku"] != top], items=ITEMS[ITEMS["sku"] != top])
    store.load(EVENTS[::-1], items=ITEMS[::-1])
    store.database.local.stop()
    store.train(epochs=1)
    assert top not in ids_of(store.recommend("c0", 32))
    everyone = {listed.user: listed for listed in store.recommend_all()}
    assert (everyone["c0"], everyone["=visitor"]) == (store.recommend("c0"), store.recommend("=visitor"))
    run("feedback", "--export", tmp_path / "said.csv", "--dataset", name)
    said = pd.read_csv(tmp_path / "said.csv", dtype=str)
    assert said[["user", "item", "kind"]].values.tolist() == [["'=visitor", "100", "like"], ["c0", top, "hide"]]


def test_an_erased_user_is_gone_and_stays_gone(store, run):
    name = store.dataset().name
    store.feedback("c7", "000", "like")
    store.answer_survey(user="c7", favourite="000", diverse=3)
    assert "6 events, 1 feedback, 1 surveys" in run("erase", "c7", "--dataset", name).stdout
    without = read_source(EVENTS[EVENTS["customer_id"] != "c7"], items=ITEMS, name=name)[0]
    assert_same_graph(replace(store.export(), erasures=without.erasures), without)
    traces = "MATCH (n) WHERE (n.dataset = $name OR n.copy = $copy) AND 'c7' IN [n.id, n.user] RETURN count(*)"
    assert store.database.read(traces, name=name, copy=store.dataset().copy)[0][0] == 0
    assert "6 events of users who were erased" in str(store.load(EVENTS, items=ITEMS))
    store.append(LATER.assign(user="c7", item="000"))
    assert named_events(store.export()) == named_events(without)
    for attempt in (store.recommend, store.erase):
        with pytest.raises(NotFoundError, match="no user 'c7'"):
            attempt("c7")


def test_surveys_of_one_method_count_together_whatever_its_attribute_was_called(store):
    for name in ("genre", "category", "HAS_GENRE"):
        store.answer_survey(favourite="000", across=name, diverse=3)
    assert store.survey()[["across", "lists"]].values.tolist() == [["genre", 3]]


def test_the_only_user_can_be_erased_and_another_appended(database):
    with Unbubble("lonely") as app:
        app.load(pd.DataFrame({"user": "u", "item": ["a", "b"]}))
        assert app.erase("u")["events"] == 2
        app.append(pd.DataFrame({"user": ["v"], "item": ["b"]}))
        assert ids_of(app.recommend("v")) == ["a"]


def test_batches_are_the_same_in_every_format_and_hold_no_formula(store, run, tmp_path):
    store.append(items=pd.DataFrame({"id": ["000", "001", "002"], "title": ["=HYPERLINK(1)", "-2+3", "Thé, “vert”"]}))
    expected = to_frame(store.recommend_all())
    for suffix in ("csv", "parquet"):
        run("recommend", "--all", "--out", tmp_path / f"all.{suffix}", "--dataset", store.dataset().name)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "all.parquet"), expected)
    saved = pd.read_csv(tmp_path / "all.csv", dtype=expected.dtypes.to_dict())
    assert {"'=HYPERLINK(1)", "'-2+3", "Thé, “vert”"} <= set(saved["title"])
    pd.testing.assert_frame_equal(saved.assign(title=saved["title"].str.lstrip("'")), expected)


def test_zeros_are_never_cited_or_listed(database):
    events = EVENTS[["customer_id", "sku"]].assign(clicked=1)
    shown = pd.DataFrame({"customer_id": ["c0", "c0", "bored"], "sku": ["300", "301", "300"], "clicked": 0})
    with Unbubble("clicks") as app:
        app.load(pd.concat([events, shown]), items=ITEMS, columns={"rating": "Clicked"})
        app.train(epochs=2)
        listed = app.recommend("c0", 32)
        assert not {"300", "301"} & {node.id for entry in listed.items if entry.path for node in entry.path.nodes}
        assert len(listed.items) == 32 - 5 - 2
        assert "popular" in app.recommend("bored").note


def stored_by(version, name, database, home):
    released = ROOT / "tests/released" / version
    dump = json.loads((released / "neo4j.json").read_text())
    nodes = [
        database.write(f"CREATE (n:{label}) SET n = $all RETURN elementId(n)", all=own)[0][0]
        for label, own in dump["nodes"]
    ]
    for head, kind, tail, own in dump["edges"]:
        query = f"MATCH (a), (b) WHERE elementId(a) = $a AND elementId(b) = $b CREATE (a)-[e:{kind}]->(b) SET e = $all"
        database.write(query, a=nodes[head], b=nodes[tail], all=own)
    # JSON could not hold the dates.
    database.write("MATCH (d:UnbubbleDataset {name: $name}) SET d.loaded = datetime('2000-01-01')", name=name)
    database.write("MATCH (s:UnbubbleSurvey {dataset: $name}) SET s.time = datetime('2000-01-02')", name=name)
    shutil.copytree(released / "model", folders.model_folder(home, name))
    return released


def test_the_erasures_and_labels_of_format_2_survive_its_migration(database, home):
    stored_by("0.3.0", "released-3", database, home)
    digests = "MATCH (e:UnbubbleErasure {dataset: 'released-3'}) RETURN collect(e.digest)"
    (plain,) = database.read(digests)[0][0]
    with Unbubble("released-3") as app:
        assert app.overview().attributes == ("genre", "colour (main)")
        with pytest.raises(InputError, match="was erased"):
            app.feedback("u7", "0-0", "like")
        (keyed,) = database.read(digests)[0][0]
        assert (keyed == plain, app.dataset().format, len(app.survey())) == (False, 4, 1)
        relations, colour = app.dataset().schema.relations, pd.DataFrame({"id": ["new"], "Colour (main)": "red"})
        assert app.append(pd.DataFrame({"user": ["u7"], "item": "0-0"}), items=colour).appended["events"] == 0
        assert app.dataset().schema.relations == relations
        app.drop("released-3")


def test_a_reload_in_a_home_with_no_key_yet_migrates_the_erasures_of_format_2(database, tmp_path):
    stored_by("0.3.0", "released-3", database, tmp_path)
    with Unbubble("released-3", home=tmp_path, address=database.address) as app:
        for _ in range(2):
            assert app.load(pd.DataFrame({"user": ["u1", "u7"], "item": "0-0"})).loaded["users"] == 1
        app.drop("released-3")


@pytest.mark.parametrize(("version", "name"), [("0.1.0", "released"), ("0.2.0", "released-2"), ("0.3.0", "released-3")])
def test_what_an_earlier_version_stored_opens_whole(database, home, version, name):
    released = stored_by(version, name, database, home)
    with Unbubble(name) as app:
        assert_same_graph(app.export(), load_graph(released / "export"))
        then, now = json.loads((released / "list.json").read_text())["items"], app.recommend("u1", 5).to_dict()["items"]
        assert [{key: entry[key] for key in then[0]} for entry in now] == [
            e | {"score": pytest.approx(e["score"], 1e-2)} for e in then
        ]
        app.feedback("u1", then[0]["item"], "hide")
        app.append(pd.DataFrame({"user": ["new"], "item": "0-0"}))
        assert app.dataset().format == 4
        assert then[0]["item"] not in ids_of(app.recommend("u1")) + ids_of(app.recommend("new", deny=then[0]["item"]))


@pytest.mark.parametrize(("version", "name"), [("0.2.0", "released-2"), ("0.3.0", "released-3")])
def test_a_migration_that_is_killed_after_any_write_loses_nothing(database, home, version, name):
    """A child process is killed outright, after the constraints and after the next write."""
    with Unbubble(name) as app:
        if name in set(app.datasets()["name"]):
            app.drop(name)
        expected = load_graph(stored_by(version, name, database, home) / "export")
        for writes in (1, 2):
            assert subprocess.run([sys.executable, "-c", KILLED_UPGRADE, name, str(writes)]).returncode == -9
            assert_same_graph(replace(app.export(), erasures=expected.erasures), expected)
        receipt = app.add_events([{"user": "u7", "item": "0-0"}])
        assert (app.dataset().format, receipt.erased) == (4, version == "0.3.0")
        assert (app.dataset().events, app.dataset().items) == (
            len(expected.events) + receipt.stored,
            len(expected.items),
        )
        app.drop(name)
