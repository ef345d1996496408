"""What a load kept, and what it dropped and why."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import islice

import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph

EXAMPLES, FIRST_LINES = 2, 5


@dataclass(frozen=True)
class Dropped:
    count: int
    what: str
    examples: tuple[str, ...]


@dataclass
class LoadReport:
    dataset: str = ""
    loaded: dict[str, int] = field(default_factory=dict)
    links: dict[str, int] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    appended: dict[str, int] = field(default_factory=dict)

    def drop(self, count: int, what: str, examples: Collection[str] = ()) -> None:
        if self.dropped and self.dropped[-1].what == what:
            self.dropped[-1] = replace(self.dropped[-1], count=self.dropped[-1].count + int(count))
        elif count:
            self.dropped.append(Dropped(int(count), what, tuple(islice(examples, EXAMPLES))))

    def drop_rows(self, rows: "pd.Index[int]", what: str, unit: str) -> None:
        self.drop(len(rows), what, [f"{unit}{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:FIRST_LINES]))}"])

    def describe(self, graph: KnowledgeGraph) -> None:
        self.dataset = graph.name
        self.loaded = sizes(graph.schema.noun, *map(len, (graph.users, graph.items, graph.events, graph.entities)))
        counts = graph.facts["relation"].value_counts()
        self.links = {name: int(counts.get(code, 0)) for code, name in enumerate(graph.schema.link_types)}
        self.links[graph.schema.also] = len(graph.coviews)

    def __str__(self) -> str:
        lines = [f"Loaded {self.dataset}: {_said(self.loaded)}."]
        if self.appended:
            lines = [f"Appended {_said(self.appended)}.", f"{self.dataset} now has {_said(self.loaded)}."]
        lines += [f"{count:>10,} {relation}" for relation, count in self.links.items()]
        lines += ["Dropped:"] * bool(self.dropped)
        for dropped in self.dropped:
            lines.append(f"{dropped.count:>10,} {dropped.what}")
            lines += [f"{'':>13}such as {example}" for example in dropped.examples]
        return "\n".join(lines + self.notes)


def sizes(noun: str, users: int, items: int, events: int, entities: int) -> dict[str, int]:
    return {"users": users, f"{noun}s": items, "events": events, "entities": entities}


def _said(sizes: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in sizes.items())
