"""A column is read as nearly all of its cells are. An odd one is left out and counted, and changes nothing else."""

import numpy as np
import pandas as pd
import pytest
from builders import named_events, named_facts
from hypothesis import given
from hypothesis import strategies as st

from unbubble.errors import InputError
from unbubble.graph.attributes import label, relation_named
from unbubble.graph.records import Stored
from unbubble.ingest.sources import read_records, read_source
from unbubble.studies.audit.log import Log
from unbubble.studies.audit.settings import AuditSettings

DAYS = pd.date_range("2024-01-01", periods=120)
TIMES = {
    "compact": DAYS.strftime("%Y%m%d"),
    "compact with minutes": DAYS.strftime("%Y%m%d0000"),
    "compact with seconds": DAYS.strftime("%Y%m%d000000"),
    "iso": DAYS.strftime("%Y-%m-%d"),
    "seconds": DAYS.as_unit("s").astype("int64").astype(str),
    "milliseconds": DAYS.as_unit("ms").astype("int64").astype(str),
    "spreadsheet days": (DAYS - pd.Timestamp("1899-12-30")).days.astype(str),
}
ODD_TIMES = ["00000000", "0", "-1", "99999999", "20241345", "soon", "2204-03-01", "2004-03-01", "2025-03-01", "9" * 19]


def read(**columns):
    rows = len(next(iter(columns.values())))
    events = pd.DataFrame({"user": [f"u{n % 7}" for n in range(rows)], "item": [f"i{n}" for n in range(rows)]})
    return read_source(events.assign(**columns))


def catalogue(**columns):
    items = pd.DataFrame(columns)
    items = items.assign(id=[f"i{n}" for n in range(len(items))], title="Thing")
    return read_source(items[["id"]].rename(columns={"id": "item"}).assign(user="u"), items=items)


def values(graph, relation):
    return sorted((item, entity.partition(":")[2]) for item, name, entity in named_facts(graph) if name == relation)


@given(st.sampled_from(list(TIMES)), st.sampled_from(ODD_TIMES), st.integers(0, len(DAYS)))
def test_one_odd_time_is_left_out_and_the_rest_are_read_as_before(kind, odd, place):
    graph, report = read(time=list(TIMES[kind].insert(place, odd)))
    assert sorted(graph.events["time"]) == DAYS.as_unit("ns").astype("int64").tolist()
    assert [(dropped.count, dropped.examples) for dropped in report.dropped] == [(1, (f"row {place + 1}",))]


def test_a_short_file_is_outvoted_too():
    graph, _ = read(date=["202403011015", "202403021015", "000000000000"])
    assert pd.to_datetime(graph.events["time"]).astype(str).tolist() == ["2024-03-01 10:15:00", "2024-03-02 10:15:00"]


@pytest.mark.parametrize("steps", [range(100), range(0, 10**12, 10**10), range(0, 70_000, 700)])
def test_steps_counted_from_a_start_keep_their_order(steps):
    graph, _ = read_source(pd.DataFrame({"user": "u", "item": range(100), "time": steps}))
    assert graph.events["item"].tolist() == list(range(100))


def test_an_archive_keeps_todays_events_and_a_newcomers(appended):
    later = [("u0", "a", pd.Timestamp.now()), ("me", "a", "2026-01-01"), ("me", "b", "2026-01-02")]
    rows = [(f"u{n}", "c", day) for n in range(5) for day in DAYS] + later
    graph, report = read_source(pd.DataFrame(rows, columns=["user", "item", "time"]).astype(str))
    assert (len(graph.events), report.dropped) == (len(rows), [])
    with pytest.raises(InputError, match=r"2204.*Correct its year"):
        appended(graph, pd.DataFrame({"user": ["u0"], "item": "a", "time": "2204-01-01"}))


def test_an_audit_of_a_stored_log_ends_where_the_log_does():
    graph, _ = read(time=DAYS)
    times = graph.events["time"].mask(graph.events.index == len(DAYS) - 1, pd.Timestamp("2204-01-01").value)
    log = Log.of(graph.with_events(graph.events.assign(time=times)), np.eye(len(DAYS)), AuditSettings())
    assert "withdrawn" not in set(log.users["status"])


@given(
    st.sampled_from([(1, 5, 9), (1, 5, -1), (1, 5, 0), (1, 5, 6), (1, 5, 55), (1, 10, 99), (1, 10, -3), (1, 7, 9)]),
    st.integers(0, 140),
)
def test_one_stray_rating_does_not_move_the_scale(case, place):
    low, high, stray = case
    ratings = [low + n % high for n in range(140)]
    graph, report = read(rating=[*ratings[:place], stray, *ratings[place:]])
    assert (graph.schema.rating_scale, len(graph.events)) == ((low, high), 140)
    assert f"scale of {low} to {high}" in str(report)
    assert report.dropped[0].examples == (f"row {place + 1}",)


def test_one_stray_does_not_end_a_yes_or_no_column():
    graph, _ = read(clicked=[0, 1] * 60 + [5])
    assert (graph.schema.binary, len(graph.events)) == (True, 120)


@pytest.mark.parametrize("mark", [0, -1])
@pytest.mark.parametrize("unrated", [200, 20_000])
def test_a_mark_for_not_rated_is_no_rating(mark, unrated):
    graph, report = read(rating=[*range(1, 11)] * 12 + [mark] * unrated)
    assert (graph.schema.rating_scale, graph.events["rating"].isna().sum()) == ((1, 10), unrated)
    assert "events with no rating" in str(report)


