"""Loading and exporting, on a real Neo4j."""

import os
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import assert_same_graph, graph_of, named_facts, planted_graph, write_movielens
from conftest import ROOT
from hypothesis import example, given
from hypothesis import strategies as st

from unbubble import Unbubble
from unbubble.cypher import load as loading
from unbubble.cypher import writes
from unbubble.cypher.datasets import dataset_names, find_dataset
from unbubble.cypher.edge_cache import EdgeCache
from unbubble.cypher.export import export
from unbubble.cypher.load import load
from unbubble.cypher.source import CypherSource
from unbubble.cypher.statements import identifier, literal
from unbubble.errors import DatabaseError, FormatError, GraphReplacedError, InputError, NotFoundError
from unbubble.graph.snapshot import Snapshot

AWKWARD = "a'}) DETACH DELETE n // \\u0027 `\"&#;$x\n😀"


def stored(database, name):
    return export(database, find_dataset(database, name))


def census(database):
    return [database.read(f"MATCH {pattern} RETURN count(*)")[0][0] for pattern in ("()", "()-->()")]


def test_what_is_loaded_is_exported_unchanged(app, sample):
    assert_same_graph(app.export(), sample)


def test_awkward_values_survive(database):
    events = [(AWKWARD, "007", 4.5), (AWKWARD, "007", np.nan), ("NA", AWKWARD, 1)]
    graph = graph_of(AWKWARD, ["007", AWKWARD], events, [("007", "DIRECTED_BY", AWKWARD)])
    graph = graph.with_events(graph.events.assign(time=1_700_000_000_123_456_789))
    load(database, graph)
    assert_same_graph(stored(database, AWKWARD), graph)


def test_loading_twice_gives_the_same_graph_and_leaves_nothing_behind(database, monkeypatch):
    graph = planted_graph("twice")
    load(database, graph)
    before = census(database)
    monkeypatch.setattr(writes, "BATCH", 100)
    load(database, graph)
    assert census(database) == before
    assert_same_graph(stored(database, "twice"), graph)


def test_the_dataset_loaded_last_is_current_and_others_are_untouched(app, database, sample):
    load(database, planted_graph("later"))
    assert find_dataset(database, None).name == "later"
    assert_same_graph(stored(database, "sample"), sample)
    with pytest.raises(NotFoundError, match=r"no dataset 'typo'.*'later'"):
        find_dataset(database, "typo")


def test_an_export_by_relation_holds_only_those_links(app, sample):
    part = app.export(["STARRING", "HAS_GENRE"])
    assert named_facts(part) == {fact for fact in named_facts(sample) if fact[1] in ("STARRING", "HAS_GENRE")}
    assert part.coviews.empty
    with pytest.raises(InputError, match=r"no relation 'STARING'.*STARRING"):
        app.export(["STARING"])


def test_nothing_after_a_cut_off_shows_through(app, sample):
    early = sample.events[sample.events["time"] < pd.Timestamp("2001-09-01").value]
    assert 0 < len(early) < len(sample.events)
    assert_same_graph(app.export(before="2001-09-01"), sample.with_events(early))
    with pytest.raises(InputError, match="2000-12-31"):
        app.export(before="01/02/2001")


def test_other_peoples_nodes_and_edges_are_left_alone(database):
    graph = planted_graph("guest")
    database.write("CREATE CONSTRAINT theirs IF NOT EXISTS FOR (u:User) REQUIRE u.id IS UNIQUE")
    database.write("CREATE (:User {id: 'u1'})-[:WATCHED {rating: 1}]->(:Movie:Item {id: '0-0', row: 0})")
    load(database, graph)
    copy = find_dataset(database, "guest").copy
    database.write("MATCH (u:User), (i:UnbubbleItem {copy: $copy, row: 0}) CREATE (u)-[:WATCHED]->(i)", copy=copy)
    assert_same_graph(stored(database, "guest"), graph)
    load(database, graph)
    theirs = database.read("MATCH (u:User) RETURN properties(u), COUNT { (u)-[:WATCHED]->() }")
    assert [tuple(record) for record in theirs] == [({"id": "u1"}, 2)]


def test_a_killed_load_leaves_the_previous_graph_and_the_next_clears_up(database, tmp_path):
    graph = planted_graph("killed")
    load(database, graph)
    before = census(database)
    many = "".join(f"{user}::7::4::{n}\n" for user in range(3000) for n in range(100))
    command = [sys.executable, "-m", "unbubble", "load-kg", write_movielens(tmp_path / "killed", ratings=many)]
    command += ["--dataset", "killed"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ) as loader:
        while census(database)[1] < before[1] + 1000:
            assert loader.poll() is None
        loader.kill()
    assert_same_graph(stored(database, "killed"), graph)
    load(database, graph)
    assert census(database) == before


