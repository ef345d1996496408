"""The HTTP API, on a real server and a real Neo4j."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pandas as pd
import psutil
import pytest
from builders import ids_of, shop
from serving import eventually, served

from unbubble import Unbubble, folders

LIST = "/api/users/42/recommendations"
TOKEN = "a-token-of-enough-length"


@pytest.fixture(scope="module")
def twin(app, home):
    """The sample under another name, as these tests change it."""
    shutil.copytree(folders.model_folder(home, "sample"), folders.model_folder(home, "served"))
    with Unbubble("served") as twin:
        twin.load("sample")
        yield twin


@pytest.fixture(scope="module")
def client(twin):
    with served("served") as client:
        yield client


def test_every_route_answers_as_the_python_api_does(client, twin):
    filters = {"k": 7, "diversity": 0.8, "not_genres": ["Drama", "War"], "deny": ["3"], "page": 2}
    for response, expected in (
        (client.get(LIST), twin.recommend(42)),
        (client.get(LIST, params=filters), twin.recommend(42, **filters)),
        (
            client.post("/api/recommendations", json={"liked": ["jaws", 9], **filters}),
            twin.recommend(liked=[1, 9], **filters),
        ),
        (
            client.post("/api/recommendations", json={"user": 42, "scores": {"1": 3, "10": 2e9, "9": -1}}),
            twin.recommend(42, scores={1: 3, 10: 2e9, 9: -1}),
        ),
        (client.get("/api/users/42/explain", params={"item": "jaws"}), twin.explain(42, 1)),
        (client.get("/api/explore", params={"item": 9, "similar": True}), twin.explore(9, across=None)),
        (client.get("/api/users/42/bubble"), twin.bubble(42)),
        (client.get("/api/users/42/profile"), twin.profile(42)),
    ):
        assert {name: value for name, value in response.json().items() if name != "list_id"} == expected.to_dict()
    assert client.get("/api/items", params={"q": "beet"}).json()[0]["title"] == "Beetlejuice (1988)"
    assert [client.get(f"/api/{probe}").status_code for probe in ("health", "ready")] == [200, 200]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api/users/nobody/recommendations", None, 404, "no user 'nobody'"),
        (f"{LIST}?k=1001", None, 422, "k: Input should be less than or equal to 1000"),
        (f"{LIST}?diversity=nan", None, 422, "diversity"),
        (f"{LIST}?genre=Drama", None, 422, "genre: Extra inputs"),
        (f"{LIST}?genres=Comdey", None, 422, "Did you mean 'Comedy'"),
        (f"{LIST}?k=500&page=3", None, 422, "past the limit"),
        ("/api/recommendations", b'{"liked": [%s"1"]}' % (b'"1",' * 500), 422, "at most 500"),
        ("/api/recommendations", b'{"liked": ["the"]}', 422, "fits"),
        ("/api/recommendations", b'{"liked": ["\\ud800"]}', 422, "liked"),
        ("/api/recommendations", b"{}", 422, "either a user"),
        ("/api/recommendations", b"{", 422, "JSON"),
        ("/api/recommendations", b" " * 300_000, 413, "256 KB"),
        ("/api/recommendations", iter([b" " * 150_000] * 2), 413, "256 KB"),
        ("/api/users/42/feedback", b'{"item": "1", "kind": "love"}', 422, "'like', 'dislike' or 'hide'"),
        ("/api/recommendations", b'{"user": "42", "scores": {"1": NaN}}', 422, "finite number"),
        ("/api/surveys", b'{"favourite": "1"}', 422, "no answer"),
    ],
    ids=range(16),
)
def test_a_bad_request_is_refused_with_its_cause(client, path, body, status, message):
    response = client.request(
        "POST" if body else "GET", path, content=body, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, message in response.json()["detail"]) == (status, True), response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Host": "other.example"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_foreign_page_can_neither_read_nor_post(client, twin, headers):
    read, post = (
        client.get(LIST, headers=headers),
        client.post("/api/users/7/feedback", json={"item": "1", "kind": "hide"}, headers=headers),
    )
    assert (read.status_code, post.status_code, "access-control-allow-origin" in read.headers) == (403, 403, False)
    assert twin.export_feedback(7).empty


def test_another_address_needs_a_token_and_a_taken_port_is_named(run):
    assert "needs a token" in run("serve", "--host", "0.0.0.0", fails=True).stderr
    assert "16 ASCII characters" in run("serve", fails=True, UNBUBBLE_TOKEN="short").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in run("serve", "--port", taken.getsockname()[1], fails=True).stderr


def test_an_awkward_user_id_stays_one_id(client, twin):
    user = "a/b?c' <x> é"
    path = f"/api/users/{quote(user, safe='')}/feedback"
    assert client.post(path, json={"item": "jaws", "kind": "like"}).json()["item"] == "1"
    assert twin.export_feedback(user)["item"].tolist() == ["1"]
    assert [client.delete(path, params={"item": 1}).status_code for _ in range(2)] == [204, 404]


@pytest.mark.slow
def test_a_new_model_and_a_reloaded_graph_are_picked_up_with_no_failed_request(client, twin):
    before, stop = client.get(LIST).json(), threading.Event()

    def ask():
        statuses = set()
        while not stop.wait(0.02):
            statuses.add(client.get(LIST).status_code)
        return statuses

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        try:
            twin.load("sample", replace=True)
            twin.erase(500)
            twin.train(seed=1, epochs=1)
        finally:
            stop.set()
    assert [asker.result() for asker in askers] == [{200}] * 2
    eventually(lambda: before["items"] != client.get(LIST).json()["items"] == twin.recommend(42).to_dict()["items"])
    assert client.get("/api/users/500/recommendations").status_code == 404


@pytest.mark.slow
def test_no_request_trains_even_once_the_data_is_wholly_new(twin, home, tmp_path):
    folder = shutil.copytree(folders.model_folder(home, "served"), folders.model_folder(home, "replaced"))
    (tmp_path / "served_stages.py").write_text(
        "class NoMugs:\n def keep(_, query, items): return ['Mug' not in t for t in items.titles]"
    )
    (tmp_path / "own.toml").write_text("stages = ['served_stages:NoMugs']")
    with Unbubble("replaced") as app:
        app.load("sample")
        with served("replaced", UNBUBBLE_CONFIG=str(tmp_path / "own.toml")) as client:
            learnt = {file: file.read_bytes() for file in (*folder.glob("weights*"), *folder.glob("vectors*"))}
            app.append(items=pd.DataFrame({"id": [f"new{n}" for n in range(130)]}))
            assert client.get(LIST).json()["note"] is None
            events, items = shop(40)
            app.load(events, items=items, replace=True)
            listed = client.get("/api/users/c0/recommendations", params={"k": 32}).json()
            assert "No model fits" in listed["note"]
            assert {entry["title"].split()[1] for entry in listed["items"]} == set(items["category"]) - {"Mug"}
            assert client.get("/api/explore", params={"item": "000"}).json()["items"]
            assert client.get("/api/users/c0/bubble").status_code == 200
            assert learnt == {file: file.read_bytes() for file in (*folder.glob("weights*"), *folder.glob("vectors*"))}
            app.train(epochs=1)
            assert client.get("/api/users/c0/recommendations").json()["note"] is None


def test_a_frozen_neo4j_gives_503_until_it_thaws(client, twin):
    server = psutil.Process(twin.database.local.status().pid)
    server.suspend()
    try:
        # A signal takes a moment to arrive, and a list needs Neo4j for only a millisecond.
        eventually(lambda: server.status() == psutil.STATUS_STOPPED)
        assert [client.get(path).status_code for path in (LIST, "/api/ready", "/api/health")] == [503, 503, 200]
    finally:
        server.resume()
    eventually(lambda: client.get(LIST).status_code == 200)


@pytest.mark.slow
def test_what_is_acknowledged_survives_a_kill_of_either_process_and_is_refreshed(twin):
    first, second, third = ids_of(twin.recommend(42))[:3]
    with served("served", "--refresh-every", "1", UNBUBBLE_TOKEN=TOKEN) as client:
        assert [client.get(LIST, headers={"Authorization": given}).status_code for given in ("", "Bearer wrong")] == [
            401,
            401,
        ]
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert client.post("/api/users/42/feedback", json={"item": first, "kind": "hide"}).status_code == 200
        assert client.post("/api/events", json=[{"user": 42, "item": third}]).status_code == 200
        psutil.Process(twin.database.local.status().pid).kill()
        down = client.get(LIST)
        assert (down.status_code, down.headers["Retry-After"]) == (503, "2")
        eventually(lambda: client.get("/api/ready").status_code == 200)
        assert client.post("/api/users/42/feedback", json={"item": second, "kind": "dislike"}).status_code == 200
        eventually(lambda: not twin.dataset().is_stale)
        eventually(lambda: client.get(LIST).json()["items"] == twin.recommend(42).to_dict()["items"])
    assert not {first, second, third} & set(ids_of(twin.recommend(42, 120)))


def test_events_stock_and_rules_over_http(client, twin):
    first, second, third = ids_of(twin.recommend(3))[:3]
    batch = [{"user": 3, "item": first, "id": "order-1"}, {"user": "anon", "item": second, "event": "dislike"}]
    refused = client.post("/api/events", json=[*batch, {"user": 3}])
    assert (refused.status_code, refused.json()["stored"], refused.json()["faults"][0]["index"]) == (422, 0, 2)
    assert [client.post("/api/events", json=batch).json()["stored"] for _ in range(2)] == [2, 0]
    assert client.post("/api/users/3/join", json={"visitor": "anon"}).json()["events"] == 1
    assert client.patch(f"/api/items/{third}", json={"available": False}).json() == twin.item(third).to_dict()
    rules = {"where": "year>=1990", "at_most": "director=1", "with": "9", "pin": "10", "k": 50}
    listed = client.get("/api/users/3/recommendations", params=rules).json()
    assert listed == twin.recommend(3, **rules).to_dict() | {"list_id": listed["list_id"]}
    assert not {first, second, third} & set(ids_of(twin.recommend(3, 120)))
    assert client.get("/api/users/nobody/recommendations", params={"fallback": True}).json()["items"]
    assert "/api/events" in client.get("/openapi.json").json()["paths"]
