"""Guests, filters and explanations."""

import json

import numpy as np
import pytest
from builders import graph_of, ids_of
from hypothesis import given
from hypothesis import strategies as st

from unbubble import Unbubble
from unbubble.cypher.load import load
from unbubble.errors import AmbiguousError, InputError, NotFoundError
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.titles import Titles
from unbubble.recommender.filters import Selection
from unbubble.recommender.request import Request

TITLES = [
    "The Matrix (1999)",
    "Les Misérables (1995)",
    "Les Misérables (1998)",
    "Alien (1979)",
    "Aliens (1986)",
    "1984 (1956)",
    "Seven (Se7en) (1995)",
    "Toy Story (1995)",
    "Toy Story 2 (1999)",
    "Schindler's List (1993)",
    "千と千尋 (2001)",
    "Twelve Monkeys (1995)",
    "Rocky II (1979)",
    "Star Wars: Episode V - The Empire Strikes Back (1980)",
    "Batman Returns (1992)",
    "Ghostbusters (1984)",
    "Mug (Blue)",
    "Learn C++",
]
users = st.integers(1, 500)
genres = st.lists(st.sampled_from(["Comedy", "Drama", "Action", "Horror", "Romance"]), unique=True, max_size=4)
items = st.lists(st.integers(1, 120).map(str), max_size=40)


@pytest.fixture(scope="module")
def catalogue():
    graph = graph_of(
        "x",
        [f"i{n}" for n in range(len(TITLES))],
        [("u", "i0", 5)],
        [("i0", "HAS_GENRE", "Children's"), ("i1", "HAS_GENRE", "Film-Noir")],
    )
    graph.items["name"] = TITLES
    return catalogue_of(graph)


@pytest.mark.parametrize(
    ("typed", "row"),
    [
        ("the matrix", 0),
        ("Matrix, The", 0),
        ("matrx", 0),
        ("les miserables 1998", 2),
        ("ALIEN", 3),
        ("1984", 5),
        ("se7en", 6),
        ("toy story", 7),
        ("schindlers list", 9),
        ("千と千尋", 10),
        ("i4", 4),
    ],
)
def test_titles_match_forgivingly(catalogue, typed, row):
    assert Titles(catalogue).find(typed) == row


def test_a_doubtful_title_lists_the_choices(catalogue):
    with pytest.raises(AmbiguousError, match=r"i1  Les Misérables \(1995\)\n  i2  Les Misérables \(1998\)"):
        Titles(catalogue).find("miserables")
    for typed in ("Toy Story 3", "1999", "zzz", ""):
        with pytest.raises(NotFoundError):
            Titles(catalogue).find(typed)


@pytest.mark.parametrize(
    ("typed", "row"),
    [("Rocky", 12), ("Star Wars", 13), ("Batman", 14), ("Ghostbuster", 15), ("blue", 16), ("Learn C#", 17)],
)
def test_part_of_a_title_brings_a_suggestion_and_never_the_item(catalogue, typed, row):
    with pytest.raises(NotFoundError, match=f"Did you mean:\n  i{row} "):
        Titles(catalogue).find(typed)


@pytest.mark.parametrize(
    ("typed", "row"), [("12 monkeys", 11), ("rocky 2", 12), ("toy story two", 8), ("starwars", 13), ("千尋", 10)]
)
def test_search_finds_other_numerals_and_words_with_no_spaces(catalogue, typed, row):
    assert Titles(catalogue).search(typed, 1) == [row]


def test_a_genre_covers_those_below_it_and_its_other_spellings():
    names = ["Drinks", "Drinks > Tea", "Drinks > Tea > Green", "Drinkware", "Sci-Fi", "Sci Fi"]
    shelf = catalogue_of(graph_of("x", names, [("u", "Drinks", 5)], [(name, "HAS_GENRE", name) for name in names]))

    def left(**filters):
        return np.flatnonzero(Selection(Request(**filters), shelf).allowed).tolist()

    assert left(not_genres=["Drinks", "scifi"]) == [3]
    assert left(genres="drinks>tea") == left(genres="Tea") == [1, 2]
    assert left(genres="Drinks", not_genres="Green") == [0, 1]
    with pytest.raises(InputError, match="both asked for and ruled out"):
        left(genres="Tea", not_genres="Drinks")


def test_a_link_that_says_nothing_of_taste_is_never_cited(database):
    facts = [("DIRECTED_BY", "Various"), ("HAS_THEME", "no"), ("HAS_GENRE", "Other")]
    facts = [(item, *fact) for item in "abc" for fact in facts] + [(item, "STARRING", "Ann") for item in "ac"]
    load(database, graph_of("placeholders", "abcdefghijk", [("-8845", "a", 5)], facts))
    with Unbubble("placeholders") as app:
        app.train(epochs=1)
        cited = {entry.item: entry.path.nodes[2].name for entry in app.recommend("-8845").items if entry.path}
    assert cited == {"c": "Ann"}


