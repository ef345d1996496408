"""Outside scores, the user's own stages, and settings."""

import json
import re
import sys
import tomllib
from dataclasses import replace
from typing import get_type_hints

import numpy as np
import pandas as pd
import pytest
from builders import NARROW, graph_of, ids_of, outcome_for, planted_graph, train
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

from unbubble import ListSettings, Unbubble
from unbubble.api import keywords
from unbubble.cli.lists import recommend
from unbubble.errors import InputError, StageError
from unbubble.evaluation.plan import Plan
from unbubble.evaluation.tuning.fit import fit
from unbubble.gnn.model import load_model, save_model
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.scores import ScoreTable
from unbubble.recommender.engine import Recommender
from unbubble.recommender.request import Filters
from unbubble.studies.audit.settings import AuditSettings, LoopSettings
from unbubble.studies.explore.survey import Survey

SAMPLE = ("--dataset", "sample")


def stage(**methods):
    return type("Mine", (), {name: staticmethod(method) for name, method in methods.items()})()


@pytest.fixture
def with_stages(model, sample):
    return lambda *stages: Recommender(model, Snapshot(sample), stages=stages)


@pytest.fixture
def untrained(app, tmp_path):
    """The sample, from a home that has no model."""
    with Unbubble("sample", home=tmp_path, address=app.database.address) as bare:
        yield bare
    assert not list(tmp_path.rglob("*.safetensors"))


