"""Times every command, route and Python call on four sizes of data, and then the peers. Run nothing else meanwhile.

    python benchmarks/everything.py DATA --out DIR [--set NAME]... [--skip WORD]...

DATA holds ml-1m.zip, ml-1m-kg.zip and online-retail.csv.gz. Each set gets a fresh home, and its figures go to
DIR/SET.json. --skip leaves out the lines that begin with a word, such as `simulate`; `--skip "tenfold default"`
leaves out one set's training at its default length, and the rest takes about an hour on two cores. Run it
again with ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2, the path of a processor that has nothing newer.
"""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd
import psutil
from against_peers import compare
from generate import generate
from service_load import ask
from timing import Figures, calls, command, report, service

from unbubble import Unbubble

SETS = ("sample", "ml-1m", "retail", "tenfold", "peers")
Lines = Iterator[tuple[str, Callable[[], Figures]]]


def source_of(name: str, data: Path, out: Path) -> list[object]:
    if name == "tenfold":
        events, items = generate(out / "generated")
        return [events, "--items", items]
    files = {"ml-1m": [data / "ml-1m.zip", "--kg", data / "ml-1m-kg.zip"], "retail": [data / "online-retail.csv.gz"]}
    return list(files.get(name, [name]))


def commands(app: Unbubble, user: str, item: str, work: Path) -> Lines:
    pd.DataFrame({"user": "newcomer", "item": [found.item for found in app.search("", 10)]}).to_csv(
        work / "new.csv", index=False
    )
    for name, arguments in {
        "--help": ["--help"],
        "db status": ["db", "status"],
        "doctor": ["doctor"],
        "export": ["export", "--out", work / "export"],
        "train --epochs 1": ["train", "--epochs", 1],
        "default training": ["train"],
        "recommend": ["recommend", user],
        "recommend --liked": ["recommend", "--liked", item],
        "recommend --all": ["recommend", "--all", "--out", work / "all.jsonl"],
        "explain": ["explain", user, item],
        "browse": ["browse", user, "--no-open"],
        "feedback": ["feedback", user, item, "--hide"],
        "feedback --export": ["feedback", "--export", work / "feedback.csv"],
        "load-kg --append": ["load-kg", work / "new.csv", "--append"],
        "erase": ["erase", "newcomer"],
        "explore, first use": ["explore", item],
        "explore": ["explore", item],
        "survey": ["survey"],
        "bubble, first use": ["bubble", user],
        "bubble": ["bubble", user],
        "audit": ["audit", "--out", work / "audit"],
        "simulate": ["simulate", "--out", work / "simulation"],
        "evaluate --only split": ["evaluate", "--only", "split", "--out", work / "evaluation"],
    }.items():
        yield name, partial(command, *arguments)


def python_calls(app: Unbubble, users: list[str], items: list[str], busiest: str) -> Lines:
    genre, distinct = app.overview().genres[0], list(dict.fromkeys(items))

    def afresh(n: int) -> None:
        app.with_state(lambda state: state.source.forget())
        app.recommend(users[n])

    for name, (work, count) in {
        "recommend, no edges remembered": (afresh, 800),
        "recommend": (lambda n: app.recommend(users[800 + n]), 1600),
        "recommend, k = 100": (lambda n: app.recommend(users[n], 100), 60),
        "recommend, one genre": (lambda n: app.recommend(users[n], genres=genre), 60),
        "recommend, longest history": (lambda _: app.recommend(busiest), 12),
        "recommend, liked": (lambda n: app.recommend(liked=items[n : n + 3]), 60),
        "explain": (lambda n: app.explain(users[n], items[n]), 12),
        "search": (lambda n: app.search("the star"[: 1 + n % 8]), 40),
        "feedback": (lambda n: app.feedback("tester", distinct[n], "like"), 60),
        "undo_feedback": (lambda n: app.undo_feedback("tester", distinct[n]), 60),
        "export_feedback": (lambda _: app.export_feedback(), 12),
        "profile": (lambda n: app.profile(users[n]), 40),
        "overview": (lambda _: app.overview(), 20),
        "browse": (lambda n: app.browse(users[n]), 20),
        "answer_survey": (lambda n: app.answer_survey(favourite=items[n], diverse=3), 20),
        "survey": (lambda _: app.survey(), 12),
        "explore": (lambda n: app.explore(items[n]), 200),
        "bubble": (lambda n: app.bubble(users[n]), 20),
    }.items():
        yield f"{name} (Python)", partial(calls, work, range(count))


