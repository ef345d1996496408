"""One page, with its figures inside it. It loads nothing, and all its text is escaped."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from unbubble.reports.terms import terms_in

SIMULATED = "The users of this dataset are simulated, so nothing here is a finding about real people."
ACCENT, QUIET = "#c2410c", "#94a3b8"
COLOURS = (ACCENT, "#2563eb", "#475569", "#0d9488", "#9333ea")
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a name is text
    "svg.hashsalt": "unbubble",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


class Section(NamedTuple):
    title: str
    findings: Sequence[str] = ()
    figure: Figure | None = None
    tables: Sequence[Table] = ()
    folded: Sequence[Table] = ()


@contextmanager
def styled() -> Iterator[None]:
    """Figures must be both made and put on their page within this."""
    with rc_context(STYLE):
        yield


def panels(count: int, height: float, rows: int = 1, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, height), layout="constrained")
    return figure, list(figure.subplots(rows, count, sharey=sharey, squeeze=False).flat)


def page(
    title: str, summary: Sequence[str], lead: Sequence[str], sections: Sequence[Section], footer: str, simulated: bool
) -> bytes:
    """`summary` is what was found. `simulated` is whether the dataset's own users are invented."""
    template = jinja2.Template(
        (resources.files(__package__) / "page.html").read_text(encoding="utf-8"), autoescape=True
    )
    footer = f"{footer} Made by unbubble {version('unbubble')}."
    parts = {"title": title, "summary": summary, "lead": lead, "sections": sections, "footer": footer}
    return template.render(**parts, warning=SIMULATED * simulated, svg=_svg, terms=_terms).encode()


def _terms(section: Section) -> dict[str, str]:
    tables = [*section.tables, *section.folded]
    cells = [cell for table in tables for cell in (table.title, *table.header, *(row[0] for row in table.rows))]
    labels = [label.get_text() for label in section.figure.findobj(Text)] if section.figure else []
    return terms_in([section.title, *section.findings, *cells, *labels])


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return base64.b64encode(buffer.getvalue()).decode()
