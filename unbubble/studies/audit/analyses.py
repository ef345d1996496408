"""The study's analyses of diversity itself. Each gives a section of the report, and its figures as numbers."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from unbubble.reports.pages import ACCENT, COLOURS, QUIET, Section, Table, panels
from unbubble.studies.audit.log import Log
from unbubble.studies.audit.statistics import FEWEST, Z, correlation, is_narrow, quantile_groups, share

PRINTED_STABILITY = (0.551, 0.628)
"""The paper's, for APD and then PPI."""
FEWEST_IN_A_POINT, MOST_DOTS = 10, 1500


class Analysis(NamedTuple):
    section: Section
    figures: dict[str, Any]


def too_few(
    title: str, found: int, who: str, remedy: str = "A longer log, or other settings, may give enough."
) -> Analysis:
    return Analysis(
        Section(title, [f"{title}: not measured. It needs {FEWEST} users {who}, and there are {found:,}. {remedy}"]), {}
    )


def not_followed(title: str, found: int, log: Log) -> Analysis:
    weeks = log.settings.stay + log.settings.horizon + log.settings.absence
    return too_few(title, found, f"of the cohort whom the log follows for {weeks} {log.settings.unit}s")


def by_activity(log: Log) -> Analysis:
    title, weeks = "Diversity by level of activity", log.cohort_weeks.groupby("user")
    users = weeks[["events", *log.settings.metrics]].mean()
    if len(users) < FEWEST:
        return too_few(title, len(users), "in the cohort")
    (figure, drawn), level, findings, figures = panels(2, 3.2), quantile_groups(users["events"], 4), [], {}
    for axes, (metric, name) in zip(drawn, log.settings.metrics.items(), strict=True):
        found = correlation(users["events"], users[metric], ranks=True)
        if found is None:
            findings.append(f"{name}, or activity, varies too little among these users to relate the two.")
            axes.remove()
            continue
        trend = "has no clear relation to" if not found.clear else "rises with" if found.value > 0 else "falls with"
        findings.append(f"{name} {trend} activity: the rank correlation over {len(users):,} users is {found}.")
        figures[metric] = found._asdict()
        groups = [group for _, group in users.dropna(subset=metric).groupby(level)]
        labels = [f"{group['events'].min():.1f} to {group['events'].max():.1f}" for group in groups]
        axes.boxplot([g[metric] for g in groups], tick_labels=labels, showfliers=False, medianprops={"color": ACCENT})
        axes.set(xlabel=f"events in an active {log.settings.unit}, in quarters of the cohort", ylabel=name)
    return Analysis(Section(title, findings, figure if figures else None), figures)


def stability(log: Log) -> Analysis:
    settings, title = log.settings, "Whether diversity is a stable trait"
    spans = [f"{settings.unit}s {first} to {last}" for first, last in (settings.early, settings.late)]
    both = log.means(*settings.early).join(log.means(*settings.late).add_suffix("_late"), how="inner")
    if len(both) < FEWEST:
        return too_few(title, len(both), f"of the cohort with events in both {spans[0]} and {spans[1]}")
    (figure, drawn), findings, tables, figures = panels(2, 3.6), [], [], {}
    for axes, (metric, name), printed in zip(drawn, settings.metrics.items(), PRINTED_STABILITY, strict=True):
        early, late = (column for _, column in both[[metric, f"{metric}_late"]].dropna().items())
        if (found := correlation(early, late)) is None:
            findings.append(f"{name} varies among too few of these users for its stability to be measured.")
            axes.remove()
            continue
        before, after = is_narrow(early, metric), is_narrow(late, metric)
        crossed = share((before != after).sum(), len(early))
        verdict = "carries over" if found.clear and found.value > 0 else "does not clearly carry over"
        findings.append(
            f"{name} {verdict} from {spans[0]} to {spans[1]}: over {len(early):,} users, Pearson's r is {found}; the "
            f"paper found {printed}. {crossed.value:.0%} crossed the median ({crossed.low:.0%} to {crossed.high:.0%})."
        )
        figures[metric] = found._asdict() | {"crossed": crossed.value, "users": len(early)}
        moves = [
            [side, *(f"{((before == a) & (after == b)).sum():,}" for b in (True, False))]
            for a, side in ((True, "narrow at first"), (False, "broad at first"))
        ]
        tables.append(Table(f"Moves across the median of {name}", ["", "narrow later", "broad later"], moves))
        axes.scatter(early[:MOST_DOTS], late[:MOST_DOTS], s=6, color=ACCENT, alpha=0.5, linewidths=0)
        axes.axvline(early.median(), color=QUIET, linewidth=0.8)
        axes.axhline(late.median(), color=QUIET, linewidth=0.8)
        axes.set(xlabel=f"{name}, {spans[0]}", ylabel=f"{name}, {spans[1]}")
    findings.append(
        f"These are the {len(both):,} of the cohort's {log.users['cohort'].sum():,} with events in both spans. APD "
        f"needs two items in one {settings.unit}, so it can cover fewer."
    )
    return Analysis(Section(title, findings, figure if figures else None, folded=tables), figures)


