"""Starts the service: checks the address, warms the model, and only then answers."""

import gc
import ipaddress
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Literal

from unbubble.api import Unbubble
from unbubble.api.state import ServingState
from unbubble.cpus import use_one_thread
from unbubble.defaults import REFRESH_EVERY
from unbubble.errors import InputError
from unbubble.progress import log
from unbubble.web.cards import origins
from unbubble.web.forking import supervise
from unbubble.web.guard import read_tokens
from unbubble.web.maintenance import Maintenance

BACKLOG = 2048
WARM_UP = 30  # lists


def serve(
    app: Unbubble,
    host: str = "127.0.0.1",
    port: int = 8000,
    announce: Callable[[str], None] = print,
    refresh_every: float = REFRESH_EVERY,
    lists_only: bool = False,
    sync_every: float = 0,
    train_every: float = 0,
    workers: int = 1,
    request_log: Literal["none", "routes", "users"] = "routes",
    picture_hosts: Sequence[str] = (),
) -> None:
    """Serve the HTTP API and the page until interrupted. `announce` is told the address once it answers.

    `refresh`, `sync` and `train --warm` each run at most every so many seconds, or with 0, never.
    `lists_only` starts without learning the vectors of `explore` and `bubble`. `workers` are processes.
    The page shows an item's picture only from one of `picture_hosts`.
    """
    tokens, pictures = read_tokens(), origins(picture_hosts)
    if workers > 1 and not hasattr(os, "fork"):
        raise InputError("This system can't fork workers. Run several services against one Neo4j and one home.")
    with _bound(host, port, bool(tokens)) as listener, ExitStack() as stack:
        if sync_every:
            log.info("%s", app.sync())
        example = app.overview().example_user
        import uvicorn

        from unbubble.web.app import application
        from unbubble.web.watching import SHARED, Metrics

        app.with_state(ServingState.recommender if lists_only else _learn_what_is_missing)
        stack.enter_context(app.never_training())
        use_one_thread()
        for _ in range(WARM_UP if example is not None else 0):
            app.recommend(example)
        if workers > 1:
            os.environ[SHARED] = stack.enter_context(TemporaryDirectory(prefix="unbubble-metrics-"))
            stack.callback(os.environ.pop, SHARED)
        metrics = Metrics(app)
        timers = {"refresh": refresh_every, "sync": sync_every, "train": train_every}

        def work(number: int) -> None:
            config = uvicorn.Config(
                application(app, tokens, host, metrics, request_log, pictures),
                log_level="warning",
                server_header=False,
                timeout_graceful_shutdown=5,
                ws="none",
            )
            with Maintenance(app, {} if number else timers):
                uvicorn.Server(config).run([listener])

        gc.freeze()
        gc.set_threshold(20_000)
        listener.listen(BACKLOG)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        log.info("Serving %s. The API's manual is at %sdocs. Stop with Ctrl+C.", app.dataset().name, address)
        announce(address)
        if workers > 1:
            app.close()  # each worker makes its own connections
            supervise(work, workers)
        else:
            work(0)


def _learn_what_is_missing(state: ServingState) -> None:
    """No request trains, so all that one could need is learnt now. It is kept on disk for the next start."""
    state.recommender()
    for name in ("multifactor", "skipgram"):
        state.explorer().space(name)
    state.population()


def _bound(host: str, port: int, has_token: bool) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (has_token or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(f"Other machines could reach {host}, so it needs a token. Set UNBUBBLE_TOKEN to a secret.")
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Choose another with --port or --host."
        ) from error
    return listener
