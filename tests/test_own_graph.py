"""A graph that the user already has, in three shapes. On a real Neo4j."""

import json
import shlex
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from builders import blocks, named_facts
from hypothesis import given
from hypothesis import strategies as st

from unbubble import Address, Unbubble
from unbubble.errors import DatabaseError, InputError, NotFoundError
from unbubble.ingest.sources import read_source
from unbubble.linked.patterns import Hop, Pattern

RATED = "(:Person)-[:RATED]->(:Movie)"
ORDERED = "(:Customer)-[:PLACED]->(:Order)-[:CONTAINS]->(:Product)"
FILMS = """
UNWIND range(0, 11) AS n
CREATE (m:Movie {movieId: n, tmdbId: 900 + n, title: 'Film ' + n, released: date({year: 1990 + n}), rating: 7.5,
                 genres: [['Drama', 'Comedy', 'Horror', 'War'][n % 4], 'Any'], addedBy: 'Secret Clerk ' + n % 2})
MERGE (actor:Person {name: 'Actor ' + n / 4, born: 1950})
MERGE (director:Person {name: 'Director ' + n % 3})
CREATE (actor)-[:ACTED_IN {roles: ['Lead']}]->(m), (director)-[:DIRECTED]->(m)
WITH collect(m) AS movies
UNWIND range(0, 14) AS u
CREATE (p:Person {name: 'Viewer ' + u, email: u + '@example.com', birthDate: date('1980-01-01')})
FOREACH (k IN [0, 1, 2] | FOREACH (m IN [movies[u % 3 * 4 + (u + k) % 4]] |
  CREATE (p)-[:RATED {stars: 3 + k,
    at: datetime({year: 2020, month: 1 + k, day: 1 + u, timezone: 'Europe/Paris'})}]->(m)))
FOREACH (m IN movies[..2] | CREATE (p)-[:FOLLOWS_NEWS_OF]->(m), (p)-[:POSTED]->(:Note {name: 'Secret'})-[:ABOUT]->(m))
"""
NORTHWIND = """
CREATE (drinks:Category {categoryID: '1', categoryName: 'Beverages'}),
  (food:Category {categoryID: '2', categoryName: 'Food'}),
  (all:Category {categoryID: '0', categoryName: 'Groceries'}), (drinks)-[:CHILD_OF]->(all), (food)-[:CHILD_OF]->(all),
  (clerk:Employee {employeeID: 1, firstName: 'Secret', name: 'Secret Clerk'})
WITH drinks, food, clerk
UNWIND range(0, 11) AS n
MERGE (s:Supplier {supplierID: n / 4, companyName: 'Firm ' + n / 4,
  contactName: 'Secret Agent', email: 'x@example.com'})
MERGE (c:Country {name: ['UK', 'Japan'][n / 8]})
MERGE (s)-[:BASED_IN]->(c)
WITH *, [drinks, food][n % 2] AS category
CREATE (s)-[:SUPPLIES]->(p:Product {productID: toString(n), productName: 'Good ' + n,
  unitPrice: 2.5 + n, discontinued: n = 11})
CREATE (p)-[:PART_OF]->(category), (clerk)-[:MANAGES]->(p)
WITH clerk, collect(p) AS products
UNWIND range(0, 14) AS u
CREATE (c:Customer {customerID: 'C' + u, companyName: 'Shop ' + u, contactName: 'Secret Buyer'})
FOREACH (k IN [0, 1] |
  CREATE (c)-[:PLACED]->(o:Order {orderID: 10 * u + k, orderDate: date({year: 1997, month: 1 + k, day: 1 + u}),
                                  shippedDate: date('1998-01-01')})<-[:SOLD]-(clerk)
  FOREACH (p IN [products[u % 3 * 4 + (u + k) % 4], products[u % 3 * 4 + u % 4]][..1 + k] |
    CREATE (o)-[:CONTAINS {quantity: 2 + k, unitPrice: 1.1}]->(p)))
"""
BARE = """
UNWIND [1, 'b', '007', 4.0, 'e`}'] AS id
MERGE (tag:`Odd Tag` {key: size(toString(id))})
CREATE (t:`Thing-1` {id: id})-[:`TAGGED AS`]->(tag)
WITH collect(t) AS things
UNWIND range(0, 3) AS u
CREATE (a:Account {id: [10, 'x', 12, "o'hara"][u]})
FOREACH (t IN things[u..u + 2] | CREATE (a)<-[:OF]-(t))
"""
FOREIGN = "MATCH (n) WHERE NOT labels(n)[0] STARTS WITH 'Unbubble'"


