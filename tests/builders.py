"""Small graphs and files for the tests, and checks that several share."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.records import Records
from unbubble.ingest.presets.films import FILMS
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request

train = Trainer("cpu")
NARROW = TrainSettings(width=32, hop_width=16, batch=64, epochs=30)
RESOURCE = "http://dbpedia.org/resource/"

MOVIES = """\
900::Top Gun (1986)::Action|Romance
7::Misérables, Les (1995)::Drama|Musical
3952::Beetlejuice (1988)::Comedy|Fantasy
12::Batman Returns (1992)::Action|Fantasy
1::Toy Story (1995)::Animation|Children's
"""
RATINGS = """\
1::3952::5::978300020
1::900::2::978300019
1::7::4::978300020
2::12::3::978300001
"""
LINKS = {"900": "Top_Gun_(1955_film)", "3952": "Beetlejuice", "12": "Batman_Returns"}
TRIPLES = [
    ("Top_Gun_(1955_film)", "starring", "Sterling_Hayden"),
    ("Beetlejuice", "director", "Tim_Burton"),
    ("Batman_Returns", "director", "Tim_Burton"),
    ("Batman_Returns", "director", "Tim_Burton"),
    ("Batman_Returns", "subject", "Category:1992_films"),
    ("Batman_Returns", "subject", "Category:Films_about_revenge"),
    ("Beetlejuice", "subject", "Category:Ghost_films"),
    ("Beetlejuice", "wikiPageWikiLink", "Calypso_music"),
    ("Bo_Welch_(designer)", "notableWork", "Beetlejuice"),
    *((page, "type", "Film") for page in LINKS.values()),
]


def write_movielens(folder, movies=MOVIES, ratings=RATINGS):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "movies.dat").write_bytes(movies.encode("latin-1"))
    (folder / "ratings.dat").write_bytes(ratings.encode("latin-1"))
    return folder


def write_dbpedia(folder):
    (folder / "kg").mkdir(parents=True)
    entities = sorted({end for head, _, tail in TRIPLES for end in (head, tail)})
    relations = sorted({relation for _, relation, _ in TRIPLES})
    rows = [(entities.index(head), entities.index(tail), relations.index(relation)) for head, relation, tail in TRIPLES]
    files = {
        "i2kg_map.tsv": [(item, "title", RESOURCE + page) for item, page in LINKS.items()],
        "kg/e_map.dat": [(n, RESOURCE + entity) for n, entity in enumerate(entities)],
        "kg/r_map.dat": [(n, f"http://dbpedia.org/ontology/{relation}") for n, relation in enumerate(relations)],
        **{f"kg/{part}.dat": rows[n::3] for n, part in enumerate(("train", "valid", "test"))},
    }
    for name, lines in files.items():
        (folder / name).write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return folder


def graph_of(name, items, events, facts=()):
    """items: ids. events: (user, item, rating), in order of time. facts: (item, relation, entity)."""
    facts = pd.DataFrame(list(facts), columns=["item", "relation", "entity"])
    return Records(
        FILMS,
        pd.DataFrame({"id": list(items), "name": [f"Film {item}" for item in items]}),
        pd.DataFrame(list(events), columns=["user", "item", "rating"]).assign(time=lambda frame: frame.index * 10**9),
        facts.assign(name=facts["entity"]),
    ).graph(name)


def planted_graph(name="planted", directors=8, films=8, users=240):
    """Each user watches five films of one director. The right list is that director's other films."""
    random = np.random.default_rng(0)
    items = [f"{d}-{f}" for d in range(directors) for f in range(films)]
    events = [(f"u{u}", f"{u % directors}-{f}", 5) for u in range(users) for f in random.permutation(films)[:5]]
    facts = [(item, "DIRECTED_BY", f"director {item[0]}") for item in items]
    facts += [(item, "STARRING", f"actor {random.integers(12)}") for item in items]
    facts += [(item, "HAS_GENRE", f"genre {item[-1]}") for item in items]
    return graph_of(name, items, events, facts)


def with_user(graph, user, ratings):
    """The graph with one more user, who gave these (item id, rating) in turn. Co-viewing stays as it was."""
    rows = pd.Index(graph.items["id"]).get_indexer([item for item, _ in ratings])
    events = pd.DataFrame({"user": len(graph.users), "item": rows, "rating": [float(r) for _, r in ratings]})
    tables = {
        "users": pd.concat([graph.users, pd.DataFrame({"id": [user], "group": ""})], ignore_index=True),
        "events": pd.concat([graph.events, events.assign(time=events.index * 10**9)], ignore_index=True),
    }
    return KnowledgeGraph(graph.name, graph.schema, **graph.tables | {n: table(n, t) for n, t in tables.items()})


def shop(users=120):
    """Events and a catalogue, as DataFrames. Each customer buys five products of one brand, and one of them twice."""
    random, day = np.random.default_rng(0), pd.Timestamp("2020-01-13")
    kinds, brands = (
        ["Mug", "Lamp", "Rug", "Vase", "Clock", "Chair", "Shelf", "Bowl"],
        ["Acme", "Birch", "Cobalt", "Dune"],
    )
    items = pd.DataFrame(
        [
            (f"{b}{k:02}", f"{brand} {kind}", kind, brand, 3.5 + k)
            for b, brand in enumerate(brands)
            for k, kind in enumerate(kinds)
        ],
        columns=["sku", "name", "category", "brand", "price"],
    )
    bought = [(user, kinds) for user in range(users) for kinds in [random.permutation(8)[:5]]]
    events = [
        (f"c{user}", f"{user % 4}{k:02}", day + pd.Timedelta(days=n), 1)
        for user, ks in bought
        for n, k in enumerate([ks[0], *ks])
    ]
    return pd.DataFrame(events, columns=["customer_id", "sku", "order_date", "quantity"]), items


def named_events(graph):
    return [
        tuple(row)
        for row in graph.named(graph.events)[["user", "item", "rating", "time"]].fillna({"rating": -9}).values
    ]


def ids_of(listed):
    return [entry.item for entry in listed.items]


def named_facts(graph):
    item, entity, relation = graph.items["id"], graph.entities["id"], graph.schema.link_types
    return {(item[i], relation[r], entity[e]) for i, r, e in graph.facts.itertuples(index=False)}


def assert_same_graph(actual, expected):
    assert (actual.name, actual.schema) == (expected.name, expected.schema)
    for name, frame in expected.tables.items():
        pd.testing.assert_frame_equal(actual.tables[name], frame, check_exact=True, obj=name)


def outcome_for(recommender, user, **request):
    (outcome,) = recommender.run([UserContext.of(user, recommender.source)], Request(**request))
    return outcome


def blocks(page, language):
    """The examples on a page of the manual."""
    text = (Path(__file__).parent.parent / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
