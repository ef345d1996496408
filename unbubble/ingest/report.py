"""What a load kept, and what it dropped and why."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from unbubble.graph.knowledge import KnowledgeGraph

EXAMPLES = 2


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

    def drop(self, count: int, what: str, examples: Collection[str] = ()) -> None:
        if count:
            self.dropped.append(Dropped(int(count), what, tuple(islice(examples, EXAMPLES))))

    def describe(self, graph: KnowledgeGraph) -> None:
        self.dataset = graph.name
        self.loaded = {
            "users": len(graph.users),
            f"{graph.schema.noun}s": len(graph.items),
            "events": len(graph.events),
            "entities": len(graph.entities),
        }
        counts = [*graph.facts["relation"].value_counts().sort_index(), len(graph.coviews)]
        self.links = dict(zip(graph.schema.link_types, counts, strict=True))

    def __str__(self) -> str:
        lines = [f"Loaded {self.dataset}: " + ", ".join(f"{n:,} {what}" for what, n in self.loaded.items()) + "."]
        lines += [f"{count:>10,} {relation}" for relation, count in self.links.items()]
        lines += ["Dropped:"] * bool(self.dropped)
        for dropped in self.dropped:
            lines.append(f"{dropped.count:>10,} {dropped.what}")
            lines += [f"{'':>13}such as {example}" for example in dropped.examples]
        return "\n".join(lines + self.notes)