def curves(log: Log) -> Analysis:
    settings, known = log.settings, log.outcomes()
    title, unit, last = "Diversity before leaving", settings.unit, settings.stay + settings.horizon
    if len(known) < FEWEST:
        return not_followed(title, len(known), log)
    group = known["left"].where(known["withdrew"], 0)
    weeks = log.cohort_weeks.assign(group=lambda frame: frame["user"].map(group)).dropna(subset="group")
    figure, drawn = panels(2, 3.6)
    findings, figures = [], {}
    for axes, (metric, name) in zip(drawn, settings.metrics.items(), strict=True):
        points = weeks[weeks["week"] <= last].groupby(["group", "week"])[metric].agg(["mean", "sem", "count"])
        points = points[points["count"] >= FEWEST_IN_A_POINT]
        for left in points.index.unique("group").astype(int):
            line, shade = points.loc[left].reset_index(), 0.75 * (left - settings.stay - 1) / settings.horizon
            label = f"left in {unit} {left}" if left else f"still there in {unit} {last}"
            colour = colormaps["autumn"](shade) if left else COLOURS[1]
            axes.errorbar(
                line["week"], line["mean"], Z * line["sem"], marker=".", elinewidth=0.5, color=colour, label=label
            )
        axes.set(xlabel=f"{unit} since joining", ylabel=f"mean {name}")
        leavers, stayers = (known.loc[known["withdrew"] == left, metric].dropna() for left in (True, False))
        if min(len(leavers), len(stayers)) >= FEWEST_IN_A_POINT:
            gap, margin = (
                leavers.mean() - stayers.mean(),
                Z * np.sqrt(sum(np.var(side, ddof=1) / len(side) for side in (leavers, stayers))),
            )
            figures[metric] = {"value": gap, "low": gap - margin, "high": gap + margin}
            findings.append(
                f"In their first {settings.stay} {unit}s, the {len(leavers):,} users who then left had a mean {name} "
                f"of {leavers.mean():.3f}, and the {len(stayers):,} who stayed {stayers.mean():.3f}: a difference of "
                f"{gap:+.3f} ({gap - margin:+.3f} to {gap + margin:+.3f})."
            )
    findings = findings or [
        f"{title}: fewer than {FEWEST_IN_A_POINT} users left, or stayed, so the two can't be compared."
    ]
    return Analysis(Section(title, findings, figure if tidied(drawn) else None), figures)


def tidied(drawn: list[Axes]) -> bool:
    """Takes away the empty panels, and says whether any is left."""
    filled = [axes for axes in drawn if axes.has_data()]
    for axes in drawn:
        if axes not in filled:
            axes.remove()
        elif axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False, fontsize=7)
    return bool(filled)
