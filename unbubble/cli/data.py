"""Commands that move data: into Neo4j, out of it, and into a model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from unbubble import folders
from unbubble.cli import options
from unbubble.defaults import TEXT_MODEL


def _columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, list[str]] | None:
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        role, equals, name = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"write ROLE=NAME, as in user=CustomerID, not {pair!r}.")
        columns.setdefault(role.strip().lower(), []).append(name.strip())
    return columns or None


def _meanings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"write TYPE=MEANING, as in wishlist=interest, not {pair!r}.")
    return {name: meaning for name, _, meaning in (pair.rpartition("=") for pair in pairs)} or None


@click.command("load-kg")
@click.argument("source", required=False)
@click.option(
    "--from-graph",
    "patterns",
    multiple=True,
    is_flag=False,
    flag_value="",
    metavar="[PATTERN]",
    help='Read a graph that is already in Neo4j, as in "(:User)-[:RATED]->(:Movie)", or by a Cypher query. '
    "Repeatable. With no pattern, suggest some.",
)
@click.option("--link", multiple=True, metavar="NAME", help="With --from-graph, also read this type or label.")
@click.option("--no-link", multiple=True, metavar="NAME", help="With --from-graph, leave this type or label out.")
@click.option("--items", metavar="FILE", help="The catalogue: titles, text and attributes.")
@click.option("--kg", metavar="PATH", help="A table of head, relation and tail, or DBpedia's folder or zip, or none.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="ROLE=NAME",
    help="ROLE is user, item, time, event, id, rating, quantity, count, title, genre, text, parent, available or "
    "vector. An empty NAME turns it off. Repeatable.",
)
@click.option(
    "--event",
    "events",
    multiple=True,
    callback=_meanings,
    metavar="TYPE=MEANING",
    help="MEANING is interest, goal, dislike, undo, shown, or a usual type such as view. Repeatable.",
)
@click.option("--goal", metavar="TYPE", help="The type of event that lists should lead to. By default, a purchase.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read dates such as 01/02/2024.")
@click.option("--rating-scale", type=(float, float), metavar="LOW HIGH", help="By default, told from the ratings.")
@click.option("--encoding", metavar="NAME", help="Of text files. By default UTF-8, and Latin-1 for .dat files.")
@click.option(
    "--embed",
    is_flag=False,
    flag_value=TEXT_MODEL,
    metavar="[MODEL]",
    help="Give each item a vector from its text, with a pretrained model. Needs the text extra.",
)
@click.option("--noun", metavar="WORD", help="What reasons call an item, such as recipe.")
@click.option("--verb", metavar="WORD", help="What reasons say that a user did, such as cooked.")
@click.option("--append", is_flag=True, help="Add to the current dataset, or to --dataset.")
@click.option("--replace", is_flag=True, help="Load even though what was appended since the last load will be dropped.")
@click.option("--paper", is_flag=True, help="Preprocess as the paper does: drop unlinked and rarely rated films.")
@click.option("--dataset", metavar="NAME", help="Load under this name, not the source's.")
def load_kg(
    source: str | None,
    patterns: tuple[str, ...],
    link: tuple[str, ...],
    no_link: tuple[str, ...],
    items: str | None,
    kg: str | None,
    append: bool,
    replace: bool,
    dataset: str | None,
    **reading: Any,
) -> None:
    """Load a knowledge graph into Neo4j.

    SOURCE is ml-1m (the default, downloaded), sample (bundled), an export, a folder or zip in MovieLens' or RecBole's
    layout, or a table of events: CSV, TSV, Parquet, Excel or JSON Lines. Only a user and an item column are required.
    """
    if patterns and (source or items or kg or append or reading["paper"]):
        raise click.UsageError(
            "--from-graph takes no SOURCE, --items, --kg, --paper or --append. `sync` takes up changes."
        )
    if (link or no_link) and not patterns:
        raise click.UsageError("--link and --no-link go with --from-graph.")
    if append and replace:
        raise click.UsageError("Give --append or --replace, not both.")
    if items and not (source or append):
        raise click.UsageError("--items needs a SOURCE of events, or --append.")
    chosen: str | Path | None = source
    if source and Path(source, "ratings.dat").exists():  # the user's own folder may well be called ml-1m
        chosen = Path(source)
    app = options.open_app(dataset)
    if patterns:
        click.echo(app.load_graph(*patterns, link=link, no_link=no_link, replace=replace, **reading))
    elif append:
        click.echo(app.append(chosen, kg, items=items, **reading))
    else:
        click.echo(app.load(chosen or "ml-1m", kg, items=items, replace=replace, **reading))


@click.command()
@click.option("--full", is_flag=True, help="Compare every event, and so find those that were edited with no new time.")
@click.option("--force", is_flag=True, help="Erase the users who have gone, however many they are.")
@options.dataset
def sync(full: bool, force: bool, dataset: str | None) -> None:
    """Take up what has changed in the graph that was loaded with --from-graph.

    A user who was deleted there is erased here.
    """
    click.echo(options.open_app(dataset).sync(full, force))


@click.command()
@click.option("--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--relation", "relations", multiple=True, metavar="NAME", help="Keep only these links. Repeatable.")
@click.option("--before", metavar="DATE", help="Keep only events before this, such as 2000-12-31.")
@options.dataset
def export(out: Path, relations: tuple[str, ...], before: str | None, dataset: str | None) -> None:
    """Save the graph, or a part of it, as Parquet."""
    from unbubble.graph.export import save_graph

    graph = options.open_app(dataset).export(relations or None, before)
    save_graph(graph, out)
    click.echo(f"Exported {len(graph.events):,} events and {len(graph.facts) + len(graph.coviews):,} links to {out}.")


@click.command()
@options.dataset
def refresh(dataset: str | None) -> None:
    """Derive co-viewing and popularity from the latest events.

    `serve` does this by itself, and so does `train`. Lists and events go on meanwhile.
    """
    app = options.open_app(dataset)
    if app.dataset().is_stale:
        click.echo(f"Refreshed {app.dataset().name} from {len(app.refresh().events):,} events.")
    else:
        click.echo(f"{app.dataset().name} is up to date.")


@click.command()
@options.seed
@options.epochs
@options.device
@click.option("--warm", is_flag=True, help="Start from the serving model, which takes a fraction of the time.")
@click.option("--vectors", is_flag=True, help="Also learn the vectors for `explore` now, not on its first use.")
@options.saved
@options.config
@options.dataset
def train(
    seed: int,
    epochs: int | None,
    device: str | None,
    warm: bool,
    vectors: bool,
    saved: Path | None,
    dataset: str | None,
) -> None:
    """Train the dataset's model.

    A run that was killed resumes from its checkpoint. torchrun can share one among processes.
    """

    config = options.read_config()

    def work() -> None:
        graph = options.open_graph(saved, dataset) if saved else options.open_app(dataset).refresh()
        from unbubble.offline import train_and_save

        train_and_save(graph, folders.home(), config, seed, epochs, device, warm)
        if vectors:
            from unbubble.studies.vectors.sequences import default_factors, learn_and_save

            for factors in dict.fromkeys([tuple(default_factors(graph)), ()]):
                learn_and_save(graph, folders.model_folder(folders.home(), graph.name), list(factors), seed, device)

    options.distributed(work)
