import json

import pandas as pd
import pytest
from builders import assert_same_graph, graph_of
from hypothesis import given
from hypothesis import strategies as st

from unbubble.errors import FormatError, InputError
from unbubble.graph import coviewing
from unbubble.graph.export import load_graph, save_graph


def test_co_viewing_has_the_value_worked_by_hand():
    graph = graph_of("x", "ab", [(user, item, 5) for user in "12345" for item in "ab"])
    forwards = 5 * 0.5 ** (1 / 8)
    norm = ((forwards + 50) * (forwards / 2 + 50)) ** 0.5
    assert graph.coviews[["item", "neighbour", "viewers"]].to_numpy().tolist() == [[0, 1, 5], [1, 0, 5]]
    assert graph.coviews["strength"].tolist() == pytest.approx([forwards / norm, forwards / 2 / norm])


@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=9), min_size=1, max_size=14))
def test_an_edge_counts_its_distinct_viewers_and_needs_five(histories):
    events = pd.DataFrame([(u, i) for u, items in enumerate(histories) for i in items], columns=["user", "item"])
    edges = coviewing.also_watched(events, 6)
    found = {(a, b): viewers for a, b, _, viewers in edges.itertuples(index=False)}
    shared = {(a, b): sum(a in h and b in h for h in histories) for a in range(6) for b in range(6) if a != b}
    assert found == {pair: viewers for pair, viewers in shared.items() if viewers >= 5}


@pytest.mark.parametrize("timed", [True, False])
def test_each_item_keeps_its_strongest_neighbours(sample, monkeypatch, timed):
    kept = coviewing.also_watched(sample.events, len(sample.items), timed)
    monkeypatch.setattr(coviewing, "NEIGHBOURS", 10**6)
    every = coviewing.also_watched(sample.events, len(sample.items), timed)
    strongest = every.sort_values("strength", ascending=False, kind="stable").groupby("item").head(30).sort_index()
    assert len(kept) < len(every)
    assert kept.to_numpy().tolist() == strongest.to_numpy().tolist()


def test_blocks_do_not_change_the_edges(sample, monkeypatch):
    monkeypatch.setattr("unbubble.graph.cooccurrence.BLOCKS", 3)
    assert_same_graph(sample.with_events(sample.events), sample)


def test_an_export_opens_unchanged(sample, tmp_path):
    save_graph(sample, tmp_path)
    assert_same_graph(load_graph(tmp_path), sample)


def test_an_export_never_overwrites(sample, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        save_graph(sample, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_damaged_or_later_export_is_refused(sample, tmp_path):
    save_graph(sample, tmp_path)
    (tmp_path / "events.parquet").write_bytes(b"PAR1")
    with pytest.raises(FormatError, match="not a whole export"):
        load_graph(tmp_path)
    (tmp_path / "graph.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(FormatError, match="format 99"):
        load_graph(tmp_path)
