"""Lists from a large catalogue: their time, how much of the exact list they hold, and whether narrow filters fill them.

    python benchmarks/generate.py DIR --users 250000 --items 1000000 --events 20000000
    unbubble load-kg DIR/events.csv --items DIR/items.csv && unbubble train
    python benchmarks/million.py [--from EXPORT]

With --from, the graph is an export in memory and not Neo4j. No user is asked for twice.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import calls, report

from unbubble import Unbubble, folders
from unbubble.gnn.model import load_model
from unbubble.graph.export import load_graph
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import GraphSource
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.settings import ListSettings

USERS = 50_000
"""The generated users are numbered from 0, and the first is enormous."""
FILTERS = {
    "one genre": {"genres": "Genre 17"},
    "a theme": {"where": "theme=Theme 40"},
    "a rare theme": {"where": "theme=Theme 5000"},
}


def measure(source: GraphSource, timed: int, compared: int) -> None:
    model = load_model(folders.model_folder(folders.home(), source.catalogue.dataset))
    users = iter(map(str, np.random.default_rng(0).permutation(np.arange(1, USERS))))
    recommender = Recommender(model, source)

    def listed(user: str, by: Recommender = recommender, **asked: object) -> set[str]:
        (made,) = by.lists([UserContext.of(user, source)], Request.checked(**asked))
        return {entry.item for entry in made.items}

    def each(work: Callable[[str], object], count: int) -> dict[str, float]:
        return calls(work, [next(users) for _ in range(count)])

    report("a list", each(listed, timed))
    for name, asked in FILTERS.items():
        lengths: list[int] = []
        figures = each(lambda user, asked=asked, lengths=lengths: lengths.append(len(listed(user, **asked))), 80)
        report(name, figures | {"shortest": min(lengths)})

    exact = Recommender(model, source, ListSettings(exact_up_to=source.catalogue.items))
    some = [next(users) for _ in range(compared)]
    for diversity in (0, 0.5):
        held = [len(listed(user, diversity=diversity) & listed(user, exact, diversity=diversity)) for user in some]
        report(f"diversity {diversity}", {"percent_of_the_exact_list": 10 * float(np.mean(held))})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--from", dest="saved", type=Path)
    parser.add_argument("--timed", type=int, default=2000, help="lists")
    parser.add_argument("--compared", type=int, default=100, help="users")
    options = parser.parse_args()
    if options.saved:
        measure(Snapshot(load_graph(options.saved)), options.timed, options.compared)
    else:
        with Unbubble() as app:
            app.with_state(lambda state: measure(state.source, options.timed, options.compared))
