"""The learnt ranker and its signals, on logs with a planted answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import NARROW, graph_of, ids_of, planted_graph, shop, train, with_user
from hypothesis import given
from hypothesis import strategies as st

from unbubble import Unbubble
from unbubble.errors import InputError
from unbubble.evaluation.plan import Plan
from unbubble.evaluation.run import evaluate
from unbubble.evaluation.tuning.fit import fit
from unbubble.evaluation.tuning.lessons import Curriculum
from unbubble.evaluation.tuning.spread import with_settings
from unbubble.gnn.model import load_model, save_model
from unbubble.gnn.neighbours import neighbours_of
from unbubble.graph.period import DAY
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.trends import NEVER, Trends
from unbubble.ingest.sources import read_source
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.signals.evidence import ROWS

UNTRAINED = NARROW.model_copy(update={"epochs": None, "steps": 3})
START = pd.Timestamp("2024-01-01")


def guest_list(recommender, liked, disliked=(), k=5):
    catalogue = recommender.catalogue
    rows = ([catalogue.rows[item] for item in items] for items in (liked, disliked))
    (listed,) = recommender.lists([UserContext.of_guest(*rows, catalogue)], Request(k=k, diversity=0))
    return listed


def news_events(days=40):
    """Three stories a day, each read for three days. A story's id begins with its day."""
    random = np.random.default_rng(0)
    rows = [
        (f"u{random.integers(60)}", f"{day - random.integers(min(3, day + 1))}-{random.integers(3)}", day + n / 30)
        for day in range(days)
        for n in range(30)
    ]
    events = pd.DataFrame(rows, columns=["user", "item", "time"])
    return events.assign(time=START + pd.to_timedelta(events["time"], "D").dt.round("s"))


@pytest.fixture(scope="module")
def news():
    graph, _ = read_source(news_events(), name="news")
    return graph, fit(graph, UNTRAINED, train)


@pytest.fixture(scope="module")
def planted():
    graph = planted_graph()
    return graph, fit(graph, UNTRAINED, train)


def test_the_ranker_finds_the_planted_answer_that_the_network_has_not(planted):
    graph, model = planted
    recommender = Recommender(model, Snapshot(graph))
    for user in range(16):
        assert {item[0] for item in ids_of(recommender.recommend(f"u{user}", 3, 0))} == {str(user % 8)}


def test_the_ranker_learns_from_ease_only_where_events_have_no_times(planted):
    graph, timed = planted
    untimed = fit(replace(graph, schema=graph.schema.model_copy(update={"timed": False})), UNTRAINED, train)
    assert untimed.ranker.scale[ROWS["ease"]].all()
    assert timed.factors.size == 0


def test_an_item_added_after_training_has_an_exposure_bonus_unless_no_item_may(planted):
    graph, model = planted
    renamed = replace(graph, items=graph.items.assign(id=["added", *graph.items["id"][1:]]))

    def bonus(model):
        return Recommender(model, Snapshot(renamed)).pipeline.rerankers[0].bonus

    lift = bonus(model) - bonus(with_settings(model, {"largest_bonus": 0}))
    assert lift[0] > 1
    assert not lift[1:].any()


def test_a_guest_gets_more_like_their_one_favourite(planted):
    recommender = Recommender(planted[1], Snapshot(planted[0]))
    for director in "0357":
        listed = guest_list(recommender, [f"{director}-1"])
        assert {item[0] for item in ids_of(listed)} == {director}
        assert all(entry.path for entry in listed.items)


def test_a_guests_dislike_gives_less_of_that_kind(planted):
    recommender = Recommender(planted[1], Snapshot(planted[0]))
    for disliked in "12":
        listed = guest_list(recommender, ["1-1", "2-1"], [f"{disliked}-2"], k=7)
        assert sum(item[0] == disliked for item in ids_of(listed)) <= 2


def test_a_newcomer_to_a_news_site_gets_current_stories_and_is_told_why(news):
    listed = guest_list(Recommender(news[1], Snapshot(news[0])), [])
    assert min(int(item.split("-")[0]) for item in ids_of(listed)) >= 36
    assert {entry.reason.split(":")[0] for entry in listed.items} == {"Trending", "New"}


def test_trends_follow_new_stories_with_no_retraining(news):
    later, _ = read_source(news_events(46), name="news")
    now = (START + pd.Timedelta(days=46)).value
    listed = Recommender(news[1], Snapshot(later)).recommend("u1", 4, 0, now)
    assert min(int(item.split("-")[0]) for item in ids_of(listed)) >= 42


def test_a_saved_ranker_gives_the_same_lists(news, tmp_path):
    graph, model = news
    save_model(model, tmp_path)
    lists = [
        Recommender(one, Snapshot(graph)).recommend("u1", now=graph.latest) for one in (model, load_model(tmp_path))
    ]
    assert lists[0].items == lists[1].items
    assert abs(model.ranker.linear.bias).max() > 0


def test_no_course_holds_the_answers_to_its_lessons(news):
    curriculum = Curriculum.of(news[0])
    assert curriculum.moves
    for course in curriculum.courses():
        for lesson in curriculum.lessons(course):
            if lesson.kind in ("sequel", "window") and not lesson.repeats:
                assert not np.isin(lesson.targets, course.source.history(lesson.context.user).item).any()
        assert course.graph.latest < (course.cut_off or curriculum.cut_offs[0])


