import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import graph_of, outcome_for, planted_graph

from unbubble import folders
from unbubble.cypher.load import load
from unbubble.errors import InputError
from unbubble.evaluation.baselines import diversify, factorisation, linear, roster
from unbubble.evaluation.baselines.tuning import tune
from unbubble.evaluation.metrics import Metrics, top
from unbubble.evaluation.outside_lists import read_lists
from unbubble.evaluation.paper import train_paper_model
from unbubble.evaluation.plan import Plan
from unbubble.evaluation.run import evaluate
from unbubble.evaluation.splits import split_events
from unbubble.evaluation.trial import Trial
from unbubble.recommender.config import Config


@pytest.fixture(scope="module")
def small(sample):
    return replace(sample, name="small").with_events(sample.events[sample.events["user"] < 40])


@pytest.fixture(scope="module")
def planted():
    return split_events(planted_graph(), "user")


def test_the_three_splits_cut_where_they_say():
    def parts(split):
        return [part[part["user"] == 0]["item"].tolist() for part in (split.train.events, split.hidden, split.held_out)]

    graph = graph_of("x", "0123456789", [(u, str(i), 5) for u, n in (("1", 10), ("late", 2)) for i in range(n)])
    assert parts(split_events(graph, "user")) == [[0, 1, 2, 3, 4, 5, 6, 7], [], [8, 9]]
    assert parts(split_events(graph, "kgglm")) == [[0, 1, 2, 3, 4, 5], [6, 7], [8, 9]]
    dated = split_events(graph, "date", 3 * 10**9)
    assert (parts(dated), dated.users.tolist()) == ([[0, 1, 2], [], [3, 4, 5, 6, 7, 8, 9]], [0])
    with pytest.raises(InputError, match="both sides"):
        split_events(graph, "date", 0)


