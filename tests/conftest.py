import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from unbubble import Unbubble, folders
from unbubble.cypher.server import LocalServer
from unbubble.gnn.storage import load_model
from unbubble.ingest.sources import read_source

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test sees the developer's own home or server. The heap is the smallest that a load is promised to fit."""
    folder = tmp_path_factory.mktemp("home é")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        patch.setenv("UNBUBBLE_HOME", str(folder))
        patch.setenv("UNBUBBLE_NEO4J_HEAP", "512m")
        yield folder
    LocalServer(folder).stop(patience=0)


@pytest.fixture
def brief_servers(monkeypatch):
    """Servers that a test starts and stops do not live long enough to repay Java's optimising compiler."""
    monkeypatch.setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def database(home):
    with Unbubble() as app:
        yield app.database


@pytest.fixture(scope="session")
def app(home):
    """The sample, loaded in a real Neo4j and trained."""
    with Unbubble("sample") as app:
        app.load("sample")
        app.train(epochs=30)
        yield app


@pytest.fixture(scope="session")
def sample():
    return read_source("sample")[0]


@pytest.fixture(scope="session")
def model(app, home):
    return load_model(folders.model_folder(home, "sample"))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not (folder / "ml-1m.zip").exists():
        pytest.skip("MovieLens-1M is not in ../shared/data")
    return folder


@pytest.fixture
def run():
    """Runs the command line as a user would, and checks that it succeeded or else failed without a traceback."""

    def run(*arguments, fails=False, cwd=None, **environment):
        command = [sys.executable, ROOT / "cli.py", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, timeout=300
        )
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
        )
        yield browser
        browser.close()
