"""Options that several commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K, MAX_K, TABLE_SUFFIXES
from unbubble.progress import log

if TYPE_CHECKING:
    from unbubble.api import Unbubble
    from unbubble.graph.knowledge import KnowledgeGraph
    from unbubble.recommender.config import Config


class TakesIds(click.Command):
    """Its arguments are ids, and `-8845` is as good an id as any. No option begins with a digit."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            if not re.fullmatch(r"-\d", error.option_name):
                raise
        ctx.ignore_unknown_options = True
        return super().parse_args(ctx, args)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
out_folder = click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, metavar="DIR")
saved = click.option(
    "--from", "saved", type=click.Path(path_type=Path), metavar="DIR", help="Use this export, and no Neo4j."
)
dataset = click.option("--dataset", metavar="NAME", help="Use this dataset, not the one that this home loaded last.")
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
epochs = click.option(
    "--epochs", type=click.IntRange(1), help="Passes over the events. By default, set from their number."
)
device = click.option("--device", help="cpu, cuda or cuda:N. By default, training uses CUDA when there is one.")
at = click.option(
    "--at", metavar="DATE", help="When the list will be seen. A user back after a break gets another list."
)
k = click.option("-k", type=click.IntRange(1, MAX_K), default=DEFAULT_K, show_default=True, help="Items in a list.")
diversity = click.option(
    "--diversity",
    type=click.FloatRange(0, 1),
    help=f"0 ranks by relevance alone; 1 spreads a list widest.  [default: {DEFAULT_DIVERSITY}]",
)
liked = click.option(
    "--liked",
    multiple=True,
    metavar="ITEM|@FILE",
    help="A newcomer's favourite, by title or id, or their Letterboxd or IMDb export. Repeatable.",
)
existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)
scores = click.option(
    "--scores", type=existing_file, metavar="FILE", help="A table of user, item and score, in place of the model's."
)
config = click.option(
    "--config",
    type=existing_file,
    metavar="FILE",
    expose_value=False,
    callback=lambda context, _, path: context.meta.update(config=path),
    help="A TOML file of settings and stages of your own. By default, UNBUBBLE_CONFIG.",
)


def table_file[F: Callable[..., Any]](flag: str, purpose: str) -> Callable[[F], F]:
    def check(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        if path and (path.suffix.lower() not in TABLE_SUFFIXES or not path.parent.is_dir()):
            raise click.BadParameter(f"it must end in {' or '.join(TABLE_SUFFIXES)}, in a folder that exists.")
        return path

    kind, help_ = click.Path(dir_okay=False, path_type=Path), f"{purpose} A {' or '.join(TABLE_SUFFIXES)} file."
    return click.option(flag, type=kind, callback=check, metavar="FILE", help=help_)


def ids(_: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    """Each is an id, or @FILE for a file of them, one a line."""
    named = []
    for value in given:
        try:
            lines = Path(value[1:]).read_text(encoding="utf-8-sig").splitlines() if value[:1] == "@" else [value]
        except UnicodeDecodeError as error:
            raise click.BadParameter(f"{value[1:]} is not UTF-8 text.") from error
        named += [line.strip().strip('"') for line in lines if line.strip()]
    return named if given or parameter.name == "deny" else None


def guest(app: Unbubble, given: tuple[str, ...]) -> dict[str, Any]:
    """`liked` and `disliked`, from the values of `--liked`."""
    likes, dislikes = [], list[str]()
    for value in given:
        if value[:1] != "@" or not ("." in value or Path(value[1:]).exists()):  # a title can begin with @
            likes.append(value)
            continue
        found = app.favourites(value[1:])
        likes += [item.item for item in found.liked]
        dislikes += [item.item for item in found.disliked]
        log.info(f"From {value[1:]}: {len(found.liked):,} liked and {len(found.disliked):,} disliked.")
        if found.unmatched:
            log.info(
                "%s", f"These {len(found.unmatched):,} match nothing here: {', '.join(map(repr, found.unmatched))}."
            )
    return {"liked": likes, "disliked": dislikes} if given else {}


def rules[F: Callable[..., Any]](command: F) -> F:
    """The fields of `recommender.request.Rules`."""
    for option in reversed(
        (
            click.option("--genre", "genres", multiple=True, metavar="NAME", help="Only this genre. Repeatable."),
            click.option(
                "--not-genre", "not_genres", multiple=True, metavar="NAME", help="Never this one. Repeatable."
            ),
            click.option("--allow", multiple=True, callback=ids, metavar="ID|@FILE", help="Only these items."),
            click.option("--deny", multiple=True, callback=ids, metavar="ID|@FILE", help="Never these items."),
            click.option("--where", multiple=True, metavar="CONDITION", help='Such as "price<20". Repeatable.'),
            click.option("--at-most", multiple=True, metavar="NAME=N", help="Such as brand=2. Repeatable."),
            click.option(
                "--pin", multiple=True, metavar="ITEM", help="Put it first, labelled as promoted. Repeatable."
            ),
            click.option(
                "--with", "with_", multiple=True, metavar="ITEM", help="It is on the page or in the basket. Repeatable."
            ),
        )
    ):
        command = option(command)
    return command


def filters[F: Callable[..., Any]](command: F) -> F:
    """The fields of `recommender.request.Filters`."""
    for option in reversed(
        (
            click.option("--more", multiple=True, metavar="NAME", help="At least half the list from this genre."),
            click.option("--less-usual", is_flag=True, help="Less of the genres that fill the history."),
            click.option("--page", type=click.IntRange(1), default=1, help="The next k items, with no repeats."),
            click.option("--repeats", is_flag=True, help="Allow items chosen before, as a shop would."),
            click.option("--fallback", is_flag=True, help="Give an unknown user a list, not an error."),
        )
    ):
        command = option(command)
    return rules(command)


def distributed(work: Callable[[], None]) -> None:
    """Under torchrun, the first process does the work and the others help it."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return work()
    from unbubble.gnn.distributed import lead_or_follow

    return lead_or_follow(work)


def read_config() -> Config:
    from unbubble.recommender.config import Config

    return Config.read(click.get_current_context().meta.get("config"))


def open_graph(export: Path | None, name: str | None) -> KnowledgeGraph:
    if export is None:
        return open_app(name).export()
    from unbubble.graph.export import load_graph

    graph = load_graph(export)
    return replace(graph, name=name or graph.name)


def open_app(name: str | None) -> Unbubble:
    """Closed when the command ends."""
    from unbubble.api import Unbubble

    return click.get_current_context().with_resource(
        Unbubble(name, config=click.get_current_context().meta.get("config"))
    )
