"""Typed attributes, stock, variants and the rules of a list. On a real Neo4j."""

import json
import shutil
from collections import Counter

import pandas as pd
import pytest
from builders import ids_of, shop
from hypothesis import given
from hypothesis import strategies as st

from unbubble import Unbubble, folders
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.values import unpacked
from unbubble.ingest.sources import read_source
from unbubble.recommender.engine import Recommender
from unbubble.recommender.filters import Selection
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request

EVENTS, ITEMS = shop(24)
ITEMS = ITEMS.assign(stock=5, vegan=["yes", "no"] * 16, added=[f"2024-01-{1 + n % 8:02} 09:30" for n in range(32)])
BY_ID = ITEMS.set_index("sku")


@pytest.fixture(scope="module")
def ruled(database):
    with Unbubble("ruled") as app:
        app.load(EVENTS, items=ITEMS)
        app.train(epochs=25)
        yield app


@pytest.fixture
def store(ruled, home):
    shutil.copytree(folders.model_folder(home, "ruled"), folders.model_folder(home, "stocked"))
    with Unbubble("stocked") as app:
        app.load(EVENTS, items=ITEMS)
        yield app
        app.drop("stocked")


@pytest.fixture(scope="module")
def source():
    sizes = ITEMS.assign(parent_sku=[f"{sku[0]}-{int(sku[2]) // 2}" for sku in ITEMS["sku"]])
    return Snapshot(read_source(EVENTS, items=sizes)[0])


def catalogue(**columns):
    items = pd.DataFrame(columns).rename(index=lambda n: f"i{n}").rename_axis("id").reset_index()
    return read_source(pd.DataFrame({"user": "u", "item": items["id"]}), items=items)[0].items


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,299.00", "4.50", "1,000"], [1299, 4.5, 1000]),
        (["1.299,00 €", "4,50", "1.000"], [1299, 4.5, 1000]),
        (["TRUE", "no", ""], [True, False, None]),
        (["31/01/2024", "01/02/2024", "n/a"], ["2024-01-31T00:00:00Z", "2024-02-01T00:00:00Z", None]),
        (["007", "12", "13"], ["007", "12", "13"]),
    ],
)
def test_values_keep_their_type(cells, values):
    assert [unpacked(own).get("x") for own in catalogue(x=cells)["attributes"]] == values


@pytest.mark.parametrize(
    "columns",
    [
        {"in_stock": ["yes", "no", ""]},
        {"Stock": [3, 0, None]},
        {"availability": ["in stock", "out_of_stock", "preorder"]},
        {"status": ["active", "Discontinued", "active"]},
        {"sold_out": [False, True, False], "stock": [1, 1, 1]},
    ],
)
def test_the_usual_ways_of_saying_sold_out(columns):
    assert catalogue(**columns)["status"].tolist() == ["", "unavailable", ""]


def test_an_unclear_availability_is_asked_about():
    with pytest.raises(InputError, match=r"row 2: 'ask us'.*--column available="):
        catalogue(availability=["in stock", "ask us", "in stock"])


def test_what_is_sold_out_or_uncatalogued_is_listed_nowhere_and_still_informs_taste(store):
    top, other = store.recommend("c0").items[0].item, Unbubble("stocked")
    assert top in ids_of(other.recommend("c0"))
    store.update_item(top, {"stock": 0})
    store.add_events([{"user": f"n{n}", "item": "ghost"} for n in range(30)])
    shown = [other.recommend("c0", 32, pin=top), other.recommend(liked=["107"], k=32), *other.recommend_all(32)]
    shown += [other.explore("107", 32, across=None, vectors="text"), other.recommend("nobody", 32, fallback=True)]
    assert not {top, "ghost"} & {item for listed in shown for item in ids_of(listed)}
    assert "unavailable" in other.explain("c0", top).verdict
    assert other.recommend(liked=[top]).items[0].path.nodes[1].id == top
    with pytest.raises(InputError, match="--replace"):
        store.load(EVENTS, items=ITEMS.drop(columns="stock"))
    store.append(items=pd.DataFrame({"sku": [top, "ghost"], "stock": [2, None]}))
    assert {top, "ghost"} <= set(ids_of(other.recommend("c0", 33)))
    other.close()


def test_a_change_to_an_item_counts_at_once_and_leaves_the_rest(store):
    assert not ids_of(store.recommend("c0", where="price<1"))
    changed = store.update_item("307", {"price": 0.5, "vegan": None, "added": "2025-05-01", "weight": 3})
    assert changed.attributes == {"added": "2025-05-01T00:00:00Z", "price": 0.5, "stock": 5, "weight": 3}
    store.update_item("new/1", {"title": "Acme Stool", "brand": "ACME", "category": ["Chair"], "price": "0.99"})
    cheap = {entry.item: entry for entry in store.recommend("c0", where="price<1").items}
    assert (set(cheap), cheap["new/1"].genres, cheap["new/1"].path.nodes[2].name) == (
        {"307", "new/1"},
        ("Chair",),
        "Acme",
    )
    store.update_item("new/1", {"brand": None})
    assert "new/1" not in ids_of(store.recommend("c0", 33, where="brand=Acme"))
    for wrong in ({"price": "cheap"}, {"available": "perhaps"}, {"price": float("nan")}, {"size": {"a": 1}}):
        with pytest.raises(InputError):
            store.update_item("307", wrong | {"title": "Changed"})
    assert store.item("307") == changed


