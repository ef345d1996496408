"""Commands that run the service, manage the local Neo4j, and check the set-up."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from unbubble import folders
from unbubble.cli import options
from unbubble.defaults import REFRESH_EVERY
from unbubble.errors import UnbubbleError
from unbubble.progress import log

if TYPE_CHECKING:
    from unbubble.api import Unbubble
    from unbubble.cypher.server.local import LocalServer, Running


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs UNBUBBLE_TOKEN.")
@click.option(
    "--refresh-every",
    type=click.FloatRange(0),
    default=REFRESH_EVERY,
    show_default=True,
    metavar="SECONDS",
    help="The least time between two runs of `refresh`. 0 leaves it to you.",
)
@click.option("--sync-every", type=click.FloatRange(0), default=0, metavar="SECONDS", help="Run `sync` on a timer.")
@click.option("--train-every", type=click.FloatRange(0), default=0, metavar="SECONDS", help="Likewise `train --warm`.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Processes, each of which uses one core.")
@click.option(
    "--request-log",
    type=click.Choice(["none", "routes", "users"]),
    default="routes",
    show_default=True,
    help="A line of JSON on stderr for each request. Only `users` names them.",
)
@click.option(
    "--picture-host", "picture_hosts", multiple=True, metavar="HOST", help="Let the page show items' pictures from it."
)
@click.option("--lists-only", is_flag=True, help="Start sooner, without learning the vectors of explore and bubble.")
@options.config
@options.dataset
def serve(dataset: str | None, **how: Any) -> None:
    """Serve the HTTP API and the page, with the model kept warm."""
    from unbubble.web.run import serve as run

    run(options.open_app(dataset), announce=click.echo, **how)


@click.group()
def db() -> None:
    """Manage the local Neo4j."""
    if os.environ.get("NEO4J_URI"):
        log.info("NEO4J_URI is set, so other commands use that server. This one is about the local server.")


def _server() -> LocalServer:
    from unbubble.cypher.server.local import LocalServer

    return LocalServer(folders.home())


def _describe(running: Running) -> str:
    return f"Neo4j is running at {running.uri} (process {running.pid}). Browser: {running.browser}"


@db.command()
def start() -> None:
    """Start it, downloading it the first time."""
    click.echo(_describe(_server().start()))


@db.command()
def stop() -> None:
    """Stop it. The data stays."""
    click.echo("Neo4j has stopped." if _server().stop() else "Neo4j was not running.")


@db.command()
def status() -> None:
    """Say whether it is running, and where."""
    running = _server().status()
    click.echo(_describe(running) if running else "Neo4j is stopped. Any command that needs it will start it.")


@db.command()
def password() -> None:
    """Print the password of its user, neo4j."""
    click.echo(_server().password())


@click.command()
@options.dataset
def doctor(dataset: str | None) -> None:
    """Check the set-up, and say how to mend it.

    Starts and changes nothing.
    """
    from unbubble import health

    app = options.open_app(dataset)
    checks: dict[str, Callable[[Unbubble], str]] = {"home": health.home, "torch": health.torch_, "neo4j": health.server}
    if not app.database.local or app.database.local.status():
        checks |= {"datasets": health.datasets, "model": lambda app: health.model(app, dataset)}
    for name, check in (checks | {"gpu": health.gpu}).items():
        try:
            click.echo(f"ok    {name:<9} {check(app)}")
        except UnbubbleError as error:
            click.echo(f"FAIL  {name:<9} {error}")
            raise SystemExit(1) from error