def test_many_zeros_that_could_be_either_are_asked_about():
    events = pd.DataFrame({"user": "u", "item": range(160), "rating": [*range(1, 11)] * 10 + [0] * 60})
    with pytest.raises(InputError, match=r"--rating-scale 1 10.*--rating-scale 0 10"):
        read_source(events)
    assert [read_source(events, rating_scale=(low, 10))[0].events["rating"].count() for low in (1, 0)] == [100, 160]
    assert read(rating=[*range(11)] * 10)[0].schema.rating_scale == (0, 10)


def test_a_long_tail_is_still_a_count():
    with pytest.raises(InputError, match="looks like a count"):
        read(rating=np.random.default_rng(0).zipf(2.2, 3000))


@pytest.mark.parametrize("rounded", ["-9.22312E+18", "9E+18", "9,22312e18"])
def test_a_rounded_id_is_refused_whatever_its_sign(rounded):
    with pytest.raises(InputError, match="rounded"):
        read(user=["1", rounded])


@pytest.mark.parametrize("odd", ["[none]", "Comedy; Noir", "Comedy|Noir"])
def test_one_cell_in_another_form_does_not_stop_the_others_splitting(odd):
    graph, _ = catalogue(genres=["Comedy, Drama"] * 5 + [odd])
    assert values(graph, "HAS_GENRE")[:2] == [("i0", "Comedy"), ("i0", "Drama")]


def test_escapes_from_a_web_page_are_read_as_their_letters():
    graph, _ = catalogue(brand=["Mia&#39;s", "Tom&amp;#39;s", "L&#x27;Or&eacute;al", "AT&T|R&notes"])
    assert [name for _, name in values(graph, "HAS_BRAND")] == ["Mia's", "Tom's", "L'Oréal", "AT&T", "R&notes"]


def test_spellings_that_differ_only_in_punctuation_are_one(appended):
    graph, _ = catalogue(genre=["Sci-Fi", "Sci Fi", "Sci-Fi", "C", "C++", "C#", "3/4", "34", "कला", "काल"])
    assert graph.entities["name"].tolist() == ["Sci-Fi", "C", "C++", "C#", "3/4", "34", "कला", "काल"]
    more = appended(graph, None, items=pd.DataFrame({"id": ["new"], "genre": "scifi"}))
    assert ("new", "Sci-Fi") in values(more, "HAS_GENRE")


def test_flags_stock_and_placeholders_make_no_links():
    graph, report = catalogue(
        author=["Various", "Unknown Author", "Ann"], vegan=["yes", "no", "no"], availability=["sold out"] * 3
    )
    assert [fact for fact in named_facts(graph) if fact[1] != "IN_CLUSTER"] == [("i2", "HAS_AUTHOR", "person:Ann")]
    assert "vegan (flag), availability (text)" in str(report)


def test_a_column_is_called_by_its_own_words_and_keeps_its_relation_through_an_append(appended):
    columns = {"Colour (main)": ["red"], "Colour main": ["blue"], "Größe": ["groß"], "颜色": ["红"]}
    graph, _ = catalogue(**columns)
    assert [(r.name, label(r)) for r in graph.schema.relations[:4]] == [
        ("HAS_COLOUR_MAIN", "colour (main)"),
        ("HAS_COLOUR_MAIN_2", "colour main"),
        ("HAS_GRÖSSE", "größe"),
        ("HAS_颜色", "颜色"),
    ]
    assert relation_named(graph.schema, "Größe") == 2
    more = appended(graph, None, items=pd.DataFrame({"id": ["i0"], "Colour main": "green"}))
    assert (values(more, "HAS_COLOUR_MAIN"), values(more, "HAS_COLOUR_MAIN_2")) == ([("i0", "red")], [("i0", "green")])


def test_an_append_whose_ids_lost_their_zeros_is_refused(appended):
    graph, _ = read_source(pd.DataFrame({"user": ["007"], "item": "0042"}))
    for user, item in (("7", "0042"), ("007", "42")):
        with pytest.raises(InputError, match="other leading zeros"):
            appended(graph, pd.DataFrame({"user": [user], "item": item}))
    assert len(named_events(appended(graph, pd.DataFrame({"user": ["70"], "item": "420"})))) == 2


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=1, max_size=30),
    st.sampled_from(["name", "title", "description", "category", "content"]),
    st.booleans(),
)
def test_what_describes_the_customer_never_describes_an_item(pairs, column, appended):
    events = pd.DataFrame([(f"u{u}", f"i{i}", f"Person {u}") for u, i in pairs], columns=["user", "sku", column])
    graph, _ = catalogue(brand=["a", "b"])
    stored = Stored("shop", graph.schema, graph.items, rated=False, latest=0) if appended else None
    records, _ = read_records(events, None, None, onto=stored)
    assert "Person" not in records.items.to_csv() + records.facts.to_csv()


def test_a_column_that_says_it_is_the_products_needs_no_other_evidence(appended):
    stored, _ = catalogue(brand=["a"])
    event = pd.DataFrame({"user": ["v"], "item": "i0"})
    assert appended(stored, event.assign(product_name="Mug")).items["name"].tolist() == ["Mug"]
    named = appended(stored, event.assign(name="Mug"), columns={"title": "name"})
    assert named.items["name"].tolist() == ["Mug"]
    described = appended(stored, event.assign(item_description="Holds tea"))
    assert described.items[["name", "text"]].values.tolist() == [["Thing", "Holds tea"]]
