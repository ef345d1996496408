"""Options that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K, MAX_K

if TYPE_CHECKING:
    from unbubble.api import Unbubble

dataset = click.option("--dataset", metavar="NAME", help="Use this dataset, not the one loaded last.")
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
epochs = click.option(
    "--epochs", type=click.IntRange(1), help="Passes over the events. By default, set from their number."
)
device = click.option("--device", help="cpu, cuda or cuda:N. By default, CUDA when there is one.")
at = click.option(
    "--at", metavar="DATE", help="When the list will be seen. A user back after a break gets another list."
)
k = click.option("-k", type=click.IntRange(1, MAX_K), default=DEFAULT_K, show_default=True, help="Items in a list.")
diversity = click.option(
    "--diversity",
    type=click.FloatRange(0, 1),
    default=DEFAULT_DIVERSITY,
    show_default=True,
    help="0 ranks by relevance alone; 1 spreads a list widest.",
)


def open_app(name: str | None) -> Unbubble:
    """Closed when the command ends."""
    from unbubble.api import Unbubble

    return click.get_current_context().with_resource(Unbubble(name))
