"""The command line."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
from builders import write_dbpedia, write_movielens
from conftest import ROOT

from unbubble.errors import InputError

SAMPLE = ("--dataset", "sample")


def imported(done):
    return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def test_help_imports_nothing_heavy(spawn):
    done = spawn("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "click" in imported(done)
    assert not imported(done) & {"torch", "neo4j", "numpy", "pandas", "pydantic"}


def test_files_to_an_explained_list_training_on_the_way(run, tmp_path):
    loaded = run("load-kg", write_movielens(tmp_path / "tiny"), "--kg", write_dbpedia(tmp_path / "kg"))
    assert "Loaded tiny: 2 users, 5 films, 4 events" in loaded.stdout
    unknown = run("recommend", "nobody", fails=True)
    assert "no user 'nobody'" in unknown.stderr
    assert "--liked" in unknown.stderr
    assert "Training" not in unknown.stderr
    done = run("recommend", 1)
    assert "Training" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("Saved the model")
    assert "You gave Beetlejuice 5 stars, and Tim Burton directed both." in done.stdout

    run("load-kg", write_movielens(tmp_path / "tiny", ratings="1::12::5::1\n"), "--dataset", "tiny")
    assert "Retraining is due" in run("recommend", 1).stderr
    assert "retraining is due" in run("doctor").stdout


def test_a_folder_called_ml_1m_is_read_and_nothing_is_downloaded(run, tmp_path):
    write_movielens(tmp_path / "ml-1m")
    done = run("load-kg", "ml-1m", "--dataset", "own", cwd=tmp_path, UNBUBBLE_DATA_MIRROR="unusable")
    assert "Loaded own: 2 users" in done.stdout


def test_the_manuals_python_example_runs(app, capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/usage.md").read_text(encoding="utf-8"), re.DOTALL)[1])
    assert capsys.readouterr().out.count(" - You gave ") == 5


def test_one_list_and_the_batch_agree_whatever_the_hash_seed(app, spawn, tmp_path):
    done = spawn("recommend", 42, "--json", *SAMPLE, PYTHONHASHSEED="1", PYTHONPROFILEIMPORTTIME="1")
    variables = {"PYTHONHASHSEED": "2", "PYTHONPROFILEIMPORTTIME": "1"}
    batch = spawn("recommend", "--all", "--out", tmp_path / "all.jsonl", *SAMPLE, **variables)
    assert "torch" not in imported(done) | imported(batch)
    lists = {listed["user"]: listed for listed in map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())}
    assert len(lists) == 500
    assert lists["42"] == json.loads(done.stdout) == app.recommend(42).to_dict()


@pytest.mark.slow
def test_an_export_trains_with_no_database(app, run, spawn, tmp_path):
    run("export", "--out", tmp_path / "graph", "--before", "2001-06-01", *SAMPLE)
    elsewhere = {"UNBUBBLE_HOME": str(tmp_path / "home"), "PYTHONPROFILEIMPORTTIME": "1"}
    assert "neo4j" not in imported(spawn("train", "--from", tmp_path / "graph", "--epochs", 1, **elsewhere))
    assert (tmp_path / "home/models/sample/manifest.json").exists()


def test_browse_prints_only_the_link_and_db_password_only_the_password(app, run):
    password, done = run("db", "password").stdout, run("browse", 42, "--no-open", *SAMPLE)
    assert password == f"{app.database.address.password}\n"
    assert done.stdout == f"{app.browse(42)}\n"
    assert "db password" in done.stderr
    assert password.strip() not in done.stdout + done.stderr
    assert app.database.address.uri in run("db", "status").stdout


def test_the_demo_falls_back_to_the_sample_and_says_so(app, run, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = run("demo", UNBUBBLE_DATA_MIRROR=mirror, UNBUBBLE_CACHE=str(tmp_path))
    assert "simulated viewers" in done.stderr
    assert " 10. " in done.stdout
    assert done.stdout.endswith(f"{app.browse(42)}\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recommend", "either a USER"),
        ("recommend --all", "--out"),
        ("recommend -8845 -k 3 --dataset sample", "no user '-8845'"),
        ("feedback 42 -8845 --hide --dataset sample", "no film '-8845'"),
        ("recommend --jsno", "No such option"),
        ("recommend --all --out lists.xlsx", ".jsonl"),
        ("recommend 42 -k 100000", "1<=x<=1000"),
        ("recommend 42 --diversity nan", "nan for diversity"),
        ("recommend 42 --dataset typo", "no dataset 'typo'"),
        ("recommend 42 --liked Jaws", "either a USER"),
        ("recommend 42 --genre Comdey --dataset sample", "Did you mean 'Comedy'?"),
        ("feedback 42 1 --like --hide", "one of --like"),
        ("load-kg sample --column user", "ROLE=NAME"),
        ("load-kg absent.zip", "absent.zip does not exist"),
        ("load-kg sample --paper", "Leave out"),
    ],
)
def test_a_mistake_gets_a_message(app, run, arguments, message):
    done = run(*arguments.split(), fails=True)
    assert message in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("arguments", [{"k": 0}, {"k": 2.5}, {"diversity": 2}, {"diversity": "high"}])
def test_the_api_refuses_what_the_command_line_does(app, arguments):
    with pytest.raises(InputError):
        app.recommend(42, **arguments)


@pytest.mark.slow
def test_the_wheel_runs_the_main_job_outside_the_checkout(database, tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), site], check=True)
    script = (
        "import unbubble; app = unbubble.Unbubble('wheel'); app.load('sample'); app.train(epochs=1);"
        "print(unbubble.__file__, len(app.recommend(42).items), app.browse(42)[:4])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=site, env=os.environ | {"PYTHONPATH": str(site)}
    )
    assert printed.decode().split() == [str(site / "unbubble/__init__.py"), "10", "http"]