@pytest.mark.parametrize(
    ("conditions", "query"),
    [
        (["price<5.5"], "price < 5.5"),
        (["Price >= 5.5", "brand != acme"], "price >= 5.5 and brand != 'Acme'"),
        (["brand=Acme|'Dune'", "vegan"], "brand in ['Acme', 'Dune'] and vegan == 'yes'"),
        (["vegan=false", "category=lamp"], "category == 'Lamp'"),
        (["added<=2024-01-02"], "added < '2024-01-03'"),
        (["added=2024-01-02"], "added == '2024-01-02 09:30'"),
    ],
)
def test_where(source, conditions, query):
    allowed = Selection(Request(where=conditions), source.catalogue).allowed
    assert BY_ID.index[allowed].tolist() == BY_ID.query(query).index.tolist()


@given(st.text(max_size=12) | st.sampled_from(["price<__import__('os')", "price<20 or 1", "brand<A", "price<nan"]))
def test_a_rule_is_understood_or_refused(source, text):
    for rule in ({"where": [text]}, {"where": [f"price<{text}"]}, {"at_most": [text]}):
        try:
            assert Selection(Request(**rule), source.catalogue).allowed.shape == (32,)
        except InputError:
            continue


@given(
    user=st.integers(0, 23),
    most=st.integers(0, 3),
    k=st.integers(1, 12),
    pins=st.lists(st.sampled_from(BY_ID.index.tolist()), max_size=1),
    diversity=st.sampled_from([0, 0.5, 1]),
)
def test_caps_pins_and_variants_hold_together(source, user, most, k, pins, diversity):
    def page(number):
        request = Request(k=k, at_most={"brand": most}, pin=pins, diversity=diversity, page=number)
        return next(Recommender(None, source).lists([UserContext.of(f"c{user}", source)], request))

    first, second = page(1), page(2)
    assert [entry.item for entry in first.items if entry.promoted] == pins == ids_of(first)[: len(pins)]
    assert max(Counter(BY_ID["brand"][ids_of(first)]).values(), default=0) <= max(most, len(pins))
    products = [(item[0], int(item[2]) // 2) for item in ids_of(first) + ids_of(second)]
    had = {(item[0], int(item[2]) // 2) for item in EVENTS["sku"][EVENTS["customer_id"] == f"c{user}"]}
    assert len(set(products)) == len(products)
    assert not had & set(products[len(pins) :])
    assert len(first.items) >= min(k, 3 * most)


def test_the_same_rules_for_users_guests_batches_and_explore(ruled, run, tmp_path):
    rules = [
        "--where",
        "price>4",
        "--at-most",
        "brand=2",
        "--pin",
        "307",
        "--with",
        "101",
        "--json",
        "--dataset",
        "ruled",
    ]
    (tmp_path / "users").write_text("c0\nnobody\nc5\n")
    run("recommend", "--all", "--users", f"@{tmp_path / 'users'}", "--out", tmp_path / "some.jsonl", *rules)
    lists = list(map(json.loads, (tmp_path / "some.jsonl").read_text().splitlines()))
    assert [listed["user"] for listed in lists] == ["c0", "c5"]
    for command in (
        ["recommend", "c0"],
        ["recommend", "--liked", "000"],
        ["recommend"],
        ["explore", "001", "--similar", "--vectors", "text"],
    ):
        lists.append(json.loads(run(*command, *rules).stdout))
    assert lists[0] == lists[2]
    for listed in lists:
        shown = BY_ID.loc[[entry["item"] for entry in listed["items"]]]
        assert (shown.index[0], listed["items"][0]["reason"][:8]) == ("307", "Promoted")
        assert ("101" in shown.index, shown["price"].min() > 4, shown["brand"].value_counts().max()) == (False, True, 2)


def test_a_product_page_leads_to_its_own_kind(ruled):
    beside = ruled.recommend("c0", 3, 0, with_=["Birch Mug"])
    assert [item[0] for item in ids_of(beside)] == ["1"] * 3
    assert beside.items[0].reason.startswith("You are looking at Birch Mug, and")


def test_what_is_unknown_is_a_note_and_no_failure(ruled):
    for known, more in (
        ({"user": "c0"}, {"with_": "zzz"}),
        ({"user": "c0"}, {"deny": "zzz"}),
        ({"user": "c0"}, {"pin": "zzz"}),
        ({"liked": ["000"]}, {"liked": ["000", "zzz"]}),
    ):
        listed = ruled.recommend(**known | more)
        assert (listed.items, "'zzz'" in listed.note) == (ruled.recommend(**known).items, True)
    with pytest.raises(NotFoundError):
        ruled.recommend("nobody")
    assert "Nothing is known of this user" in ruled.recommend("nobody", fallback=True).note
