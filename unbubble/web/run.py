"""Starts the service: checks the address, warms the model, and only then answers."""

import gc
import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack

from unbubble.api import Unbubble
from unbubble.api.state import ServingState
from unbubble.defaults import REFRESH_EVERY
from unbubble.errors import InputError
from unbubble.progress import log
from unbubble.web.maintenance import Maintenance

SHORTEST_TOKEN = 16
WARM_UP = 30  # lists


def serve(
    app: Unbubble,
    host: str = "127.0.0.1",
    port: int = 8000,
    announce: Callable[[str], None] = print,
    refresh_every: float = REFRESH_EVERY,
    lists_only: bool = False,
    sync_every: float = 0,
) -> None:
    """Serve the HTTP API and the page until interrupted. `announce` is told the address once it answers.

    Derived data is refreshed at most every `refresh_every` seconds, or with 0, never. `sync_every` does the same
    for a dataset that was loaded from a graph.
    `lists_only` starts without learning the vectors of `explore` and `bubble`.
    """
    token = os.environ.get("UNBUBBLE_TOKEN") or None
    with _bound(host, port, token) as listener, ExitStack() as stack:
        example = app.overview().example_user
        if sync_every:
            log.info("%s", app.sync())
        import torch
        import uvicorn

        from unbubble.web.app import application

        app.with_state(ServingState.recommender if lists_only else _learn_what_is_missing)
        stack.enter_context(app.never_training())
        torch.set_num_threads(1)
        for _ in range(WARM_UP if example is not None else 0):
            app.recommend(example)
        config = uvicorn.Config(
            application(app, token, host),
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=5,
            ws="none",
        )
        gc.freeze()
        gc.set_threshold(20_000)
        maintenance = Maintenance(app, refresh_every, sync_every)
        stack.callback(maintenance.stop)
        maintenance.start()
        listener.listen(config.backlog)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        log.info("Serving %s. The API's manual is at %sdocs. Stop with Ctrl+C.", app.dataset().name, address)
        announce(address)
        uvicorn.Server(config).run([listener])


def _learn_what_is_missing(state: ServingState) -> None:
    """No request trains, so all that one could need is learnt now. It is kept on disk for the next start."""
    state.recommender()
    for name in ("multifactor", "skipgram"):
        state.explorer().space(name)
    state.population()


def _bound(host: str, port: int, token: str | None) -> socket.socket:
    if token and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise InputError(
            f"UNBUBBLE_TOKEN needs {SHORTEST_TOKEN} ASCII characters or more. `openssl rand -hex 16` makes one."
        )
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (token or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(f"Other machines could reach {host}, so it needs a token. Set UNBUBBLE_TOKEN to a secret.")
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Choose another with --port or --host."
        ) from error
    return listener
