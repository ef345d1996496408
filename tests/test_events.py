"""Typed events, and the log that takes them live. On a real Neo4j."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from builders import assert_same_graph, ids_of, named_events, shop
from hypothesis import given
from hypothesis import strategies as st

from unbubble import Unbubble, folders
from unbubble.cypher import export as exporting
from unbubble.errors import BadEventsError, InputError, NotFoundError
from unbubble.graph.export import save_graph
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.sources import read_source
from unbubble.notebook import to_py2neo
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext

EVENTS, ITEMS = shop(24)


def log_of(*rows, **options):
    """Each row is one user's "type item quantity", a minute after the last."""
    cells = [(*row.split(), "")[:3] for row in rows]
    frame = pd.DataFrame(cells, columns=["event_type", "item", "quantity"]).assign(user="u")
    return read_source(frame.assign(time=1_700_000_000 + 60 * frame.index), **options)


def context_of(*rows, **options):
    graph, _ = log_of(*rows, **options)
    context = UserContext.of("u", Snapshot(graph))
    named = graph.items["id"].to_numpy()
    return {
        "liked": set(named[context.liked_items]),
        "barred": set(named[context.barred]),
        "disliked": set(named[context.disliked]),
    }


@pytest.fixture(scope="module")
def trained(database, home):
    with Unbubble("live") as app:
        app.load(EVENTS, items=ITEMS)
        app.train(epochs=25)
    return folders.model_folder(home, "live")


@pytest.fixture
def store(trained, home, request):
    name = f"live-{request.node.originalname[-30:].replace('_', '')}"
    shutil.copytree(trained, folders.model_folder(home, name))
    with Unbubble(name) as app:
        app.load(EVENTS, items=ITEMS)
        yield app
        app.drop(name)


def test_usual_spellings_are_known_and_the_report_says_what_each_means():
    spellings = [
        "VIEW",
        "product_viewed",
        "addToCart",
        "Add-to-Wishlist",
        "transaction",
        "thumbs_down",
        "Order Refunded",
    ]
    graph, report = read_source(pd.DataFrame({"user": "u", "item": list("abcdefg"), "eventType": spellings}))
    edges = [graph.schema.event_edges[code] for code in graph.events["type"]]
    assert edges == ["VIEWED", "VIEWED", "ADDED_TO_CART", "FAVOURITED", "BOUGHT", "DISLIKED", "RETURNED"]
    assert "transaction = BOUGHT, “You bought it”: the goal" in str(report)


def test_an_unknown_type_is_asked_about_and_can_be_named():
    rows = ("buy a", "checkout b", "3 c")
    with pytest.raises(InputError, match=r"row 2.*'checkout'.*--event checkout=MEANING.*same goes for '3'"):
        log_of(*rows)
    graph, _ = log_of(*rows, events={"checkout": "interest:checked out", "3": "purchase"})
    assert [graph.schema.types[code].did("it") for code in graph.events["type"]] == [
        "bought it",
        "checked out it",
        "bought it",
    ]
    with pytest.raises(InputError, match="no meaning"):
        log_of(*rows, events={"checkout": "nice"})


@pytest.mark.parametrize(
    ("rows", "liked", "barred", "disliked"),
    [
        (["view a", "cart b", "buy c", "impression d"], "abc", "c", ""),
        (["view a", "like b"], "ab", "ab", ""),
        (["view a", "buy a", "refund a", "view a", "buy b"], "b", "ab", ""),
        (["buy a 10", "buy a -1", "buy b 2", "refund b 2"], "a", "ab", ""),
        (["buy a", "buy a", "refund a", "buy b", "refund b", "buy b"], "ab", "ab", ""),
        (["like a", "dislike a", "view a", "dislike b", "like b"], "b", "ab", "a"),
    ],
)
def test_what_a_history_says(rows, liked, barred, disliked):
    assert context_of(*rows) == {"liked": set(liked), "barred": set(barred), "disliked": set(disliked)}


