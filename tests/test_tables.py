"""A user's own tables, as people really save them."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from builders import assert_same_graph, named_events, named_facts, shop
from hypothesis import given
from hypothesis import strategies as st

from unbubble.errors import InputError
from unbubble.ingest import files
from unbubble.ingest.sources import read_source

CLEAN = """\
user,item,rating,time
007,85123A,4.5,2024-01-31 18:00:00
NA,85123A,2,2024-02-01 09:30:00
007,7,5,2024-01-13 00:00:00
007,85123A,4.5,2024-01-31 18:00:00
"""


@pytest.fixture
def read(tmp_path):
    def read(events, items=None, kg=None, suffix=".csv", **options):
        paths = {}
        for part, content in {"events": events, "items": items, "kg": kg}.items():
            if content is not None:
                paths[part] = tmp_path / f"{part}{suffix}"
                paths[part].write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(paths["events"], paths.get("kg"), paths.get("items"), **options)

    return read


def at(text):
    return pd.Timestamp(text).value


def times_of(read, *cells, **options):
    graph, _ = read("user;item;time\n" + "".join(f"u{n};a;{cell}\n" for n, cell in enumerate(cells)), **options)
    return graph.events["time"].tolist()


def test_ids_stay_text_and_repeats_stay_events(read):
    assert named_events(read(CLEAN)[0]) == [
        ("007", "7", 5, at("2024-01-13")),
        *[("007", "85123A", 4.5, at("2024-01-31 18:00"))] * 2,
        ("NA", "85123A", 2, at("2024-02-01 09:30")),
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";").replace("4.5", "4,5"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " | "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\n\n,,,\n"),
        lambda text: text.replace("\n", ",,\n"),
        lambda text: 'Ratings "export", January\n\nsep=,\n' + text,
        lambda text: text.replace("user,item,rating,time", "User ID,ITEM_ID,Stars,createdAt"),
        lambda text: text.replace("NA,", "user,item,rating,time\nNA,"),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
        lambda text: text.replace(",7,", ",7.0,"),
        lambda text: text.replace(",2,", ",\N{FULLWIDTH DIGIT TWO},"),
        lambda text: text.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
        lambda text: text.replace("2024-01-31 18:00:00", "1/31/2024 6:00 PM").replace("2024-02-01", "2/1/2024"),
        lambda text: text.replace("2024-01-31 18:00:00", "2024-01-31T19:00:00+01:00"),
        lambda text: text.replace("2024-01-13 00:00:00", "13 Jan 2024"),
        lambda text: text.replace("rating,time", "rating,date,time").replace(" ", ","),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_graph(read, save):
    assert_same_graph(read(save(CLEAN))[0], read(CLEAN)[0])


def test_gzip_parquet_zip_and_dataframes_give_the_same_graph(read, tmp_path):
    events, items = shop()
    expected = read(events.to_csv(index=False), items.to_csv(index=False))[0]
    with zipfile.ZipFile(tmp_path / "events.zip", "w") as archive:
        archive.writestr("x/events.csv", events.to_csv(index=False))
        archive.writestr("__MACOSX/x/._events.csv", "junk")
        archive.writestr("x/products.tsv", items.to_csv(index=False, sep="\t"))
    for graph, _ in (
        read(*(gzip.compress(frame.to_csv(index=False).encode()) for frame in (events, items)), suffix=".csv.gz"),
        read(events.to_parquet(), items.to_parquet(), suffix=".parquet"),
        read(*(gzip.compress(frame.to_parquet()) for frame in (events, items)), suffix=".parquet.gz"),
        read_source(events, items=items.set_index("sku"), name="events"),
        read_source(tmp_path / "events.zip"),
    ):
        assert_same_graph(graph, expected)


@given(
    st.lists(
        st.tuples(*[st.text("ab0 ,;\"'é=-", min_size=1, max_size=5).map("x{}x".format)] * 2), min_size=1, max_size=8
    )
)
def test_any_ids_survive_a_csv(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    pd.DataFrame(pairs, columns=["user", "item"]).to_csv(path, index=False)
    assert sorted(event[:2] for event in named_events(read_source(path)[0])) == sorted(pairs)


def test_a_dataframes_floats_and_zones_are_read_for_what_they_are():
    times = pd.to_datetime(["2024-01-01 01:00:00.000000001"] * 3).tz_localize("Europe/Paris")
    graph, report = read_source(
        pd.DataFrame({"user": [12345678901.0, np.nan, 42.0], "item": [1, 2, "b"], "time": times})
    )
    assert named_events(graph) == [
        ("12345678901", "1", -9, at("2024-01-01") + 1),
        ("42", "b", -9, at("2024-01-01") + 1),
    ]
    assert report.dropped[0].examples == ("row 2",)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["978300020", "978300019"], [978300020 * 10**9, 978300019 * 10**9]),
        (
            ["1700000000123", "1700000000.5", "1700000000123456789"],
            [1700000000123 * 10**6, 17000000005 * 10**8, 1700000000123456789],
        ),
        (["20240131", "20240201"], [at("2024-01-31"), at("2024-02-01")]),
        (["45322.75"], [at("2024-01-31 18:00")]),
        (["2024-01-31 18:00:00.123456789"], [at("2024-01-31 18:00") + 123456789]),
        (["January 2, 2024", "2024/01/02"], [at("2024-01-02")] * 2),
    ],
)
def test_times_keep_their_precision(read, cells, expected):
    assert times_of(read, *cells) == expected


def test_day_and_month_are_never_guessed(read):
    with pytest.raises(InputError, match=r"line 3: '01/02/2024'.*--date-order dmy or --date-order mdy"):
        times_of(read, "03/03/2024", "01/02/2024")
    assert times_of(read, "01/02/2024", date_order="mdy") == [at("2024-01-02")]
    with pytest.raises(InputError, match="another order"):
        times_of(read, "13/02/2024", "02/13/2024")


def test_rows_that_are_left_out_are_counted_with_their_lines(read):
    rows = [',a,1,2024-01-01,"two\nlines"', "u,a,-1,2024-01-01,", "u,a,1,,", "u,a,1,soon,", ",b,1,2024-01-01,"]
    graph, report = read("\n".join(["Orders", "user,item,quantity,date,note", *rows, *["u,a,2,2024-01-01,"] * 30]))
    assert [(d.count, d.examples[0]) for d in report.dropped] == [
        (2, "lines 3, 8"),
        (1, "line 6"),
        (1, "line 7"),
    ]
    assert [why in d.what for d, why in zip(report.dropped, ("no user", "no time", "can't be read"), strict=True)] == [
        True
    ] * 3
    assert graph.items["id"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("who,what\n1,2\n", {}, r"looks like the user.*'who', 'what'.*--column user=NAME"),
        ("user_id,customer_id,item\n1,2,3\n", {}, r"'user_id' or 'customer_id'.*--column user=user_id"),
        ("user,item\n1,2\n", {"columns": {"time": "when"}}, "No file has a column 'when'"),
        ("user,item\n1,2\n", {"columns": {"colour": "item"}}, "no role 'colour'"),
        ("user,item\n1.23457E+11,2\n", {}, r"line 2.*rounded"),
        ("user,item\n1,2\n1.0,2\n1.5,2\n", {}, r"line 3.*write it one way"),
        ("user,item\n1,2\n1,2,3\n", {}, "line 3 can't be read: it has 3 fields"),
        ('user,item\n1,"2\n1,3\n', {}, "line 2 can't be read"),
        ("user,item,rating\n1,2,great\n", {}, r"line 2: 'great'.*--column rating="),
        ("user,item,rating\n1,2,5000\n", {}, "looks like a count"),
        ("user,item\n", {}, "no usable events"),
        ("\n\n", {}, "is empty"),
        ("user,item\n1,café\n".encode("cp1252"), {}, "not UTF-8"),
        ("user,item\n1,2\n".encode("utf-16"), {}, "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-20], {"suffix": ".csv.gz"}, "is damaged"),
        ("user,item\n1,2\n", {"suffix": ".parquet"}, "not a whole Parquet"),
        ("user,item\n1,2\n", {"items": "id,title\n3,X\n"}, "belong together"),
        ("user,item\n1,7\n1,8\n", {"items": "id,title\n007,X\n8,Y\n"}, "leading zeros"),
        ("user,item\n1,7\n", {"items": "id,title\n7,X\n7,Y\n"}, r"line 3.*another title"),
        ("user,item\n1,7\n", {"kg": "7,by,Ann\n"}, "head, relation and tail"),
    ],
)
def test_what_is_ambiguous_or_broken_gets_a_message(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="over the limit"):
        read(gzip.compress(b"user,item\n" + b"1,2\n" * 10**5), suffix=".csv.gz")


@pytest.mark.parametrize(
    ("ratings", "levels"),
    [
        ([1, 6, 10], [1, 3, 5]),
        ([0, 50, 100], [1, 3, 5]),
        ([0.5, 3, 5], [1, 3, 5]),
        ([-10, 0, 10], [1, 3, 5]),
        ([1, 2, 3] * 40, [1, 3, 5] * 40),
    ],
)
def test_other_rating_scales_work(ratings, levels):
    graph, _ = read_source(pd.DataFrame({"user": "u", "item": range(len(ratings)), "rating": ratings}))
    assert graph.levels(graph.events).tolist() == levels


def test_a_zero_in_a_yes_or_no_column_counts_for_nothing():
    rows = [(user, item, int(item != "shown")) for user in range(9) for item in ("a", "shown", "b")]
    graph, _ = read_source(pd.DataFrame(rows, columns=["user", "item", "clicked"]))
    assert graph.views.tolist() == [9, 0, 9]
    assert set(graph.coviews["item"]) == {0, 2}
    assert graph.schema.verb == "clicked"


def test_appended_ratings_keep_to_the_datasets_scale_or_give_it_one(appended):
    unrated, _ = read_source(pd.DataFrame({"user": ["u"], "item": ["a"]}))
    clicks = appended(unrated, pd.DataFrame({"user": "u", "item": ["b", "c"], "clicked": [1, 0]}))
    assert clicks.views.tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="not 0 or 1"):
        appended(clicks, pd.DataFrame({"user": ["u"], "item": ["d"], "rating": [4]}))


def test_categorical_columns_become_relations_and_others_do_not(read):
    items = """\
