"""The study's last analysis: how often narrow and broad users withdraw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from unbubble.reports.pages import ACCENT, COLOURS, QUIET, Section, Table, panels
from unbubble.studies.audit.analyses import FEWEST_IN_A_POINT, Analysis, not_followed, tidied
from unbubble.studies.audit.log import Log
from unbubble.studies.audit.statistics import FEWEST, Estimate, is_narrow, quantile_groups, risk_ratio, share

TITLE = "Withdrawal of narrow and broad users"
PRINTED_RATIOS = (3.24, 2.12)
"""The paper's, for APD and then PPI."""
FEWEST_OUTCOMES = 5


def withdrawal(log: Log) -> Analysis:
    settings, known = log.settings, log.outcomes()
    if len(known) < FEWEST:
        return not_followed(TITLE, len(known), log)
    ever = log.means(1, settings.stay).join(log.users["status"]).query("status != 'unknown'")
    ever["withdrew"] = ever["status"] != "active"
    when = f"by {settings.unit} {settings.stay + settings.horizon}"
    (figure, drawn), findings, figures = panels(3, 3.6), [], {}
    for axes, (metric, name), printed in zip(drawn, settings.metrics.items(), PRINTED_RATIOS, strict=False):
        if found := _compared(known, metric):
            figures[metric] = found
            findings.append(f"{_said(found, name, when)} The paper found a ratio of {printed}.")
            _draw_rates(axes, found, name, when)
        else:
            findings.append(f"By {name}, too few users are narrow, broad, leavers or stayers {when} to compare.")
        if (later := _compared(ever, metric)) and later["clear"] and not (found and found["clear"]):
            findings.append(f"{_said(later, name, 'by the end of the log')} Users are followed for unequal times here.")
    findings.append(_who_is_followed(len(known), log))
    quadrants = _quadrants(known, settings.metrics)
    _draw_quadrants(drawn[2], quadrants[quadrants["users"] >= FEWEST_IN_A_POINT])
    if not drawn[2].has_data():
        findings.append(f"No quadrant of any activity decile has {FEWEST_IN_A_POINT} users, so they are only counted.")
    rows = quadrants.iloc[:, :4].astype(str).to_numpy().tolist()
    table = Table("Quadrants, split at each decile's own medians", ["Decile", "Quadrant", "Users", "Left"], rows)
    return Analysis(Section(TITLE, findings, figure if tidied(drawn) else None, folded=[table] * bool(rows)), figures)


def _who_is_followed(count: int, log: Log) -> str:
    settings = log.settings
    return (
        f"These are the {count:,} of the cohort's {log.users['cohort'].sum():,} who joined early enough for the log to "
        f"follow them for {settings.stay + settings.horizon + settings.absence} {settings.unit}s. APD needs two items "
        f"in one {settings.unit}, so it can cover fewer."
    )


def _compared(users: pd.DataFrame, metric: str) -> dict[str, Any] | None:
    users = users.dropna(subset=metric)
    narrow, left = is_narrow(users[metric], metric), users["withdrew"]
    if min(narrow.sum(), (~narrow).sum()) < FEWEST_IN_A_POINT or min(left.sum(), (~left).sum()) < FEWEST_OUTCOMES:
        return None
    adjusted = risk_ratio(narrow, left, quantile_groups(users["events"], 10))
    sides = {"narrow": left[narrow], "broad": left[~narrow]}
    rates = {
        side: share(some.sum(), len(some))._asdict() | {"p": None, "users": len(some)} for side, some in sides.items()
    }
    return {
        **rates,
        "ratio": risk_ratio(narrow, left)._asdict(),
        "adjusted": adjusted._asdict(),
        "clear": adjusted.clear,
    }


def _said(found: dict[str, Any], name: str, when: str) -> str:
    narrow, broad, adjusted = found["narrow"], found["broad"], Estimate(**found["adjusted"])
    verdict = f"narrow users withdraw {'more' if adjusted.value > 1 else 'less'} often"
    return (
        f"By {name}, {verdict if adjusted.clear else 'no clear association with withdrawal'}. {narrow['value']:.0%} of "
        f"{narrow['users']:,} narrow users had left {when}, against {broad['value']:.0%} of {broad['users']:,} broad "
        f"ones: a ratio of {Estimate(**found['ratio'])}. Among users of equal activity it is {adjusted}."
    )


def _draw_rates(axes: Axes, found: dict[str, Any], name: str, when: str) -> None:
    value, low, high = (
        np.array([found[side][end] for side in ("narrow", "broad")]) for end in ("value", "low", "high")
    )
    axes.bar(["narrow", "broad"], value, yerr=np.abs([value - low, high - value]), color=[ACCENT, QUIET])
    axes.set(xlabel=f"by {name}", ylabel=f"share who left {when}")


def _quadrants(known: pd.DataFrame, metrics: dict[str, str]) -> pd.DataFrame:
    known, rows = known.dropna(subset=list(metrics)), []
    for decile, users in known.groupby(quantile_groups(known["events"], 10)):
        a, b = (is_narrow(users[m], m).map({True: "narrow ", False: "broad "}) + name for m, name in metrics.items())
        for quadrant, left in users["withdrew"].groupby(a + ", " + b):
            rows.append((decile, quadrant, len(left), left.sum(), *share(left.sum(), len(left))[:3]))
    return pd.DataFrame(rows, columns=["decile", "quadrant", "users", "left", "rate", "low", "high"])


def _draw_quadrants(axes: Axes, quadrants: pd.DataFrame) -> None:
    for (name, line), colour in zip(quadrants.groupby("quadrant"), COLOURS, strict=False):
        margins = np.abs([line["rate"] - line["low"], line["high"] - line["rate"]])
        axes.errorbar(line["decile"], line["rate"], margins, marker=".", elinewidth=0.5, color=colour, label=name)
    axes.set(xlabel="decile of activity", ylabel="share who left")
