"""A real Neo4j behind a network that is slow or breaks, and servers that are not quite ours."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from builders import assert_same_graph, shop
from proxy import proxied
from serving import eventually

from unbubble import Address, Unbubble
from unbubble.cypher import aura, writes
from unbubble.cypher import database as connection
from unbubble.cypher.browser import browser_link
from unbubble.cypher.server.local import LocalServer
from unbubble.errors import UnreachableError
from unbubble.ingest.sources import read_source

EVENTS, ITEMS = shop(12)
COMMIT = b"\x00\x02\xb0\x12\x00\x00"  # Bolt's message


@pytest.fixture
def far(database):
    """The tests' server, through a proxy."""
    with proxied(urlsplit(database.address.uri).port) as proxy:
        with Unbubble("far", address=replace(database.address, uri=f"bolt://127.0.0.1:{proxy.port}")) as app:
            yield app, proxy
        with Unbubble() as near:
            if "far" in set(near.datasets()["name"]):
                near.drop("far")


def test_every_write_of_a_load_and_an_append_lands_once_though_its_answer_is_lost(far):
    app, proxy = far
    commits = []

    def lose_every_other_commit(data):
        commits.extend([data] if COMMIT in data else [])
        return data, COMMIT in data and len(commits) % 2 == 1

    proxy.on_request = lose_every_other_commit
    app.load(EVENTS, items=ITEMS)
    assert len(commits) > 15
    assert_same_graph(app.export(), read_source(EVENTS, items=ITEMS, name="far")[0])
    app.append(pd.DataFrame({"user": ["new"], "item": "000"}))
    assert len(app.export().events) == len(EVENTS) + 1


@pytest.mark.slow
def test_a_load_waits_out_an_outage_but_not_for_ever(far, monkeypatch):
    app, proxy = far
    outages = [3]

    def go_away(data):
        if b"position" in data and outages:
            proxy.down_until = time.monotonic() + outages.pop()
            return data, True
        return data, False

    proxy.on_request = go_away
    assert app.load(EVENTS).loaded["events"] == len(app.export().events) == len(EVENTS)
    assert not outages
    monkeypatch.setattr(connection, "OUTAGE_SECONDS", 0)
    outages.append(600)
    with pytest.raises(UnreachableError):
        app.load(EVENTS[:30])
    proxy.down_until = 0
    assert len(app.export().events) == len(EVENTS)


def test_only_a_live_request_gives_up_on_a_slow_connection(far, monkeypatch):
    app, proxy = far
    monkeypatch.setattr(connection, "LIVE_CONNECT_SECONDS", 0.5)
    proxy.delay = 0.65
    with pytest.raises(UnreachableError):
        app.database.ping()
    with connection.patiently():
        assert app.database.ping().startswith("5.26")


@pytest.mark.slow
def test_two_copies_of_a_home_each_use_their_own_server(tmp_path, monkeypatch, brief_servers):
    homes = [tmp_path / "one", tmp_path / "two"]
    servers = [LocalServer(home) for home in homes]
    try:
        with Unbubble("own", home=homes[0]) as first:
            monkeypatch.setattr(writes, "BATCH", 16)
            with ThreadPoolExecutor(1) as pool:  # the server dies in mid-load
                first.database.ping()
                loaded = pool.submit(first.load, EVENTS)
                eventually(lambda: first.database.read("MATCH (u:UnbubbleUser) RETURN count(*)")[0][0])
                psutil.Process(servers[0].status().pid).kill()
                assert loaded.result().loaded["events"] == len(first.export().events)
            psutil.Process(servers[0].status().pid).kill()
            eventually(lambda: not servers[0].status())
            shutil.copytree(*homes)
            together = threading.Barrier(2)
            with ThreadPoolExecutor(2) as pool:
                running = list(pool.map(lambda server: (together.wait(), server.start())[1], servers))
            assert running[0].bolt != running[1].bolt
            with Unbubble("own", home=homes[1]) as second:
                second.erase("c1")
                assert [len(app.export().users) for app in (first, second)] == [12, 11]
    finally:
        for server in servers:
            server.stop(patience=0)


def test_aura_gets_the_hosted_browser_and_a_word_on_its_free_tier(sample):
    address = Address("neo4j+s://abc123.databases.neo4j.io")
    assert browser_link(address, "RETURN 1").startswith("https://browser.neo4j.io/?dbms=neo4j%2Bs://neo4j@abc123.")
    assert aura.size_warning(sample, copies=2) is None
    assert "free tier" in aura.size_warning(replace(sample, events=pd.concat([sample.events] * 20)), copies=2)
