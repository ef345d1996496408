"""Prints the PROFILE of each query that a list, a guest's list and a piece of feedback send to Neo4j.

    python benchmarks/profiles.py USER [--dataset NAME]

The feedback is given by a user of its own, and is undone.
"""

import argparse
import uuid
from collections.abc import Iterator
from typing import Any

import neo4j

from unbubble import Unbubble

Plan = dict[str, Any]


def profiled(app: Unbubble, user: str) -> dict[str, Plan]:
    """Each distinct query's plan, as it first ran."""
    item, tester, plans = app.recommend(user).items[0].item, str(uuid.uuid4()), dict[str, Plan]()
    address, database = app.database.address, app.database

    with neo4j.GraphDatabase.driver(address.uri, auth=(address.username, address.password)) as driver:

        def run(query: str, *, repeatable: bool = False, **parameters: object) -> list[neo4j.Record]:
            records, summary, _ = driver.execute_query(f"PROFILE {query}", parameters, database_=address.database)
            plans.setdefault(query, summary.profile)
            return records

        app.with_state(lambda state: state.source.forget())
        database.read = database.write = run
        try:
            app.recommend(user)
            app.recommend(liked=[item])
            app.feedback(tester, item, "like")
            app.undo_feedback(tester, item)
        finally:
            del database.read, database.write
    return plans


def operators(plan: Plan, depth: int = 0) -> Iterator[tuple[int, Plan]]:
    yield depth, plan
    for child in plan.get("children", []):
        yield from operators(child, depth + (len(plan["children"]) > 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("user")
    parser.add_argument("--dataset")
    options = parser.parse_args()
    with Unbubble(options.dataset) as app:
        for query, plan in profiled(app, options.user).items():
            print(f"\n{query}\n{'rows':>8}{'db hits':>9}")
            for depth, step in operators(plan):
                name, details = step["operatorType"].partition("@")[0], step["args"].get("Details", "")
                print(f"{step['rows']:>8}{step['dbHits']:>9}  {'  ' * depth}{name} {details[:80]}")


if __name__ == "__main__":
    main()