def test_the_manuals_examples_run_as_they_stand(app, run, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    scores, mine, *uses = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "mine.py").write_text(mine)
    (tmp_path / "unbubble.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    listed = json.loads(run("recommend", 42, "--json", "--config", "unbubble.toml", *SAMPLE).stdout)["items"]
    assert len({entry["title"][0] for entry in listed}) == 10
    assert len({entry.title[0] for entry in app.recommend(42, diversity=0.7).items}) < 10
    exec("\n".join([scores, *uses]), {})
    first, *reasons, settings = capsys.readouterr().out.splitlines()
    assert re.search(r"870\.0.*31\.0", first)
    assert len({line[0] for line in reasons}) == len(reasons) == 10
    assert settings == "10 0.1 0.4"


def test_each_kind_of_stage_has_its_effect(with_stages):
    plain = with_stages().recommend("42", diversity=0)
    best, *rest = ids_of(plain)
    worst = ids_of(with_stages().recommend("42", 120, 0))[-1]

    def ids(**methods):
        return ids_of(with_stages(stage(**methods)).recommend("42", diversity=0))

    assert ids(keep=lambda _, items: [item != best for item in items.ids])[:9] == rest
    assert ids(signals=lambda _, items: {"margin": [50 * (item == worst) for item in items.ids]})[:2] == [worst, best]
    unseen = sorted(ids_of(with_stages().recommend("42", 120, 0)), key=int)
    assert ids(rank=lambda _, items: items.with_scores([-int(item) for item in items.ids])) == unseen[:10]
    bonus = stage(signals=lambda _, items: {"margin": [50 * (item == worst) for item in items.ids]})
    outside = stage(score=lambda *_: {best: 2, worst: 1})
    assert ids_of(with_stages(outside, bonus).recommend("42", diversity=0)) == [worst, best]
    assert ids(rerank=lambda _, items: items.take(range(1, len(items))))[:9] == rest
    only_paths = outcome_for(with_stages(stage(candidates=lambda _, items: items.head(0))), "42").ranked
    assert set(only_paths.rows) == set(only_paths.paths.leaves.node)
    shouting = stage(explain=lambda _, items: items.with_fields(reason=[reason.upper() for reason in items["reason"]]))
    assert with_stages(shouting).recommend("42", diversity=0).items[0].reason == plain.items[0].reason.upper()


def test_a_reranker_that_changes_nothing_changes_nothing_and_pages_follow_one_that_does(with_stages):
    assert with_stages(stage(rerank=lambda _, items: items)).recommend("42") == with_stages().recommend("42")
    backwards = with_stages(stage(rerank=lambda _, items: items.take(np.arange(len(items))[::-1])))
    pages = [outcome_for(backwards, "42", page=page).listed.ids for page in (1, 2)]
    assert len({*pages[0], *pages[1]}) == 20
    assert "passes the filters" in with_stages(stage(rerank=lambda _, items: items.head(3))).recommend("42").note


@pytest.mark.parametrize(
    "methods",
    [
        {"keep": lambda _, items: [True]},
        {"keep": lambda _, items: items.ids},
        {"signals": lambda _, items: {"x": [np.nan] * len(items)}},
        {"signals": lambda _, items: {"popularity": items.scores}},
        {"score": lambda _, items: [1.0]},
        {"rerank": lambda _, items: items.ids},
        {"rerank": lambda _, items: items.take([0, 0])},
        {"rerank": lambda query, _: query.history},
    ],
)
def test_a_stage_that_returns_the_wrong_thing_is_named(with_stages, methods):
    with pytest.raises(StageError, match=rf"Mine\.{next(iter(methods))} must return"):
        with_stages(stage(**methods)).recommend("42")


def test_outside_scores_keep_their_order_on_any_scale_and_need_no_model(untrained, sample):
    seen = {user: set(sample.items["id"][own]) for user, own in sample.events.groupby("user")["item"]}

    @given(st.integers(1, 500), st.dictionaries(st.integers(1, 120), st.integers(-9, 9)), st.sampled_from([0.5, 1]))
    def check(user, scores, diversity):
        row = sample.users["id"].tolist().index(str(user))
        ordered = [str(item) for item in sorted(scores, key=lambda item: -scores[item]) if str(item) not in seen[row]]
        listed = untrained.recommend(user, diversity=0, scores=scores)
        assert [(entry.item, entry.score) for entry in listed.items] == [(i, scores[int(i)]) for i in ordered[:10]]
        assert (listed.note is None) == (len(ordered) >= 10)
        rescaled = {item: 1e9 + 3.0**score for item, score in scores.items()}
        wide = [ids_of(untrained.recommend(user, 10, diversity, scores=given)) for given in (scores, rescaled)]
        assert wide[0] == wide[1]
        assert len(wide[0]) == len(listed.items)

    check()


def test_a_table_of_scores_is_diversified_and_explained(untrained, app, sample, run, tmp_path):
    dramas = {item.item: 100 * ("Drama" in item.genres) + int(item.item) / 9 for item in app.search("", 120)}
    rows = [(user, item, score) for user in ("7", "42", "nobody") for item, score in dramas.items()]
    pd.DataFrame(rows, columns=["user_id", "item_id", "score"]).to_csv(tmp_path / "theirs.csv", index=False, sep=";")
    done = run("recommend", "--all", "--scores", tmp_path / "theirs.csv", "--out", tmp_path / "all.jsonl", *SAMPLE)
    assert "such as 'nobody'" in done.stderr
    assert "498 users" in done.stderr
    lists = list(map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines()))
    assert lists == [untrained.recommend(user, scores=dramas).to_dict() for user in (7, 42)]
    assert all(entry["path"] for listed in lists for entry in listed["items"])
    counts = [sum("Drama" in e.genres for e in untrained.recommend(7, 10, d, scores=dramas).items) for d in (0, 0.5)]
    assert counts == [10, 7]


