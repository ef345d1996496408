"""The service under load, on the current dataset and its model: one client, and then 16 with feedback.

    python benchmarks/service_load.py [--seconds 60] [--workers 1]

The feedback that it gives is taken back afterwards, so use a home whose own feedback you can spare.
"""

import argparse
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import quote

import psutil
from timing import Figures, calls, latencies, report, service

from unbubble import Unbubble

CLIENTS, FEEDBACK_EVERY = 16, 10


def ask(connection: HTTPConnection, path: str, body: object = None, method: str | None = None) -> tuple[int, bytes]:
    sent = json.dumps(body).encode() if body else None
    connection.request(
        method or ("POST" if body else "GET"), f"/api/{path}", sent, {"Content-Type": "application/json"}
    )
    response = connection.getresponse()
    return response.status, response.read()


def under_load(app: Unbubble, port: int, pid: int, seconds: float) -> Figures:
    graph = app.export(relations=())
    users, items = graph.users["id"].tolist(), graph.items["id"].tolist()
    times, errors, acknowledged = list[float](), list[int](), dict[tuple[str, str], str]()

    def client(number: int) -> None:
        dice, connection, own = random.Random(number), HTTPConnection("127.0.0.1", port), users[number::CLIENTS]
        while time.monotonic() < end:
            user, began = dice.choice(own), time.perf_counter()
            if dice.randrange(FEEDBACK_EVERY):
                status, _ = ask(connection, f"users/{quote(user)}/recommendations")
                times.append(1000 * (time.perf_counter() - began))
            else:
                item, kind = dice.choice(items), dice.choice(["like", "dislike", "hide"])
                status, _ = ask(connection, f"users/{quote(user)}/feedback", {"item": item, "kind": kind})
                acknowledged.update({(user, item): kind} if status == 200 else {})
            errors.extend([status] * (status != 200))

    end, memory = time.monotonic() + seconds, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = pool.map(client, range(CLIENTS))
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(psutil.Process(pid).memory_info().rss / 1e6)
        list(running)
    stored = {(row.user, row.item): row.kind for row in app.export_feedback().itertuples()}
    for user, item in acknowledged:
        app.undo_feedback(user, item)
    counts = {"errors": len(errors), "feedback": len(acknowledged), "lost": len(acknowledged.items() - stored.items())}
    return {
        "lists_a_second": len(times) / seconds,
        **latencies(times),
        **counts,
        "first_mb": memory[0],
        "last_mb": memory[-1],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--workers", default="1")
    options = parser.parse_args()
    with Unbubble() as app, service("--workers", options.workers) as (port, pid):
        some = app.export(relations=()).users["id"].sample(600, replace=True, random_state=0)
        connection = HTTPConnection("127.0.0.1", port)
        report("one client", calls(lambda user: ask(connection, f"users/{quote(user)}/recommendations"), some))
        report(f"{CLIENTS} clients", under_load(app, port, pid, options.seconds))
