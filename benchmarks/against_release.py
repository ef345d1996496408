"""Times this checkout beside an earlier one, turn and turn about, so that a machine's drift falls on both.

    git worktree add /tmp/earlier f450745
    python benchmarks/against_release.py /tmp/earlier --out DIR [--only WORD]... -- SOURCE [OPTIONS OF load-kg]

Both run in this environment, each with a home and a Neo4j of its own in DIR. --only keeps the lines that begin with a
word. On a processor with no bfloat16, first give 0.3.0 this checkout's `gnn/muon.py`, or its training takes hours.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from timing import Figures, command, report

WARM_LIST = """
from timing import calls
from unbubble import Unbubble
with Unbubble() as app:
    users = app.export(relations=()).users["id"].sample(1000, replace=True, random_state=0)
    print(calls(app.recommend, users)["median_ms"])
"""


def warm_list(checkout: Path) -> Figures:
    return {"median_ms": float(subprocess.check_output([sys.executable, "-c", WARM_LIST]))}


def service(checkout: Path) -> Figures:
    said = subprocess.check_output(
        [sys.executable, checkout / "benchmarks/service_load.py", "--seconds", "18"], text=True
    )
    words = said.split()
    return {"lists_a_second": float(words[words.index("lists_a_second") + 1])}


def lines(source: list[str]) -> Iterator[tuple[str, Callable[[Path], Figures], int]]:
    """Each with its number of turns."""

    def run(checkout: Path, *, arguments: list[str]) -> Figures:
        return command(*arguments)

    for arguments, turns in (
        (["db", "start"], 1),
        (["load-kg", *source], 1),
        (["train"], 1),
        (["recommend", "42"], 5),
        (["recommend", "--all", "--out", "all.jsonl"], 1),
    ):
        yield " ".join(arguments[:2]), partial(run, arguments=arguments), turns
    yield "warm list", warm_list, 2
    yield "service", service, 1
    yield "db stop", partial(run, arguments=["db", "stop"]), 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier", type=lambda text: Path(text).resolve())
    parser.add_argument("source", nargs="+", help="with absolute paths")
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--only", action="append", default=[])
    options = parser.parse_args()
    checkouts = {"earlier": options.earlier, "this": Path(__file__).resolve().parent.parent}
    os.environ.pop("NEO4J_URI", None)
    for line, time_it, turns in lines(options.source):
        if options.only and not line.startswith(("db", *options.only)):
            continue
        runs: dict[str, list[Figures]] = {name: [] for name in checkouts}
        for name, checkout in list(checkouts.items()) * turns:
            (work := options.out / name).mkdir(parents=True, exist_ok=True)
            paths = os.pathsep.join(map(str, (checkout, checkout / "benchmarks")))
            os.environ.update(UNBUBBLE_HOME=str(work / "home"), PYTHONPATH=paths)
            with chdir(work):
                runs[name].append(time_it(checkout))
        for name, own in runs.items():
            report(f"{line[:24]}, {name}", {key: statistics.median(run[key] for run in own) for key in own[0]})


if __name__ == "__main__":
    main()