@pytest.mark.parametrize("kind", ["user", "date", "kgglm"])
def test_changing_what_is_held_out_changes_no_weight_and_no_setting(small, tmp_path, kind):
    split = split_events(small, kind)
    later = small.events.index.isin([*split.hidden.index, *split.held_out.index])
    changed = small.events.copy()
    changed.loc[later, "item"] = np.random.default_rng(0).integers(120, size=later.sum())
    changed.loc[later, "rating"] = 1
    plan = Plan(split=kind, epochs=1, only=("model", "simple-baselines"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unbubble.evaluation.trial.FAITHFULNESS_USERS", 2)
        a, b = (evaluate(graph, plan, tmp_path)["systems"] for graph in (small, small.with_events(changed)))
    assert a[0]["weights_sha256"] == b[0]["weights_sha256"]
    assert a[-1]["settings"] == b[-1]["settings"]
    assert a[0]["at"] != b[0]["at"]


@pytest.mark.parametrize(
    "sweep",
    [
        linear.ease,
        linear.entropy_clusters,
        partial(factorisation.factorisation, neural=False, seed=0),
        partial(factorisation.factorisation, neural=True, seed=0),
    ],
    ids=["EASE", "entropy clusters", "FM", "NFM"],
)
def test_a_baseline_finds_the_planted_answer(planted, sweep, monkeypatch):
    monkeypatch.setattr(factorisation, "DECAYS", (0.1,))
    lists = top(tune(sweep, planted).scores, planted, 3)
    assert (lists // 8 == planted.users[:, None] % 8).mean() > 0.9
    assert not planted.barred.toarray()[np.arange(len(lists))[:, None], lists].any()


def test_the_papers_model_learns_and_keeps_to_its_budget(planted):
    _, recommender = train_paper_model(planted.train, 0, None, "cpu", Config())
    assert (Trial(recommender, planted).lists(0)[:, :3] // 8 == planted.users[:, None] % 8).mean() > 0.9
    leaves = pd.DataFrame(outcome_for(recommender, "u0").ranked.paths.leaves._asdict())
    assert leaves.groupby("metapath")["node"].nunique().max() <= 5


@pytest.mark.parametrize(("method", "strength"), [(diversify.fairco, 0.5), (diversify.ziegler, 0.7)])
def test_a_diversifier_widens_lists_and_at_zero_does_nothing(small, method, strength):
    split = split_events(small, "user")
    judge = Metrics(split)
    scores = linear.random(split, 0) + judge.member[:-1, 0]  # one genre above all
    assert (method(scores, split, 10, 0) == top(scores, split, 10)).all()
    plain, wide = (judge.score(method(scores, split, 10, s))[10]["one_genre_share"]["mean"] for s in (0, strength))
    assert wide < plain / 2


def test_outside_lists_read_alike_in_every_layout(planted, tmp_path):
    files = {
        "plain.csv": "user,item\nu0,0-1\nu0,0-0\nu1,1-0\n",
        "ranked.csv": "\ufeffRank, User ,Item\r\n10,u0,0-0\r\n\r\n2,u0,0-1\r\n1,u1,1-0\r\n",
        "scored.csv": "user;item;score\nu0;0-0;0.2\nu0;0-1;0.9\nu1;1-0;1\n",
        "ours.jsonl": '{"user": "u0", "items": [{"item": "0-1"}, "0-0"]}\n\n{"user": "u1", "items": ["1-0"]}',
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
        lists, note = read_lists(tmp_path / name, planted)
        assert (lists[:3, :2].tolist(), note) == ([[1, 0], [8, -1], [-1, -1]], "2 of 240 users have a list")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item\nu0,0-1\n\nu0,99\n", "line 4: there is no item '99'"),
        ("user,item\nu0,0-1\nu0,0-1\n", "line 3: .* already"),
        ("user,item,score\nu0,0-1,1\nu0,0-2,NaN\n", "line 3: 'NaN' in score"),
        ("who,what\nu0,0-1\n", "needs a header"),
        ("user,item\n", "no list for any user"),
    ],
)
def test_bad_outside_lists_are_refused(planted, tmp_path, text, message):
    (tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_lists(tmp_path / "theirs.csv", planted)


def test_what_cannot_work_is_refused_before_any_training(small, tmp_path, monkeypatch):
    monkeypatch.setattr(roster, "MAX_CELLS", 100)
    for plan, message in [
        ({}, "dense matrices"),
        ({"split": "user", "cut_off": "2001-06-01"}, "belongs to --split date"),
        ({"preset": "paper", "only": ["ablations"]}, "default model"),
        ({"split": "random"}, "'random' for split"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(small, Plan.checked(**plan), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_command_writes_the_whole_report_and_no_model(database, small, run, home, tmp_path, chromium):
    load(database, small)
    run("evaluate", "--out", tmp_path, "--only", "split")
    oracle = tmp_path / "<img src=x> $a$ | oracle.csv"
    pd.read_parquet(tmp_path / "held_out.parquet").to_csv(oracle)
    printed = run("evaluate", "--out", tmp_path, "--epochs", 2, "--lists", oracle).stdout

    systems = {system["name"]: system for system in json.loads((tmp_path / "metrics.json").read_text())["systems"]}
    roles = pd.Series([system["role"] for system in systems.values()]).value_counts().to_dict()
    assert roles == {"baseline": 10, "ablation": 6, "diversity": 5, "model": 1, "outside": 1}
    assert systems[oracle.name]["at"]["10"]["ndcg"]["mean"] == pytest.approx(1)
    assert list(systems["unbubble"]["at"]) == [str(k) for k in range(10, 101, 10)]
    assert {"cited", "other_recent", "latest"} <= set(systems["unbubble"]["faithfulness"])
    assert "unbubble is less accurate than" in printed
    assert not folders.model_folder(home, "small").exists()

    page, requests = chromium.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True] * 3
    assert page.get_by_role("cell", name=oracle.name, exact=True).count() == 1
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
