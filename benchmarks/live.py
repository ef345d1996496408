"""Live data, on the current dataset and its model: events over HTTP, appends, erasures, and a soak with kills.

    python benchmarks/live.py speed [--seconds 30]
    python benchmarks/live.py soak [--seconds 600]

It adds events, changes items and erases users, so give it a home of its own, with the local server.
"""

import argparse
import json
import random
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import psutil
from service_load import ask
from timing import PROGRAM, calls, command, latencies, report, service

from unbubble import Unbubble
from unbubble.graph.updates import key_of

BATCH, WRITERS, READERS = 100, 2, 2
SOAK_EVENTS_A_SECOND = 200


class Traffic:
    """Events of stored users, a tenth of them newcomers, on items drawn by popularity."""

    def __init__(self, app: Unbubble) -> None:
        dataset = app.dataset()
        self.users = dataset.read(app.database, "read_users", cut=dataset.logged)["id"]
        self.items = [found.item for found in app.search("", 1000)]
        self.dice = random.Random(0)

    def user(self) -> str:
        return self.dice.choice(self.users)

    def event(self) -> dict[str, str]:
        user = self.user() if self.dice.randrange(10) else f"new-{uuid.uuid4().hex}"
        item = self.items[int(len(self.items) * self.dice.random() ** 2)]
        return {
            "user": user,
            "item": item,
            "event": self.dice.choice(["view", "view", "purchase"]),
            "id": uuid.uuid4().hex,
        }


def answered(connection: HTTPConnection, path: str, body: object = None, method: str | None = None) -> Any:
    status, reply = ask(connection, path, body, method)
    assert status == 200, reply
    return json.loads(reply)


def speed(app: Unbubble, seconds: float) -> None:
    traffic = Traffic(app)
    print(f"{app.dataset().events:,} events stored")
    with service("--lists-only", "--refresh-every", "0") as (port, _):
        connection = HTTPConnection("127.0.0.1", port)
        report("one event", calls(lambda _: answered(connection, "events", [traffic.event()]), range(2000)))

        def change_price(price: int) -> None:
            answered(connection, f"items/{traffic.dice.choice(traffic.items)}", {"price": price}, "PATCH")

        report("a change of price", calls(change_price, range(400)))
        report("a list", calls(lambda _: answered(connection, f"users/{traffic.user()}/recommendations"), range(800)))
        stored, waits, end = list[int](), list[float](), time.monotonic() + seconds

        def client(writes: bool) -> None:
            own = HTTPConnection("127.0.0.1", port)
            while time.monotonic() < end:
                if writes:
                    stored.append(answered(own, "events", [traffic.event() for _ in range(BATCH)])["stored"])
                else:
                    began = time.perf_counter()
                    answered(own, f"users/{traffic.user()}/recommendations")
                    waits.append(1000 * (time.perf_counter() - began))

        with ThreadPoolExecutor(WRITERS + READERS) as pool:
            list(pool.map(client, [True] * WRITERS + [False] * READERS))
        rates = {"events_a_second": sum(stored) / seconds, "lists_a_second": len(waits) / seconds}
        report(f"batches of {BATCH}, with lists", rates | latencies(waits))

    with tempfile.TemporaryDirectory() as folder:
        rows = [f"{traffic.user()},{traffic.event()['item']}" for _ in range(9)] + [f"{uuid.uuid4()},{uuid.uuid4()}"]
        (file := Path(folder, "ten.csv")).write_text("\n".join(["user,item", *rows]))
        report("--append, ten rows", command("load-kg", file, "--append"))
    report("erase", command("erase", traffic.user()))
    report("refresh", command("refresh"))


class Soak:
    """Every client sends again until it is answered, as an application would."""

    def __init__(self, app: Unbubble, seconds: float) -> None:
        self.app, self.traffic, self.seconds = app, Traffic(app), seconds
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.over = threading.Event()
        self.acknowledged: list[dict[str, str]] = []
        self.sold_out: dict[str, float] = {}  # since when
        self.listed: list[str] = []
        self.counts: Counter[str] = Counter()
        self.waits: list[float] = []

    def start_service(self) -> psutil.Popen:
        process = psutil.Popen([*PROGRAM, "serve", "--lists-only", "--port", str(self.port)], stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    def send(self, path: str, body: object = None, method: str | None = None) -> Any:
        while True:
            connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
            try:
                status, reply = ask(connection, path, body, method)
                if status == 200:
                    return json.loads(reply)
                assert status == 503, reply
            except OSError, HTTPException:
                pass
            finally:
                connection.close()
            self.counts["sent_again"] += 1
            time.sleep(0.25)

    def write(self) -> None:
        batch = [self.traffic.event() for _ in range(SOAK_EVENTS_A_SECOND // 10)]
        self.send("events", batch)
        self.acknowledged += batch

    def restock(self) -> None:
        """Sells out what was listed last, so that it would otherwise be listed again."""
        if len(self.sold_out) == 50:
            del self.sold_out[item := next(iter(self.sold_out))]
            self.send(f"items/{item}", {"available": True}, "PATCH")
        for item in self.listed[:1]:
            self.send(f"items/{item}", {"available": False}, "PATCH")
            self.sold_out.setdefault(item, time.monotonic())
            self.counts["sold_out"] += 1

    def read(self) -> None:
        began, failures = time.monotonic(), self.counts["sent_again"]
        entries = self.send(f"users/{self.traffic.users[self.traffic.dice.randrange(50)]}/recommendations")["items"]
        self.listed = [entry["item"] for entry in entries]
        self.counts["sold_out_listed"] += sum(self.sold_out.get(item, began) < began for item in self.listed)
        self.counts["lists"] += 1
        if failures == self.counts["sent_again"]:
            self.waits.append(1000 * (time.monotonic() - began))

    def repeat(self, step: Callable[[], None], pause: float) -> None:
        while not self.over.wait(pause):
            step()

    def run(self) -> None:
        process, memory, training = self.start_service(), [], None
        local = self.app.database.local
        assert local
        with ThreadPoolExecutor(3) as pool:
            clients = pool.map(self.repeat, [self.write, self.restock, self.read], [0.1, 0.2, 0.05])
            try:
                for step in range(1, 21):
                    time.sleep(self.seconds / 20)
                    memory.append(round(process.memory_info().rss / 1e6))
                    if step == 2:
                        psutil.Process(local.start().pid).kill()
                    elif step == 4:
                        process.kill()
                        process.wait()
                        process = self.start_service()
                    elif step == 5:
                        training = subprocess.Popen([*PROGRAM, "train", "--epochs", "1"])
            finally:
                self.over.set()
            list(clients)
        process.terminate()
        assert training
        self.counts["training_ended_in_time"] = training.poll() == 0
        training.wait()
        keys = Counter(self.app.export(relations=()).events["key"].tolist())
        times = Counter(keys[key_of(event["id"])] for event in self.acknowledged)
        checked = {"events": len(self.acknowledged), "lost": times[0], "doubled": times.total() - times[0] - times[1]}
        report("soak", checked | dict(self.counts) | latencies(self.waits))
        print("The service's memory in MB, twenty times:", *memory)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["speed", "soak"])
    parser.add_argument("--seconds", type=float)
    options = parser.parse_args()
    with Unbubble() as opened:
        if options.part == "speed":
            speed(opened, options.seconds or 30)
        else:
            Soak(opened, options.seconds or 600).run()