@pytest.fixture
def graph(database, request):
    """Builds a graph of the user's own, and gives an `Unbubble` for it."""
    with Unbubble(f"own-{request.node.originalname[-20:]}") as app:

        def build(*queries):
            for query in queries:
                database.write(query)
            return app

        yield build
        database.write(f"{FOREIGN} DETACH DELETE n")
        if app._named in app.datasets()["name"].tolist():
            app.drop(app._named)


def contents(app):
    """All that a load keeps, whatever its order."""
    graph = app.export()
    events = graph.named(graph.events).assign(type=[graph.schema.event_edges[t] for t in graph.events["type"]])
    items = graph.items[graph.items["status"] != "uncatalogued"]
    return (
        sorted(map(repr, events[["user", "item", "type", "time", "rating", "weight"]].to_numpy().tolist())),
        sorted(
            items[["id", "name", "status"]]
            .assign(a=items["attributes"].map(lambda a: sorted(json.loads(a or "{}").items())))
            .to_numpy()
            .tolist()
        ),
        {fact for fact in named_facts(graph) if fact[0] in set(items["id"]) and fact[1] != "IN_CLUSTER"},
    )


def snapshot(database):
    nodes = database.read(f"{FOREIGN} RETURN elementId(n), properties(n)")
    edges = database.read(f"{FOREIGN} MATCH (n)-[r]->() WHERE r.unbubble IS NULL RETURN elementId(r), properties(r)")
    return dict(map(tuple, nodes + edges))


def scored(app, user):
    return app.recommend(user, diversity=0, scores={str(n): -n for n in range(12)})


def test_films_are_read_with_their_people_and_without_the_other_viewers(graph):
    app = graph(FILMS)
    report = str(app.load_graph(RATED))
    assert "15 users, 12 movies, 45 events" in report
    assert all(line in report for line in ("users   :Person.name", ":Movie.movieId", "time = RATED.at", "RATED.stars"))
    loaded = app.export()
    assert set(loaded.schema.link_types) == {"HAS_GENRE", "STARRING", "DIRECTED_BY", "ALSO_RATED"}
    assert not loaded.entities["name"].str.contains("Secret|Viewer").any()
    assert "Secret" not in loaded.items.to_csv()
    assert pd.Timestamp(loaded.events["time"].min()) == pd.Timestamp("2019-12-31 23:00")
    assert scored(app, "Viewer 0").items[0].reason.endswith(("Actor 0 appears in both.", "Director 0 directed both."))


def test_orders_are_read_with_their_dates_quantities_categories_and_suppliers(graph):
    app = graph(NORTHWIND)
    report = str(app.load_graph(ORDERED))
    assert "time = Order.orderDate" in report
    assert "(:Employee) (it leads to people)" in report
    loaded = app.export()
    assert (loaded.schema.noun, loaded.schema.verb, loaded.schema.genre_name) == ("product", "bought", "category")
    assert set(loaded.events["weight"]) == {2, 3}
    facts = {(relation, entity) for item, relation, entity in named_facts(loaded) if item == "8"}
    assert {entity for _, entity in facts} == {"Category:1", "Category:0", "Supplier:2", "Country:Japan"}
    assert "Secret" not in loaded.entities.to_csv()
    listed = scored(app, "C0")
    assert listed.items[0].reason.startswith("You bought Good ")
    assert "11" not in [entry.item for entry in listed.items]
    assert "both have the supplier Firm 0" in listed.items[0].reason


