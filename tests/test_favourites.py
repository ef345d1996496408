"""A film fan's export, as spreadsheets save it."""

import pytest

from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.titles import Titles
from unbubble.ingest.favourites import read_favourites

EXPORT = "Name,Year,Rating\nToy Story,1995,4.5\nFargo,1996,5\nThe Matrix,1999,1.5\nAmélie,2001,4\n"


@pytest.mark.parametrize(
    "text",
    [EXPORT, EXPORT.replace(",", "\t"), EXPORT.replace("2001", "2001.0"), EXPORT + ",,15\n"],
    ids=["as downloaded", "tabs", "a year with a point", "a row of totals"],
)
def test_an_export_gives_the_same_favourites_however_it_was_saved(sample, text):
    catalogue = catalogue_of(sample)
    liked, disliked, unmatched = read_favourites(text.encode(), Titles(catalogue))
    assert [catalogue.names[row] for row in liked] == ["Toy Story (1995)", "Fargo (1996)"]
    assert ([catalogue.names[row] for row in disliked], unmatched) == (["The Matrix (1999)"], ["Amélie (2001)"])
