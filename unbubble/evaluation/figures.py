"""The report's figures."""

from collections.abc import Iterator
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from unbubble.defaults import DEFAULT_DIVERSITY
from unbubble.reports.pages import ACCENT, QUIET, Section, panels

MARKERS = "osD^vP*Xh<>"
System = dict[str, Any]


def figures(systems: list[System]) -> Iterator[Section]:
    compared = [system for system in systems if system["role"] in ("model", "outside", "baseline")]
    if not compared:
        return
    colours = [colour for n, colour in enumerate(colormaps["tab20"].colors) if n not in (2, 3, 6)]  # type: ignore[attr-defined]
    looks = [
        {"color": ACCENT if s["role"] == "model" else colours[n % len(colours)], "marker": MARKERS[n % len(MARKERS)]}
        for n, s in enumerate(compared)
    ]
    dial = sorted((system for system in systems if "diversity" in system), key=lambda system: system["diversity"])
    yield Section(
        "Accuracy against diversity, at k = 10. The line follows --diversity", (), _trade_off(compared, looks, dial)
    )
    yield Section("Each system at k = 10, with 95% intervals over users", (), _bars(compared))
    yield Section("Precision and recall as the list grows from 10 items to 100", (), _curves(compared, looks))


def _mean(system: System, metric: str, k: str = "10") -> float:
    return float(system["at"][k].get(metric, {}).get("mean", "nan"))


def _trade_off(systems: list[System], looks: list[dict[str, Any]], dial: list[System]) -> Figure:
    figure, drawn = panels(3, 4.4, sharey=True)
    labels = {"genre_entropy": "genre entropy, bits", "coverage": "coverage", "novelty": "novelty, bits"}
    for axes, (metric, label) in zip(drawn, labels.items(), strict=True):
        points = [(_mean(system, metric), _mean(system, "ndcg")) for system in dial]
        axes.plot([x for x, _ in points], [y for _, y in points], ".-", color=ACCENT)
        for system, point in zip(dial, points, strict=True):
            if system["diversity"] not in (0, DEFAULT_DIVERSITY, 1):  # more labels would overlap
                continue
            axes.annotate(
                f"{system['diversity']:g}", point, xytext=(3, 5), textcoords="offset points", color=ACCENT, size=7
            )
        for system, look in zip(systems, looks, strict=True):
            axes.plot(_mean(system, metric), _mean(system, "ndcg"), linestyle="", **look)
        axes.set_xlabel(label)
    drawn[0].set_ylabel("NDCG")
    drawn[0].set_ylim(bottom=0)
    _legend(figure, drawn[0].lines[1:], systems)
    return figure


def _bars(systems: list[System]) -> Figure:
    figure, drawn = panels(5, 1 + 0.28 * len(systems), sharey=True)
    colours = [ACCENT if system["role"] == "model" else QUIET for system in systems]
    labels = {"precision": "precision", "recall": "recall", "ndcg": "NDCG", "w_ndcg": "W-NDCG", "coverage": "coverage"}
    for axes, (metric, label) in zip(drawn, labels.items(), strict=True):
        found = [system["at"]["10"][metric] for system in systems]
        margins = [figure.get("high", figure["mean"]) - figure["mean"] for figure in found]
        axes.barh(range(len(systems)), [figure["mean"] for figure in found], xerr=margins, color=colours)
        axes.set_title(label)
    drawn[0].set_yticks(range(len(systems)), [system["name"] for system in systems])
    drawn[0].invert_yaxis()
    return figure


def _curves(systems: list[System], looks: list[dict[str, Any]]) -> Figure:
    figure, drawn = panels(3, 4.2)
    for system, look in zip(systems, looks, strict=True):
        series = {metric: [_mean(system, metric, k) for k in system["at"]] for metric in ("precision", "recall")}
        series["k"] = [int(k) for k in system["at"]]
        for axes, (x, y) in zip(drawn, (("k", "precision"), ("k", "recall"), ("recall", "precision")), strict=True):
            axes.plot(series[x], series[y], markersize=3.5, linewidth=1, **look)
            axes.set(xlabel=x, ylabel=y)
    _legend(figure, drawn[0].lines, systems)
    return figure


def _legend(figure: Figure, lines: Any, systems: list[System]) -> None:
    figure.legend(lines, [system["name"] for system in systems], loc="outside lower center", ncols=5, frameon=False)
