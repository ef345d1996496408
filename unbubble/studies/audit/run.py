"""One audit, from the log to the files."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from unbubble.errors import InputError
from unbubble.folders import write_atomically
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.ingest.presets.sample import has_simulated_users
from unbubble.progress import log as progress
from unbubble.reports.pages import ACCENT, SIMULATED, Section, page, panels, styled
from unbubble.studies.audit import analyses, prediction
from unbubble.studies.audit.analyses import Analysis
from unbubble.studies.audit.log import Log
from unbubble.studies.audit.settings import AuditSettings
from unbubble.studies.audit.space import content_space
from unbubble.studies.audit.statistics import CLEAR, FEWEST, Z
from unbubble.studies.audit.withdrawal import withdrawal
from unbubble.tables import write_table

FORMAT = 1
SHOWN = 30  # weeks, or blocks
CAVEAT = (
    "These are associations, not causes: people whose interests are narrow may differ in many other ways, and nothing "
    "here shows that a wider list would keep them."
)


def audit(graph: KnowledgeGraph, settings: AuditSettings, out: Path) -> dict[str, Any]:
    if not graph.schema.timed or graph.choices.empty:
        raise InputError(
            f"{graph.name!r} has no events with times, and an audit is about weeks. Load it with a time column."
        )
    out.mkdir(parents=True, exist_ok=True)
    progress.info("Learning item vectors")
    space = content_space(graph, settings.vectors, settings.seed)
    progress.info("Measuring each %s", settings.unit)
    log = Log.of(graph, space.vectors, settings)
    usable = ["events", *["APD"] * (not space.from_events), "PPI"]
    risk, about_risk = prediction.risks(log, usable)
    _write_tables(graph, log, risk, out)

    simulated = has_simulated_users(graph.items["id"].tolist(), graph.items["name"].tolist())
    lead = [
        CAVEAT,
        f"APD is the mean distance between the distinct items that a user chose, on {space.source}; it runs from 0 to "
        "2, and low is narrow. PPI(r) is the share of those items that are among the top r% most chosen; high is "
        f"narrow. A {settings.unit} is {settings.period:g} days, counted from each user's first event.",
        *["Those vectors were learnt from the whole log, so APD is kept out of the predictions."] * space.from_events,
    ]
    with styled():
        parts = {
            "cohort": _cohort(log),
            "over_time": _over_time(log),
            "by_activity": analyses.by_activity(log),
            "stability": analyses.stability(log),
            "curves": analyses.curves(log),
            "withdrawal": withdrawal(log),
            "prediction": prediction.predictions(log, usable),
            "risk": Analysis(Section("Who is at risk now", [about_risk]), {"users": len(risk)}),
        }
        footer = f"Intervals are 95%. As there are several comparisons, one is called clear only at p < {CLEAR}."
        sections = [part.section for part in parts.values()]
        summary, title = _summary(parts), f"Filter-bubble audit of {graph.name}"
        write_atomically(out / "report.html", page(title, summary, lead, sections, footer, simulated))
    results = {
        "format": FORMAT,
        "dataset": graph.name,
        "settings": settings.model_dump(mode="json"),
        "simulated": simulated,
        "summary": summary,
        "findings": [SIMULATED] * simulated
        + [finding for section in sections for finding in section.findings]
        + [CAVEAT],
        **{name: part.figures for name, part in parts.items()},
    }
    write_atomically(out / "audit.json", json.dumps(results, indent=1).encode())
    return results


def _summary(parts: dict[str, Analysis]) -> list[str]:
    """Whether narrow users leave, whether narrowness lasts, and what to do."""
    cohort, compared, stable = (parts[name].figures for name in ("cohort", "withdrawal", "stability"))
    senses = {"apd": "keep to similar items"}
    clear = {metric: found for metric, found in compared.items() if found["clear"]}
    who = f"Of {cohort['users']:,} users, {cohort['cohort']:,} stayed long enough to study"
    leaving = f"{who}, and too few were followed for long enough to tell whether narrow ones leave sooner."
    if compared:
        leaving = f"{who}; among those as active as each other, narrow ones do not clearly leave more or less often."
    for metric, found in clear.items():
        leaving = (
            f"{who}; those who {senses.get(metric, 'keep to the most popular items')} fall silent "
            f"{found['adjusted']['value']:.1f} times as often as equally active others."
        )
    lasting = [metric for metric, found in stable.items() if found["p"] < CLEAR and found["value"] > 0]
    habits = " or ".join(senses.get(metric, "keep to the most popular items") for metric in lasting)
    habit = f"Users who {habits} at first tend to go on doing so." if lasting else "Narrowness does not clearly last."
    is_worrying = any(found["adjusted"]["value"] > 1 for found in clear.values())
    return [
        leaving,
        habit if stable else "Too few users stayed long enough to tell whether narrowness is a lasting habit.",
        f"This gives {'a' if is_worrying else 'no'} reason to expect that wider lists would keep more users; only "
        "`unbubble experiment` can show whether they do.",
    ]


def _write_tables(graph: KnowledgeGraph, log: Log, risk: "pd.Series[float]", out: Path) -> None:
    users = log.users.assign(joined=pd.to_datetime(log.users["joined"], utc=True), risk=risk).reset_index()
    users = users.astype({"left": "Int64", "stayed": "Int64"})
    names = {"observed": "weeks_observed", "last": "last_week", "left": "left_in_week", "stayed": "weeks_stayed"}
    tables = {
        "weekly": log.weekly.drop(columns=["ppi_then", "leaves"]),
        "blocks": log.blocks,
        "users": users.rename(columns=names),
    }
    for name, table in tables.items():
        named = table.assign(user=graph.users["id"].array.take(table["user"].to_numpy()))
        write_table([named.round(dict.fromkeys(named.select_dtypes("float"), 6))], out / f"{name}.csv")


def _cohort(log: Log) -> Analysis:
    users, settings, unit = log.users, log.settings, log.settings.unit
    cohort = users[users["cohort"]]
    counts = {
        status: int((cohort["status"] == status).sum()) for status in ("withdrawn", "returned", "active", "unknown")
    }
    brief = int((~users["most_active"] & ~users["cohort"]).sum())
    findings = [
        f"Of {len(users):,} users with events, {len(cohort):,} are in the cohort. Left out are the "
        f"{users['most_active'].sum():,} most active, and {brief:,} who stayed under {settings.stay} {unit}s. Of the "
        f"cohort, {counts['withdrawn']:,} have been away for more than {settings.absence} {unit}s; "
        f"{counts['returned']:,} were once away that long and have come back; "
        f"{counts['active']:,} are active; and {counts['unknown']:,} are unknown, as their silence runs past the end "
        "of the log."
    ]
    gaps = log.weekly.groupby("user")["week"].diff().dropna()
    if len(gaps) >= FEWEST and (returned := (gaps > settings.absence + 1).mean()) > 0.2:
        findings.append(
            f"{returned:.0%} of all returns came after such an absence, so here it often is only a pause. "
            "A longer --period or --absence may suit this service better."
        )
    needed = settings.stay + settings.horizon + settings.absence
    if (longest := int(users["observed"].max())) < needed:
        findings.append(f"The log spans {longest} whole {unit}s, and following users to the horizon takes {needed}.")
    return Analysis(Section("Who is studied", findings), {"users": len(users), "cohort": len(cohort), **counts})


def _over_time(log: Log) -> Analysis:
    """The cohort by week, and by the fixed-count alternative."""
    title, settings = "Diversity over time", log.settings
    if (size := int(log.users["cohort"].sum())) < FEWEST:
        return analyses.too_few(title, size, "in the cohort")
    blocks = log.blocks[log.blocks["user"].map(log.users["cohort"]).to_numpy(bool)]
    views = {"week": (log.cohort_weeks, settings.unit), "block": (blocks, f"block of {settings.block} events")}
    (figure, drawn), findings = panels(4, 2.8), []
    for (metric, name), pair in zip(settings.metrics.items(), (drawn[:2], drawn[2:]), strict=True):
        for axes, (step, (table, label)) in zip(pair, views.items(), strict=True):
            line = table[table[step] <= SHOWN].groupby(step)[metric].agg(["mean", "sem", "count"])
            if len(line := line[line["count"] >= FEWEST]) < 2:
                axes.remove()
                continue
            axes.errorbar(line.index, line["mean"], Z * line["sem"], color=ACCENT, elinewidth=0.5)
            axes.set(xlabel=label, ylabel=name)
            findings.append(
                f"By {label}, mean {name} goes from {line['mean'].iloc[0]:.3f} at {line.index[0]} to "
                f"{line['mean'].iloc[-1]:.3f} at {line.index[-1]}."
            )
    if not findings:
        return Analysis(
            Section(title, [f"{title}: not measured, as no two {settings.unit}s each have {FEWEST} users."]), {}
        )
    return Analysis(
        Section(title, [" ".join([*findings, "Later points hold only those who were still there."])], figure), {}
    )