def test_genres_with_punctuation_are_applied_and_a_misspelt_one_is_refused(catalogue):
    allowed = Selection(Request(genres=["childrens", "Film Noir"]), catalogue).allowed
    assert set(np.flatnonzero(allowed)) == {0, 1}
    with pytest.raises(InputError, match="Did you mean 'Film-Noir'"):
        Selection(Request(not_genres="Flim-Noir"), catalogue)


def test_a_guest_is_served_from_favourites_and_nothing_is_stored(app, run):
    listed = json.loads(
        run("recommend", "--liked", "beetlejuice", "--liked", "JAWS", "--json", "--dataset", "sample").stdout
    )
    assert listed == app.recommend(liked=["9", np.int64(1)]).to_dict()
    assert {entry["path"]["nodes"][1]["id"] for entry in listed["items"] if entry["path"]} == {"9", "1"}
    assert all(entry["reason"].startswith("You liked ") for entry in listed["items"] if entry["path"])
    assert app.export_feedback().empty
    nobody = app.recommend(liked=[])
    assert ("popular" in nobody.note, len(nobody.items), nobody.entropy > 2) == (True, 10, True)


@given(
    user=users,
    wanted=genres,
    allow=st.none() | items,
    deny=items,
    k=st.integers(1, 25),
    diversity=st.sampled_from([0, 0.5, 1]),
)
def test_a_filtered_list_obeys_and_is_as_full_as_it_can_be(app, user, wanted, allow, deny, k, diversity):
    only, never = wanted[:2], wanted[2:]
    qualify = {
        entry.item
        for entry in app.recommend(user, 120, 0).items
        if (not only or set(only) & set(entry.genres)) and not set(never) & set(entry.genres)
        if entry.item not in deny and (allow is None or entry.item in allow)
    }
    listed = app.recommend(user, k, diversity, genres=only, not_genres=never, allow=allow, deny=deny)
    assert set(ids_of(listed)) <= qualify
    assert len(set(ids_of(listed))) == min(k, len(qualify))
    assert (listed.note is None) == (len(qualify) >= k)


@given(user=users, k=st.integers(1, 13))
def test_pages_never_repeat(app, user, k):
    pages = [ids_of(app.recommend(user, k, page=page)) for page in (1, 2, 3)]
    assert pages[0] == ids_of(app.recommend(user, k))
    assert len({item for page in pages for item in page}) == 3 * k


def test_more_of_one_genre_and_less_of_the_usual(app):
    def count(user, genre, **filters):
        return sum(genre in entry.genres for entry in app.recommend(user, **filters).items)

    assert min(count(user, "Comedy", more="comedy") for user in range(1, 21)) >= 5
    usual = {user: app.profile(user).mix[0][0] for user in range(1, 21)}
    before, after = (
        sum(count(user, genre, less_usual=less) for user, genre in usual.items()) for less in (False, True)
    )
    assert after < before / 2


def test_explain_agrees_with_the_list(app):
    listed, plain = app.recommend(42), ids_of(app.recommend(42, 120, 0))
    for place, entry in enumerate(listed.items[:3], 1):
        why = app.explain(42, entry.title)
        assert (why.place, why.score, why.out_of) == (place, entry.score, len(plain))
        assert why.paths[0].path.nodes[-1].id == entry.item
    last = app.explain(42, plain[-1], diversity=0)
    assert (last.place, last.rank) == (None, len(plain))
    assert last.verdict.startswith("It is not in your list")
    seen = app.explain(42, app.profile(42).latest[0].item)
    assert (seen.rank, seen.score, "already in your history" in seen.verdict) == (None, None, True)


def test_an_influence_is_what_deleting_that_item_really_does(app, run):
    for item in ("9", "1"):
        app.feedback("two favourites", item, "like")
    why = json.loads(run("explain", "two favourites", "10", "--json", "--dataset", "sample").stdout)
    app.undo_feedback("two favourites", "9")
    (without,) = [e.score for e in app.recommend("two favourites", 120, deny="9").items if e.item == "10"]
    app.undo_feedback("two favourites", "1")
    factors = {moved["item"]: moved["factor"] for moved in why["influences"]}
    assert factors["9"] == pytest.approx(why["score"] / without, 0.01)
    assert factors["9"] != pytest.approx(1, 0.05)
