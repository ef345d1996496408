"""The results as a Markdown table, and as one self-contained page."""

import re
from typing import Any

from unbubble.evaluation.figures import System, figures
from unbubble.reports.pages import SIMULATED, Section, Table, page, styled

HEADLINE = {
    "ndcg": "NDCG",
    "precision": "Precision",
    "recall": "Recall",
    "coverage": "Coverage",
    "genre_entropy": "Genre entropy",
    "bubble_share": "Under 2 bits",
    "one_genre_share": "One genre",
    "popular_share": "Popular",
    "serendipity": "Serendipity",
}


def markdown(results: dict[str, Any]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(re.sub(r"([|<\[*`\\])", r"\\\1", cell) for cell in cells) + " |"

    blocks = [*_verdict_over_dates(results), _setting(results), *_verdicts(results["systems"])]
    blocks += [SIMULATED] * results["simulated"]
    for title, header, rows in _tables(results):
        blocks += [f"**{title}**", "\n".join(map(line, [header, ["---"] * len(header), *rows]))]
    return "\n\n".join(blocks) + "\n"


def html(results: dict[str, Any]) -> bytes:
    systems = results["systems"]
    tables = [Section(table.title, tables=[table]) for table in _tables(results)]
    details = _detailed_tables([system for system in systems if system["role"] in ("model", "outside", "baseline")])
    footer = (
        "± is a 95% interval over users; a difference is paired by user. Neither covers the luck of the training seed, "
        f"which was {results['plan']['seed']}. The metrics are defined in unbubble's docs/evaluation.md."
    )
    title = f"Evaluation on {results['dataset']}"
    with styled():
        first = [section._replace(findings=_verdict_over_dates(results) + _verdicts(systems)) for section in tables[:1]]
        sections = [*first, *figures(systems), *tables[1:], *[Section("In full", folded=details)] * bool(details)]
        return page(title, _summary(results), [_setting(results)], sections, footer, results["simulated"])


def _summary(results: dict[str, Any]) -> list[str]:
    """Accuracy, breadth and the price of breadth, in everyday words."""
    systems = results["systems"]
    if not (ours := next((system for system in systems if system["role"] == "model"), None)):
        return []

    def mean(system: System, metric: str) -> float:
        return float(system["at"]["10"].get(metric, {}).get("mean", 0))

    rivals = [system for system in systems if system["role"] in ("baseline", "outside")]
    rival = max(rivals, key=lambda system: mean(system, "ndcg"), default=None)
    hits = f"Of ten items in a list, users went on to choose {10 * mean(ours, 'precision'):.2f}"
    breadth = (
        f"A list touches {mean(ours, 'genres_per_list'):.1f} genres, and all lists together show "
        f"{mean(ours, 'coverage'):.0%} of the catalogue"
    )
    if rival:
        hits += f", against {10 * mean(rival, 'precision'):.2f} for the best rival, {rival['name']}"
        gap = rival.get("ndcg_less_ours", {})
        hits += ", which could be chance" * (gap.get("low", 0) <= 0 <= gap.get("high", 0))
        breadth += f", against {mean(rival, 'genres_per_list'):.1f} and {mean(rival, 'coverage'):.0%}"
    plain = next((system for system in systems if system.get("diversity") == 0 and system is not ours), None)
    price = "To see what that breadth costs, run again with --only model --only diversity."
    if plain and mean(plain, "ndcg"):
        change = mean(ours, "ndcg") / mean(plain, "ndcg") - 1
        price = (
            f"That breadth {'adds' if change > 0 else 'costs'} {abs(change):.0%} of the accuracy of --diversity 0, "
            f"whose lists touch {mean(plain, 'genres_per_list'):.1f} genres; an experiment can show whether it pays."
        )
    return [f"{hits}.", f"{breadth}.", price]


def _tables(results: dict[str, Any]) -> list[Table]:
    main = _main_tables(results["systems"])
    tables = main[:1]
    if dates := results.get("dates"):
        rows = [[s["name"], *(f"{ndcg:.3f}" for ndcg in s["by_date"]), _cell(s["ndcg"])] for s in dates["systems"]]
        tables.append(Table("NDCG@10 from each date", ["", *dates["cut_offs"], "All"], rows))
    if guests := results.get("guests"):
        rows = [[row["name"], str(row["favourites"]), _cell(row["ndcg"]), f"{row['commonest']:.2f}"] for row in guests]
        tables.append(Table("Guests", ["", "Favourites", "NDCG", "Lists with the commonest item"], rows))
    return [*tables, *main[1:], *_exploring_tables(results)]


def _verdict_over_dates(results: dict[str, Any]) -> list[str]:
    if not (dates := results.get("dates")):
        return []
    rival = max(dates["systems"][1:], key=lambda system: system["ndcg"]["mean"])
    said = _comparison("unbubble", f"{rival['name']}, the best simple rival", rival["ndcg_less_ours"])
    return [f"Over {len(dates['cut_offs'])} dates, {said} The other figures are of the latest."] if said else []


def _comparison(ours: str, rival: str, gap: dict[str, float]) -> str | None:
    """`gap` is the rival's NDCG less ours."""
    if "low" not in gap:
        return None
    word = "more accurate than" if gap["high"] < 0 else "less accurate than" if gap["low"] > 0 else "level with"
    mean, low, high = (f"{0 - gap[end]:+.3f}" for end in ("mean", "high", "low"))
    return f"{ours} is {word} {rival}: the difference in NDCG@10 is {mean} ({low} to {high})."


def _exploring_tables(results: dict[str, Any]) -> list[Table]:
    if not (found := results.get("explore")):
        return []
    names = list(dict.fromkeys(name for figures in found["vectors"].values() for name in figures))
    rows = [[name, *(f"{at[n]:.{1 if 'rank' in n else 3}f}" for n in names)] for name, at in found["vectors"].items()]
    title = f"Item vectors, on {found['pairs']:,} pairs and {found['analogies']:,} analogies: {found['rule']}"
    vectors = Table(
        title, ["", *names], rows if names else [["None was found. Give your own with --pairs or --analogies."]]
    )
    names = ["precision", "novelty", "unexpectedness", "genre_entropy"]
    rows = [[name, *(_cell(at.get(n)) for n in names)] for name, at in found["lists"].items()]
    return [vectors, Table("Exploring from one favourite, beside the recommender", ["", *names], rows)]


def _setting(results: dict[str, Any]) -> str:
    split = results["split"]
    text = (
        f"In {results['dataset']}, {split['description']}: {split['early_events']:,} events to learn from and "
        f"{split['held_out_events']:,} held out. {split['scored_users']:,} users are scored."
    )
    if split["unscored_users"]:
        text += f" Another {split['unscored_users']:,} are not, having no early event or no new held-out item."
    return text


def _verdicts(systems: list[System]) -> list[str]:
    """Ours against the best baseline and each outside system, by the paired interval of the difference."""
    baselines = [system for system in systems if system["role"] == "baseline"]
    rivals = sorted(baselines, key=lambda system: system["at"]["10"]["ndcg"]["mean"])[-1:]
    verdicts = []
    for rival in rivals + [system for system in systems if system["role"] == "outside"]:
        name = rival["name"] + ", the best baseline" * (rival["role"] == "baseline")
        if said := _comparison(systems[0]["name"], name, rival.get("ndcg_less_ours", {})):
            verdicts.append(said)
    return verdicts


def _cell(figure: dict[str, float] | None, interval: bool = True) -> str:
    if not figure:
        return ""
    margin = f" ± {figure['high'] - figure['mean']:.3f}" if interval and "high" in figure else ""
    return f"{figure['mean']:.3f}{margin}"


def _main_tables(systems: list[System]) -> list[Table]:
    def headline(title: str, *roles: str, change: bool = False) -> Table:
        chosen = [system for system in systems if system["role"] in roles]
        rows = [
            [system["name"], *(_cell(system["at"]["10"].get(metric), metric == "ndcg") for metric in HEADLINE)]
            + [_cell(system.get("ndcg_less_ours"))] * change
            for system in chosen
        ]
        return Table(title, ["", *HEADLINE.values()] + ["Change in NDCG"] * change, rows)

    tables = [
        headline("Top 10", "model", "outside", "baseline"),
        headline("As --diversity moves from its default", "diversity", change=True),
        headline("Ablations", "ablation", change=True),
    ]
    for ours in (system for system in systems if system["role"] == "model"):
        printed = [(*name.split("@"), value) for name, value in ours.get("printed", {}).items()]
        rows = [[f"{metric}@{k}", f"{value:.3f}", _cell(ours["at"][k][metric])] for metric, k, value in printed]
        tables.append(Table("Beside the paper's figures", ["", "Printed", "Measured"], rows))
        titles = {"paths": "Paths of the top 10", "faithfulness": "Fall in log-probability when one item is deleted"}
        for key, title in titles.items():
            if found := ours.get(key):
                tables.append(Table(title, list(found), [[_cell(figure) for figure in found.values()]]))
    return [table for table in tables if table.rows]


def _detailed_tables(systems: list[System]) -> list[Table]:
    tables = []
    for k in dict.fromkeys(k for system in systems for k in system["at"]):
        having = [system for system in systems if k in system["at"]]
        metrics = dict.fromkeys(metric for system in having for metric in system["at"][k])
        rows = [[metric, *(_cell(system["at"][k].get(metric)) for system in having)] for metric in metrics]
        tables.append(Table(f"Every metric at k = {k}", ["", *(system["name"] for system in having)], rows))
    notes = [
        [
            system["name"],
            system.get("note") or ", ".join(f"{key} {value:g}" for key, value in system["settings"].items()),
        ]
        for system in systems
        if system.get("settings") or system.get("note")
    ]
    return [*tables, Table("Settings chosen on validation data, and notes", ["", ""], notes)] if notes else tables