def test_a_load_that_the_server_refuses_changes_nothing(database):
    graph = planted_graph("refused")
    load(database, graph)
    before = census(database)
    with pytest.raises(DatabaseError, match="refused a request"):
        load(database, replace(graph, coviews=graph.coviews.assign(viewers=[{"a": "map"}] * len(graph.coviews))))
    assert census(database) == before
    assert_same_graph(stored(database, "refused"), graph)


def test_of_two_loads_at_once_the_later_wins_and_the_earlier_says_so(database):
    earlier = loading._NewCopy(database, planted_graph("race", users=8))
    load(database, later := planted_graph("race"))
    with pytest.raises(DatabaseError, match="took over"):
        earlier.fill()
    assert_same_graph(stored(database, "race"), later)


def test_a_constraint_that_cannot_be_created_stops_the_load(app, database):
    database.write("DROP CONSTRAINT unbubble_copy")
    database.write("CREATE (:UnbubbleCopy {copy: -5}), (:UnbubbleCopy {copy: -5})")
    try:
        with pytest.raises(DatabaseError, match="Nothing was loaded, because a constraint"):
            load(database, planted_graph("constrained"))
    finally:
        database.write("MATCH (c:UnbubbleCopy {copy: -5}) DELETE c")
    assert "constrained" not in dataset_names(database)


def test_a_reader_notices_a_reload_and_the_api_follows_it(app, database):
    expected, stale = app.recommend(42), CypherSource(database, find_dataset(database, "sample"))
    with Unbubble() as other:
        other.load("sample")
    with pytest.raises(GraphReplacedError):
        stale.history("42")
    assert app.recommend(np.int64(42)) == expected


def test_a_later_format_is_neither_read_nor_overwritten(database):
    load(database, graph := planted_graph("future", users=8))
    database.write("MATCH (d:UnbubbleDataset {name: 'future'}) SET d.format = 99")
    for attempt in (lambda: stored(database, "future"), lambda: load(database, graph)):
        with pytest.raises(FormatError, match="format 99"):
            attempt()


@given(st.lists(st.text(max_size=6) | st.sampled_from(["'", "\\", "u0027", "&", "#", ";", "`", '"'])).map("".join))
@example(AWKWARD)
def test_text_written_into_a_link_stays_text(database, text):
    assert database.read(f"RETURN {literal([text, None])}")[0][0] == [text, None]
    assert not set("&#;\n") & set(literal(text))


def test_only_plain_names_become_identifiers():
    with pytest.raises(InputError):
        identifier("A`]->() DELETE n")


@given(
    asked=st.lists(st.sets(st.integers(0, 119), min_size=1, max_size=12), max_size=8),
    room=st.sampled_from([1, 400, 10**6]),
)
def test_remembered_edges_are_those_that_neo4j_gives_however_little_room_there_is(app, sample, asked, room):
    source, snapshot = CypherSource(app.database, app.dataset()), Snapshot(sample)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unbubble.cypher.edge_cache.MOST_EDGES", room)
        patch.setattr("unbubble.cypher.edge_cache.FETCHES_A_NODE_AHEAD", 1)
        for nodes in (np.array(sorted(some)) for some in asked):
            got, expected = (graph.expand(nodes, ["STARRING", "ALSO_WATCHED"]) for graph in (source, snapshot))
            assert all((a == b).all() for a, b in zip(got, expected, strict=True))


def test_a_process_that_keeps_serving_reads_ahead_and_one_list_does_not(sample):
    snapshot, asked = Snapshot(sample), []

    def fetch(nodes):
        asked.append(nodes.tolist())
        return snapshot.expand(nodes, ["STARRING"])

    remembered = EdgeCache(120, fetch, likely=np.arange(120)[::-1])
    for node in range(120):
        assert set(remembered(np.array([node])).head) <= {node}
    assert asked[:2] == [[0], [1]]
    assert len(asked) < 40
    assert sorted(node for nodes in asked for node in nodes) == list(range(120))


def test_the_queries_of_a_list_and_of_feedback_seek_and_never_scan(app):
    plans = runpy.run_path(str(ROOT / "benchmarks/profiles.py"))
    found = plans["profiled"](app, "1")
    names = [step["operatorType"] for plan in found.values() for _, step in plans["operators"](plan)]
    assert len(found) >= 5
    assert not [name for name in names if "Scan" in name or "Cartesian" in name]
