"""Commands that show explained lists."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unbubble.cli import options
from unbubble.defaults import VIEWS
from unbubble.errors import DownloadError
from unbubble.folders import replacing
from unbubble.progress import log

if TYPE_CHECKING:
    from unbubble.api import Unbubble
    from unbubble.recommender.results import ExplainedList

DEMO_USER = "42"


@click.command()
@click.argument("user", required=False)
@click.option("--all", "everyone", is_flag=True, help="Every user's list, written to --out.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.jsonl", help="One JSON list a line."
)
@options.k
@options.diversity
@options.at
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.dataset
def recommend(
    user: str | None,
    everyone: bool,
    out: Path | None,
    k: int,
    diversity: float,
    at: str | None,
    as_json: bool,
    dataset: str | None,
) -> None:
    """Show USER's list, with a reason for every item.

    Trains first if there is no model.
    """
    if everyone == (user is not None) or everyone != (out is not None):
        raise click.UsageError("Give either a USER, or --all with --out FILE.jsonl.")
    if out and (out.suffix.lower() != ".jsonl" or not out.parent.is_dir()):
        raise click.BadParameter("it must end in .jsonl, in a folder that exists.", param_hint="--out")
    app = options.open_app(dataset)
    if out:
        with replacing(out) as file:
            file.writelines(f"{_json(listed)}\n".encode() for listed in app.recommend_all(k, diversity, at))
        log.info("Wrote %s", out)
    elif user is not None:
        listed = app.recommend(user, k, diversity, at)
        click.echo(_json(listed) if as_json else _text(listed))


@click.command()
@click.argument("user")
@options.k
@options.diversity
@options.at
@click.option("--view", type=click.Choice(VIEWS), default="paths", show_default=True, help="Which saved query to open.")
@click.option("--open/--no-open", "launch", default=True, help="Open the link too, where there is a desktop.")
@options.dataset
def browse(user: str, k: int, diversity: float, at: str | None, view: str, launch: bool, dataset: str | None) -> None:
    """Show the paths of USER's list in Neo4j Browser."""
    app = options.open_app(dataset)
    link = app.browse(app.recommend(user, k, diversity, at) if view == "paths" else user, view)
    _print_link(app, link)
    if launch:
        _open(link)


@click.command()
def demo() -> None:
    """Load MovieLens-1M, train, and show one user's list.

    Where MovieLens-1M can't be downloaded, this uses the bundled sample. What is already loaded is not loaded again.
    """
    from unbubble.cypher.datasets import dataset_names

    name, app = "ml-1m", options.open_app(None)
    loaded = dataset_names(app.database)
    if name not in loaded:
        try:
            log.info(app.load(name))
        except DownloadError as error:
            log.info(
                "%s\nMovieLens-1M can't be had, so this demo uses the sample: real films, simulated viewers.", error
            )
            name = "sample"
            if name not in loaded:
                log.info(app.load(name))
    app = options.open_app(name)
    listed = app.recommend(DEMO_USER)
    click.echo(f"\n{_text(listed)}\n")
    _print_link(app, app.browse(listed))


def _json(listed: ExplainedList) -> str:
    return json.dumps(listed.to_dict())


def _text(listed: ExplainedList) -> str:
    lines = [f"For user {listed.user} in {listed.dataset}:", ""]
    for rank, entry in enumerate(listed.items, 1):
        lines += [f"{rank:>3}. {click.style(entry.title, bold=True)}", f"     {entry.reason}"]
    if listed.items:
        lines += [
            "",
            f"Genre entropy: {listed.entropy:.1f} bits in this list, {listed.history_entropy:.1f} in the history.",
        ]
    return "\n".join(lines + ([listed.note] if listed.note else []))


def _print_link(app: Unbubble, link: str) -> None:
    program = f"{_short(sys.executable)} {sys.argv[0]}" if sys.argv[0].endswith(".py") else _short(sys.argv[0])
    password = f"the password that `{program} db password` prints" if app.database.local else "your NEO4J_PASSWORD"
    log.info("In Neo4j Browser, log in as %s with %s, then press Run:", app.database.address.username, password)
    click.echo(link)


def _short(program: str) -> str:
    """As the user would type it."""
    return Path(program).name if shutil.which(Path(program).name) == program else os.path.relpath(program)


def _open(link: str) -> None:
    """In its own process, so that a browser's chatter stays off stdout and a text browser can't take the terminal."""
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        [sys.executable, "-m", "webbrowser", link], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
