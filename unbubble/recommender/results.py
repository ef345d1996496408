"""An explained list, in the user's own ids and words."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Node:
    kind: Literal["user", "item", "entity"]
    id: str
    name: str


@dataclass(frozen=True)
class Path:
    """`relations[i]` joins `nodes[i]` and `nodes[i + 1]`."""

    relations: tuple[str, ...]
    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class Recommendation:
    item: str
    title: str
    score: float
    """The model's probability that the user goes on to this item, among all that they have not seen."""
    reason: str
    path: Path | None

    def to_dict(self) -> dict[str, Any]:
        path = self.path and {"relations": list(self.path.relations), "nodes": [{**vars(n)} for n in self.path.nodes]}
        return {**vars(self), "path": path}


@dataclass(frozen=True)
class ExplainedList:
    user: str
    items: tuple[Recommendation, ...]
    dataset: str
    entropy: float
    """The list's genre entropy, in bits."""
    history_entropy: float
    note: str | None = None
    """Says why the list is short, or is not personal."""

    @property
    def steps(self) -> list[list[str | None]]:
        """Each path as the saved query `paths` takes it: liked item, relation, entity, relation, listed item."""
        paths = [(entry.path.nodes, entry.path.relations) for entry in self.items if entry.path]
        return [
            [nodes[1].id, relations[1], *([nodes[2].id, relations[2]] if nodes[3:] else [None, None]), nodes[-1].id]
            for nodes, relations in paths
        ]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "items": [item.to_dict() for item in self.items]}
