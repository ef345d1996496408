"""Commands for what is stored about one user."""

from pathlib import Path

import click

from unbubble.cli import options
from unbubble.progress import log


@click.command(cls=options.TakesIds)
@click.argument("user", required=False)
@click.argument("item", required=False)
@click.option("--like", is_flag=True, help="Count it as a favourite.")
@click.option("--dislike", is_flag=True, help="Keep it out of the list, and show less of its kind.")
@click.option("--hide", is_flag=True, help="Keep it out of the list, and change nothing else.")
@click.option("--undo", is_flag=True, help="Take back what USER said of ITEM.")
@options.table_file("--export", "Save everyone's feedback, or USER's.")
@options.dataset
def feedback(user: str | None, item: str | None, export: Path | None, dataset: str | None, **flags: bool) -> None:
    """Store what USER thinks of ITEM, an id or a title.

    It changes the very next list, and outlasts restarts, retraining and reloads.
    """
    given = [name for name, on in flags.items() if on]
    if export and not given and item is None:
        from unbubble.tables import write_table

        write_table([frame := options.open_app(dataset).export_feedback(user)], export)
        click.echo(f"Wrote {len(frame):,} rows of feedback to {export}.")
    elif export or user is None or item is None or (len(given) != 1 and not flags["undo"]):
        raise click.UsageError("Give USER ITEM and one of --like, --dislike, --hide and --undo; or --export FILE.")
    elif flags["undo"]:
        options.open_app(dataset).undo_feedback(user, item)
        click.echo(f"Took back user {user}'s feedback on {item}.")
    else:
        app = options.open_app(dataset)
        found, profile = app.feedback(user, item, given[0]), app.profile(user)
        if not profile.events and len(profile.feedback) == 1:
            log.info("User %r has no events, and begins with this. If the id is mistyped, use --undo.", user)
        click.echo(f"User {user} {given[0]}s {found.title} (id {found.item}).")


@click.command(cls=options.TakesIds)
@click.argument("visitor")
@click.argument("user")
@options.dataset
def join(visitor: str, user: str, dataset: str | None) -> None:
    """Give an anonymous VISITOR's events to USER's account.

    Later events under the visitor's id go there too.
    """
    moved = options.open_app(dataset).join(visitor, user)
    click.echo(f"Joined {visitor} to user {user}: {moved['events']:,} events, {moved['feedback']:,} feedback.")


@click.command(cls=options.TakesIds)
@click.argument("user")
@click.option("--lift", is_flag=True, help="Let the id be used again, for someone who has come back.")
@options.dataset
def erase(user: str, lift: bool, dataset: str | None) -> None:
    """Erase USER's events, feedback and surveys, for good.

    Later loads, appends, feedback and surveys leave the user out too, until --lift.
    """
    app = options.open_app(dataset)
    if lift:
        app.lift_erasure(user)
        click.echo(f"The id {user} can be used again. A load of files that hold their old events will restore those.")
        return
    gone = app.erase(user)
    click.echo(
        f"Erased user {user}: {gone['events']:,} events, {gone['feedback']:,} feedback, {gone['surveys']:,} surveys."
    )
    log.info(
        "The model holds no id or history. To remove what it learnt from these events too, run `unbubble train`. "
        "Neo4j's own files can hold deleted data for a while: see “Erasure” in docs/neo4j.md."
    )