def test_a_graph_with_no_times_no_names_and_mixed_ids_loads_and_follows(graph, database):
    app = graph(BARE)
    pattern = "(a:Account)<-[r:OF]-(t:`Thing-1`)"
    app.load_graph(pattern)
    loaded = app.export()
    assert set(loaded.items["id"]) == {"1", "b", "007", "4", "e`}"}
    assert set(loaded.users["id"]) == {"10", "x", "12", "o'hara"}
    assert not loaded.schema.timed
    database.write("MATCH (a {id: 10})<-[r]-({id: 1}), (t {id: '007'}) DELETE r CREATE (a)<-[:OF]-(t)")
    assert str(app.sync()).endswith("1 events added, 1 events removed.")
    assert app.write_back([app.recommend("o'hara", scores={"1": 1})], "NEXT") == 1
    assert database.read("MATCH (a)-[:NEXT]->(t) RETURN a.id, t.id")[0].values() == ["o'hara", 1]


def test_after_a_sync_the_dataset_is_what_a_fresh_load_would_be(graph, database):
    app = graph(NORTHWIND)
    app.load_graph(ORDERED)
    assert "nothing has changed" in str(app.sync())
    app.feedback("C3", "1", "like")
    graph(
        "MATCH (p:Product {productID: '5'}), (s:Supplier {supplierID: 0}), (p)<-[r:SUPPLIES]-() DELETE r "
        "CREATE (s)-[:SUPPLIES]->(p) SET p.unitPrice = null, p.productName = 'Renamed'",
        "MATCH (k:Category {categoryID: '1'}) CREATE (:Customer {customerID: 'NEW'})-[:PLACED]->"
        "(:Order {orderDate: date('1997-03-01')})-[:CONTAINS {quantity: 1}]->"
        "(:Product {productID: '77', productName: 'Tea', discontinued: false})-[:PART_OF]->(k)",
        "MATCH (c:Customer {customerID: 'C1'}), (p:Product {productID: '0'}) "
        "CREATE (c)-[:PLACED]->(:Order {orderDate: date('1997-01-02')})-[:CONTAINS {quantity: 9}]->(p)",
        "MATCH (:Order {orderID: 20})-[line:CONTAINS]->() DELETE line",
        "MATCH (p:Product {productID: '9'}) DETACH DELETE p",
        "MATCH (c:Customer {customerID: 'C3'}) DETACH DELETE c",
        "MATCH (p:Product {productID: '11'}) SET p.discontinued = false",
    )
    report = app.sync()
    assert (report.events_added, report.items_changed, report.items_removed, report.users_erased) == (2, 3, 1, 1)
    assert "nothing has changed" in str(app.sync())
    assert app.export_feedback().empty
    with pytest.raises(NotFoundError):
        app.profile("C3")
    synced = contents(app)
    app.load_graph(ORDERED)
    assert synced == contents(app)


def test_a_sync_keeps_what_was_sent_directly_and_finds_a_new_rating(graph):
    app = graph(FILMS)
    app.load_graph(RATED)
    app.add_events([{"user": "Viewer 0", "item": "9"}, {"user": "stranger", "item": "9"}])
    rerate = "MATCH (:Person {{name: 'Viewer {}'}})-[r:RATED {{stars: 3}}]->() SET r.stars = 1"
    graph(f"{rerate.format(0)}, r.at = datetime('2020-04-01T00:00Z')", rerate.format(1))
    assert (app.sync().events_added, app.sync().events_added, app.sync(full=True).events_added) == (1, 0, 1)
    assert (app.profile("Viewer 0").events, app.profile("stranger").events) == (4, 1)


def test_a_graph_that_has_lost_most_users_erases_nobody_unasked(graph):
    app = graph(NORTHWIND)
    app.load_graph(ORDERED)
    graph("MATCH (c:Customer) WHERE c.customerID <> 'C1' DETACH DELETE c")
    with pytest.raises(InputError, match=r"14 of the 15 users.*--force"):
        app.sync()
    assert len(app.export().users) == 15
    assert app.sync(force=True).users_erased == 14


