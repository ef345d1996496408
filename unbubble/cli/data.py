"""Commands that move data: into Neo4j, out of it, and into a model."""

from dataclasses import replace
from pathlib import Path

import click

from unbubble import folders
from unbubble.cli import options


@click.command("load-kg")
@click.argument("source", required=False)
@click.option("--kg", metavar="PATH", help="The folder or zip of the DBpedia graph.")
@click.option("--paper", is_flag=True, help="Preprocess as the paper does: drop unlinked and rarely rated films.")
@click.option("--dataset", metavar="NAME", help="Load under this name, not the source's.")
def load_kg(source: str | None, kg: str | None, paper: bool, dataset: str | None) -> None:
    """Load a knowledge graph into Neo4j.

    SOURCE is ml-1m (the default, downloaded), sample (bundled), or a folder or zip in MovieLens-1M's layout.
    """
    chosen: str | Path = source or "ml-1m"
    if source and Path(source, "ratings.dat").exists():  # the user's own folder may well be called ml-1m
        chosen = Path(source)
    click.echo(options.open_app(dataset).load(chosen, kg, paper=paper))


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
@options.seed
@options.epochs
@options.device
@click.option(
    "--from", "saved", type=click.Path(path_type=Path), metavar="DIR", help="Train on an export, with no Neo4j."
)
@options.dataset
def train(seed: int, epochs: int | None, device: str | None, saved: Path | None, dataset: str | None) -> None:
    """Train the dataset's model."""
    if saved is None:
        options.open_app(dataset).train(seed, epochs, device)
        return
    from unbubble.graph.export import load_graph
    from unbubble.offline import train_and_save

    graph = load_graph(saved)
    train_and_save(replace(graph, name=dataset or graph.name), folders.home(), seed, epochs, device)
