"""Commands that measure filter bubbles."""

from pathlib import Path
from typing import Any

import click

from unbubble.cli import display, options
from unbubble.progress import log


@click.command(cls=options.TakesIds)
@click.argument("user")
@options.as_json
@options.config
@options.dataset
def bubble(user: str, as_json: bool, dataset: str | None) -> None:
    """Say how narrow USER's history is, and show three ways out."""
    display.show(options.open_app(dataset).bubble(user), as_json, display.bubble_text)


@click.command()
@options.out_folder
@click.option("--period", type=float, metavar="DAYS", help="The length of a “week”.  [default: 7]")
@click.option(
    "--stay", type=int, metavar="WEEKS", help="The cohort stayed this long, and features end here.  [default: 7]"
)
@click.option("--absence", type=int, metavar="WEEKS", help="A longer silence is a withdrawal.  [default: 4]")
@click.option("--horizon", type=int, metavar="WEEKS", help="Predict this far past --stay.  [default: 5]")
@click.option(
    "--early", type=(int, int), metavar="FROM TO", help="The first span of the stability analysis.  [default: 2 6]"
)
@click.option("--late", type=(int, int), metavar="FROM TO", help="The second.  [default: 10 14]")
@click.option("--most-active", type=float, metavar="PERCENT", help="Left out of the cohort.  [default: 1]")
@click.option("--top", type=float, multiple=True, metavar="PERCENT", help="Another r for PPI(r), beside 0.5 and 0.1.")
@click.option("--block", type=int, metavar="EVENTS", help="The size of a fixed-count block.  [default: 20]")
@click.option("--vectors", type=click.Choice(["text", "graph"]), help="What APD is measured on.  [default: text]")
@options.seed
@options.dataset
def audit(out: Path, dataset: str | None, **settings: Any) -> None:
    """Study how diversity relates to whether users stay.

    Needs loaded data with times, and no model. Writes report.html, weekly.csv and users.csv in DIR.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    for finding in options.open_app(dataset).audit(out, **given)["findings"]:
        click.echo(f"{finding}\n")
    log.info("The report is %s", out / "report.html")


@click.command()
@options.out_folder
@click.option("--rounds", type=int, default=20, show_default=True)
@click.option("--users", type=int, default=300, show_default=True, help="How many users to simulate.")
@options.seed
@options.config
@options.dataset
def simulate(out: Path, dataset: str | None, **settings: Any) -> None:
    """Run the feedback loop with simulated users.

    Writes report.html and rounds.csv in DIR. Nothing is added to the stored data.
    """
    rounds = options.open_app(dataset).simulate(out, **settings)
    last = rounds[rounds["round"] == rounds["round"].max()].drop(columns=rounds.filter(like="_margin").columns)
    click.echo(f"Simulated users, not real ones:\n{last.to_string(index=False, float_format='{:.3f}'.format)}")
    log.info("The report is %s", out / "report.html")