def test_another_goal_can_be_named():
    assert context_of("view a", "cart b", "buy c", goal="cart")["barred"] == {"b"}


def test_of_yes_and_no_the_latest_counts():
    graph, _ = read_source(pd.DataFrame({"user": "u", "item": list("aaabb"), "liked": [1, 0, 0, 0, 1]}))
    assert graph.named(graph.choices)["item"].tolist() == ["b"]


def test_a_count_is_a_weight_and_popularity_counts_people():
    plays = pd.DataFrame({"user": list("uuuvu"), "track": list("abcaa"), "plays": [20, 900, 1, 20, 20]})
    graph, _ = read_source(plays)
    assert (graph.rated, graph.schema.verb, graph.views.tolist()) == (False, "played", [2, 1, 1])
    assert graph.levels(graph.events)[:3].tolist() == [4, 5, 3]


@given(
    st.lists(
        st.tuples(st.sampled_from(["view", "buy", "refund", "like", "dislike", "show"]), st.sampled_from("abc")),
        max_size=8,
    )
)
def test_no_reason_rests_on_what_was_taken_back(rows):
    graph, _ = log_of(
        "buy z", *(f"{kind} {item}" for kind, item in rows), items=pd.DataFrame({"id": list("abcyz"), "genre": "g"})
    )
    for entry in Recommender(None, Snapshot(graph)).recommend("u").items:
        cited = entry.path.nodes[1].id
        words = [kind for kind, item in rows if item == cited and kind in ("buy", "like", "dislike")]
        assert words[-1:] != ["dislike"]
        assert entry.path.relations[0] in ("VIEWED", "BOUGHT", "LIKED")
        if entry.path.relations[0] == "BOUGHT" and cited != "z":
            assert ("buy", cited) in rows


def test_the_very_next_list_heeds_each_type_in_its_own_words(store):
    first, second = ids_of(store.recommend("c0", 2, 0))
    store.add_events(
        [
            {"user": "c0", "item": first},
            {"user": "c0", "item": second, "event": "view"},
            {"user": "new", "item": "100", "event": "add_to_cart"},
        ]
    )
    entries = {entry.item: entry for entry in store.recommend("c0", 32).items}
    assert (first in entries, entries[second].reason) == (False, "You viewed this before.")
    listed = store.recommend("new", deny="100")
    assert listed.items[0].reason.startswith("You added Birch Mug to your cart, and ")
    assert {type(path.relationships[0]).__name__ for path in to_py2neo(store, listed)} == {"ADDED_TO_CART"}
    store.add_events([{"user": "c0", "item": first, "event": "refund"}])
    after = store.recommend("c0", 32, repeats=True)
    assert first not in {node.id for entry in after.items if entry.path for node in entry.path.nodes} | set(
        ids_of(after)
    )
    assert {listed.user: ids_of(listed) for listed in store.recommend_all(32, 0)}["c0"] == ids_of(
        store.recommend("c0", 32, 0)
    )


def test_an_event_counts_once_however_it_is_retried(store):
    event = {"user": "u", "item": "000"}
    for batch in ([event | {"id": "e1"}] * 2, [event | {"time": "2024-01-01"}] * 2, [event] * 2):
        with ThreadPoolExecutor(3) as pool:
            receipts = list(pool.map(store.add_events, [batch] * 3))
        assert sorted(receipt.stored for receipt in receipts) == [0, 0, 1 if "id" in batch[0] else 2]
    assert store.append(pd.DataFrame([event | {"time": 1704067200}] * 3)).appended["events"] == 1
    assert [store.append(pd.DataFrame([event | {"item": "001"}])).appended["events"] for _ in range(2)] == [1, 0]
    changes_of_mind = [
        store.add_events([event | {"event": kind}]).stored for kind in ("like", "dislike", "like", "like")
    ]
    assert changes_of_mind == [1, 1, 1, 0]
    assert store.dataset().events == len(store.export().events) == len(EVENTS) + 10


