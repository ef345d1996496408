"""Neo4j Browser in headless Chromium, and py2neo, on the real server."""

from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from builders import graph_of
from playwright.sync_api import expect

from unbubble import Unbubble
from unbubble.cypher.load import load
from unbubble.cypher.server import config
from unbubble.defaults import VIEWS
from unbubble.errors import NotFoundError
from unbubble.notebook import to_py2neo


def show(chromium, link, password, is_styled=True):
    """Open the link, log in and press Run, as the instructions say. Returns the page and the hosts it reached."""
    page, hosts = chromium.new_page(viewport={"width": 1400, "height": 1000}), set()
    page.on("requestfinished", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(link)
    page.get_by_test_id("password").fill(password)
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected").first.wait_for()
    if is_styled:
        page.get_by_text("shaft-width").first.wait_for()
    page.get_by_test_id("editor-Run").click()
    return page, hosts


def pictures(database):
    return database.read("MATCH (n:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick) RETURN count(n)")[0][0]


def test_the_link_shows_the_list_with_its_ranks_and_reasons(app, chromium):
    listed = app.recommend(42)
    page, hosts = show(chromium, link := app.browse(listed), app.database.address.password)
    expect(page.locator("g.node circle[fill='#FF9457']")).to_have_count(10, timeout=30_000)
    expect(page.locator("g.node circle[fill='#DCE8F8']")).to_have_count(len({e.path.nodes[1] for e in listed.items}))
    captions = {"".join(node.text_content().split()) for node in page.locator("g.node").all()}
    assert {"".join(f"{rank}.{e.title}".split()) for rank, e in enumerate(listed.items, 1)} <= captions
    page.get_by_test_id("cypherFrameSidebarTable").click()
    expect(page.locator("table").first).to_contain_text(listed.items[0].reason)
    assert (hosts - {None}, len(link) < 500) == ({"127.0.0.1"}, True)


def test_a_guests_hundred_films_open_and_leave_nothing_stored(app, chromium):
    listed, before = app.recommend(liked=["Jaws", "Beetlejuice"], k=200), pictures(app.database)
    page, _ = show(chromium, app.browse(listed), app.database.address.password)
    expect(page.locator("g.node circle[fill='#FF9457']")).to_have_count(118, timeout=60_000)
    expect(page.locator("g.node circle[fill='#DCE8F8']")).to_have_count(2)
    page.close()
    assert pictures(app.database) == before


def test_a_like_has_its_whole_path_and_erasure_takes_the_picture(database):
    load(database, graph_of("drawn", "ab", [("u", "a", 5)], [(item, "DIRECTED_BY", "Ann") for item in "ab"]))
    before = pictures(database)
    with Unbubble("drawn") as app:
        app.feedback("new", "a", "like")
        (query,) = parse_qs(urlsplit(app.browse(app.recommend("new", scores={"b": 1}))).query)["arg"]
        ((*_, path),) = database.read(query)
        assert [node["name"] for node in path.nodes] == ["User new", "Film a", "Ann", "1. Film b"]
        assert [edge.start_node for edge in path.relationships] == list(path.nodes[:-1])
        with pytest.raises(NotFoundError, match="No director or actor recurs"):
            app.browse("u", "people")
        app.erase("new")
    assert pictures(database) == before


@pytest.mark.slow
def test_on_a_server_that_we_did_not_configure_a_recommendation_has_its_own_colour(
    chromium, tmp_path, monkeypatch, brief_servers
):
    ours = config.shared_settings
    monkeypatch.setattr(config, "shared_settings", lambda *ports: ours(*ports) | {"browser.post_connect_cmd": ""})
    with Unbubble(home=tmp_path) as app:
        try:
            app.load(pd.DataFrame({"user": "u", "item": ["a"]}), items=pd.DataFrame({"id": ["a", "b"], "genre": "x"}))
            page, _ = show(
                chromium, app.browse(app.recommend("u", scores={"b": 1})), app.database.address.password, False
            )
            expect(page.locator("g.node")).to_have_count(4, timeout=30_000)
            assert len({node.get_attribute("fill") for node in page.locator("g.node circle[fill]").all()}) == 4
            expect(page.locator("g.node").filter(has_text="1. b")).to_have_count(1)
            page.close()
        finally:
            app.database.local.stop(patience=0)


def test_awkward_ids_reach_the_browser_as_text(database, chromium):
    user, director = "Tom & Jerry's #1; \\ 100% +", '<b>Ann</b> & "Bo" // $x'
    facts = [(item, "DIRECTED_BY", director) for item in ("a&b", "c#d")]
    load(database, graph_of("odd & 'ends'", ["a&b", "c#d"], [(user, "a&b", 5)] * 2, facts))
    with Unbubble() as app:
        page, _ = show(chromium, app.browse(user), database.address.password)
    expect(page.locator("g.node")).to_have_count(4, timeout=30_000)
    expect(page.locator("g.relationship")).to_have_count(3)


@pytest.mark.parametrize("view", VIEWS)
def test_every_saved_query_finds_something(app, view):
    (query,) = parse_qs(urlsplit(app.browse(42, view)).query)["arg"]
    assert app.database.read(query)


def test_paths_become_py2neo_objects(app):
    import py2neo

    listed = app.recommend(42)
    paths = to_py2neo(app, listed)
    assert all(isinstance(path, py2neo.Path) for path in paths)
    assert [[node["name"] for node in path.nodes] for path in paths] == [
        [node.name for node in entry.path.nodes] for entry in listed.items
    ]
    assert [tuple(type(r).__name__ for r in path.relationships) for path in paths] == [
        e.path.relations for e in listed.items
    ]
    assert paths[0].start_node is paths[1].start_node
    assert paths[0].relationships[0]["rating"] >= 3
