"""The report's figures, as SVG."""

import io
from collections.abc import Iterator
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OURS = "#c2410c"
MARKERS = "osD^vP*Xh<>"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a system's name is text
    "svg.hashsalt": "unbubble",
}
System = dict[str, Any]


def figures(systems: list[System]) -> Iterator[tuple[str, str]]:
    """Captions and SVG documents."""
    compared = [system for system in systems if system["role"] in ("model", "outside", "baseline")]
    if not compared:
        return
    colours = [colour for n, colour in enumerate(colormaps["tab20"].colors) if n not in (2, 3, 6)]  # type: ignore[attr-defined]
    looks = [
        {"color": OURS if s["role"] == "model" else colours[n % len(colours)], "marker": MARKERS[n % len(MARKERS)]}
        for n, s in enumerate(compared)
    ]
    dial = sorted((system for system in systems if "diversity" in system), key=lambda system: system["diversity"])
    with rc_context(STYLE):
        yield (
            "Accuracy against diversity, at k = 10. The line follows --diversity.",
            _svg(_trade_off(compared, looks, dial)),
        )
        yield "Each system at k = 10, with 95% intervals over users.", _svg(_bars(compared))
        yield "Precision and recall as the list grows from 10 items to 100.", _svg(_curves(compared, looks))


def _mean(system: System, metric: str, k: str = "10") -> float:
    return float(system["at"][k].get(metric, {}).get("mean", "nan"))


def _panels(count: int, height: float, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, height), layout="constrained")
    return figure, list(figure.subplots(1, count, sharey=sharey))


def _trade_off(systems: list[System], looks: list[dict[str, Any]], dial: list[System]) -> Figure:
    figure, panels = _panels(3, 4.4, sharey=True)
    labels = {"genre_entropy": "genre entropy, bits", "coverage": "coverage", "novelty": "novelty, bits"}
    for axes, (metric, label) in zip(panels, labels.items(), strict=True):
        points = [(_mean(system, metric), _mean(system, "ndcg")) for system in dial]
        axes.plot([x for x, _ in points], [y for _, y in points], ".-", color=OURS)
        for system, point in zip(dial, points, strict=True):
            axes.annotate(
                f"{system['diversity']:g}", point, xytext=(3, 5), textcoords="offset points", color=OURS, size=7
            )
        for system, look in zip(systems, looks, strict=True):
            axes.plot(_mean(system, metric), _mean(system, "ndcg"), linestyle="", **look)
        axes.set_xlabel(label)
    panels[0].set_ylabel("NDCG")
    panels[0].set_ylim(bottom=0)
    _legend(figure, panels[0].lines[1:], systems)
    return figure


def _bars(systems: list[System]) -> Figure:
    figure, panels = _panels(5, 1 + 0.28 * len(systems), sharey=True)
    colours = [OURS if system["role"] == "model" else "#94a3b8" for system in systems]
    labels = {"precision": "precision", "recall": "recall", "ndcg": "NDCG", "w_ndcg": "W-NDCG", "coverage": "coverage"}
    for axes, (metric, label) in zip(panels, labels.items(), strict=True):
        found = [system["at"]["10"][metric] for system in systems]
        margins = [figure.get("high", figure["mean"]) - figure["mean"] for figure in found]
        axes.barh(range(len(systems)), [figure["mean"] for figure in found], xerr=margins, color=colours)
        axes.set_title(label)
    panels[0].set_yticks(range(len(systems)), [system["name"] for system in systems])
    panels[0].invert_yaxis()
    return figure


def _curves(systems: list[System], looks: list[dict[str, Any]]) -> Figure:
    figure, panels = _panels(3, 4.2)
    for system, look in zip(systems, looks, strict=True):
        series = {metric: [_mean(system, metric, k) for k in system["at"]] for metric in ("precision", "recall")}
        series["k"] = [int(k) for k in system["at"]]
        for axes, (x, y) in zip(panels, (("k", "precision"), ("k", "recall"), ("recall", "precision")), strict=True):
            axes.plot(series[x], series[y], markersize=3.5, linewidth=1, **look)
            axes.set(xlabel=x, ylabel=y)
    _legend(figure, panels[0].lines, systems)
    return figure


def _legend(figure: Figure, lines: Any, systems: list[System]) -> None:
    figure.legend(lines, [system["name"] for system in systems], loc="outside lower center", ncols=6, frameon=False)


def _svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
