"""Kills, a full disk and several processes at once, on real processes. test_store and test_server have Neo4j's."""

import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from builders import planted_graph
from serving import eventually

from unbubble import Address, Unbubble, folders
from unbubble.gnn.model import fingerprint, load_model, save_model
from unbubble.graph.export import save_graph
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.engine import Recommender
from unbubble.recommender.settings import ListSettings

EAGER = "from unbubble.gnn import checkpoints; checkpoints.SECONDS_BETWEEN = 0; from unbubble.cli import main; main()"


@pytest.fixture
def offline(app, home, sample, tmp_path):
    """A home with the sample's model and no database, and an export to use there."""
    shutil.copytree(folders.model_folder(home, "sample"), tmp_path / "models/sample")
    save_graph(sample, tmp_path / "export")
    return {"UNBUBBLE_HOME": str(tmp_path)}


def killed_at(appeared, *arguments, **environment):
    with subprocess.Popen([sys.executable, "-c", EAGER, *map(str, arguments)], env=os.environ | environment) as process:
        eventually(lambda: any(appeared()) or process.poll() is not None)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def torchrun(*arguments, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    command = [sys.executable, "-m", "torch.distributed.run", *address, "--nproc-per-node", "2", "-m", "unbubble"]
    done = subprocess.run(
        [*command, *map(str, arguments)], env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert not done.returncode, done.stderr
    return done


def test_a_killed_training_leaves_the_old_model_and_resumes_to_the_same_end(spawn, model, tmp_path):
    save_graph(planted_graph("sample", users=25), tmp_path / "export")  # too few users for trial runs
    arguments, folder = ("train", "--from", tmp_path / "export", "--epochs", 200), tmp_path / "models/sample"
    spawn(*arguments, UNBUBBLE_HOME=str(tmp_path))
    whole = fingerprint(load_model(folder))
    save_model(model, folder)
    killed_at(lambda: folder.glob("checkpoint-*.safetensors"), *arguments, UNBUBBLE_HOME=str(tmp_path))
    assert fingerprint(load_model(folder)) == fingerprint(model)
    assert "Resuming from the checkpoint" in spawn(*arguments, UNBUBBLE_HOME=str(tmp_path)).stderr
    assert fingerprint(load_model(folder)) == whole
    assert not list(folder.glob("checkpoint-*.safetensors"))


def test_a_killed_batch_leaves_the_old_file_and_the_next_clears_up(run, offline, tmp_path):
    (out := tmp_path / "all.csv").write_text("yesterday's")
    arguments = "recommend", "--all", "--out", out, "--from", tmp_path / "export"
    killed_at(lambda: tmp_path.glob("*.part"), *arguments, **offline)
    assert out.read_text() == "yesterday's"
    run(*arguments, "-k", 1, **offline)
    assert (len(out.read_text(encoding="utf-8").splitlines()), list(tmp_path.glob("*.part"))) == (501, [])


@pytest.mark.parametrize("arguments", ["train --epochs 1", "recommend --all --out all.parquet"])
@pytest.mark.slow
def test_with_no_room_to_write_the_message_names_the_file_and_nothing_is_lost(offline, model, tmp_path, arguments):
    """A limit on the size of a file fails a write part of the way through, as a full disk does."""
    (tmp_path / "all.parquet").write_text("yesterday's")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "unbubble", *arguments.split(), "--from", "export"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        cwd=tmp_path,
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert re.search(r"\.(safetensors|parquet) can't be used: .*File too large", done.stderr)
    assert (tmp_path / "all.parquet").read_text() == "yesterday's"
    assert fingerprint(load_model(tmp_path / "models/sample")) == fingerprint(model)
    assert not list(tmp_path.rglob("*.part"))


def test_two_processes_write_the_batch_that_one_does(run, offline, tmp_path):
    for launch, name in ((run, "one.jsonl"), (torchrun, "two.jsonl")):
        launch("recommend", "--all", "--out", tmp_path / name, "--from", tmp_path / "export", "-k", 3, **offline)
    assert (tmp_path / "one.jsonl").read_bytes() == (tmp_path / "two.jsonl").read_bytes()


@pytest.mark.slow
def test_two_processes_train_a_model_that_finds_the_planted_answer(tmp_path):
    save_graph(graph := planted_graph(), tmp_path / "export")
    assert (
        torchrun("train", "--from", tmp_path / "export", "--epochs", 25, UNBUBBLE_HOME=str(tmp_path)).stderr.count(
            "Saved"
        )
        == 1
    )
    encoder_alone = ListSettings(encoder_weight=1, linear_weight=0, walk_weight=0, unreached_penalty=0)
    recommender = Recommender(load_model(tmp_path / "models/planted"), Snapshot(graph), encoder_alone)
    for user in range(24):
        assert {entry.item[0] for entry in recommender.recommend(f"u{user}", 3, 0).items} == {str(user % 8)}


@pytest.mark.slow
def test_vectors_learnt_from_an_export_serve_explore_with_no_more_learning(run, app, tmp_path):
    save_graph(app.export(), tmp_path / "export")
    run("train", "--from", tmp_path / "export", "--epochs", 1, "--vectors", UNBUBBLE_HOME=str(tmp_path))
    written = {file: file.stat().st_mtime_ns for file in (tmp_path / "models/sample").glob("vectors-*")}
    with Unbubble("sample", home=tmp_path, address=app.database.address) as serving:
        assert serving.explore("Alien", vectors="multifactor").items
        assert serving.explore("Alien", vectors="skipgram").items
    assert {file: file.stat().st_mtime_ns for file in (tmp_path / "models/sample").glob("vectors-*")} == written


def test_through_a_routing_address_a_user_reads_their_own_feedback(app):
    local = app.database.address
    with Unbubble(
        "sample", address=Address(local.uri.replace("bolt", "neo4j"), local.username, local.password)
    ) as routed:
        top = routed.recommend(5).items[0].item
        routed.feedback(5, top, "hide")
        assert top not in [entry.item for entry in routed.recommend(5).items]
        routed.undo_feedback(5, top)