def test_writing_back_replaces_its_own_relationships_and_touches_nothing_else(graph, database, run, tmp_path):
    app = graph(NORTHWIND, "MATCH (c:Customer), (p:Product {productID: '3'}) CREATE (c)-[:RECOMMENDED {rank: 1}]->(p)")
    before = snapshot(database)
    run("load-kg", "--from-graph", ORDERED, "--dataset", app._named)
    assert "Unbubble" in parse_qs(urlsplit(app.browse(scored(app, "C0"))).query)["arg"][0]
    scores = pd.DataFrame([(f"C{u}", n, -n) for u in range(15) for n in range(12)], columns=["user", "item", "score"])
    scores.to_csv(file := tmp_path / "scores.csv", index=False)
    for k in (5, 3):
        run("recommend", "--all", "--write-back", "RECOMMENDED", "-k", k, "--diversity", 0, "--scores", file)
    written = database.read(
        "MATCH (c:Customer)-[r:RECOMMENDED]->(p) WHERE r.reason IS NOT NULL "
        "RETURN c.customerID, r.rank, p.productID, r.reason ORDER BY c.customerID, r.rank"
    )
    assert len(written) == 45
    expected = [["C0", rank, e.item, e.reason] for rank, e in enumerate(scored(app, "C0").items[:3], 1)]
    assert [record.values() for record in written[:3]] == expected
    assert snapshot(database) == before
    assert "nothing has changed" in run("sync").stdout

    query = parse_qs(urlsplit(app.browse(scored(app, "C0"))).query)["arg"][0]
    drawn = {edge.type for record in database.read(query) for path in record["paths"] for edge in path.relationships}
    assert {"RECOMMENDED", "PLACED", "CONTAINS", "SUPPLIES"} <= drawn
    app.erase("C1")
    run("recommend", "--all", "--write-back", "RECOMMENDED", "-k", 3, "--scores", file)
    assert database.read("MATCH (:Customer {customerID: 'C1'})-[r:RECOMMENDED]->() RETURN count(r)")[0][0] == 1
    assert "is read from this graph" in run("recommend", "--all", "--write-back", "PLACED", fails=True).stderr


def test_several_patterns_and_a_query_give_several_types_of_event(graph):
    app = graph(
        NORTHWIND,
        "MATCH (c:Customer {customerID: 'C0'}), (p:Product {productID: '7'}), (q:Product {productID: '6'}) "
        "CREATE (c)-[:VIEWED {times: [datetime('1997-02-03T10:00Z'), datetime('1997-02-04T10:00Z')]}]->(p), "
        "(c)-[:QUOTED]->(q), (c)-[:SENT_BACK {timestamp: 855000000}]->(q)",
    )
    query = (
        "MATCH (c:Customer)-[r:SENT_BACK]->(p:Product) "
        "RETURN c.customerID AS user, p AS item, r.timestamp AS time, 'refund' AS event;"
    )
    patterns = ORDERED, "(:Customer)-[:VIEWED|QUOTED]->(:Product)", query
    with pytest.raises(InputError, match="--event QUOTED=MEANING"):
        app.load_graph(*patterns)
    app.load_graph(*patterns, events={"QUOTED": "interest"})
    loaded = app.export()
    counts = {loaded.schema.types[code].verb: n for code, n in loaded.events["type"].value_counts().items()}
    assert counts == {"bought": 45, "viewed": 2, "quoted": 1, "returned": 1}
    assert "nothing has changed" in str(app.sync())


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        (
            "",
            {},
            r'Try one of these.*\n  --from-graph "\(:Customer\)-\[:PLACED\]->\(:Order\)-\[:CONTAINS\]->\(:Product\)"',
        ),
        ("(:customer)-[:PLACED]->(:Order)", {}, "no label 'customer'. Did you mean Customer"),
        ("(:Customer)-[:PLACE]->(:Order)", {}, "Did you mean PLACED"),
        (ORDERED.replace("-[:CONTAINS]->", "<-[:CONTAINS]-"), {}, "matches nothing.*points the other way"),
        (f"{ORDERED} DETACH DELETE item", {}, "can't be read from 'DETACH DELETE"),
        (ORDERED, {"columns": {"user": "contactName"}}, "not unique.*--column user=NAME"),
        (ORDERED, {"columns": {"time": "paidDate"}}, "a property 'paidDate' for the time"),
        (ORDERED, {"no_link": ["Suplier"]}, "No link of the items is called 'Suplier'"),
        ("MATCH (c:Customer) RETURN c", {}, "must return columns called user and item"),
        ("MATCH (c:Customer) SET c.x = 1 RETURN c AS user, c AS item", {}, "read access mode"),
    ],
)
def test_a_mistake_gets_a_message_with_the_remedy(graph, pattern, options, message):
    with pytest.raises((InputError, DatabaseError), match=message):
        graph(NORTHWIND).load_graph(pattern, **options)


