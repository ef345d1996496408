import functools
import hashlib
import http.server
import shutil
import threading
from pathlib import Path

import pytest
from builders import MOVIES, write_dbpedia, write_movielens

from unbubble import download
from unbubble.errors import DownloadError
from unbubble.ingest.presets import published
from unbubble.ingest.sources import read_source


class Publisher(http.server.SimpleHTTPRequestHandler):
    """Answers with the statuses listed in a file's `.fails` first."""

    def do_GET(self):
        fails = Path(f"{self.translate_path(self.path)}.fails")
        if fails.exists() and (statuses := fails.read_text().split()):
            fails.write_text(" ".join(statuses[1:]))
            self.send_error(int(statuses[0]))
        else:
            super().do_GET()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server that publishes a tiny MovieLens and its graph."""
    site = write_dbpedia(tmp_path / "site")
    shutil.make_archive(site / "ml-1m", "zip", write_movielens(tmp_path / "ml-1m"))
    for name in ("RATINGS", "GRAPH"):
        sums = {file: hashlib.sha256((site / file).read_bytes()).hexdigest() for file in getattr(published, name)}
        monkeypatch.setattr(published, name, sums)
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    handler = functools.partial(Publisher, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("UNBUBBLE_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("UNBUBBLE_CACHE", str(tmp_path / "cache"))
        yield site
        server.shutdown()


def test_the_default_source_is_downloaded_once(mirror):
    graph, _ = read_source("ml-1m")
    shutil.rmtree(mirror)
    assert graph.name == "ml-1m"
    assert "Tim Burton" in set(read_source("ml-1m")[0].entities["name"])


def test_a_cached_file_cut_in_half_is_fetched_again(mirror):
    cached = published.download_ratings()
    whole = cached.read_bytes()
    cached.write_bytes(whole[: len(whole) // 2])
    assert published.download_ratings().read_bytes() == whole


def test_a_file_that_fails_its_checksum_is_not_kept(mirror, tmp_path):
    (mirror / "ml-1m.zip").write_bytes(b"something else")
    with pytest.raises(DownloadError, match=r"ml-1m.zip does not match its checksum"):
        published.download_ratings()
    assert not list((tmp_path / "cache").iterdir())


def test_a_missing_file_names_its_address_and_the_way_round(mirror):
    (mirror / "kg/test.dat").unlink()
    with pytest.raises(DownloadError, match=r"127.0.0.1.*kg/test.dat.*404.*--kg"):
        published.download_graph()


def test_a_busy_server_is_asked_again_and_its_status_is_named(mirror):
    (mirror / "ml-1m.zip.fails").write_text("503 " * 4 + "429 503")
    with pytest.raises(DownloadError, match=r"answered 503.*load-kg ml-1m.zip`"):
        published.download_ratings()
    assert published.download_ratings().exists()


def test_ones_own_copy_of_movielens_gets_its_graph_and_other_films_do_not(mirror, tmp_path):
    own = write_movielens(tmp_path / "own", MOVIES + "608::Fargo (1996)::Crime\n2571::Matrix, The (1999)::Action\n")

    def has_graph(*given):
        return "Tim Burton" in set(read_source(*given)[0].entities["name"])

    (mirror / "i2kg_map.tsv.fails").write_text("404")
    assert "Could not download" in str(read_source(own)[1])
    assert [has_graph(own), has_graph(own, "none"), has_graph(tmp_path / "ml-1m")] == [True, False, False]
