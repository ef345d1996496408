import shutil

import pytest
from builders import MOVIES, RATINGS, RESOURCE, assert_same_graph, named_facts, write_dbpedia, write_movielens

from unbubble.errors import InputError
from unbubble.ingest import files
from unbubble.ingest.presets import paper
from unbubble.ingest.presets.movielens import readable_title
from unbubble.ingest.sources import read_source


@pytest.fixture
def folders(tmp_path):
    return write_movielens(tmp_path / "tiny"), write_dbpedia(tmp_path / "graph")


def test_titles_stay_with_their_ids_and_keep_their_accents(folders):
    graph, _ = read_source(*folders)
    titles = dict(zip(graph.items["id"], graph.items["name"], strict=True))
    assert (titles["7"], titles["900"], titles["3952"]) == (
        "Les Misérables (1995)",
        "Top Gun (1986)",
        "Beetlejuice (1988)",
    )


def test_events_are_sorted_by_exact_time_and_ties_keep_the_order_of_the_file(folders):
    graph, _ = read_source(*folders)
    first = graph.events[graph.events["user"] == 0]
    assert graph.items["id"][first["item"]].tolist() == ["900", "3952", "7"]
    assert first["time"].tolist() == [978300019 * 10**9, 978300020 * 10**9, 978300020 * 10**9]


def test_facts_read_well_and_a_contradicted_link_brings_none(folders):
    graph, report = read_source(*folders)
    assert {fact for fact in named_facts(graph) if fact[2].startswith(RESOURCE)} == {
        ("3952", "DIRECTED_BY", f"{RESOURCE}Tim_Burton"),
        ("12", "DIRECTED_BY", f"{RESOURCE}Tim_Burton"),
        ("12", "IN_BROAD_CATEGORY", f"{RESOURCE}Category:1992_films"),
        ("12", "HAS_THEME", f"{RESOURCE}Category:Films_about_revenge"),
        ("3952", "IN_CATEGORY", f"{RESOURCE}Category:Ghost_films"),
        ("3952", "NOTABLE_WORK_OF", f"{RESOURCE}Bo_Welch_(designer)"),
    }
    assert {"Tim Burton", "Bo Welch", "Children's"} <= set(graph.entities["name"])
    assert ("1", "HAS_GENRE", "genre:Animation") in named_facts(graph)
    assert "Top Gun (1986) → Top Gun (1955 film)" in str(report)
    assert "1 repeated triples" in str(report)


def test_zips_give_what_folders_give(folders):
    zips = [shutil.make_archive(folder, "zip", folder.parent, folder.name) for folder in folders]
    assert_same_graph(read_source(*zips)[0], read_source(*folders)[0])


def test_with_no_graph_the_report_says_so(folders):
    graph, report = read_source(folders[0])
    assert graph.schema.link_types == ["HAS_GENRE", "RELEASED_IN", "ALSO_WATCHED"]
    assert "With no --kg" in str(report)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip("\n"),
        lambda text: "\n" + text.replace("\n", "\n\n"),
        lambda text: text.replace("::", " :: "),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("Action|Fantasy", "ACTION|Fantasy."),
    ],
)
def test_files_as_people_save_them_give_the_same_graph(tmp_path, save):
    saved = write_movielens(tmp_path / "saved", save(MOVIES), save(RATINGS))
    assert_same_graph(read_source(saved, name="x")[0], read_source(write_movielens(tmp_path / "clean"), name="x")[0])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"ratings": RATINGS + "3::7::4\n"}, r"ratings.dat, line 5: expected user::item::rating::time"),
        ({"ratings": RATINGS + "\n3::7::great::978300001\n"}, r"line 6: 'great' in rating"),
        ({"ratings": RATINGS + "3::7::4::978300001000\n"}, r"line 5: .* in time .* seconds"),
        ({"movies": MOVIES.replace("|", ";")}, r"line 1: .* in genres .* separated by"),
        ({"ratings": ""}, r"ratings.dat is empty"),
        ({"ratings": "1::55::4::978300001\n"}, r"belong together"),
        ({"movies": MOVIES + "7::Another (1990)::Drama\n"}, r"movies.dat, line 6: '7' in id is not unique"),
        ({"movies": MOVIES.encode().decode("latin-1")}, r"movies.dat, line 2: .*--encoding utf-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, changed, message):
    with pytest.raises(InputError, match=message):
        read_source(write_movielens(tmp_path, **changed))


def test_a_rating_of_an_unlisted_film_is_counted(tmp_path):
    graph, report = read_source(write_movielens(tmp_path, ratings=RATINGS + "1::55::4::978300001\n"))
    assert len(graph.events) == 4
    assert [(d.count, d.examples) for d in report.dropped] == [(1, ("line 5",))]


def test_a_wrong_path_is_named(folders, tmp_path, monkeypatch):
    half = tmp_path / "half.zip"
    whole = (tmp_path / shutil.make_archive(tmp_path / "whole", "zip", folders[0])).read_bytes()
    half.write_bytes(whole[: len(whole) // 2])
    for source, message in [
        (tmp_path / "no", "does not exist"),
        (half, "half.zip is neither"),
        (folders[1] / "kg", "no ratings.dat"),
    ]:
        with pytest.raises(InputError, match=message):
            read_source(source)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read_source(folders[0])


def test_the_papers_preprocessing_carries_removals_into_every_table(tmp_path):
    fans = [f"{user}::{item}::4::1\n" for user in (1, 2) for item in (3952, 12, 1)]
    source = write_movielens(tmp_path / "tiny", ratings="".join(fans) + "3::900::4::1\n3::12::4::1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper, "CORE", 2)
        graph, _ = read_source(source, write_dbpedia(tmp_path / "graph"), paper=True)
    assert (set(graph.items["id"]), set(graph.users["id"]), len(graph.events)) == ({"3952", "12"}, {"1", "2"}, 4)
    assert "HAS_TYPE" in graph.schema.link_types
    assert "NOTABLE_WORK_OF" not in graph.schema.link_types


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        ("Matrix, The (1999)", "The Matrix (1999)"),
        ("Postino, Il (The Postman) (1994)", "Il Postino (The Postman) (1994)"),
        ("Hate (Haine, La) (1995)", "Hate (La Haine) (1995)"),
        ("Enfer, L' (1994)", "L'Enfer (1994)"),
        ("Good, The Bad and The Ugly, The (1966)", "The Good, The Bad and The Ugly (1966)"),
        ("Paris, Texas (1984)", "Paris, Texas (1984)"),
    ],
)
def test_titles_are_said_as_people_say_them(listed, said):
    assert readable_title(listed) == said


def test_the_sample_is_labelled_as_simulated_and_never_changes(sample):
    graph, report = read_source("sample")
    assert_same_graph(graph, sample)
    assert "simulated" in str(report)
