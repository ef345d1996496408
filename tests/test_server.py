"""The local server's life, and servers that can't be used."""

import json
import os
import shutil
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
import yaml
from conftest import ROOT

from unbubble import Address, Unbubble
from unbubble.cypher.server import jars
from unbubble.cypher.server.config import shared_settings
from unbubble.cypher.server.local import LocalServer
from unbubble.errors import DatabaseError


def test_it_listens_on_loopback_only_and_reports_to_nobody(database):
    database.ping()
    process = psutil.Process(database.local.status().pid)
    listening = {c.laddr.ip.removeprefix("::ffff:") for c in process.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    assert database.read("SHOW SETTINGS 'dbms.usage_report.enabled' YIELD value")[0][0] == "false"
    assert database.local.password() not in " ".join(process.cmdline())
    assert stat.S_IMODE(database.local.folder.stat().st_mode) == 0o700


@pytest.mark.slow
def test_a_second_home_runs_beside_the_first_and_recovers(app, tmp_path, monkeypatch, brief_servers):
    monkeypatch.setenv(
        "UNBUBBLE_CACHE", str(shutil.copytree(jars.folder(), tmp_path / "José" / jars.folder().name).parent)
    )
    server = LocalServer(tmp_path)
    try:
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lambda _: LocalServer(tmp_path).start(), range(2))
        assert first == second
        assert httpx.get(first.browser, trust_env=False).status_code == 200
        assert server.password() != app.database.local.password()
        with Unbubble(home=tmp_path) as other:
            other.load("sample")
            assert server.stop()
            with socket.create_server(("127.0.0.1", first.bolt)):  # another program takes its port
                assert len(other.export().items) == 120
            assert server.status().bolt != first.bolt
            psutil.Process(server.status().pid).kill()
            assert len(other.export().items) == 120
    finally:
        server.stop(patience=0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
@pytest.mark.slow
def test_when_neo4j_cannot_write_the_message_says_so_and_it_recovers_with_nothing_lost(app, sample):
    """A limit on the size of its files fails Neo4j's writes as a full disk does."""
    liked = app.feedback("thrifty", sample.items["id"][0], "like").item
    psutil.Process(app.database.local.status().pid).rlimit(psutil.RLIMIT_FSIZE, (1000, 1000))
    with pytest.raises(DatabaseError, match=r"disk is full\. Free some space"):
        app.feedback("thrifty", sample.items["id"][1], "like")
    assert app.export_feedback("thrifty")["item"].tolist() == [liked]
    assert len(app.export().events) == len(sample.events)
    app.undo_feedback("thrifty", liked)


def test_with_too_little_room_the_server_is_not_started(tmp_path, monkeypatch):
    monkeypatch.setattr("unbubble.cypher.server.local.LEAST_FREE_MB", 10**12)
    with pytest.raises(DatabaseError, match="MB free, too little"):
        LocalServer(tmp_path).start()


def test_a_stale_process_id_is_never_signalled(tmp_path):
    server = LocalServer(tmp_path)
    server.folder.mkdir()
    (server.folder / "server.json").write_text(json.dumps({"pid": os.getpid(), "bolt": 1, "http": 2}))
    assert server.status() is None
    assert not server.stop()


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
@pytest.mark.parametrize("silent", [False, True], ids=["closed", "silent"])
def test_an_unreachable_server_is_named(run, scheme, silent):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        uri = f"{scheme}://127.0.0.1:{port.getsockname()[1]}"
        assert f"Neo4j at {uri} can't be reached" in run("recommend", 42, fails=True, NEO4J_URI=uri).stderr


def test_a_server_of_ones_own_is_used_and_no_local_one_starts(app, tmp_path):
    address = app.database.address
    with Unbubble(
        "sample", home=tmp_path, address=Address(address.uri.replace("bolt", "neo4j"), password=address.password)
    ) as own:
        assert len(own.export().items) == 120
        assert urlsplit(own.browse(42, "genres")).port == 7474
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password": "not the one"}, "refused the password.*NEO4J_PASSWORD"),
        ({"database": "absent"}, "absent"),
        ({"uri": "localhost:7687"}, "should look like bolt://"),
        ({"uri": "bolt://me:secret@127.0.0.1"}, "^(?!.*secret).*NEO4J_PASSWORD"),
    ],
)
def test_a_wrong_setting_is_named(database, change, message):
    with (
        pytest.raises(DatabaseError, match=message),
        Unbubble(address=Address(**vars(database.address) | change)) as app,
    ):
        app.recommend(42)


def test_docker_compose_describes_the_same_server():
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["neo4j"]
    settings = {
        f"NEO4J_{key.replace('_', '__').replace('.', '_')}": value for key, value in shared_settings(7687, 7474).items()
    }
    assert settings.items() <= service["environment"].items()
    assert "NEO4J_AUTH" not in service["environment"]  # it can't hold a slash
    assert service["image"] == f"neo4j:{jars.VERSION}-community"
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
