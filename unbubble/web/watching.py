"""What the service tells of itself: Prometheus metrics, and a line of JSON for each request."""

import json
import logging
import mmap
import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, Summary, generate_latest, multiprocess, values
from prometheus_client.core import GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unbubble.api import Unbubble
from unbubble.defaults import MAX_ITEMS
from unbubble.gnn.versions import versions
from unbubble.recommender.results import ExplainedList, Receipt

SHARED = "PROMETHEUS_MULTIPROC_DIR"
SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
COVERAGE_WINDOW = 3600  # seconds
UNLOGGED = ("/api/health", "/api/ready", "/metrics")
METHODS = ("GET", "POST", "PATCH", "DELETE")
request_log = logging.getLogger("unbubble.requests")


class Metrics:
    """Made before the workers are forked, which then count together in the folder that `SHARED` names."""

    def __init__(self, app: Unbubble) -> None:
        self.app = app
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        self.registry = own = CollectorRegistry()
        self.requests = Counter("unbubble_requests", "Requests.", ["method", "route", "status"], registry=own)
        self.seconds = Histogram("unbubble_request_seconds", "Latency.", ["route"], buckets=SECONDS, registry=own)
        self.events = Counter("unbubble_events", "Events sent over HTTP.", ["outcome"], registry=own)
        self.entropy = Summary("unbubble_list_entropy_bits", "The genre entropy of each list served.", registry=own)
        self.items = Counter("unbubble_listed_items", "Items listed, by whether with a path.", ["path"], registry=own)
        self._last_listed = np.frombuffer(mmap.mmap(-1, 8 * MAX_ITEMS), np.float64)  # [items], shared by the workers

    def count_list(self, listed: ExplainedList) -> None:
        self.entropy.observe(listed.entropy)
        paths = sum(entry.path is not None for entry in listed.items)
        self.items.labels("yes").inc(paths)
        self.items.labels("no").inc(len(listed.items) - paths)
        if state := self.app.last_state:
            rows = state.catalogue.rows_of([entry.item for entry in listed.items])
            self._last_listed[rows[rows >= 0]] = time.time()

    def count_events(self, receipt: Receipt) -> None:
        for outcome, count in vars(receipt).items():
            self.events.labels(outcome).inc(count)

    def exposition(self) -> bytes:
        registry = CollectorRegistry()
        if SHARED in os.environ:
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(self.registry)
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Sequence[GaugeMetricFamily]:
        """From what is in memory and on disk, so that it works while Neo4j is down."""
        if not (state := self.app.last_state):
            return []
        share = (self._last_listed[: state.catalogue.items] > time.time() - COVERAGE_WINDOW).mean()
        coverage = GaugeMetricFamily("unbubble_coverage", "The catalogue's share listed in the last hour.", share)
        age = GaugeMetricFamily("unbubble_model_age_seconds", "Of the model in service.", labels=["model"])
        for model in versions(state.folder):
            if model.in_service:
                age.add_metric([model.version], (datetime.now(UTC) - model.trained).total_seconds())
        return [coverage, age]


class Watch:
    """Times every request. A route is known by its template, as its path can hold a user's id."""

    def __init__(self, app: ASGIApp, metrics: Metrics, logged: str) -> None:
        """`logged` is none, routes or users."""
        self.app = app
        self.metrics = metrics
        self.logged = logged

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), 500
        noted: dict[str, Any] = {}
        scope["noted"] = noted  # a route may add to the line

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_and_note)
        finally:
            seconds = time.perf_counter() - began
            route = getattr(scope.get("route"), "path_format", "other")
            method = scope["method"] if scope["method"] in METHODS else "other"
            self.metrics.requests.labels(method, route, status).inc()
            self.metrics.seconds.labels(route).observe(seconds)
            if self.logged != "none" and route not in UNLOGGED:
                user = noted.pop("user", scope.get("path_params", {}).get("user"))
                noted |= {"user": user} if self.logged == "users" and user else {}
                line = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "method": method, "route": route}
                request_log.info("%s", json.dumps({**line, "status": status, "ms": round(1000 * seconds, 1), **noted}))
