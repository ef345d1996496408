"""Results as text for a terminal."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from unbubble.recommender.results import ExplainedList, Explanation, Recommendation, Result
    from unbubble.studies.bubble import Bubble
    from unbubble.studies.explore.explorer import Exploration

BAR, GENRES_SHOWN = 20, 8


def show[R: "Result"](result: R, as_json: bool, text: Callable[[R], str]) -> None:
    click.echo(json.dumps(result.to_dict()) if as_json else text(result))


def list_text(listed: ExplainedList) -> str:
    from unbubble.recommender.results import GUEST

    lines = [f"For {'you' if listed.user == GUEST else f'user {listed.user}'} in {listed.dataset}:", ""]
    lines += _entries(listed.items)
    if listed.items:
        entropies = f"{listed.entropy:.1f} bits in this list, {listed.history_entropy:.1f} in the history"
        lines += ["", f"{listed.spread_over.capitalize()} entropy: {entropies}."]
    return "\n".join(lines + ([listed.note] if listed.note else []))


def explanation_text(found: Explanation) -> str:
    lines = [f"{_bold(found.title)}, for user {found.user}", found.verdict]
    if found.score is not None:
        lines.append(f"Its score is {found.score:g}.")
    lines += (
        ["", "Paths:", *(f"  {_plain(path.reason)}" for path in found.paths)]
        if found.paths
        else ["", "No path leads to it."]
    )
    if found.influences:
        lines += ["", "What moved it most, as a factor on its score:"]
        lines += [f"  {moved.factor:>6.2f}x  {_plain(moved.title)}" for moved in found.influences]
    return "\n".join(lines)


def exploration_text(found: Exploration) -> str:
    heading = f"From {_bold(found.title)}" + (
        f", the nearest in each {found.across}:" if found.across else ", the nearest:"
    )
    return "\n".join([heading, "", *_entries(found.items), *(["", found.note] if found.note else [])])


def bubble_text(found: Bubble) -> str:
    import textwrap

    lines = [textwrap.fill(_plain(" ".join(found.summary)), 100), ""]
    if shown := found.mix[:GENRES_SHOWN]:
        width, top = max(len(row.genre) for row in shown), max(max(r.history, r.everyone, r.listed) for r in shown)
        lines.append(f"{'':<{width}}  {'your history':<{BAR + 6}}{'everyone':<{BAR + 6}}our list")
        for row in shown:
            bars = (
                f"{share:>4.0%} {'█' * round(BAR * share / top):<{BAR + 1}}"
                for share in (row.history, row.everyone, row.listed)
            )
            lines.append(f"{_plain(row.genre):<{width}}  {''.join(bars)}".rstrip())
    lines += ["", "Ways out:", *_entries(found.ways_out)] if found.ways_out else []
    return "\n".join(lines + (["", "In technical terms:", *found.details] if found.details else []))


def datasets_text(described: pd.DataFrame) -> str:
    if described.empty:
        return "No dataset is loaded. Run `unbubble load-kg`."
    names = described["name"].map(_plain).tolist()
    loaded = described["loaded"].dt.strftime("%Y-%m-%d %H:%M UTC").fillna("never finished")
    if described["loaded"].count():
        names[0] += " (current)"
    counts = {column: described[column].map("{:,}".format) for column in described.columns[2:]}
    return described.assign(loaded=loaded, **counts).drop(columns="name").set_axis(names).to_string()


def _entries(entries: Iterable[Recommendation]) -> list[str]:
    lines = []
    for rank, entry in enumerate(entries, 1):
        group = getattr(entry, "group", None)
        lines += [
            f"{rank:>3}. {_bold(entry.title)}" + f"  [{_plain(str(group))}]" * bool(group),
            f"     {_plain(entry.reason)}",
        ]
    return lines


def _bold(text: str) -> str:
    return click.style(_plain(text), bold=True)


def _plain(text: str) -> str:
    """A title must not be able to send the terminal commands."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