id,title,genres,Tags,Director,"Maker {0}`) DELETE",price,added,blurb
1,One,"Comedy, Drama","['x', 'y']",Ann Lee,"Smith, Jones",9.99,2020-01-01,this is a long sentence about the first thing
2,Two,comedy,[],Ann Lee|Bo,N/A,$12,2020-02-01,and here is another one about the second thing
Total,,,,,,21.99,,
"""
    graph, report = read("user,item\nu,1\nu,3\n", items)
    maker = graph.schema.relations[-1]
    assert named_facts(graph) == {
        *[("1", "HAS_GENRE", "genre:Comedy"), ("1", "HAS_GENRE", "genre:Drama"), ("2", "HAS_GENRE", "genre:Comedy")],
        *[("1", "HAS_TAG", "tag:x"), ("1", "HAS_TAG", "tag:y")],
        *[
            ("1", "DIRECTED_BY", "person:Ann Lee"),
            ("2", "DIRECTED_BY", "person:Ann Lee"),
            ("2", "DIRECTED_BY", "person:Bo"),
        ],
        ("1", maker.name, "maker {0}`) delete:Smith, Jones"),
    }
    assert maker.both.format("X") == "both have the maker {0}`) delete X"
    assert graph.items["name"].tolist() == ["One", "Two", "3"]
    assert "Not kept: blurb (free text).\nAttributes for --where: price (number), added (date)." in str(report)


def test_a_column_of_the_events_is_a_title_only_if_it_describes_the_item():
    events = pd.DataFrame({"user": range(20), "item": ["a", "b"] * 10, "description": ["Mug", "Rug"] * 10})
    assert read_source(events)[0].items["name"].tolist() == ["Mug", "Rug"]
    people = events.drop(columns="description").assign(name=[f"Person {n}" for n in range(20)])
    assert read_source(people)[0].items["name"].tolist() == ["a", "b"]


def test_with_no_genre_an_attribute_or_clusters_stand_in_and_the_report_says_which():
    events, items = shop()
    graph, report = read_source(events, items=items.drop(columns="category"))
    assert (graph.schema.names("genre"), graph.schema.genre_name) == (["HAS_BRAND"], "brand")
    assert "diversified over brand" in str(report)
    graph, report = read_source(events)
    assert "diversified over clusters" in str(report)
    brands = graph.items["id"].str[0].to_numpy()[graph.facts["item"]]
    assert (pd.Series(brands).groupby(graph.facts["entity"]).nunique() == 1).all()
    early = graph.events[graph.events["item"] < 9]
    assert set(graph.with_events(early).facts["item"]) == set(
        early["item"]
    )  # nothing of the later events shows through


def test_triples_are_read_in_either_direction_and_named(read):
    kg = "Subject,Predicate,Object\n1,directedBy,p1\n2,directedBy,p1\np1,directed,1\n"
    kg += "p1,name,Ann\np2,author_of,2\np1,born_in,Oslo\n"
    graph, report = read("user,item\nu,1\nu,2\n", kg=kg)
    assert {fact for fact in named_facts(graph) if fact[1] != "IN_CLUSTER"} == {
        ("1", "DIRECTED_BY", "p1"),
        ("2", "DIRECTED_BY", "p1"),
        ("2", "HAS_AUTHOR", "p2"),
    }
    assert graph.entities["name"][0] == "Ann"
    assert [dropped.count for dropped in report.dropped] == [1, 1]


def test_recboles_files_are_found_and_nameless_entities_are_not_quoted(tmp_path):
    parts = {
        "inter": "user_id:token\titem_id:token\ttimestamp:float\n1\t5\t881250949\n",
        "item": 'item_id:token\tmovie_title:token_seq\tclass:token_seq\n5\t"Great" Escape, The\tWar Drama\n',
        "link": "item_id:token\tentity_id:token\n5\tm.01\n",
        "kg": "head_id:token\trelation_id:token\ttail_id:token\nm.01\tfilm.film.directed_by\tm.02\n",
    }
    for suffix, text in parts.items():
        (tmp_path / f"x.{suffix}").write_text(text)
    graph, _ = read_source(tmp_path)
    assert graph.items["name"].tolist() == ['The "Great" Escape']
    assert named_facts(graph) == {
        ("5", "HAS_GENRE", "genre:War"),
        ("5", "HAS_GENRE", "genre:Drama"),
        ("5", "DIRECTED_BY", "m.02"),
    }
    assert graph.schema.relation("DIRECTED_BY").both == "they share a director"


@pytest.mark.parametrize(
    ("name", "events", "noun", "over"),
    [
        ("ml-latest-small.zip", 100_836, "film", "genre"),
        ("ml-100k-atomic.zip", 100_000, "film", "genre"),
        ("mars-courses.zip", 21_908, "lesson", "software"),
        ("online-retail.csv.gz", 406_829, "product", "cluster"),
    ],
)
def test_public_sets_are_read_with_no_options(shared, name, events, noun, over):
    graph, _ = read_source(shared / name)
    assert (len(graph.events), graph.schema.noun, graph.schema.genre_name) == (events, noun, over)
    assert (graph.items["name"] != graph.items["id"]).all()
