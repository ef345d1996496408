"""Commands that show explained lists."""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unbubble import folders
from unbubble.cli import display, options
from unbubble.defaults import VIEWS
from unbubble.errors import DownloadError
from unbubble.progress import log

if TYPE_CHECKING:
    from unbubble.api import Unbubble
    from unbubble.recommender.results import ExplainedList

DEMO_USER = "42"
LONGEST_SHOWN = 600  # characters


@click.command(cls=options.TakesIds)
@click.argument("user", required=False)
@options.liked
@click.option("--all", "everyone", is_flag=True, help="Every user's list, written to --out.")
@click.option("--users", multiple=True, callback=options.ids, metavar="ID|@FILE", help="With --all, only these.")
@options.table_file("--out", "Where --all goes.")
@click.option("--write-back", metavar="TYPE", help="With --all, make these relationships in your own graph.")
@options.k
@options.diversity
@options.at
@options.scores
@options.filters
@options.as_json
@options.saved
@options.device
@options.config
@options.dataset
def recommend(
    user: str | None,
    liked: tuple[str, ...],
    everyone: bool,
    users: list[str] | None,
    out: Path | None,
    write_back: str | None,
    scores: Path | None,
    as_json: bool,
    saved: Path | None,
    device: str | None,
    dataset: str | None,
    **asked: Any,
) -> None:
    """Show USER's list, with a reason for every item.

    Trains first if there is no model.
    """
    everyone = everyone or users is not None
    is_guest = bool(liked) or (bool(asked["with_"]) and user is None and not everyone)
    if (user is not None) + is_guest + everyone != 1 or everyone != (out is not None) + (write_back is not None):
        raise click.UsageError(
            "Give either a USER, or --liked ITEM for each favourite, or --all with --out FILE or --write-back TYPE."
        )
    if (saved or device or scores) and not everyone:
        raise click.UsageError("--from, --device and --scores go with --all.")
    if not everyone:
        app = options.open_app(dataset)
        listed = app.recommend(user, **options.guest(app, liked), **asked)
        display.show(listed, as_json, display.list_text)
        return
    from unbubble.recommender.request import Request

    request = Request.checked(**asked)
    config = options.read_config()

    def lists() -> Iterator[ExplainedList]:
        graph = options.open_graph(saved, dataset)
        from unbubble.offline import every_list

        yield from every_list(graph, folders.home(), config, request, scores, device, users)

    def write() -> None:
        if out:
            from unbubble.tables import write_lists

            write_lists(lists(), out)
            log.info("Wrote %s", out)
        elif write_back is not None:
            written = options.open_app(dataset).write_back(lists(), write_back, everyone=users is None)
            log.info(f"Wrote {written:,} lists to your graph, as {write_back}")

    options.distributed(write)


@click.command(cls=options.TakesIds)
@click.argument("user")
@click.argument("item")
@options.k
@options.diversity
@options.at
@options.as_json
@options.config
@options.dataset
def explain(user: str, item: str, as_json: bool, dataset: str | None, **asked: Any) -> None:
    """Say why ITEM, an id or a title, is or is not in USER's list."""
    display.show(options.open_app(dataset).explain(user, item, **asked), as_json, display.explanation_text)


@click.command(cls=options.TakesIds)
@click.argument("user", required=False)
@options.liked
@options.k
@options.diversity
@options.at
@click.option("--view", type=click.Choice(VIEWS), default="paths", show_default=True, help="Which saved query to open.")
@click.option("--open/--no-open", "launch", default=True, help="Open the link too, where there is a desktop.")
@options.config
@options.dataset
def browse(
    user: str | None, liked: tuple[str, ...], view: str, launch: bool, dataset: str | None, **asked: Any
) -> None:
    """Show the paths of USER's list, or a guest's, in Neo4j Browser."""
    if (user is None) != bool(liked) or (liked and view != "paths"):
        raise click.UsageError(
            "Give either a USER, or --liked ITEM for each favourite. A guest has only the view paths."
        )
    app = options.open_app(dataset)
    shown = user if user and view != "paths" else app.recommend(user, **options.guest(app, liked), **asked)
    link = app.browse(shown, view)
    _print_link(app, link)
    if launch:
        _open(link)


@click.command()
@options.config
@options.dataset
def settings(dataset: str | None) -> None:
    """Print every setting of a list, as a file for --config.

    The values are the model's, under those of any --config.
    """
    from unbubble.recommender.config import as_toml

    click.echo(as_toml(options.open_app(dataset).settings), nl=False)


@click.command()
def demo() -> None:
    """Load MovieLens-1M, train, and show one user's list.

    Where MovieLens-1M can't be downloaded, this uses the bundled sample. What is already loaded is not loaded again.
    """
    from unbubble.cypher.datasets import dataset_names

    name = "ml-1m"
    loaded = dataset_names(options.open_app(None).database)
    if name not in loaded:
        try:
            log.info(options.open_app(None).load(name))
        except DownloadError as error:
            log.info(
                "%s\nMovieLens-1M can't be had, so this demo uses the sample: real films, simulated viewers.", error
            )
            name = "sample"
            if name not in loaded:
                log.info(options.open_app(name).load(name))
    app = options.open_app(name)
    listed = app.recommend(DEMO_USER)
    click.echo(f"\n{display.list_text(listed)}\n")
    _print_link(app, app.browse(listed))


def _print_link(app: Unbubble, link: str) -> None:
    program = f"{_short(sys.executable)} {sys.argv[0]}" if sys.argv[0].endswith(".py") else _short(sys.argv[0])
    server = app.database if link.startswith(app.database.address.browser_url) else app.source
    password = (
        f"the password that `{program} db password` prints"
        if server.local
        else f"your {server.address.variables}_PASSWORD"
    )
    log.info("In Neo4j Browser, log in as %s with %s, then press Run:", server.address.username, password)
    is_picture = "UnbubblePick" in link
    if len(link) > LONGEST_SHOWN and sys.stdout.isatty():
        link = f"\x1b]8;;{link}\x1b\\Open it\x1b]8;;\x1b\\ (the address is long: add `| cat` to print it)"
    click.echo(link, color=True)
    if is_picture:
        log.info("Arrows lead from the user, through what they liked (blue), to each numbered recommendation (orange).")


def _short(program: str) -> str:
    """As the user would type it."""
    path = Path(program)
    if shutil.which(path.name) == program:
        return path.name
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else program


def _open(link: str) -> None:
    """In its own process, so that a browser's chatter stays off stdout and a text browser can't take the terminal."""
    from unbubble.cypher.server.local import detached

    quiet = subprocess.DEVNULL
    subprocess.Popen([sys.executable, "-m", "webbrowser", link], stdin=quiet, stdout=quiet, stderr=quiet, **detached())
