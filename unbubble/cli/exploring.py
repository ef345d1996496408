"""Commands that start from a favourite."""

from typing import Any

import click

from unbubble.cli import display, options
from unbubble.defaults import DEFAULT_VECTORS, VECTORS


@click.command(cls=options.TakesIds)
@click.argument("item")
@options.k
@click.option(
    "--across", default="genre", show_default=True, metavar="NAME", help="The attribute to take one item from each of."
)
@click.option("--similar", is_flag=True, help="Simply the nearest items, however many share a group.")
@click.option("--vectors", type=click.Choice(VECTORS), default=DEFAULT_VECTORS, show_default=True)
@click.option("--factor", "factors", multiple=True, metavar="NAME", help="A relation for multifactor2vec. Repeatable.")
@click.option("--unseen-by", metavar="USER", help="Leave out what this user has seen or hidden.")
@options.rules
@options.as_json
@options.dataset
def explore(
    item: str,
    k: int,
    across: str,
    similar: bool,
    vectors: str,
    factors: tuple[str, ...],
    unseen_by: str | None,
    as_json: bool,
    dataset: str | None,
    **rules: Any,
) -> None:
    """Find relatives of ITEM, an id or a title, in every genre.

    Trains its vectors on first use.
    """
    found = options.open_app(dataset).explore(
        item,
        k,
        across=None if similar else across,
        vectors=vectors,
        factors=factors or None,
        unseen_by=unseen_by,
        **rules,
    )
    display.show(found, as_json, display.exploration_text)


@click.command()
@options.as_json
@options.dataset
def survey(as_json: bool, dataset: str | None) -> None:
    """Summarise the surveys answered under explore, by method."""
    table = options.open_app(dataset).survey()
    if as_json:
        click.echo(table.to_json(orient="records"))
    elif table.empty:
        click.echo("Nobody has answered yet. The survey is under Explore, on the page that `unbubble serve` opens.")
    else:
        click.echo(table.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
        click.echo("\nAnswers run from 1 to 5. `margin` is a 95% interval of serendipity, over lists.")
