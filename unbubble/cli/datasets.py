"""Commands that list and drop datasets."""

import click

from unbubble.cli import display, options


@click.group(invoke_without_command=True)
@click.pass_context
def datasets(context: click.Context) -> None:
    """List the datasets, or drop one."""
    if context.invoked_subcommand is None:
        click.echo(display.datasets_text(options.open_app(None).datasets()))


@datasets.command()
@click.argument("name")
def drop(name: str) -> None:
    """Delete a dataset for good: its graph, feedback, surveys, erasures and model."""
    options.open_app(None).drop(name)
    click.echo(f"Dropped {name}, with its feedback, surveys, erasures and model.")