def test_a_batch_with_bad_rows_names_each_and_stores_nothing(store):
    good = {"user": "u", "item": "000"}
    bad = [
        {"user": "u"},
        good | {"event": "teleport"},
        good | {"time": "01/02/2024"},
        good | {"rating": 9},
        good | {"user": 1.5e18},
        7,
    ]
    with pytest.raises(BadEventsError) as raised:
        store.add_events([good, *bad])
    assert list(raised.value.faults) == [1, 2, 3, 4, 5, 6]
    with pytest.raises(BadEventsError, match=r"index 1.*leading zeros"):
        store.add_events([good, good | {"item": 1}])
    assert len(store.export().events) == len(EVENTS)
    store.erase("c7")
    assert store.add_events([good, good | {"user": "c7"}]).to_dict() == {"stored": 1, "duplicates": 0, "erased": 1}


def test_a_visitor_joins_their_account_for_good(store, run, tmp_path):
    name, seen = store.dataset().name, [{"user": "anon", "item": "300", "event": "view", "id": "1"}]
    store.add_events(seen)
    store.feedback("anon", "301", "hide")
    assert "1 events, 1 feedback" in run("join", "anon", "c0", "--dataset", name).stdout
    assert [store.add_events(batch).stored for batch in (seen, [seen[0] | {"id": "2"}])] == [0, 1]
    assert (store.profile("c0").events, store.profile("c0").feedback[0].item) == (8, "301")
    with pytest.raises(NotFoundError):
        store.recommend("anon")
    with pytest.raises(InputError, match="already joined"):
        store.join("anon", "c1")
    save_graph(exported := store.export(), tmp_path / "export")
    store.load(tmp_path / "export")
    assert_same_graph(store.export(), exported)
    files = pd.concat([EVENTS, EVENTS[:1].assign(customer_id="anon")])
    assert store.load(files, items=ITEMS, replace=True).loaded["users"] == 24
    store.erase("c0")
    assert store.load(files, items=ITEMS).loaded["users"] == 23
    assert not store.database.read("MATCH (n {dataset: $name}) WHERE 'anon' IN [n.visitor, n.user] RETURN n", name=name)


def test_an_export_is_one_cut_of_the_log_whatever_lands_meanwhile(store, monkeypatch):
    store.add_events([{"user": "anon", "item": "300", "time": "2024-01-01"}])
    expected = [
        ("c0" if user == "anon" else user, *rest) for user, *rest in named_events(store.export()) if user != "c1"
    ]
    read, landed = exporting._Reader.read, []

    def interrupted(reader, name, *types, **parameters):
        if name == "events" and parameters["first"] and not landed:
            landed.append(store.add_events([{"user": user, "item": "new item"} for user in ("c0", "c23", "late")]))
            store.update_item("000", {"brand": "New brand"})
            store.join("anon", "c0")
            store.erase("c1")
        return read(reader, name, *types, **parameters)

    monkeypatch.setattr(exporting, "NODES_A_QUERY", 10)
    monkeypatch.setattr(exporting._Reader, "read", interrupted)
    assert sorted(named_events(store.export())) == sorted(expected)
    assert landed


def test_a_refresh_derives_what_a_load_would(store, run):
    store.add_events([{"user": f"n{n}", "item": item} for n in range(6) for item in ("000", "307")])
    stale = store.export()
    fresh = stale.with_events(stale.events)
    assert not stale.coviews.equals(fresh.coviews)
    assert [run("refresh", "--dataset", stale.name).stdout.split()[0] for _ in range(2)] == ["Refreshed", stale.name]
    assert_same_graph(store.export(), fresh)
    assert np.array_equal(store.with_state(lambda state: state.catalogue.views, check=True), fresh.views)
