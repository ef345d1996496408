"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import io
import logging
import sys
from typing import Any

import click

from unbubble.cli.bubbles import audit, bubble, simulate
from unbubble.cli.data import export, load_kg, refresh, sync, train
from unbubble.cli.datasets import datasets
from unbubble.cli.evaluation import evaluate
from unbubble.cli.exploring import explore, survey
from unbubble.cli.feedback import erase, feedback, join
from unbubble.cli.lists import browse, demo, explain, recommend, settings
from unbubble.cli.operations import backup, experiment, models, restore, user_data
from unbubble.cli.server import db, doctor, serve
from unbubble.errors import UnbubbleError
from unbubble.progress import show_on_stderr


def _spare_the_collector() -> None:
    """Collecting garbage during the imports, and again at exit, would cost a quarter of a short command's time.

    Training imports triton, which reports leaks unless that last collection runs.
    """

    def collect_as_usual(*_: object) -> None:
        gc.callbacks.remove(collect_as_usual)
        gc.set_threshold(min(200_000, gc.get_threshold()[0]))

    gc.set_threshold(1_000_000)
    gc.callbacks.append(collect_as_usual)
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnbubbleError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(
                f"{error.filename or 'A file'} can't be used: {error.strerror or error}."
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="unbubble")
def main() -> None:
    """Recommendations from a knowledge graph: diverse, and with a true reason for every item."""
    _spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title that the terminal lacks letters for is no reason to fail
    show_on_stderr()
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # its failures reach the user as our errors


for command in (
    *(demo, load_kg, sync, datasets, export, refresh, train, recommend, explain, settings, browse),
    *(feedback, join, erase, explore, survey, bubble, audit, simulate, evaluate, serve, db, doctor),
    *(models, backup, restore, user_data, experiment),
):
    main.add_command(command)
