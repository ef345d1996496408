"""Commands for running it in production."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unbubble.cli import display, options

if TYPE_CHECKING:
    from unbubble.studies.experiments import Figure, Findings


@click.group(invoke_without_command=True)
@options.as_json
@options.dataset
@click.pass_context
def models(context: click.Context, as_json: bool, dataset: str | None) -> None:
    """List the versions of the model, or put one in service."""
    context.obj = dataset
    if context.invoked_subcommand:
        return
    found = options.open_app(dataset).models()
    if as_json:
        click.echo(json.dumps([model.model_dump(mode="json") for model in found]))
        return
    for model in found:
        facts = [f"trained {model.trained:%Y-%m-%d %H:%M} UTC"]
        facts += [f"on {model.events:,} events"] if model.events else []
        facts += [f"up to {datetime.fromtimestamp(model.cut / 1e9, UTC):%Y-%m-%d %H:%M}"] if model.cut else []
        figure = f"; validation NDCG@10 {model.ndcg:.3f}" if model.ndcg else "; warm" * bool(model.warm_starts)
        click.echo(f"{model.version}  {'in service' * model.in_service:<10}  {' '.join(facts)}{figure}")
        if model.check:
            click.echo(f"{'':<24}{model.check}")
    if not found:
        click.echo("There is no model yet. Run `unbubble train`.")


@models.command()
@click.argument("version")
@options.dataset
@click.pass_obj
def use(outer: str | None, version: str, dataset: str | None) -> None:
    """Put VERSION in service. A running service takes it up with no restart."""
    options.open_app(dataset or outer).use_model(version)
    click.echo(f"The model {version} is in service.")


@click.command()
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, metavar="FILE")
@options.dataset
def backup(out: Path, dataset: str | None) -> None:
    """Write all that is kept of the dataset to one file, while the service runs."""
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {out.parent}.", param_hint="--out")
    options.open_app(dataset).backup(out)
    click.echo(f"Wrote {out}. It holds every user's data, so keep it as safe as the database.")


@click.command()
@click.argument("file", type=options.existing_file)
@click.option("--replace", is_flag=True, help="Restore over a dataset that is loaded, whose later events are lost.")
@click.option("--erasures-from", type=options.existing_file, metavar="FILE", help="Heed a later backup's erasures.")
@click.option("--dataset", metavar="NAME", help="Restore under this name, not the backup's.")
def restore(file: Path, replace: bool, erasures_from: Path | None, dataset: str | None) -> None:
    """Rebuild a dataset from a backup."""
    click.echo(options.open_app(dataset).restore(file, replace=replace, erasures_from=erasures_from))


@click.command("user-data", cls=options.TakesIds)
@click.argument("user")
@options.dataset
def user_data(user: str, dataset: str | None) -> None:
    """Print all that is held on USER, as JSON."""
    click.echo(json.dumps(options.open_app(dataset).user_data(user), indent=1))


@click.group()
def experiment() -> None:
    """Test what a setting, such as diversity, does to real users."""


def _arms(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, dict[str, str]]:
    arms: dict[str, dict[str, str]] = {}
    for arm in given:
        name, _colon, settings = arm.partition(":")
        pairs = [pair.partition("=") for pair in settings.split(",") if pair.strip()]
        if name in arms or "=" in name or not all(equals for _key, equals, _value in pairs):
            raise click.BadParameter(f"give each its own name and any settings, as in wide:diversity=0.5, not {arm!r}.")
        arms[name] = {key.strip(): value.strip() for key, _equals, value in pairs}
    return arms


@experiment.command()
@click.argument("name")
@click.option(
    "--arm", "arms", multiple=True, callback=_arms, metavar="NAME:SETTING=VALUE,...", help="The first is the control."
)
@options.dataset
def start(name: str, arms: dict[str, dict[str, float]], dataset: str | None) -> None:
    """Give each user of the service one arm's settings, and log what they are shown."""
    options.open_app(dataset).start_experiment(name, arms)
    click.echo(f"{name} is running, with the arms {', '.join(arms)}.")


@experiment.command()
@options.dataset
def stop(dataset: str | None) -> None:
    """Go back to the usual settings, and log no more."""
    click.echo(f"{options.open_app(dataset).stop_experiment()} has stopped.")


@experiment.command()
@click.argument("name", required=False)
@click.option("--metric", type=click.Choice(["click", "goal", "return"]), help="What decides. By default, any goal.")
@options.as_json
@options.dataset
def report(name: str | None, metric: str | None, as_json: bool, dataset: str | None) -> None:
    """Say whether an arm has won. By default, of the latest experiment."""
    display.show(options.open_app(dataset).experiment_report(name, metric), as_json, _findings_text)


def _findings_text(found: Findings) -> str:
    import pandas as pd

    from unbubble.studies.experiments import METRICS

    columns = {
        arm.name: {
            "settings": ", ".join(f"{name} = {value:g}" for name, value in arm.settings.items()) or "as usual",
            "users": f"{arm.users:,}",
            "lists": f"{arm.lists:,}",
            **{figure.metric: _figure_text(figure) for figure in arm.figures},
        }
        for arm in found.arms
    }
    lines = [f"{found.name}: {found.verdict}", "", pd.DataFrame(columns).to_string(), ""]
    lines += ["Brackets are 95% intervals over users.", *(f"{name}: {meaning}." for name, meaning in METRICS.items())]
    if found.is_running:
        lines.append("It is still running. Fix its length beforehand: stopping at the first win favours false ones.")
    return "\n".join(lines)


def _figure_text(figure: Figure) -> str:
    form = ".2f" if figure.metric in ("entropy", "apd") else ".1%"
    return "-" if figure.mean is None else f"{figure.mean:{form}} ({figure.low:{form}} to {figure.high:{form}})"