def routes(port: int, users: list[str], items: list[str]) -> Lines:
    items = list(dict.fromkeys(items))

    def fetch(path: str, body: Callable[[int], object] | None, count: int) -> Figures:
        def once(n: int) -> None:
            method, _, route = path.format(user=users[n], item=items[n % len(items)].replace(" ", "%20")).rpartition(
                " "
            )
            status, answer = ask(connection, route, body and body(n), method)
            assert status < 300, answer

        connection = HTTPConnection("127.0.0.1", port)
        return calls(once, range(count))

    for name, (path, body, count) in {
        "recommend": ("users/{user}/recommendations", None, 1600),
        "recommend, liked": ("recommendations", lambda n: {"liked": items[n : n + 3]}, 60),
        "explain": ("users/{user}/explain?item={item}", None, 12),
        "browse": ("browse", lambda n: {"user": users[n]}, 12),
        "profile": ("users/{user}/profile", None, 40),
        "feedback": ("users/caller/feedback", lambda n: {"item": items[n], "kind": "like"}, 60),
        "undo feedback": ("DELETE users/caller/feedback?item={item}", None, 60),
        "search": ("items?q=star", None, 40),
        "explore": ("explore?item={item}", None, 60),
        "survey": ("surveys", lambda n: {"favourite": items[n], "diverse": 3}, 20),
        "bubble": ("users/{user}/bubble", None, 20),
        "bubble, liked": ("bubble", lambda n: {"liked": items[n : n + 3]}, 20),
        "health": ("health", None, 20),
        "dataset": ("dataset", None, 20),
        "ready": ("ready", None, 20),
    }.items():
        yield f"{name} (HTTP)", partial(fetch, path, body, count)


def lines(source: list[object], work: Path) -> Lines:
    yield "db start", partial(command, "db", "start")
    yield "load-kg", partial(command, "load-kg", *source)
    with Unbubble() as app:
        graph = app.export(relations=())
        users, items = (
            table["id"].sample(2400, replace=True, random_state=0).tolist() for table in (graph.users, graph.items)
        )
        busiest = graph.users["id"][graph.events["user"].mode()[0]]
        del graph
        yield from commands(app, users[0], items[0], work)
        yield from python_calls(app, users, items, busiest)
        with service() as (port, pid):
            yield from routes(port, users, items)
            assert app.database.local
            for name, process in (("the service", pid), ("Neo4j", app.database.local.start().pid)):
                yield f"memory of {name}", partial(dict, gb=psutil.Process(process).memory_info().rss / 1e9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--skip", action="append", default=[])
    options = parser.parse_args()
    os.environ.pop("NEO4J_URI", None)
    for name in options.set or SETS:
        print(f"\n{name}", flush=True)
        work = options.out / name
        if name == "peers":
            print(json.dumps(compare(options.data / "ml-1m.zip", options.data / "ml-1m-kg.zip", work), indent=1))
            continue
        work.mkdir(parents=True)
        os.environ["UNBUBBLE_HOME"], figures = str(work / "home"), {}
        try:
            for line, time_it in lines(source_of(name, options.data, options.out), work):
                if not any(text.startswith(tuple(options.skip)) for text in (line, f"{name} {line}")):
                    figures[line] = report(line, time_it())
                    (options.out / f"{name}.json").write_text(json.dumps(figures, indent=1))
        finally:
            command("db", "stop")


if __name__ == "__main__":
    main()
