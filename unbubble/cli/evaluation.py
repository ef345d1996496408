"""The `evaluate` command."""

from pathlib import Path
from typing import Any

import click

from unbubble.cli import options
from unbubble.defaults import PARTS, PRESETS, SPLITS
from unbubble.progress import log


@click.command()
@options.out_folder
@click.option(
    "--split",
    type=click.Choice(SPLITS),
    help="Hold out each user's last 20% (user), all from one date on, three spans in turn (rolling), each user's last "
    "event, or the last 20% after a hidden 20% (kgglm). By default rolling, or for a frozen catalogue, user.",
)
@click.option("--repeats", is_flag=True, help="Let items that a user had before be listed, and count them.")
@click.option("--cut-off", metavar="DATE", help="The date of --split date. By default, 20% of the events follow it.")
@click.option("--validate", is_flag=True, help="Split the early part again, and never look at the held-out part.")
@click.option("--preset", type=click.Choice(PRESETS), default="default", help="paper: evaluate the paper's own model.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run only this part. Repeatable.")
@click.option(
    "--lists",
    type=options.existing_file,
    multiple=True,
    help="Also score another system's lists, from a .csv or .jsonl file. Repeatable.",
)
@click.option(
    "--pairs",
    type=options.existing_file,
    help="For explore: a table of equivalent items, with the columns a and b.",
)
@click.option(
    "--analogies",
    type=options.existing_file,
    help="For explore: a table in which a is to b as c is to d.",
)
@options.scores
@options.seed
@options.epochs
@options.device
@options.config
@options.dataset
def evaluate(out: Path, dataset: str | None, **plan: Any) -> None:
    """Compare the model with baselines on held-out events.

    Writes metrics.json, table.md and report.html in DIR. The serving model is left alone.
    """
    options.open_app(dataset).evaluate(out, **plan)
    click.echo((out / "table.md").read_text(encoding="utf-8"))
    log.info("The report is %s", out / "report.html")