def test_low_ratings_push_similar_items_away_and_a_flop_is_not_listed():
    random = np.random.default_rng(0)
    kinds = ("tea", "toy", "pen")
    items = [f"{kind}{n}" for kind in kinds for n in range(12)]
    events = [
        (f"u{user}", item, 1 if item == "tea11" else int(random.integers(3, 6)))
        for user in range(150)
        for item in [f"{kinds[user % 3]}{n}" for n in random.permutation(12)[:6]]
    ]
    graph = graph_of("x", items, events, [(item, "HAS_GENRE", item[:3]) for item in items])
    model = fit(graph, NARROW, train)
    teas = [(f"tea{n}", 5) for n in range(3)]

    def listed(ratings):
        return Recommender(model, Snapshot(with_user(graph, "me", ratings))).recommend("me", 36, 0).items

    def toys(entries):
        return sum(entry.item.startswith("toy") for entry in entries[:15])

    with_low_ratings = listed([*teas, *((f"toy{n}", 1) for n in range(4))])
    assert toys(with_low_ratings) <= min(1, toys(listed(teas)))
    assert {entry.item for entry in with_low_ratings[:8]} == {f"tea{n}" for n in range(3, 11)}


def test_neighbours_have_the_values_worked_by_hand():
    graph = graph_of("x", "abc", [("1", "a", 5), ("1", "b", 5), ("1", "c", 1), ("2", "a", 5), ("2", "b", 4)])
    follows, precedes, shared, fans = (links.toarray() for links in neighbours_of(graph))
    assert follows[0] == pytest.approx([0, 2 / 5, 0.5 / 20**0.5])
    assert precedes == pytest.approx(follows.T)
    assert shared[0] == pytest.approx([0, (1 / 3 + 1 / 2) / 5, 1 / 3 / 20**0.5])
    assert fans[0] == pytest.approx([0, 2 / 7, 0])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 30)), min_size=1, max_size=25))
def test_trends_count_people_and_are_the_same_in_whatever_order_events_come(rows):
    schema = graph_of("x", "a", [("1", "a", 5)]).schema
    events = pd.DataFrame(rows, columns=["user", "item", "time"]).assign(type=0, rating=np.nan)
    events["time"] *= DAY
    whole = Trends.of(events.sort_values(["user", "time"]), 4, schema)
    followed, last = Trends.of(events[:0], 4, schema), {}
    for user, item, moment in events[["user", "item", "time"]].to_numpy().tolist():
        followed = followed.after(*np.array([[item], [moment], [last.get((user, item), NEVER)]]))
        last[user, item] = max(moment, last.get((user, item), moment))
    assert followed.counts == pytest.approx(whole.counts, abs=1e-9)
    assert whole.counts[-1].sum() == pytest.approx(len(last))


def test_a_serving_process_counts_live_events_as_an_export_does(database):
    with Unbubble("trends") as app:
        app.load(news_events(5))

        def check():
            served = app.with_state(lambda state: state.catalogue.trends(), check=True)
            assert served.counts == pytest.approx(app.export().trends.counts, abs=1e-9)
            return served.counts[-1].sum()

        before = check()
        again = [{"user": "fan", "item": "0-0", "time": f"2024-01-07T00:00:{second:02}"} for second in range(50)]
        app.add_events(again[:30])
        assert check() == pytest.approx(before + 1)
        app.add_events([*again[30:], {"user": "fan", "item": "0-1", "time": "2024-01-02"}])
        assert check() == pytest.approx(before + 2)
        app.refresh()
        assert check() == pytest.approx(before + 2)
        app.erase("fan")
        assert check() == pytest.approx(before)
        app.drop("trends")


def test_a_new_item_is_placed_by_its_own_vector():
    events, items = shop()
    random = np.random.default_rng(0)
    vectors = np.eye(4)[[int(sku[0]) for sku in items["sku"]]] + random.normal(0, 0.02, (len(items), 4))
    items = items[["sku"]].assign(embedding=[str(vector.round(3).tolist()) for vector in vectors])
    model = fit(read_source(events, items=items)[0], UNTRAINED, train)
    new = pd.DataFrame({"sku": ["x0", "x1"], "embedding": ["1 0 0 0", "0 1 0 0"]})
    recommender = Recommender(model, Snapshot(read_source(events, items=pd.concat([items, new]))[0]))
    for user in (0, 1):
        listed = [item for item in ids_of(recommender.recommend(f"c{user}", 34, 0)) if item[0] == "x"]
        assert listed[0] == f"x{user}"


@pytest.mark.parametrize("cell", ["[1, 2]", "red", "1 2 nan"])
def test_a_bad_vector_is_named(cell):
    events, items = shop(4)
    with pytest.raises(InputError, match=r"embedding.*3 numbers"):
        read_source(events, items=items.assign(embedding=["[1, 2, 3]"] * 31 + [cell]))


def test_a_log_that_moves_is_evaluated_at_rolling_dates_against_trending(news, tmp_path):
    plan = Plan(only=("model", "simple-baselines", "guests"), epochs=1)
    results = evaluate(news[0], plan, tmp_path)
    over_dates = {system["name"]: system["ndcg"]["mean"] for system in results["dates"]["systems"]}
    assert len(results["dates"]["cut_offs"]) == 3
    assert min(over_dates["unbubble"], over_dates["Trending"]) > 2 * over_dates["Most popular"]
    assert (tmp_path / "table.md").read_text().startswith("Over 3 dates, unbubble is ")
