"""The audit, one user's bubble, and the simulation."""

import json
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from builders import with_user
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from unbubble import Unbubble
from unbubble.errors import InputError
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.sources import read_source
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.studies.audit import landmarks, measures
from unbubble.studies.audit.log import Log
from unbubble.studies.audit.measures import measure, most_consumed
from unbubble.studies.audit.run import audit
from unbubble.studies.audit.settings import AuditSettings
from unbubble.studies.audit.space import content_space
from unbubble.studies.audit.statistics import risk_ratio
from unbubble.studies.bubble import bubble_of

WEEK, TOPICS, EACH = pd.Timedelta(weeks=1), 8, 30


def news(effect, users=700, seed=0):
    """Half the readers keep to one topic. With an `effect`, those are far likelier to leave in weeks 8 to 12."""
    random, rows = np.random.default_rng(seed), []
    words = [["".join(random.choice(list("bcdfgklmnprst"), 6)) for _ in range(10)] for _ in range(TOPICS)]
    titles = [" ".join(random.choice(words[item // EACH], 4, replace=False)) for item in range(TOPICS * EACH)]
    fame = np.tile(1 / np.arange(1, EACH + 1), TOPICS)
    for user in range(users):
        narrow, joined, pace = user % 2, pd.Timestamp("2020-01-01") + random.random() * 3 * WEEK, random.integers(3, 7)
        chance = fame * (np.arange(len(fame)) // EACH == random.integers(TOPICS) if narrow else 1)
        leaves = random.integers(8, 13) if random.random() < 0.35 + effect * (narrow - 0.5) else 22
        for week in range(leaves - 1):
            rows += [
                (user, item, joined + week * WEEK)
                for item in random.choice(len(fame), pace, False, chance / chance.sum())
            ]
    return pd.DataFrame(rows, columns=["user", "item", "time"]), pd.DataFrame(
        {"item": range(len(titles)), "title": titles}
    )


def graph_from(events, items=None):
    return read_source(events, items=items)[0]


def weeks_log(active):
    """Each user's active weeks, with one event in each."""
    rows = [
        (user, "a", pd.Timestamp("2020-01-01") + (week - 1) * WEEK) for user, weeks in active.items() for week in weeks
    ]
    graph = graph_from(pd.DataFrame(rows, columns=["user", "item", "time"]))
    return Log.of(graph, np.ones((1, 2), np.float32), AuditSettings(most_active=0)), graph


def test_apd_and_ppi_have_the_values_worked_by_hand():
    vectors = np.array([[1, 0], [4, 0], [1, 4], [0, 0]], np.float32)  # a 3-4-5 triangle, and an item with no words
    events = pd.DataFrame({"user": [0, 0, 0, 0, 0, 1, 1], "item": [0, 0, 1, 2, 3, 2, 2]})
    table = measure(events, ["user"], vectors, {"ppi": most_consumed(np.array([9, 1, 5, 1]), 25)})
    assert table.fillna(-1).values.ravel().tolist() == pytest.approx([0, 5, 4, 4, 1 / 4, 1, 2, 1, -1, 0])
    assert most_consumed(np.append(np.arange(1, 1001), [0] * 999), 0.5).nonzero()[0].tolist() == [
        995,
        996,
        997,
        998,
        999,
    ]


@given(st.lists(st.sets(st.integers(0, 39), min_size=2), min_size=1, max_size=6), st.sampled_from([7, 100, 10**6]))
def test_apd_is_the_mean_pairwise_distance_whatever_the_block(sets, cells):
    vectors = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    events = pd.DataFrame([(user, item) for user, items in enumerate(sets) for item in items], columns=["user", "item"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measures, "CELLS", cells)
        found = measure(events, ["user"], vectors, {})["apd"].tolist()
    assert found == pytest.approx([pdist(vectors[list(items)]).mean() for items in sets], abs=1e-5)


def test_a_user_with_20000_items_never_has_all_their_pairs_in_memory():
    vectors = np.eye(2, dtype=np.float32)[np.arange(20_000) % 2]
    tracemalloc.start()
    (apd,) = measure(pd.DataFrame({"user": 0, "item": range(20_000)}), ["user"], vectors, {})["apd"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert apd == pytest.approx(np.sqrt(2) * 10_000 / 19_999)
    assert peak < 20_000**2 / 4


def test_withdrawal_is_over_four_weeks_and_a_silence_past_the_end_is_unknown():
    active = {
        "regular": range(1, 22),
        "paused": [*range(1, 9), *range(13, 22)],
        "returned": [*range(1, 9), *range(14, 22)],
        "gone": range(1, 16),
        "quiet": range(1, 17),
        "brief": range(1, 7),
    }
    log, graph = weeks_log(active)
    users = log.users.set_axis(graph.users["id"]).fillna({"left": 0})
    assert users[["status", "left", "cohort"]].T.to_dict("list") == {
        "regular": ["active", 0, True],
        "paused": ["active", 0, True],
        "returned": ["returned", 9, True],
        "gone": ["withdrawn", 16, True],
        "quiet": ["unknown", 0, True],
        "brief": ["withdrawn", 7, False],
    }
    assert weeks_log({"a": range(1, 16), "b": range(1, 9)})[0].outcomes().empty  # week 12's silence can't be seen out


def test_the_risk_ratio_has_the_values_worked_by_hand():
    exposed, left = (
        pd.Series([True] * 100 + [False] * 100),
        pd.Series([*[True] * 40, *[False] * 60, *[True] * 20, *[False] * 80]),
    )
    error = np.sqrt(1 / 40 - 1 / 100 + 1 / 20 - 1 / 100)
    assert risk_ratio(exposed, left)[:3] == pytest.approx([2, 2 * np.exp(-1.96 * error), 2 * np.exp(1.96 * error)])
    assert risk_ratio(exposed, left & exposed).clear
    assert not risk_ratio(exposed, left & exposed, strata=exposed).clear  # all the difference is between strata


def test_no_feature_uses_an_event_after_week_7():
    events, items = news(0.5, users=60)
    end = events.loc[events["user"] == 0, "time"].min() + 7 * WEEK
    craze = pd.DataFrame({"user": 1, "item": events["item"][:3].tolist() * 500, "time": end})
    features = []
    for log in (events, pd.concat([events[events["time"] < end], craze])):
        graph = graph_from(log, items)
        found = landmarks.landmarks(
            Log.of(graph, content_space(graph).vectors, AuditSettings(top=(5,))), np.array([0]), np.array([7])
        )
        features.append(np.hstack(list(found.features.values())))
    assert features[0] == pytest.approx(features[1])


@pytest.mark.parametrize("vectors", ["text", "graph"])
def test_items_of_one_topic_get_near_vectors(vectors):
    events, items = news(0, users=4)
    found = content_space(
        graph_from(
            events,
            items.assign(topic=items["item"].map(lambda i: f"topic {i // EACH}")) if vectors == "graph" else items,
        ),
        vectors,
    )
    assert pdist(found.vectors[:EACH]).mean() < 0.7 * pdist(found.vectors[::EACH]).mean()


def test_a_planted_effect_is_found_and_reported(database, run, tmp_path, chromium):
    events, items = news(0.5)
    with Unbubble("<b>news") as app:
        app.load(events, items=items)
    done = run("audit", "--out", tmp_path, "--dataset", "<b>news")
    assert "By APD, narrow users withdraw more often" in done.stdout
    assert "Adding diversity improves on activity alone" in done.stdout
    assert "Training" not in done.stderr
    found = json.loads((tmp_path / "audit.json").read_text())
    assert found["withdrawal"]["apd"]["ratio"]["low"] < 0.6 / 0.1 < found["withdrawal"]["apd"]["ratio"]["high"]
    assert found["stability"]["apd"]["value"] > 0.9
    assert len(found["prediction"]["scores"]) == 3 * 5 * 5
    weekly, users = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("weekly", "users"))
    assert {"user", "week", "events", "apd", "ppi_0.5", "ppi_0.1"} <= set(weekly)
    assert weekly["events"].sum() == len(events)
    assert (users["risk"].notna() == (users["status"] != "withdrawn")).all()

    page, requests = chromium.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1") == "Filter-bubble audit of <b>news"
    assert "associations, not causes" in page.inner_text("body")
    assert (
        page.evaluate(
            "[...document.images].map(i => i.naturalWidth > 0 && i.parentNode.previousElementSibling.className)"
        )
        == ["finding"] * 6
    )
    assert len(requests) == 1


def test_where_there_is_no_effect_none_is_found(tmp_path):
    found = audit(graph_from(*news(0)), AuditSettings(), tmp_path)
    assert [effect["clear"] for effect in found["withdrawal"].values()] == [False, False]
    assert not any("Adding diversity improves" in finding for finding in found["findings"])


@pytest.mark.parametrize("rows", [1, 150])
def test_too_little_data_gets_a_statement_and_no_chart(tmp_path, rows):
    events, items = news(0, users=5)
    found = audit(graph_from(events[:rows], items), AuditSettings(), tmp_path)
    assert sum("not measured" in finding for finding in found["findings"]) == 6
    assert b"<img" not in (tmp_path / "report.html").read_bytes()
    with pytest.raises(InputError, match="no events with times"):
        audit(graph_from(events.drop(columns="time")), AuditSettings(), tmp_path)


def test_a_bubble_is_named_with_three_true_ways_out(app, sample, run):
    horror = [item.item for item in app.search("", 120) if "Horror" in item.genres]
    varied = [str(item) for item in range(3, 120, 6)]
    narrow, broad = app.bubble(liked=horror), app.bubble(liked=varied)
    assert narrow.entropy.narrower_than > 0.7 > 0.3 > broad.entropy.narrower_than
    assert narrow.apd.value < broad.apd.value
    assert narrow.mix[0].genre == "Horror"
    shares = {row.genre: row for row in narrow.mix}
    assert len({way.group for way in narrow.ways_out}) == 3
    for way in narrow.ways_out:
        assert (way.group in way.genres, way.path.nodes[1].id in horror) == (True, True)
        assert shares[way.group].history < shares[way.group].everyone
    dramas = [item.item for item in app.search("", 120) if "Drama" in item.genres and item.item not in varied][:20]
    assert (narrow.verdict, broad.verdict, app.bubble(liked=varied + dramas).trend) == ("narrow", "broad", "unknown")
    assert not any("Horror" in way.genres for way in narrow.ways_out)
    assert narrow.ways_out[0] not in app.bubble(liked=horror, disliked=narrow.ways_out[0].item).ways_out
    assert not re.search("APD|PPI|bits", " ".join(narrow.summary))
    listed = app.recommend(42, diversity=0, allow=["1", "9", "10", "11"])
    assert f"your list of {len(listed.items)}," in " ".join(app.bubble(42, allow=["1", "9", "10", "11"]).summary)
    state = app.with_state(lambda state: state)
    for order, trend in ((varied + dramas, "narrowing"), (dramas + varied, "widening")):
        context = UserContext.of("me", Snapshot(with_user(sample, "me", [(item, 5) for item in order])))
        assert bubble_of(context, Request(), state.population(), state.recommender()).trend == trend
    assert "too short" in app.bubble(liked=["1"]).summary[0]
    assert json.loads(run("bubble", 42, "--json", "--dataset", "sample").stdout) == app.bubble(42).to_dict()
    assert "█" in run("bubble", 42, "--dataset", "sample").stdout


def test_diversity_widens_simulated_consumption_and_poor_lists_cost_satisfaction(app, run, tmp_path):
    events = len(app.export().events)
    assert "Simulated" in run("simulate", "--out", tmp_path, "--rounds", 5, "--users", 80, "--dataset", "sample").stdout
    last = pd.read_csv(tmp_path / "rounds.csv").groupby("system").last()
    assert last.at["diversity on", "entropy"] > last.at["diversity off", "entropy"]
    assert last.at["most popular", "similarity"] > last.at["diversity on", "similarity"]
    assert last.at["most popular", "satisfaction"] < last.at["diversity off", "satisfaction"]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(said in report for said in ("users of this dataset are simulated", "What was found", "<dt>APD:"))
    assert len(app.export().events) == events
