"""The real MovieLens-1M and its graph, where a copy is at hand."""

import hashlib
import zipfile
from dataclasses import replace

import pytest
from builders import assert_same_graph, named_facts, planted_graph, train

from unbubble import Unbubble, folders
from unbubble.cypher.datasets import find_dataset
from unbubble.cypher.export import export
from unbubble.cypher.load import load
from unbubble.evaluation.metrics import Metrics
from unbubble.evaluation.splits import split_events
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import WITH_A_RANKER, fit
from unbubble.evaluation.tuning.spread import with_settings
from unbubble.gnn.model import save_model
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.tables import ItemTables
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.presets import published
from unbubble.ingest.sources import read_source
from unbubble.recommender.engine import Recommender


@pytest.fixture(scope="module")
def graph(shared):
    return read_source(shared / "ml-1m.zip", shared / "ml-1m-kg.zip")[0]


def test_every_film_is_kept_and_wrong_links_are_not(graph):
    assert (len(graph.users), len(graph.items), len(graph.events)) == (6040, 3883, 1_000_209)
    linked_ids = {item for item, _, entity in named_facts(graph) if entity.startswith("http")}
    linked = dict(zip(graph.items["name"], graph.items["id"].isin(linked_ids), strict=True))
    wrong = [
        "Top Gun (1986)",
        "The Kid (2000)",
        "Jack (1996)",
        "The Matrix (1999)",
        "The Lion King (1994)",
        "Circus (2000)",
    ]
    right = ["Batman Returns (1992)", "Alien (1979)", "Star Wars: Episode IV - A New Hope (1977)", "M*A*S*H (1970)"]
    assert [title for title in [*wrong, *right] if linked[title]] == right
    assert len(linked_ids) > 2800


def test_the_pinned_checksums_are_those_of_the_graph(shared):
    with zipfile.ZipFile(shared / "ml-1m-kg.zip") as archive:
        sums = {name: hashlib.sha256(archive.read(f"ml-1m-kg/{name}")).hexdigest() for name in published.GRAPH}
    assert sums == published.GRAPH


@pytest.mark.slow
def test_a_million_ratings_are_loaded_serve_a_newcomer_and_are_deleted_on_a_small_heap(database, graph, home):
    load(database, graph := replace(graph, name="million"))
    assert_same_graph(export(database, find_dataset(database, "million")), graph)
    untrained = train(graph, TrainSettings(steps=20, width=32, hop_width=16))
    by_likeness = with_settings(replace(untrained, tables=ItemTables.of(graph)), WITH_A_RANKER)
    save_model(by_likeness, folders.model_folder(home, "million"))
    with Unbubble("million") as app:
        plain, wary = (app.recommend(liked=["Bambi", "Die Hard"], disliked=d) for d in ([], ["Dumbo"]))
    cartoons = [sum("Animation" in entry.genres for entry in listed.items) for listed in (plain, wary)]
    assert cartoons[1] < cartoons[0] >= 2
    assert all(entry.path for entry in (*plain.items, *wary.items))
    load(database, planted_graph("million"))
    assert database.read("MATCH ()-[w:WATCHED]->() RETURN count(w)")[0][0] < 500_000


@pytest.mark.slow
def test_the_default_list_stays_accurate_and_diverse_on_real_ratings(shared):
    """MovieLens-100K, each user's last 20% held out. The first floor is the NDCG of tuned EASE."""
    split = split_events(read_source(shared / "ml-100k-atomic.zip")[0], "user")
    model = fit(split.train, TrainSettings(epochs=3, width=64), train)
    trial, metrics = Trial(Recommender(model, Snapshot(split.train)), split), Metrics(split)
    plain, default = (metrics.score(trial.lists(diversity))[10] for diversity in (0, 0.5))
    assert plain["ndcg"]["mean"] > 0.255
    assert default["ndcg"]["mean"] > 0.23
    assert default["one_genre_share"]["mean"] == 0 < plain["one_genre_share"]["mean"]