def test_options_correct_the_mapping(graph):
    app = graph(NORTHWIND)
    columns = {"time": "Order.shippedDate", "quantity": "", "genre": "Supplier", "item": "productName"}
    app.load_graph(ORDERED, columns=columns, no_link=["PART_OF"])
    loaded = app.export()
    assert loaded.events["time"].nunique() == 1
    assert loaded.events["weight"].isna().all()
    assert ("Good 8", "HAS_GENRE", "Supplier:2") in named_facts(loaded)
    assert not loaded.entities["id"].str.startswith("Category").any()


@pytest.mark.slow
def test_a_source_on_another_server_is_only_read(graph, database, tmp_path, brief_servers):
    graph(NORTHWIND)
    before, stored = snapshot(database), database.read("MATCH (n) RETURN count(n)")[0][0]
    address = database.address
    with Unbubble(home=tmp_path, source=Address(address.uri, address.username, address.password)) as app:
        try:
            app.load_graph(ORDERED)
            assert "nothing has changed" in str(app.sync())
            with Unbubble(home=tmp_path) as forgetful, pytest.raises(InputError, match="not the database"):
                forgetful.sync()
        finally:
            app.database.local.stop(patience=0)
    assert (snapshot(database), database.read("MATCH (n) RETURN count(n)")[0][0]) == (before, stored)


names = st.text(st.characters(exclude_characters="\\", exclude_categories=["Cs"]), min_size=1, max_size=8)


@given(st.lists(st.tuples(names, names, st.sampled_from(["in", "out", "either"])), min_size=1, max_size=3), names)
def test_any_names_survive_being_written_as_a_pattern(hops, user):
    hops = tuple(Hop(types=(kind,), direction=direction, labels=(label,)) for kind, label, direction in hops)
    pattern = Pattern(user=(user,), hops=hops)
    assert Pattern.parsed(str(pattern)) == pattern


def test_triples_between_entities_are_followed():
    events = pd.DataFrame({"user": ["a", "a"], "item": ["1", "2"]})
    triples = [
        ("1", "category", "Tea"),
        ("2", "category", "Coffee"),
        ("1", "author", "Ann"),
        ("Ann", "born in", "Leeds"),
    ]
    triples += [("Tea", "parent", "Drinks"), ("Coffee", "parent", "Drinks"), ("Drinks", "parent", "Food")]
    loaded, report = read_source(events, pd.DataFrame(triples, columns=["head", "relation", "tail"]))
    broader = {(item, entity) for item, relation, entity in named_facts(loaded) if relation == "HAS_BROADER_CATEGORY"}
    assert broader == {(item, entity) for item in "12" for entity in ("Drinks", "Food")}
    assert [dropped.count for dropped in report.dropped] == [1]


def test_the_manuals_page_runs_as_it_stands(graph, run):
    graph(blocks("own-graph.md", "cypher"))
    commands = [shlex.split(line, comments=True)[1:] for line in blocks("own-graph.md", "sh").splitlines()]
    said = "".join(run(*command).stdout for command in commands)
    assert "You bought Chai, and both have the supplier Leafwell." in said
    assert "Unbubble" not in said
    run("datasets", "drop", "graph")
