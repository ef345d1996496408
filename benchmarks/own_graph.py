"""Times a load from a graph in a user's own shape beside one from files, then a sync and a write-back.

    UNBUBBLE_NEO4J_HEAP=512m python benchmarks/own_graph.py RATINGS KG

It builds `(:User)-[:RATED]->(:Movie)`, with genres, people and themes, on the local server of an empty home.
The datasets `files` and `graph` are left there, for `evaluate`.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable

import pandas as pd

from unbubble import Unbubble
from unbubble.cypher.database import Database, patiently
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.ingest.sources import read_source

PATTERN = "(:User)-[:RATED]->(:Movie)"
SHAPES = {
    "HAS_GENRE": "(movie)-[:IN_GENRE]->(other:Genre",
    "DIRECTED_BY": "(movie)<-[:DIRECTED]-(other:Person",
    "STARRING": "(movie)<-[:ACTED_IN]-(other:Person",
    "WRITTEN_BY": "(movie)<-[:WROTE]-(other:Person",
    "PRODUCED_BY": "(movie)<-[:PRODUCED]-(other:Person",
    "FROM_STUDIO": "(movie)-[:RELEASED_BY]->(other:Studio",
    "HAS_THEME": "(movie)-[:HAS_THEME]->(other:Theme",
    "IN_CATEGORY": "(movie)-[:HAS_KEYWORD]->(other:Keyword",
    "IN_BROAD_CATEGORY": "(movie)-[:HAS_KEYWORD]->(other:Keyword",
}
NEW_EVENTS = """
MATCH (user:User) WHERE user.userId % 60 = $round AND user.userId < 6000 + $round
CALL (user) { MATCH (movie:Movie) WHERE NOT (user)-[:RATED]->(movie) RETURN movie LIMIT 1 }
CREATE (user)-[:RATED {rating: 4, timestamp: 1046454590 + 1000 * $round + user.userId / 60}]->(movie)
"""


def build(database: Database, graph: KnowledgeGraph) -> None:
    def write(query: str, rows: pd.DataFrame) -> None:
        for start in range(0, len(rows), 20_000):
            database.write(f"UNWIND $rows AS row {query}", rows=rows[start : start + 20_000].to_numpy().tolist())

    keys = {"User": "userId", "Movie": "movieId", **{shape.rpartition(":")[2]: "url" for shape in SHAPES.values()}}
    for label, key in keys.items():
        database.write(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.{key} IS UNIQUE")
    write("CREATE (:User {userId: toInteger(row[0])})", graph.users[["id"]])
    write("CREATE (:Movie {movieId: toInteger(row[0]), title: row[1]})", graph.items[["id", "name"]])
    for relation, shape in SHAPES.items():
        facts = graph.facts[graph.facts["relation"] == graph.schema.link_types.index(relation)]
        rows = graph.entities.iloc[facts["entity"]].assign(item=graph.items["id"].iloc[facts["item"]].array)
        edge, _, label = shape.rpartition(":")
        write(
            f"MATCH (movie:Movie {{movieId: toInteger(row[0])}}) MERGE (other:{label} {{url: row[1]}}) "
            f"SET other.name = row[2] MERGE {edge})",
            rows[["item", "id", "name"]],
        )
    events = graph.named(graph.events)
    write(
        "MATCH (user:User {userId: row[0]}), (movie:Movie {movieId: row[1]}) "
        "CREATE (user)-[:RATED {rating: row[2], timestamp: row[3]}]->(movie)",
        events[["user", "item", "rating"]].assign(time=events["time"] // 10**9).astype("int64"),
    )


def timed(what: str, work: Callable[[], object]) -> None:
    began = time.perf_counter()
    result = work()
    print(f"{what}: {time.perf_counter() - began:.2f} s. {str(result or '').partition(chr(10))[0]}", flush=True)


def command(*arguments: str) -> Callable[[], str]:
    line = [sys.executable, "-m", "unbubble", *arguments]
    return lambda: subprocess.run(line, check=True, capture_output=True, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ratings")
    parser.add_argument("kg")
    options = parser.parse_args()
    with Unbubble("graph") as app, patiently():
        if not app.database.local or app.database.read("MATCH (n) RETURN count(n)")[0][0]:
            sys.exit("This needs an empty local server. Set UNBUBBLE_HOME to a new folder.")
        build(app.database, read_source(options.ratings, options.kg)[0])
        timed("from files", command("load-kg", options.ratings, "--kg", options.kg, "--dataset", "files"))
        timed("from the graph", command("load-kg", "--from-graph", PATTERN, "--dataset", "graph"))
        for number, index in enumerate(("", "", "", "CREATE INDEX FOR ()-[r:RATED]-() ON r.timestamp", "", ""), 1):
            if index:
                app.database.write(index)
                app.database.read("CALL db.awaitIndexes()")
                print("With an index on the time:")
            app.database.write(NEW_EVENTS, round=number)
            timed(*(("sync in Python", app.sync) if number % 3 == 0 else ("sync", command("sync"))))
        popular = app.search("", 200)
        lists = [
            app.recommend(user, scores={item.item: -n for n, item in enumerate(popular)}, repeats=True)
            for user in app.export().users["id"]
        ]
        for what in ("writing back", "again"):
            timed(what, lambda: app.write_back(lists, "RECOMMENDED", everyone=True))


if __name__ == "__main__":
    main()
