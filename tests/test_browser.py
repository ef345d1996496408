"""Neo4j Browser in headless Chromium, and py2neo, on the real server."""

from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
from builders import graph_of
from playwright.sync_api import expect

from unbubble import Unbubble
from unbubble.cypher.load import load
from unbubble.defaults import VIEWS
from unbubble.notebook import to_py2neo


def show(chromium, link, password):
    """Open the link, log in and press Run, as the instructions say. Returns the page and the hosts it reached."""
    page, hosts = chromium.new_page(viewport={"width": 1400, "height": 1000}), set()
    page.on("requestfinished", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(link)
    page.get_by_test_id("password").fill(password)
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected").first.wait_for()
    page.get_by_test_id("editor-Run").click()
    return page, hosts


def test_the_link_shows_exactly_the_lists_paths(app, chromium):
    listed = app.recommend(42)
    nodes = {node for entry in listed.items for node in entry.path.nodes}
    edges = {
        (frozenset(ends), relation)
        for entry in listed.items
        for ends, relation in zip(pairwise(entry.path.nodes), entry.path.relations, strict=True)
    }
    page, hosts = show(chromium, app.browse(listed), app.database.address.password)
    expect(page.locator("g.node")).to_have_count(len(nodes), timeout=30_000)
    page.wait_for_timeout(1000)  # time for any edges that Browser would add by itself
    expect(page.locator("g.relationship")).to_have_count(len(edges))
    expect(page.locator("g.node circle[fill='#FFC454']")).to_have_count(sum(node.kind == "item" for node in nodes))
    expect(page.locator("g.node circle[fill='#F79767'] ~ text")).to_contain_text(["User"])
    assert hosts - {None} == {"127.0.0.1"}


@pytest.mark.slow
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