def test_evaluate_scores_outside_scores_before_and_after(untrained, tmp_path):
    untrained.evaluate(tmp_path, only=["split"])
    pd.read_parquet(tmp_path / "held_out.parquet").assign(score=1).to_parquet(tmp_path / "oracle.parquet")
    (system,) = untrained.evaluate(tmp_path, only=["model"], scores=tmp_path / "oracle.parquet")["systems"]
    assert system["at"]["10"]["ndcg"]["mean"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item,score\n1,2,0.5\n1,2,0.7\n", "row 3: user '1' already has another score"),
        ("user,item,score\n1,2,high\n", "line 2: 'high' in score is not a number"),
        ("user,item,score\n1,2,\n", "line 2: '' in score"),
        ('user,item,score\n1,2,"1,200"\n1,3,900\n', "thousands or decimals"),
        ("user,item,score\n1,002,1\n", "leading zeros"),
        ("user,item,score\n1,Jaws,1\n", "No item of .* such as 'Jaws'"),
        ("user,item\n1,2\n", "no column called score"),
        ("1,2,0.5\n", "needs a header"),
    ],
)
def test_a_bad_table_of_scores_is_refused(sample, tmp_path, text, message):
    (tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        ScoreTable(tmp_path / "theirs.csv", sample)


@pytest.mark.parametrize("scores", [{"1": np.nan}, {"1": "high"}, {"Jaws": 1}, {1: 2, "1": 3}, [0.5]])
def test_bad_scores_in_a_call_are_refused(app, scores):
    with pytest.raises(InputError):
        app.recommend(42, scores=scores)


def test_ids_that_a_spreadsheet_wrote_as_thousands_are_refused():
    graph = graph_of("x", ["7", "1196"], [("1", "7", 5)])
    with pytest.raises(InputError, match="'1,196' has a thousands separator"):
        ScoreTable(pd.DataFrame({"user": "1", "item": ["7", "1,196"], "score": [2, 1]}), graph)


def test_printed_settings_are_a_config_file_that_changes_nothing_until_it_is_edited(app, run, tmp_path):
    printed, file = run("settings", *SAMPLE).stdout, tmp_path / "all.toml"
    assert tomllib.loads(printed) == app.settings.model_dump()
    assert app.settings.linear_penalty == 500 != ListSettings().linear_penalty
    assert "# None" not in printed
    file.write_text(printed)
    with Unbubble("sample", config=file) as other:
        assert other.recommend(42) == app.recommend(42)
        other.settings = ListSettings(diversity=0)
        assert other.recommend(42) == app.recommend(42, diversity=0) != app.recommend(42)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("entropy_prize = 1", "Did you mean 'entropy_price'"),
        ("other_genres = 2", "2 for other_genres"),
        ("pool = ", "can't be read as TOML"),
        ("stages = 'mine:X'", "as a list"),
        ("stages = ['absent:X']", "'absent:X' can't be imported"),
        ("stages = ['decimal:Context']", "Context is no stage"),
        ("exposure_quota = 9", "only training can change"),
    ],
)
def test_a_bad_config_file_is_refused(app, run, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    assert message in run("recommend", 42, *SAMPLE, fails=True, UNBUBBLE_CONFIG=str(tmp_path / "bad.toml")).stderr


def test_training_builds_in_only_the_settings_that_shape_its_tables():
    graph, own = planted_graph(users=40), ListSettings(largest_bonus=0.01, linear_penalty=7, entropy_price=5)
    model = fit(graph, NARROW.model_copy(update={"epochs": 1}), train, own)
    saved = Recommender(model, Snapshot(graph)).settings
    assert (saved.linear_penalty, saved.entropy_price < 1, float(model.exposure.max()) <= 0.01) == (7, True, True)
    assert Recommender(model, Snapshot(graph), own).settings.entropy_price == 5


def test_a_setting_of_format_2_keeps_its_value_under_its_new_name(model, sample, tmp_path):
    save_model(
        replace(model, description=model.description.model_copy(update={"listing": {"shift_share": 0.3}})), tmp_path
    )
    assert Recommender(load_model(tmp_path), Snapshot(sample)).settings.long_tail_share == 0.3


def test_the_typed_keywords_and_the_options_are_the_fields_that_are_checked():
    for typed, checked in {
        keywords.FilterKeywords: Filters,
        keywords.ReadKeywords: ReadOptions,
        keywords.SurveyKeywords: Survey,
        keywords.AuditKeywords: AuditSettings,
        keywords.SimulationKeywords: LoopSettings,
        keywords.EvaluationKeywords: Plan,
    }.items():
        assert set(get_type_hints(typed)) == {
            name if name == "with_" else field.alias or name for name, field in checked.model_fields.items()
        }
    assert Filters.model_fields.keys() <= {option.name for option in recommend.params}
