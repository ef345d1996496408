import os
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner
from hypothesis import settings

from unbubble import Unbubble, folders
from unbubble.cli import main
from unbubble.cypher.load import load
from unbubble.cypher.server.local import LocalServer
from unbubble.gnn.model import load_model
from unbubble.ingest.sources import read_source
from unbubble.progress import log

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

ROOT = Path(__file__).parent.parent
SAMPLE_MODEL = ROOT / "tests/released/0.3.0/sample-model"
QUICK_JAVA = "-XX:TieredStopAtLevel=1"
"""A server that does little work does not repay Java's optimising compiler."""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory, request):
    """No test sees the developer's own home or server. The heap is the smallest that a load is promised to fit."""
    folder = tmp_path_factory.mktemp("home é")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        patch.setenv("UNBUBBLE_HOME", str(folder))
        patch.setenv("UNBUBBLE_NEO4J_HEAP", "512m")
        if not any(test.get_closest_marker("slow") for test in request.session.items):
            patch.setenv("JDK_JAVA_OPTIONS", QUICK_JAVA)
        yield folder
    LocalServer(folder).stop(patience=0)


@pytest.fixture
def brief_servers(monkeypatch):
    monkeypatch.setenv("JDK_JAVA_OPTIONS", QUICK_JAVA)


@pytest.fixture(scope="session")
def database(home):
    with Unbubble() as app:
        yield app.database


@pytest.fixture(scope="session")
def app(home):
    """The sample in a real Neo4j, with a small model that 0.3.0 trained."""
    shutil.copytree(SAMPLE_MODEL, folders.model_folder(home, "sample"))
    with Unbubble("sample") as app:
        app.load("sample")
        yield app


@pytest.fixture(scope="session")
def appended(database):
    """A graph, once it has been stored and some tables have been appended to it."""

    def appended(graph, *tables, **options):
        load(database, replace(graph, name="appended"))
        with Unbubble("appended") as app:
            app.append(*tables, **options)
            return app.export()

    return appended


@pytest.fixture(scope="session")
def sample():
    return read_source("sample")[0]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return load_model(shutil.copytree(SAMPLE_MODEL, tmp_path_factory.mktemp("model") / "sample"))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not (folder / "ml-1m.zip").exists():
        pytest.skip("MovieLens-1M is not in ../shared/data")
    return folder


@pytest.fixture
def run(monkeypatch):
    """Runs the command line in this process, and checks that it succeeded or else failed without a traceback."""
    monkeypatch.setattr("unbubble.cli._spare_the_collector", lambda: None)

    def run(*arguments, fails=False, cwd=".", **environment):
        handlers, level = log.handlers, log.level
        try:
            with chdir(cwd):
                done = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
        finally:
            log.handlers = handlers
            log.setLevel(level)
        assert bool(done.exit_code) == fails, done.stderr
        return done

    return run


@pytest.fixture
def spawn():
    """The same in a process of its own, for what only a new process shows."""

    def spawn(*arguments, **environment):
        command = [sys.executable, ROOT / "cli.py", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=300)
        assert not done.returncode, done.stderr
        return done

    return spawn


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
        )
        yield browser
        browser.close()
